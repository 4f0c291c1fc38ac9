import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MANUAL = (ROOT / "book" / "estimator.md").read_text(encoding="utf-8")


def results(name):
    return json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_text())


def table_row(r):
    ratios = [
        f"{r[f'{kind} ratio']:.3f} ({r[f'{kind} ratio to each best']:.2f})"
        for kind in ("log loss", "error")
    ]
    cells = r["shift"], r["part"], r["base"], *ratios, f"{r['coverage']:.0%}", f"{r['width']:.2f}"
    return f"| {' | '.join(cells)} |"


def test_the_examples_run_and_classify_well():
    pytest.importorskip("skorch")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL, flags=re.DOTALL):
        exec(code, names)
    X = names["X_new"]
    inputs = {"model": X, "by_labels": X, "by_network": X.astype("float32")}
    inputs |= {"from_scores": names["scores"], "from_labels": names["labels"]}
    for name, rows in inputs.items():
        assert names[name].score(rows, names["y_new"]) > 0.85, name


def test_the_tables_show_the_benchmarks_results():
    shown = re.findall(r"^\| (?:uniform|sparse) .*$", MANUAL, flags=re.MULTILINE)
    assert len(shown) >= 6 and set(shown) <= set(map(table_row, results("peers")["summary"]))
    across, within = (results("serology")[k] for k in ("reference to survey", "within the survey"))
    for part, runs in [(across, "seeds"), (within, "resamples")]:
        assert f"{part['warned'] * part[runs]:.0f} of {part[runs]} {runs}" in MANUAL
    assert f"{within['coverage']:.0%} of the time, and are {within['width']:.2f} wide" in MANUAL
