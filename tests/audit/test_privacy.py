"""What is passed on holds no more than it must: no folder, no person, and no rule's patient."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from companion.audit import apply_rule, audit_file
from tests.audit.audit_tables import make_quick, save, sera

HEADINGS = ["Social Sec #", "Mobile", "Personnummer", "Patient name", "Kontakt", "e-mail", "DOB"]


def personal(rng, n):
    """Columns of people's details, under headings that need not match what they hold."""
    digits = rng.integers(1000, 9999, (n, 2))
    kinds = [
        [f"{a // 10}-{b // 100}-{b}" for a, b in digits],
        [f"555-{a // 10}-{b}" for a, b in digits],
        [f"Ada Qu{chr(97 + a % 26)}{chr(97 + b % 26)}lle" for a, b in digits],
        [f"p{a}{b}@example.org" for a, b in digits],
    ]
    return pd.DataFrame(dict(zip(rng.permutation(HEADINGS), kinds, strict=False)))


def with_people(frame, rng):
    people = personal(rng, len(frame))
    columns = rng.permutation([*frame.columns, *people.columns])
    return frame.join(people)[columns], people


def texts(folder):
    return "".join(path.read_text("utf-8") for path in folder.rglob("*") if path.is_file())


def rule_text(rule):
    with zipfile.ZipFile(rule) as archive:
        parts = [archive.read(name) for name in archive.namelist()]
    return b"".join(parts).replace(b"\0", b"").decode("latin-1")


def leaves(data):
    if isinstance(data, dict | list):
        values = data.values() if isinstance(data, dict) else data
        return [leaf for value in values for leaf in leaves(value)]
    return [data]


@pytest.mark.parametrize("seed", range(3))
def test_no_output_names_a_folder_or_a_person(tmp_path, monkeypatch, seed):
    make_quick(monkeypatch)
    rng = np.random.default_rng(seed)
    home = tmp_path / "private_folder"
    home.mkdir()
    frame, people = with_people(sera(30, 30, seed), rng)
    plate, others = with_people(sera(20, 4, seed + 9).drop(columns="status"), rng)
    file = save(frame, home / "sera.csv")
    new = save(plate, home / "plate.csv")
    for _ in range(2):  # The second time there is something to move aside.
        rule = home / "my.rule"
        aim = {"positive": "infected", "specificity": rng.uniform(0.8, 0.95)}
        audit_file(file, "status", home / "out", save=rule, apply=new, **aim)
        apply_rule(rule, new, home / "out")

    passed_on = texts(home / "out") + rule_text(rule)
    assert "P001" in passed_on and "P001" not in rule_text(rule)
    secrets = [home.name, tmp_path.name, *people.to_numpy().ravel(), *others.to_numpy().ravel()]
    assert [secret for secret in secrets if secret in passed_on] == []

    kept = others.columns[0]
    apply_rule(rule, new, home / "kept", keep=kept)
    assert pd.read_csv(home / "kept/applied.csv")[kept].equals(others[kept])


def test_what_a_rule_remembers_does_not_grow_with_the_patients(tmp_path, monkeypatch):
    make_quick(monkeypatch)
    sizes = []
    for n in (30, 120):
        file = save(sera(n, n), tmp_path / "sera.csv")
        aim = {"positive": "infected", "specificity": 0.9}
        audit_file(file, "status", tmp_path / "out", save=tmp_path / f"{n}.rule", **aim)
        with zipfile.ZipFile(tmp_path / f"{n}.rule") as archive:
            facts = json.loads(archive.read("rule.json"))
        sizes.append(len(leaves(facts["audit"])))
        assert "roc" not in facts["audit"]["operating_point"]
    assert sizes[0] == sizes[1]
