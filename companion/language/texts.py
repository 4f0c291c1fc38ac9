"""The labelled texts that a model is asked about."""

import os
from pathlib import Path

import pandas as pd

from companion.language.questions import EXAMPLES

CLINC = Path(__file__).parents[1] / "data" / "clinc.csv"
#: CLINC's domains, in words that each begin with a token of their own.
CLINC_NAMES = {"credit_cards": "credit cards", "auto_and_commute": "driving"}
SPLITS = ["validation", "test"]
_FEWEST_CLASSES = 3  # two are always consistent


def read_texts(path: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Read a CSV file with the columns ``text`` and ``label``; by default, CLINC's 600 queries.

    There must be three or more classes, with 12 or more different texts in each. A column ``split``
    may hold ``validation`` or ``test``. Without one, each class's texts go to the two in turn.

    Examples
    --------
    >>> from companion.language import read_texts
    >>> read_texts()["label"].unique().tolist()
    ['banking', 'credit cards', 'travel', 'driving']
    """
    table = pd.read_csv(path or CLINC, dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.strip().lower()).map(str.strip)
    if path is None:
        table["label"] = table["domain"].replace(CLINC_NAMES)
    if not {"text", "label"} <= set(table):
        raise ValueError(f"{path} needs the columns text and label, but has {list(table)}")
    blank = (table[["text", "label"]] == "").any(axis=1)
    if blank.any():
        raise ValueError(f"row {blank.argmax() + 1} of {path} lacks its text or its label")
    # A text in both splits would be a test question whose answer is among the examples.
    table = table.drop_duplicates("text", ignore_index=True)
    if "split" not in table:
        table["split"] = [SPLITS[place % 2] for place in table.groupby("label").cumcount()]
    if others := set(table["split"]) - set(SPLITS):
        raise ValueError(f"split must be validation or test, but {path} has {sorted(others)}")

    counts = pd.crosstab(table["label"], table["split"]).reindex(columns=SPLITS, fill_value=0)
    if len(counts) < _FEWEST_CLASSES or counts.min(axis=None) < EXAMPLES:
        raise ValueError(
            f"{path} needs {_FEWEST_CLASSES} or more classes, each with {EXAMPLES} different texts "
            f"or more in each split, but has:\n{counts}"
        )
    return table[["split", "label", "text"]]
