import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "book" / "estimator.md").read_text(encoding="utf-8")
EVIDENCE = (ROOT / "book" / "evidence" / "estimator.inc").read_text(encoding="utf-8")


def results(name):
    return json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_text())


def chance_rows():
    for r in results("sampling_error")["cases"]:
        model = r["model"].capitalize() + ("" if r["right"] else ", wrong")
        sizes = [f"{r[key]:,}" for key in ("classes", "rows", "noise", "sets")]
        shares = [
            f"{r[key]:.1%}" for key in ("held exactly", "held", "held when skewed", "flagged")
        ]
        grid = f"{r['grid held']:.0%}, {r['grid flagged']:.0%}"
        cells = model, *sizes, *shares, f"{r['width']:.2f}", f"{r['error']:.2f}", grid
        yield f"| {' | '.join(cells)} |"


def frozen_rows():
    for base, ratios in results("frozen")["summary"].items():
        cells = base[0].upper() + base[1:], *(f"{ratio:.3f}" for ratio in ratios.values())
        yield f"| {' | '.join(cells)} |"


def coupling_row():
    ratios = results("peers_coupling")["summary"].values()
    return f"| {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |"


def test_the_examples_run_and_classify_well():
    pytest.importorskip("skorch")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL, flags=re.DOTALL):
        exec(code, names)
    X = names["X_new"]
    inputs = {"model": X, "by_labels": X, "from_frozen": X, "by_network": X.astype("float32")}
    inputs |= {"from_scores": names["scores"], "from_labels": names["labels"]}
    for name, rows in inputs.items():
        assert names[name].score(rows, names["y_new"]) > 0.85, name


def test_the_tables_show_the_benchmarks_results():
    assert "\n".join(chance_rows()) in EVIDENCE and "\n".join(frozen_rows()) in EVIDENCE
    assert coupling_row() in EVIDENCE
    assert f"worst single case is {results('frozen')['worst']['best']:.2f}" in EVIDENCE


def test_the_benchmarks_meet_the_stated_levels():
    for r in results("sampling_error")["cases"]:
        if not r["right"]:
            assert r["flagged"] >= 0.15
        else:
            assert r["flagged"] <= 0.05 and min(r["held"], r["held when skewed"]) >= 0.93
            assert r["held exactly"] >= 0.93 or r["model"] == "refit"
            assert r["rows"] < 1000 or r["noise"] or r["width"] < 0.15
    assert all(ratios["best"] <= 1 for ratios in results("frozen")["summary"].values())


@pytest.mark.filterwarnings("ignore")
def test_the_chapter_runs_on_the_readers_own_data(monkeypatch, capsys):
    plots = pytest.importorskip("companion.plots")
    monkeypatch.setattr(plots, "show", lambda figure, alt: plots.plt.close(figure))
    source = (ROOT / "notebooks" / "diagnostic.py").read_text(encoding="utf-8")
    wine = "X, y = load_wine(return_X_y=True)"
    source, count = re.subn(r"^X = .*\ny = .*$", wine, source, flags=re.M)
    with plots.mpl.rc_context():
        exec(source.partition("Exercise 3.**")[0].replace("resamples=40", "resamples=3"), {})
    assert count == 1 and "89 training rows, 27% of them 2" in capsys.readouterr().out
