"""A saved rule gives the same calls in any file and any later release, or is refused."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from companion import SwitchingClassifier
from tests.audit import audit_tables
from tests.audit.audit_tables import applied, assay, finding, run, save

audit = audit_tables.audit
SAMPLE = Path(__file__).parents[1] / "data/assay-v1.rule"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_rule_repeats_the_audits_calls_without_fitting(audit, tmp_path, monkeypatch):
    frame = assay([60, 60], gap=1.5).assign(donor=[f"Donor{i // 2}" for i in range(120)])
    frame["a"], new = np.exp(2 * frame.a), assay([20, 20], seed=1, gap=1.5)
    new["a"] = np.exp(2 * new.a).where(new.index > 0)
    audit(frame, new, group="donor", positive="ill", specificity=0.9, save=tmp_path / "my.rule")
    monkeypatch.setattr(SwitchingClassifier, "fit", None)
    _, calls = applied(tmp_path / "my.rule", new[new.columns[::-1]], tmp_path)
    pd.testing.assert_frame_equal(calls, pd.read_csv(tmp_path / "out/applied.csv"))
    parts = members(tmp_path / "my.rule")
    if "model.skops" in parts:
        parts |= members(io.BytesIO(parts.pop("model.skops")))
    assert not any(b"Donor" in part.replace(b"\0", b"") for part in parts.values())


def test_a_rows_call_does_not_depend_on_its_file(audit, tmp_path):
    summary = audit(assay([80, 80], gap=0.8), save=tmp_path / "my.rule")
    borderline, found = assay([10, 0], seed=1, gap=0).drop(columns="status") / 3, []
    for counts in ([200, 5], [5, 200]):
        frame = pd.concat([borderline, assay(counts, seed=2, gap=0.8)])
        result, calls = applied(tmp_path / "my.rule", frame, tmp_path)
        found.append((result["applied"]["prevalence_estimate"][0], calls[:10]))
    assert found[0][0] > 0.7 > 0.3 > found[1][0] and found[0][1].predicted.nunique() == 2
    pd.testing.assert_frame_equal(found[0][1], found[1][1])
    assert finding(result, "Rule")["level"] == summary["verdict"]["level"] == "caution"


def test_the_version_1_sample_gives_its_known_calls(tmp_path):
    plate = pd.DataFrame({"a": [30, 1, 1, 4], "b": [0, 3, 0, 1], "c": [0, 0, 3, 0]})
    summary, calls = applied(SAMPLE, plate, tmp_path)
    assert calls.predicted.tolist() == ["infected", "vaccinated", "naive", "infected"]
    assert calls.result.tolist() == ["positive", "negative", "negative", "grey zone"]
    np.testing.assert_allclose(calls.score, [2.313, -2.453, -1.752, 0.689], atol=1e-3)
    assert summary["classes"] == ["infected", "naive", "vaccinated"]


def test_a_version_1_rule_makes_no_call_from_a_lost_reading(tmp_path):
    plate = pd.DataFrame({"a": [30, None], "b": [0, 0], "c": [0, 2]})
    _, calls = applied(SAMPLE, plate, tmp_path)
    assert calls.result.tolist() == ["positive", "no result"]


def test_applying_runs_the_checks_on_the_new_file(tmp_path, capsys):
    plate = assay([9, 9]).drop(columns="status").assign(a=2.0, b=lambda f: 1000 * (f.b + 5))
    assert run("apply", SAMPLE, save(plate, tmp_path / "p.csv"), "--out", tmp_path / "o") == 0
    text = capsys.readouterr().out
    assert text.index("in doubt") < text.index("'b'") < text.index("withheld")
    assert {p.name for p in tmp_path.glob("o/*")} == {"applied.csv", "report.html", "summary.json"}
