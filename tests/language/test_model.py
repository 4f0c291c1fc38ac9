"""Tiny models with random weights, so that nothing is downloaded."""

import pytest
import torch
from numpy.testing import assert_allclose

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

from companion.language.model import Model  # noqa: E402

WORDS = ["?", "red", "blue", "a", "b", "c", "Topic", ":"]


@pytest.fixture(params=["causal", "encoder-decoder"])
def folder(request, tmp_path):
    torch.manual_seed(0)
    size = {"vocab_size": len(WORDS), "hidden_size": 8, "num_attention_heads": 2}
    if request.param == "causal":
        config = transformers.GPT2Config(**size, n_layer=1, initializer_range=0.5)
        transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    else:
        config = transformers.T5Config(**size, num_layers=1, d_ff=8, decoder_start_token_id=0)
        transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}, "?")
    )
    words.normalizer = tokenizers.normalizers.Lowercase()
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path)
    return str(tmp_path)


@pytest.mark.parametrize("questions", [["a b c", "a b a a c", "a b"], ["a b c", "c"]])
def test_padding_and_the_common_opening_change_no_answer(folder, questions):
    model = Model(folder, ["red", "blue"], "cpu")
    scores, said = model.ask(questions)
    for i, question in enumerate(questions):
        ids = torch.tensor([model._encode(question)])
        start = {} if model.causal else {"decoder_input_ids": torch.tensor([[0]])}
        log_p = model.network(ids, **start).logits[0, -1].log_softmax(dim=0).detach()
        assert_allclose(scores[i], log_p[1:3], atol=1e-5)
        assert said[i] == {1: 0, 2: 1}.get(log_p.argmax().item(), -1)


def test_classes_that_begin_alike_are_refused(folder):
    with pytest.raises(ValueError, match="begin with the same token"):
        Model(folder, ["red a", "red b"], "cpu")
