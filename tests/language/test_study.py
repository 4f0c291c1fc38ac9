"""The study, put to stand-in models whose answers are known."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from companion._shared.files import read_arrays, write_arrays
from companion.language import Answers, collect, questions, read_texts, stored_answers

CLASSES = ["red", "green", "blue"]
LOG_P = np.random.default_rng(0).normal(0, 1, (120, 3)) + 2 * np.eye(3)[np.arange(120) % 3]


class Bayes:
    """Knows the densities of the text "item#N", and takes the prevalence from the prompt."""

    revision, device = "1", "cpu"
    taste_for_first = 0.0
    batches_left = np.inf

    def __init__(self, name, classes, device):
        self.identity = [name]

    def answer(self, prompt):
        *_, preface, item, question = re.split(r"item#(\d+)", prompt)
        scores = LOG_P[int(item)].copy()
        options = [CLASSES.index(name) for name in re.findall("|".join(CLASSES), question)]
        if "Topic:" in preface:
            scores[options] += np.log([prompt.count(f"Topic: {CLASSES[k]}") for k in options])
        elif shares := re.findall(r"\d[.\d]*\d|\d", preface.removeprefix("Of 100")):
            scores[options] += np.log(np.array(shares, dtype=float))
        scores[options[0]] += self.taste_for_first
        return scores

    def ask(self, prompts):
        Bayes.batches_left -= 1
        if Bayes.batches_left < 0:
            raise KeyboardInterrupt
        scores = np.array([self.answer(prompt) for prompt in prompts])
        return scores, scores.argmax(axis=1)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "companion.language.model", SimpleNamespace(Model=Bayes))
    monkeypatch.setenv("COMPANION_CACHE", str(tmp_path))
    monkeypatch.setattr(Bayes, "batches_left", np.inf)
    table = pd.DataFrame({"Text": [f"item#{i}" for i in range(120)], "label": CLASSES * 40})
    table.to_csv(tmp_path / "texts.csv", index=False)
    return tmp_path / "texts.csv"


def run_chapter(file):
    notebook = jupytext.read(Path(__file__).parents[2] / "notebooks" / "language_model.py")
    _, imports, *rest = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    names = {"model": "bayes", "texts": file, "per_class": 20, "device": "auto"}
    with plt.rc_context():
        exec(imports, names)
        names["show"] = lambda figure, alt: plt.close(figure)
        exec("\n".join(rest), names)
    return names


def test_the_chapter_passes_a_model_that_obeys_bayes_rule(file):
    chapter = run_chapter(file)
    response, pairs = chapter["response"]("bayes"), chapter["multiplying"]("bayes")
    assert response["Stated: slope"] == response["Shown: slope"] == "1.00 ± 0.00"
    assert response["Stated: % wrong way"] == pairs["One order: % inconsistent"] == "0 ± 0"
    assert chapter["scored"]("bayes", False)["Log loss: pairs"].endswith("0.00 ± 0.00")


def test_the_chapter_blames_the_order_when_that_is_the_only_fault(file, monkeypatch):
    monkeypatch.setattr(Bayes, "taste_for_first", 2.0)
    pairs = run_chapter(file)["multiplying"]("bayes")
    assert pairs["% of d² from the order"] == "100 ± 0"
    assert pairs["Both: % inconsistent"] == "0 ± 0" != pairs["One order: % with a circle"]


def test_an_interrupted_run_keeps_its_finished_parts_and_its_file_opens(file, tmp_path):
    texts = read_texts(file)
    Bayes.batches_left = 3 * 36 + 5
    with pytest.raises(KeyboardInterrupt):
        collect("bayes", texts)
    Bayes.batches_left = 60 + 18 + 3 * 18  # the test, stated and shown parts, and no more
    answers = collect("bayes", texts)
    answers.save(tmp_path / "answers.npz")
    loaded = Answers.load(tmp_path / "answers.npz")
    assert loaded.record == answers.record
    assert_allclose(loaded.plain("test").gap, answers.plain("test").gap)
    assert_allclose(loaded.shifted("shown")[1], answers.shifted("shown")[1])

    later = read_arrays(tmp_path / "answers.npz") | {"format_version": 2}
    write_arrays(tmp_path / "later.npz", **later)
    with pytest.raises(ValueError, match="later format"):
        Answers.load(tmp_path / "later.npz")


def test_the_stored_answers_are_to_todays_questions_and_show_no_test_text_as_an_example():
    texts = read_texts()
    prevalence_parts = [questions.stated(texts, 0), questions.shown(texts, 0)]
    validation = [questions.plain(texts, "validation", 12, name, 0) for name in questions.WORDINGS]
    for run in stored_answers():
        test = questions.plain(texts, "test", 40, run.record["wording"], 0)
        asked = pd.concat([*validation, test, *prevalence_parts])
        assert list(run.table["prompt"]) == list(asked["prompt"])
        assert re.fullmatch("[0-9a-f]{40}", run.record["revision"])
    examples = re.findall(r"(?m)^(.*)\nTopic: ", "\n".join(prevalence_parts[1]["prompt"]))
    assert examples and set(examples) <= set(texts["text"][texts["split"] == "validation"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.rename(columns={"label": "class"}), "columns text and label"),
        (lambda table: table.replace("item#4", ""), "row 5 .* lacks"),
        (lambda table: table[table["label"] != "red"], "3 or more classes"),
        (lambda table: pd.concat([table[:33]] * 2), "6 different texts"),
        (lambda table: table.assign(split="train"), "validation or test"),
    ],
)
def test_a_bad_file_of_texts_names_its_cause(file, spoil, cause):
    spoil(pd.read_csv(file)).to_csv(file, index=False)
    with pytest.raises(ValueError, match=cause):
        read_texts(file)
