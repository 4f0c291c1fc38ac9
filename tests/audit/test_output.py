"""Nothing is overwritten, and an identical run changes nothing."""

import errno
import json
import os
import re
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from companion.audit import apply_rule, audit_file, provenance
from companion.audit.report import output
from tests.audit import audit_tables
from tests.audit.audit_tables import assay, page_text, save

audit = audit_tables.audit
DATA = Path(__file__).parents[1] / "data"
RULE = DATA / "assay-v1.rule"
NAMES = ["report.html", "summary.json", "applied.csv", "rows.csv", "figure-roc.svg", "notes.txt"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in contents(folder)}


def plate(folder, seed):
    return save(assay([3, 3], seed).drop(columns="status").abs(), folder / "plate.csv")


@pytest.fixture
def ticking(monkeypatch):
    """No two runs have the same date."""
    seconds = count()
    monkeypatch.setattr(provenance, "now", lambda: f"2024-05-01T12:00:{next(seconds):02}+00:00")


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_runs_and_edits_loses_a_file(audit, tmp_path, ticking, seed):
    rng = np.random.default_rng(seed)
    out = tmp_path / "out"
    out.mkdir()
    audited_at = rng.integers(12)
    for step in range(12):
        if rng.random() < 0.5:
            (out / rng.choice(NAMES)).write_text(f"my own, {step}")
        before = Counter(contents(out).values())
        if step == audited_at:
            summary = audit(assay([6, 6]), save=out / "my.rule")
        else:
            summary = apply_rule(RULE, plate(tmp_path, rng.integers(2)), out)
        assert before <= Counter(contents(out).values())
        assert json.loads((out / "summary.json").read_text()) == summary
        assert summary["date"].replace("T", " ") in page_text(out)


def test_an_identical_run_changes_nothing(audit, tmp_path, ticking):
    (tmp_path / "my.rule").write_bytes(RULE.read_bytes())
    runs = [
        lambda: audit(assay([9, 9]), save=tmp_path / "my.rule"),
        lambda: apply_rule(RULE, plate(tmp_path, 0), tmp_path / "out"),
    ]
    for run in runs:
        first = run()
        before = stamps(tmp_path / "out"), (tmp_path / "my.rule").read_bytes()
        assert run() == first
        assert (stamps(tmp_path / "out"), (tmp_path / "my.rule").read_bytes()) == before


def test_earlier_results_move_aside_together_and_the_report_says_where(audit, tmp_path):
    out = tmp_path / "out"
    audit(assay([9, 9]), assay([9, 9], seed=1))
    earlier = {path.name: content for path, content in contents(out).items()}
    (out / "mine.txt").write_text("kept")
    (out / ".audit-killed_1").mkdir()
    aside = audit(assay([9, 9]))["earlier_kept_in"]
    assert {path.name: content for path, content in contents(out / aside).items()} == earlier
    names = {"report.html", "rows.csv", "summary.json", "mine.txt", "earlier"}
    assert {path.name for path in out.iterdir()} == names and aside in page_text(out)


def test_a_folder_of_the_first_release_is_recognised(tmp_path):
    shutil.copy(DATA / "summary-v1.json", tmp_path / "summary.json")
    stored = json.loads((tmp_path / "summary.json").read_text())
    for name in ("rows.csv", "applied.csv", "report.html"):
        (tmp_path / name).write_text("from then")
    summary = apply_rule(RULE, plate(tmp_path, 0), tmp_path)
    aside = tmp_path / summary["earlier_kept_in"]
    # Only the summary shows that rows.csv belongs to the earlier report.
    assert (aside / "rows.csv").exists() and not (tmp_path / "rows.csv").exists()
    assert json.loads((aside / "summary.json").read_text()) == stored


def test_figures_do_not_stay_beside_another_report(tmp_path):
    figures = ["figure-roc.svg", "figure-prevalence-3.svg"]
    summary = {"format_version": 1, "applied": None, "figures": figures}
    output.write_results(tmp_path, summary, str, dict.fromkeys(figures, b"<svg/>"))
    apply_rule(RULE, plate(tmp_path, 0), tmp_path)
    assert not list(tmp_path.glob("*.svg")) and len(list(tmp_path.glob("earlier/*/*.svg"))) == 2


def test_a_failed_run_leaves_earlier_output_whole(audit, tmp_path, monkeypatch):
    out = tmp_path / "out"
    audit(assay([9, 9]), assay([9, 9], seed=1))
    earlier, replace = contents(out), os.replace
    with pytest.raises(ValueError, match="each class needs"):
        audit(assay([20, 2]))
    for failing in range(7):  # Four files move out, and three move in.
        moves = count()

        def locked(source, target, moves=moves, failing=failing):
            if next(moves) == failing:
                raise PermissionError("open in another program")
            replace(source, target)

        monkeypatch.setattr(os, "replace", locked)
        with pytest.raises(PermissionError):
            output.write_results(out, {"rows": 1}, str, {"rows.csv": b"row"})
        assert contents(out) == earlier and not (out / "earlier").exists()


def test_a_full_disk_is_named_and_costs_no_earlier_rule(audit, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "my.rule").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match=re.escape(f"{tmp_path / 'out'}: [Errno 28] No space")):
        audit(assay([9, 9]), save=tmp_path / "my.rule")
    assert (tmp_path / "my.rule").read_text() == "earlier" and not list(tmp_path.rglob(".*"))


def test_the_input_is_never_overwritten(tmp_path):
    file = save(assay([9, 9]), tmp_path / "rows.csv")
    with pytest.raises(ValueError, match="overwrite the input"):
        audit_file(file, "status", tmp_path)
    with pytest.raises(ValueError, match="overwrite the input"):
        audit_file(file, "status", tmp_path / "out", save=file)
    with pytest.raises(ValueError, match="must be a folder"):
        audit_file(file, "status", file / "results")


def test_only_text_that_could_be_a_formula_is_marked():
    for text in ("=A1", "+ve", "-2+3", "@x", "\t=1", "-1\n=2"):
        assert output.as_text(text) == "'" + text
    for text in ("+", "-", "-1", "007", "a=b", ""):
        assert output.as_text(text) == text
    assert output.as_csv(pd.DataFrame({"=a": ["=1"]})) == "\ufeff'=a\r\n'=1\r\n".encode()
