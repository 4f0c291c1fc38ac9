"""Programs written against a release keep working, and what it stored still opens."""

import importlib
import json
import pkgutil
import subprocess
from pathlib import Path

import pytest
from release import record

from companion import _aliases
from companion.book.execution import execute
from companion.mnist.runs import Run, Settings
from companion.training import toy_study

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests/data"
#: Each release, and its commit.
COMMITS = {"0.1.0": "188fc2a", "0.2.0": "bcf3e58"}
RECORDS = {name: json.loads((ROOT / f"tests/release/{name}.json").read_text()) for name in COMMITS}
each_release = pytest.mark.parametrize("released", RECORDS.values(), ids=RECORDS)


def breaks(before, now):
    """The ways in which a call that fitted one signature may not fit the other."""
    before, now = ([p for p in each if not p[0].startswith("_")] for each in (before, now))
    found, old = [], {name for name, _, _ in before}
    current = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(before):
        if name not in current:
            found.append(f"{name} is gone")
        elif kind != "KEYWORD_ONLY" and current[name][:2] != (place, kind):
            found.append(f"{name} has moved")
        elif default not in (None, current[name][2]):
            found.append(f"{name} has another default")
    needed = [name for name, kind, default in now if default is None and "VAR" not in kind]
    return found + [f"{name} is new and required" for name in needed if name not in old]


def test_each_kind_of_break_is_noticed():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    assert breaks([a], [a, b]) == []
    assert breaks([a, b], [a]) == ["b is gone"]
    assert breaks([a, b], [b, a]) == ["a has moved", "b has moved"]
    assert breaks([a, b], [a, [*b[:2], "2"]]) == ["b has another default"]
    assert breaks([b], [b, a]) == ["a is new and required"]


@each_release
def test_every_module_imports_by_its_old_path(released):
    assert all(importlib.import_module(name) for name in released["modules"])


@pytest.mark.parametrize(("old", "new"), _aliases.MOVED.items())
def test_an_old_path_gives_the_very_same_object(old, new):
    assert pkgutil.resolve_name(f"companion.{old}") is pkgutil.resolve_name(f"companion.{new}")


@each_release
def test_every_name_takes_the_same_calls(released):
    now = {name: record.signature(name) for name in released["names"]}
    found = {name: breaks(old, now[name]) for name, old in released["names"].items() if old}
    assert {name: faults for name, faults in found.items() if faults} == {}


@each_release
def test_every_command_takes_the_same_flags(released):
    now = record.flags()
    for command, flags in released["flags"].items():
        assert {flag: now[command].get(flag) for flag in flags} == flags
        assert not [flag for flag in now[command].keys() - flags if now[command][flag]["required"]]


@each_release
def test_every_notebook_takes_the_same_parameters(released):
    now = record.parameters(ROOT)
    for notebook, parameters in released["parameters"].items():
        assert {name: now[notebook].get(name) for name in parameters} == parameters


@each_release
def test_an_audit_writes_the_same_keys_and_columns(released, tmp_path):
    now = record.audit_output(tmp_path)
    for file, names in released["audit"].items():
        assert set(names) - set(now[file]) == set(), file


def test_version_1_labels_open():
    run = Run.load(SAMPLES / "labels-v1.npz")
    assert run.settings == Settings(method="joint", subsample=12, unseen=5)
    assert [len(run.bounds(split)) for split in run.labels] == [36, 3195, 5]


def test_version_2_labels_open_with_sigma_as_printed():
    run = Run.load(SAMPLES / "labels-v2.npz")
    assert (run.settings.momentum, run.settings.sigmas) == (0.9, (1, 2, 4))
    assert [len(run.bounds(split)) for split in run.labels] == [75, 3195, 2000]


def test_a_version_1_study_opens():
    table = toy_study.load(SAMPLES / "truth-v1.npz").table
    assert table["experiment"].unique().tolist() == ["size", "grid", "rate", "change", "relapse"]


def test_a_version_1_summary_is_recognised_and_shares_its_keys_with_todays(tmp_path):
    stored = (SAMPLES / "summary-v1.json").read_text()
    assert record.keys(json.loads(stored)) <= set(record.audit_output(tmp_path)["summary.json"])
    # The one reader of a summary is the next audit, which removes the applied.csv that it names.
    (tmp_path / "out/summary.json").write_text(stored)
    record.audit_file(tmp_path / "known.csv", "status", tmp_path / "out")
    assert not (tmp_path / "out/applied.csv").exists()


@pytest.mark.release
@pytest.mark.parametrize(
    ("commit", "name"), [(COMMITS[v], name) for v in COMMITS for name in RECORDS[v]["parameters"]]
)
def test_a_released_notebook_still_runs(commit, name, tmp_path):
    source = subprocess.check_output(["git", "show", f"{commit}:notebooks/{name}.py"], cwd=ROOT)
    (tmp_path / f"{name}.py").write_bytes(source)
    cells = [cell for cell in execute(tmp_path / f"{name}.py").cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
