"""Ask a model all the chapter's questions. Each finished part is cached, so a run resumes."""

import hashlib
import json
import time
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from companion._shared import environment
from companion._shared.files import cache_dir, read_arrays, write_arrays
from companion.language import questions
from companion.language.answers import Answers

if TYPE_CHECKING:
    from companion.language.model import Model


def _answer(model: "Model", asked: pd.DataFrame, part: str) -> pd.DataFrame:
    """The questions, with the columns ``part``, ``scores``, ``said`` and ``cpu_seconds`` added."""
    inputs = json.dumps([model.identity, list(asked["prompt"])])
    path = cache_dir() / "language" / f"{hashlib.sha256(inputs.encode()).hexdigest()[:20]}.npz"
    if not path.exists():
        start = time.process_time()
        batches = asked.groupby("batch", sort=False)["prompt"]
        replies = [model.ask(list(batch)) for _, batch in tqdm(batches, part, disable=None)]
        scores, said = (np.concatenate(column) for column in zip(*replies, strict=True))
        write_arrays(path, scores=scores, said=said, cpu_seconds=time.process_time() - start)
    saved = read_arrays(path)
    return asked.assign(
        part=part,
        scores=saved["scores"].round(4).tolist(),
        said=saved["said"],
        cpu_seconds=saved["cpu_seconds"] / len(asked),
    )


def _share_right(answered: pd.DataFrame, texts: pd.DataFrame, classes: list[str]) -> float:
    """Of the questions that offer the true class, the share in which it is the likeliest option."""
    right = []
    for row, options, scores in answered[["text", "options", "scores"]].to_numpy():
        truth = texts["label"][row]
        if truth in options:
            right.append(max(options, key=lambda name: scores[classes.index(name)]) == truth)
    return float(np.mean(right))


def collect(
    name: str,
    texts: pd.DataFrame,
    device: str = "auto",
    validation: int = 12,
    test: int = 40,
    seed: int = 0,
) -> Answers:
    """Try every wording on some validation texts, and ask the rest of the questions.

    Parameters
    ----------
    name : str
        A causal or encoder-decoder model on the Hugging Face hub, or a folder that holds one.
    texts : DataFrame
        From `read_texts`.
    device : {"auto", "cpu", "cuda", "mps"}
        ``auto`` takes a GPU if there is one.
    validation, test : int
        The most texts of each class to take from each split. With K classes, each costs K * K
        questions, and a validation text costs that for each of the three wordings.
    seed : int
        Seeds the choice of texts and examples.
    """
    from companion.language.model import Model  # here, since only this needs transformers

    classes = list(texts["label"].unique())
    model = Model(name, classes, device)
    tried = {}
    for wording in questions.WORDINGS:
        asked = questions.plain(texts, "validation", validation, wording, seed)
        tried[wording] = _answer(model, asked, "validation")
    accuracy = {wording: _share_right(part, texts, classes) for wording, part in tried.items()}
    chosen = max(accuracy, key=accuracy.__getitem__)
    parts = [
        *tried.values(),
        _answer(model, questions.plain(texts, "test", test, chosen, seed), "test"),
        _answer(model, questions.stated(texts, seed), "stated"),
        _answer(model, questions.shown(texts, seed), "shown"),
    ]
    table = pd.concat(parts, ignore_index=True)
    record = {
        "model": name,
        "revision": model.revision,
        "classes": classes,
        "validation_accuracy": accuracy,
        "wording": chosen,
        "seed": seed,
        "cpu_seconds": float(table.pop("cpu_seconds").sum()),
        "device": model.device,
        "hardware": environment.processor(),
        "versions": environment.versions("torch", "transformers"),
    }
    table["truth"] = texts["label"][table["text"]].to_numpy()
    return Answers(record, table.drop(columns="batch"))
