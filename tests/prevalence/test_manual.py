"""The manual's example runs, and its tables are the benchmarks' results."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "book" / "prevalence.md").read_text(encoding="utf-8")
EVIDENCE = (ROOT / "book" / "evidence" / "prevalence.inc").read_text(encoding="utf-8")


def results(name):
    return json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_text())


def pivot(part, rows, column, value, digits=0):
    table = pd.DataFrame(results("surveys")[part]).pivot(index=rows, columns=column, values=value)
    return [[f"{share:.{digits}%}" for share in row] for row in table.to_numpy()]


def alarms():
    return pivot("false_alarms", ["classes", "prevalence"], "rows", "warned")


def power():
    return pivot("power", "change", "rows", "warned")


def absent():
    ours, plain = (pivot("absent_class", "rows", "distance", v, 2) for v in ("estimate", "plain"))
    return [map("{} ({})".format, *rows) for rows in zip(ours, plain, strict=True)]


def few_rows():
    rows = results("surveys")["few_rows"]
    return [[str(r["rows"]), f"{r['covered']:.0%}", f"{r['width']:.2f}"] for r in rows]


def limits():
    rows = results("surveys")["detection_limit"]
    return [[f"{r['estimate']:.1%}", f"{r['covered']:.0%}", f"{r['plain']:.1%}"] for r in rows]


def weights():
    rows = results("surveys")["weights"]
    return [[f"{r['estimate']:.1%}", f"{r['covered']:.0%}", f"{r['warned']:.0%}"] for r in rows]


def peers_rows(part):
    for shift, bases in results("peers")["summary"][part].items():
        for base, r in bases.items():
            cells = [shift, base]
            for kind in ("log loss", "error"):
                ratios = f"{r[f'{kind} ratio']:.2f} ({r[f'{kind} ratio to each best']:.2f})"
                cells += [ratios, r[f"{kind} peer"]]
            yield [*cells, f"{r['coverage']:.1%}", f"{r['width']:.2f}"]


def peers():
    return [*peers_rows("held out"), *peers_rows("development")]


def serology():
    across, within = (results("serology")[k] for k in ("reference to survey", "within the survey"))
    first, second = (
        f"{part['warned'] * part[runs]:.0f} of {part[runs]} {runs}"
        for part, runs in [(across, "seeds"), (within, "resamples")]
    )
    held = (
        f"Hold the truth {within['coverage']:.0%} of the time, and are {within['width']:.2f} wide"
    )
    return [[first], [second, held]]


@pytest.mark.parametrize(
    "table", [alarms, power, absent, few_rows, limits, weights, peers, serology]
)
def test_a_table_shows_its_benchmarks_results(table):
    for cells in table():
        assert f"| {' | '.join(cells)} |" in EVIDENCE


def test_the_total_of_false_alarms_is_the_benchmarks():
    cells = pd.DataFrame(results("surveys")["false_alarms"])
    warnings = (cells["warned"] * cells["runs"]).sum()
    surveys = cells["runs"].sum()
    total = f"{warnings:.0f} warnings in {surveys:,} surveys, or {warnings / surveys:.1%}"
    assert total in EVIDENCE


def test_each_example_finds_the_true_share_and_the_first_prints_what_is_shown(capsys):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, flags=re.DOTALL):
        exec(example, names)
        low, high = names["result"].interval[1]
        assert low < 0.05 < high < low + 0.15
    assert f"```text\n{capsys.readouterr().out}```" in MANUAL
