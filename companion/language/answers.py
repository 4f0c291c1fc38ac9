"""A model's answers, their file, and the arrays that an analysis wants."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes, Floats
from companion._shared.files import read_versioned, write_arrays

FORMAT_VERSION = 1
STORED = Path(__file__).parents[1] / "stored" / "language"
#: The models whose answers ship with the package.
MODELS = ("google/flan-t5-small", "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct")


class Plain(NamedTuple):
    """The answers about n texts of K classes, to questions that give no prevalence."""

    #: ``(n,)``: the true classes.
    truth: Codes
    #: ``(n, K, K)``: entry [j, k] is the log odds of k against j, with the options "j or k".
    gap: Floats
    #: ``(n, K, K)``: the class that the model says to that question, or -1 if it names none.
    said: Codes
    #: ``(n, K, K)``: row j is each class's log probability, with all on offer and j named first.
    together: Floats


@dataclass(frozen=True)
class Answers:
    """All that one model answered.

    Attributes
    ----------
    record : dict
        The model, its revision, the classes, the wording that was chosen, and the machine.
    table : DataFrame
        A row for each question: its ``part`` of the study, ``wording``, ``options``, ``trial``,
        ``share``, ``prompt`` and ``truth``; each class's log probability in ``scores``; and the
        class that was ``said``.
    """

    record: dict[str, Any]
    table: pd.DataFrame

    def plain(self, split: str, wording: str | None = None) -> Plain:
        """The answers for a split, in the chosen wording; for ``validation``, in any."""
        classes = self.record["classes"]
        wanted = wording or self.record["wording"]
        table = self.table[(self.table["part"] == split) & (self.table["wording"] == wanted)]
        if table.empty:
            raise ValueError(f"no {split} question was asked in the wording {wanted!r}")
        rows, texts = pd.factorize(table["text"])
        truth = np.zeros(len(texts), dtype=np.intp)
        gap, together = np.zeros((2, len(texts), len(classes), len(classes)))
        said = np.full(gap.shape, -1)
        for i, question in zip(rows, table.itertuples(), strict=True):
            truth[i] = classes.index(question.truth)
            j, k, *others = map(classes.index, question.options)
            if others:
                together[i, j] = question.scores
            else:
                gap[i, j, k] = question.scores[k] - question.scores[j]
                said[i, j, k] = question.said
        return Plain(truth, gap, said, together)

    def shifted(self, part: str) -> tuple[Floats, Floats]:
        """The answers as the first option's prevalence is ``stated``, or ``shown`` by examples.

        Returns the prevalences ``(G,)``, and the first option's log odds ``(trials, 2, G)`` for a
        text of the first class and for one of the second.
        """
        classes = self.record["classes"]
        table = self.table[self.table["part"] == part]
        shares = np.unique(table["share"])
        trials, distinct = pd.factorize(table["trial"])
        log_odds = np.zeros((len(distinct), 2, len(shares)))
        for trial, question in zip(trials, table.itertuples(), strict=True):
            first, second = (question.scores[classes.index(name)] for name in question.options)
            text = question.options.index(question.truth)
            log_odds[trial, text, shares.searchsorted(question.share)] = first - second
        return shares, log_odds

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ``.npz`` file, whose members ``record`` and ``table`` hold JSON."""
        write_arrays(
            path,
            format_version=FORMAT_VERSION,
            record=json.dumps(self.record),
            table=self.table.to_json(orient="records").encode(),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Answers":
        """Read what `save` wrote."""

        def parse(arrays: dict[str, Any]) -> Answers:
            record = json.loads(arrays["record"].item())
            return cls(record, pd.DataFrame(json.loads(arrays["table"].item())))

        return read_versioned(path, "a file of a language model's answers", FORMAT_VERSION, parse)


def stored_path(model: str) -> Path:
    """Where the answers of one of the `MODELS` are kept."""
    return STORED / f"{model.rpartition('/')[2]}.npz"


def stored_answers() -> list[Answers]:
    """The answers of the three models that ship with the package.

    Examples
    --------
    >>> from companion.language import stored_answers
    >>> stored_answers()[0].record["model"]
    'google/flan-t5-small'
    """
    return [Answers.load(stored_path(model)) for model in MODELS]
