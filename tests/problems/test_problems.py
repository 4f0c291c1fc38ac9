"""Each problem passes its solution, and fails its blank and its usual mistakes, with a hint."""

import re
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from companion import RatioBounds
from companion.book import outline
from companion.book.execution import has_tag, read_source
from companion.problems import check, judge
from companion.problems._check import PROBLEMS

ROOT = Path(__file__).parents[2]
SHEETS = {path.stem: read_source(path) for path in sorted(ROOT.glob("notebooks/problems_*.py"))}


@cache
def functions(solved):
    """The functions of the notebooks, as they stand in the solutions or in the blanks."""
    names = {"np": np, "check": lambda answer: None}
    for sheet in SHEETS.values():
        for cell in sheet.cells:
            if cell.source.startswith("def ") and has_tag(cell, "solution") == solved:
                exec(cell.source, names)
    return {name: names[name] for name in PROBLEMS}


def named(name, function):
    def answer(*arguments):
        return function(*arguments)

    answer.__name__ = name
    return answer


def closed_ends(labels, grid):
    odds = grid / (1 - grid)
    return max(odds[labels == 2], default=odds[0]), min(odds[labels == 1], default=odds[-1])


def halve_the_prevalence(classify, times=12):
    low, high = 0, 1
    for _ in range(times):
        middle = (low + high) / 2
        low, high = (low, middle) if classify(middle) == 1 else (middle, high)
    return middle / (1 - middle)


def without_narrowing(r12, r23, r13, chi):
    return [chi[0] / np.dot(chi, [1, r12[end], r13[end]]) for end in (1, 0)]


def triples_only(lower):
    triples = permutations(range(len(lower)), 3)
    return all(lower[j, k] * lower[k, m] * lower[m, j] <= 1 for j, k, m in triples)


#: A problem, a mistake that students make in it, and words that its hint must have.
MISTAKES = [
    ("bayes_label", lambda p1, p2, alpha: 1 if p1 > p2 else 2, "prevalence"),
    ("bayes_label", lambda p1, p2, alpha: int(alpha * p1 < (1 - alpha) * p2), "1 and 2"),
    ("bayes_label", lambda p1, p2, alpha: 1 if alpha / (1 - alpha) > p2 / p1 else 2, "can be 0"),
    ("ratio_interval", lambda labels, g: (g[labels == 2][-1], g[labels == 1][0]), "its odds"),
    ("ratio_interval", closed_ends, "open"),
    ("measure_ratio", halve_the_prevalence, "log R"),
    ("measure_ratio", lambda classify: halve_the_prevalence(classify, 40), "halve"),
    ("measure_ratio", lambda classify: classify(1000), "between 0 and 1"),
    ("posterior", lambda ratios, chi: ratios / ratios.sum(), "population"),
    ("posterior", lambda ratios, chi: ratios * chi, "add up to 1"),
    ("is_consistent", lambda a, b, c: c[0] <= np.mean(a) * np.mean(b) <= c[1], "overlap"),
    ("is_consistent", lambda a, b, c: c[0] <= a[1] * b[1], "too small"),
    ("posterior_range", without_narrowing, "R23"),
    ("densities_fit", triples_only, "any length"),
    ("winning_stakes", lambda *ratios: [1, 1, 1], "one bet wins"),
    ("winning_stakes", lambda *ratios: [0, 0, 0], "one bet wins"),
    ("sample_weights", lambda classes, q: np.where(classes == 1, q, 1 - q), "size of each class"),
    ("ratio_from_output", lambda output, q: (1 - output) / output, "prevalence q"),
    ("inverse_link", lambda v, plus, minus: 1 / (1 + np.exp(-v)), "sigmoid"),
    ("inverse_link", lambda v, plus, minus: minus(v) / (minus(v) + plus(v)), "slopes"),
    ("estimate_prevalence", lambda ratios: np.mean(ratios > 1), "false positives"),
    ("estimate_prevalence", lambda ratios: np.mean(ratios / (1 + ratios)), "1/2"),
]


def test_each_lecture_has_its_problems_and_each_problem_a_mistake():
    syllabus = (ROOT / "book/syllabus.md").read_text(encoding="utf-8")
    counts = [sum(box.kind == "Problem" for box in outline.boxes(s)) for s in SHEETS.values()]
    assert len(counts) == len(re.findall(r"^### Lecture \d", syllabus, re.MULTILINE)) == 3
    assert min(counts) >= 3 and sum(counts) == len(PROBLEMS)
    assert all(f"{name}.ipynb" in syllabus for name in SHEETS)
    assert {name for name, _, _ in MISTAKES} == PROBLEMS.keys()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_solution_passes_and_the_blank_fails(name):
    solved = judge(functions(solved=True)[name])
    assert solved.right, solved
    blank = judge(functions(solved=False)[name])
    assert not blank.right and "still blank" in blank.finding and blank.hint


@pytest.mark.parametrize(("name", "mistake", "words"), MISTAKES)
def test_a_usual_mistake_fails_with_a_hint_that_fits_it(name, mistake, words):
    result = judge(named(name, mistake))
    assert not result.right and words in result.hint, result


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("returned", [None, "yes", np.nan, [np.nan] * 3, np.ones((2, 7)), True, 0])
def test_an_answer_of_the_wrong_form_gets_a_hint_and_no_traceback(name, returned, capsys):
    check(named(name, lambda *arguments: returned))
    assert re.fullmatch(r"Not yet: .+\nHint: .+", capsys.readouterr().out, re.DOTALL)


def test_a_call_in_place_of_the_function_is_explained():
    with pytest.raises(ValueError, match="pass the function itself"):
        check(2)


def test_the_solutions_agree_with_the_package_on_random_intervals():
    solutions = functions(solved=True)
    rng = np.random.default_rng(0)
    lower = np.exp(rng.normal(-0.5, 0.7, (200, 5, 5)))
    five = RatioBounds(lower, lower * np.exp(rng.uniform(0.5, 2, lower.shape)))
    assert 0.1 < five.consistent.mean() < 0.9
    assert [solutions["densities_fit"](point) for point in five.lower] == list(five.consistent)

    three = five.restrict([0, 1, 2])
    chi = np.array([0.5, 0.2, 0.3])
    low, high = three.posterior_bounds(chi)
    for i, consistent in enumerate(three.consistent):
        pairs = [(0, 1), (1, 2), (0, 2)]
        intervals = [(three.lower[i, j, k], three.upper[i, j, k]) for j, k in pairs]
        assert solutions["is_consistent"](*intervals) == consistent
        if consistent:
            found = solutions["posterior_range"](*intervals, chi)
            assert found == pytest.approx((low[i, 0], high[i, 0]))
