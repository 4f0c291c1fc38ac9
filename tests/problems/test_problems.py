"""Each problem passes its solution, and fails its blank and its usual mistakes, with a hint."""

import ast
import re
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pytest

from companion import RatioBounds, cli
from companion.book import outline
from companion.book.execution import read_source
from companion.problems import check, judge
from companion.problems._check import PROBLEMS
from tests.problems.answers import RIGHT, WRONG, halve_the_exponent, narrowed, search

ROOT = Path(__file__).parents[2]
SHEETS = {path.stem: read_source(path) for path in sorted(ROOT.glob("notebooks/problems_*.py"))}


@cache
def functions(solved):
    """The functions of the notebooks, as they stand in the solutions or in the blanks."""
    names = {"np": np, "check": lambda answer: None}
    for sheet in SHEETS.values():
        for cell in sheet.cells:
            if cell.source.startswith("def ") and outline.is_solution(cell) == solved:
                exec(cell.source, names)
    return {name: names[name] for name in PROBLEMS}


def named(name, function):
    def answer(*arguments):
        return function(*arguments)

    answer.__name__ = name
    return answer


def each(answers):
    return [(name, answer) for name, listed in answers.items() for answer in listed]


def test_each_lecture_has_its_problems_and_each_problem_several_mistakes():
    syllabus = (ROOT / "book/syllabus.md").read_text(encoding="utf-8")
    counts = [sum(box.kind == "Problem" for box in outline.boxes(s)) for s in SHEETS.values()]
    assert len(counts) == len(re.findall(r"^### Lecture \d", syllabus, re.MULTILINE)) == 3
    assert min(counts) >= 3 and sum(counts) == len(PROBLEMS)
    assert all(f"{name}.ipynb" in syllabus for name in SHEETS)
    assert WRONG.keys() == RIGHT.keys() == PROBLEMS.keys()
    assert min(map(len, WRONG.values())) >= 4


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_solution_passes_and_the_blank_fails(name):
    solved = judge(functions(solved=True)[name])
    assert solved.right, solved
    blank = judge(functions(solved=False)[name])
    assert not blank.right and "still blank" in blank.finding and blank.hint


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "wrong"), each(WRONG))
def test_a_plausible_mistake_fails_with_a_hint_that_fits_it(name, wrong):
    mistake, words = wrong
    result = judge(named(name, mistake))
    assert not result.right and words in result.hint, result


@pytest.mark.parametrize(("name", "answer"), each(RIGHT))
def test_a_right_answer_by_another_route_passes(name, answer):
    result = judge(named(name, answer))
    assert result.right, result


@pytest.mark.parametrize("places", [2, 3, 4, 5])
def test_a_near_miss_shows_the_difference_and_says_how_near_it_must_be(places):
    def posterior(ratios, chi):
        return np.round(ratios * chi / (ratios @ chi), places)

    finding = judge(posterior).finding
    given, right = re.search(
        r"gave (.+), but should give (.+), to within 0.000001", finding
    ).groups()
    assert given != right


def test_a_miss_of_a_stated_tolerance_names_it():
    too_few = named("measure_ratio", lambda classify: halve_the_exponent(classify, times=10))
    assert "within 1%" in judge(too_few).finding
    coarse = named("estimate_prevalence", lambda ratios: search(ratios, np.linspace(0, 1, 21)))
    assert "within 0.005" in judge(coarse).finding


def test_a_typo_shows_its_line_and_gets_no_hint_about_the_mathematics(capsys):
    def ratio_interval(labels, grid):
        odds = grid / (1 - grid)
        high = min(odds[labels == 1]) if 1 in labels else np.infinity
        return max(odds[labels == 2], default=0), high

    check(ratio_interval)
    printed = capsys.readouterr().out
    number = ratio_interval.__code__.co_firstlineno + 2
    assert "AttributeError" in printed and "a slip" in printed and "open" not in printed
    assert f"Line {number}, in ratio_interval: high = min(odds[labels == 1]) if 1 in" in printed


def test_an_error_inside_a_library_shows_the_students_line_that_called_it():
    def total(values):
        return np.average(values, weights=[1])

    def posterior(ratios, chi):
        return ratios * chi / total(ratios * chi)

    assert judge(posterior).line.endswith("in total: return np.average(values, weights=[1])")


def test_the_call_that_a_finding_shows_is_the_one_that_failed():
    def posterior_range(r12, r23, r13, chi):
        calls.append(np.hstack([r12, r23, r13, chi]).tolist())
        return narrowed(r12, r12, r13, chi)

    calls = []
    typed = re.search(r"posterior_range(.+) gave", judge(posterior_range).finding)[1]
    assert np.hstack(ast.literal_eval(typed)).tolist() == calls[-1]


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


def test_the_command_hands_out_blank_sheets_and_never_replaces_a_students_work(tmp_path):
    assert cli.main(["problems", "--out", str(tmp_path)]) == 0
    assert sorted(path.stem for path in tmp_path.iterdir()) == list(SHEETS)
    for path in tmp_path.iterdir():
        text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
        assert text.count("    raise NotImplementedError") == text.count("def ") == 4
        assert "Solution" not in text and ".ipynb" not in text and "`make lab`" in text

    (tmp_path / "problems_1.ipynb").write_text("my work")
    (tmp_path / "problems_2.ipynb").unlink()
    assert cli.main(["problems", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "problems_1.ipynb").read_text() == "my work"
    assert (tmp_path / "problems_2.ipynb").exists()
