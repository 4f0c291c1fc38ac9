"""Put questions to a pretrained model, one forward pass each. Only this module needs transformers.

No text is generated. An answer is the model's probability for the first token of each class's name.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from companion._shared.arrays import Codes, Floats

try:
    import transformers
except ModuleNotFoundError as error:
    error.add_note('To ask a model of your own: pip install "transformers>=5.27"')
    raise

#: A chat model's reply is begun for it, so that its next word is a class.
REPLY = "Topic:"


def _revision(name: str) -> str:
    """The hub's commit, for which its cache names a folder, or when a local model last changed."""
    folder = Path(str(transformers.utils.cached_file(name, "config.json"))).parent
    if not Path(name).is_dir():
        return folder.name
    return f"modified {max(file.stat().st_mtime_ns for file in folder.iterdir())}"


def _device(name: str) -> str:
    gpu = torch.accelerator.current_accelerator(check_available=True)
    available = ["cpu", gpu.type] if gpu else ["cpu"]
    if name == "auto":
        return available[-1]
    if name not in available:
        raise ValueError(f"torch finds no {name} device here; use {' or '.join(available)}")
    return name


class Model:
    """A model from the Hugging Face hub or a folder, set to choose among `classes`."""

    def __init__(self, name: str, classes: Sequence[str], device: str = "cpu") -> None:
        self.device = _device(device)
        config = transformers.AutoConfig.from_pretrained(name)
        self.revision = _revision(name)
        self.identity = [name, self.revision, list(classes), REPLY]
        self.causal = not config.is_encoder_decoder
        kind = "AutoModelForCausalLM" if self.causal else "AutoModelForSeq2SeqLM"
        dtype = torch.float32 if self.device == "cpu" else "auto"
        self.network = getattr(transformers, kind).from_pretrained(name, dtype=dtype)
        self.network.to(self.device)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
        self.class_tokens = self._first_tokens(classes)

    def _first_tokens(self, classes: Sequence[str]) -> list[list[int]]:
        """The tokens that begin each name, as it is given or with a capital."""
        space = " " if self.causal else ""
        owners: dict[int, str] = {}
        for name in classes:
            for spelling in (name, name.capitalize()):
                token = self.tokenizer.encode(space + spelling, add_special_tokens=False)[0]
                if not self.tokenizer.decode(token).strip():
                    continue
                if owners.setdefault(token, name) != name:
                    raise ValueError(
                        f"The classes {owners[token]!r} and {name!r} begin with the same token, "
                        "so the model's answers cannot tell them apart. Rename one."
                    )
        for name in classes:
            if name not in owners.values():
                raise ValueError(f"The model has no token that begins {name!r}. Rename the class.")
        return [[token for token in owners if owners[token] == name] for name in classes]

    def _encode(self, question: str) -> list[int]:
        if not self.causal:
            return self.tokenizer.encode(question)
        if not self.tokenizer.chat_template:
            return self.tokenizer.encode(f"{question}\n{REPLY}")
        turn = [{"role": "user", "content": question}]
        chat = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        return self.tokenizer.encode(chat + REPLY, add_special_tokens=False)

    def _padded(self, rows: list[list[int]], side: str) -> tuple[torch.Tensor, torch.Tensor]:
        """Rows of tokens as one tensor, and the mask of those that are not padding."""
        tensors = [torch.tensor(row, device=self.device) for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(tensors, True, padding_value=-1, padding_side=side)
        return ids.clamp(min=0), (ids >= 0).long()

    def _first_of_reply(self, rows: list[list[int]]) -> torch.Tensor:
        """An encoder-decoder's logits for the first token of its reply."""
        ids, mask = self._padded(rows, "right")
        start = torch.full_like(ids[:, :1], self.network.config.decoder_start_token_id)
        return self.network(ids, attention_mask=mask, decoder_input_ids=start).logits[:, 0]

    def _next_token(self, rows: list[list[int]]) -> torch.Tensor:
        """A causal model's logits for the next token. The rows' common opening is read once."""
        common: Any = os.path.commonprefix([row[:-1] for row in rows])  # type: ignore[misc]
        cache = None
        if common:
            opening = torch.tensor([common], device=self.device)
            cache = self.network(opening, use_cache=True, logits_to_keep=1).cache
            cache.batch_repeat_interleave(len(rows))
        ids, mask = self._padded([row[len(common) :] for row in rows], "left")
        output = self.network(
            ids,
            attention_mask=torch.nn.functional.pad(mask, (len(common), 0), value=1),
            position_ids=(len(common) + mask.cumsum(dim=1) - 1).clamp(min=0),
            cache=cache,
            logits_to_keep=1,
        )
        return output.logits[:, -1]

    @torch.inference_mode()
    def ask(self, questions: Sequence[str]) -> tuple[Floats, Codes]:
        """Each class's log probability ``(n, K)``, and the class that the model says ``(n,)``.

        The latter is -1 where the likeliest token of all begins no class's name. The questions are
        one batch, which is fastest if they begin alike and are about equally long.
        """
        rows = [self._encode(question) for question in questions]
        logits = self._next_token(rows) if self.causal else self._first_of_reply(rows)
        log_p = logits.float().log_softmax(dim=1).cpu()
        scores = np.empty((len(rows), len(self.class_tokens)))
        said = np.full(len(rows), -1)
        for k, tokens in enumerate(self.class_tokens):
            scores[:, k] = log_p[:, tokens].logsumexp(dim=1).numpy()
            said[np.isin(log_p.argmax(dim=1).numpy(), tokens)] = k
        return scores, said
