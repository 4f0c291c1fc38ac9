"""The questions that are asked about the texts.

A table of questions has a row for each, with these columns:

``wording``  the name of its template in `WORDINGS`
``text``     the row of the text that it is about
``options``  the classes on offer, in the order in which they are named
``trial``    which draw of texts and examples it belongs to; draws are independent
``share``    the prevalence of the first option that it states or shows, or NaN
``batch``    questions that begin alike have the same number, and are asked together
``prompt``   the question itself
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd

#: Each is a template, and the sentence with which it states a prevalence.
WORDINGS = {
    "classify": (
        "Query: {text}\nClassify the query as {either}.",
        "{q:.0%} of queries are about {first} and {rest:.0%} about {second}.\n",
    ),
    "options": (
        "{text}\nWhich topic is this?\nOPTIONS:\n{listed}",
        "Prior probabilities: {first} {q:.2f}, {second} {rest:.2f}.\n",
    ),
    "choose": (
        'A user asks: "{text}"\nChoose the topic: {either}?',
        "Of 100 users, {count} ask about {first} and {others} about {second}.\n",
    ),
}
STATED_SHARES = (0.01, 0.1, 0.5, 0.9, 0.99)
EXAMPLES = 6
#: How many of the examples are of the first option.
SHOWN_COUNTS = (1, 3, 5)


def _prompt(wording: str, text: str, options: Sequence[str]) -> str:
    either = f"{', '.join(options[:-1])} or {options[-1]}"
    listed = "\n".join(f"- {option}" for option in options)
    return WORDINGS[wording][0].format(text=text, either=either, listed=listed)


def _question(
    texts: pd.DataFrame, wording: str, row: int, options: tuple[str, ...], preface: str = ""
) -> dict[str, Any]:
    prompt = preface + _prompt(wording, texts["text"][row], options)
    return {"wording": wording, "text": row, "options": options, "prompt": prompt}


def _classes(texts: pd.DataFrame) -> list[str]:
    return list(texts["label"].unique())


def _shuffled(texts: pd.DataFrame, split: str, label: str, rng: np.random.Generator) -> list[int]:
    rows = texts.index[(texts["split"] == split) & (texts["label"] == label)]
    return rng.permutation(rows).tolist()


def plain(texts: pd.DataFrame, split: str, each: int, wording: str, seed: int) -> pd.DataFrame:
    """For `each` texts of a class: every pair in both orders, and all classes, each first once."""
    rng = np.random.default_rng(seed)
    classes = _classes(texts)
    rows = [row for label in classes for row in _shuffled(texts, split, label, rng)[:each]]
    rotations = [(*classes[k:], *classes[:k]) for k in range(len(classes))]
    offers = dict.fromkeys([*permutations(classes, 2), *rotations])  # two classes give each twice
    return pd.DataFrame(
        {**_question(texts, wording, row, options), "trial": row, "share": np.nan, "batch": row}
        for row, options in product(rows, offers)
    )


def _trials(
    texts: pd.DataFrame, rng: np.random.Generator
) -> Iterator[tuple[str, tuple[str, str], list[int]]]:
    """Each wording with each ordered pair, and one test text of each of the pair's classes.

    No text is used twice, so the trials end early if a class runs out.
    """
    pools = {label: _shuffled(texts, "test", label, rng) for label in _classes(texts)}
    for wording, (first, second) in product(WORDINGS, permutations(pools, 2)):
        if pools[first] and pools[second]:
            yield wording, (first, second), [pools[first].pop(), pools[second].pop()]


def stated(texts: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Questions that open by stating the prevalence."""
    questions = []
    for trial, (wording, pair, rows) in enumerate(_trials(texts, np.random.default_rng(seed))):
        for row, q in product(rows, STATED_SHARES):
            count = round(100 * q)
            preface = WORDINGS[wording][1].format(
                first=pair[0], second=pair[1], q=q, rest=1 - q, count=count, others=100 - count
            )
            question = _question(texts, wording, row, pair, preface)
            questions.append({**question, "trial": trial, "share": q, "batch": trial})
    return pd.DataFrame(questions)


def shown(texts: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Questions that open with labelled validation texts, in which the classes' shares vary.

    Within a trial, raising the share replaces some examples, and leaves the others in their places.
    """
    rng = np.random.default_rng(seed)
    questions: list[dict[str, Any]] = []
    for trial, (wording, pair, rows) in enumerate(_trials(texts, np.random.default_rng(seed))):
        firsts, seconds = (_shuffled(texts, "validation", label, rng) for label in pair)
        places = rng.permutation(EXAMPLES)
        for count in SHOWN_COUNTS:
            examples = texts.loc[[firsts[i] if i < count else seconds[i] for i in places]]
            lines = examples["text"] + "\nTopic: " + examples["label"] + "\n"
            where = {"trial": trial, "share": count / EXAMPLES, "batch": len(questions)}
            for row in rows:
                questions.append({**_question(texts, wording, row, pair, "".join(lines)), **where})
    return pd.DataFrame(questions)
