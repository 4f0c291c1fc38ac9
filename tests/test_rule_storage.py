"""A rule's file opens whole under any version, or is refused with the cause."""

import json
import zipfile
from pathlib import Path

import audit_tables
import pytest
import skops.io
from audit_tables import assay
from sklearn.linear_model import LogisticRegression

from companion.audit.rule import load_rule

audit = audit_tables.audit
SAMPLE = Path(__file__).parent / "data/assay-v1.rule"


class Stranger(LogisticRegression):
    opened = False

    def __setstate__(self, state):
        Stranger.opened = True


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def altered(folder, model=None, **changes):
    parts = members(SAMPLE)
    with zipfile.ZipFile(folder / "altered.rule", "w") as archive:
        archive.writestr("rule.json", json.dumps(json.loads(parts["rule.json"]) | changes))
        archive.writestr("model.skops", model or parts["model.skops"])
    return folder / "altered.rule"


def test_a_damaged_rule_is_refused(tmp_path):
    whole = SAMPLE.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in (99, len(whole) // 2)]
    for content in (b"", b"a,b\n1,2\n", whole[:-40], *flipped):
        (tmp_path / "bad.rule").write_bytes(content)
        with pytest.raises(ValueError, match="bad.rule is damaged"):
            load_rule(tmp_path / "bad.rule")


def test_a_later_rule_and_one_that_answers_otherwise_are_refused(tmp_path):
    with pytest.raises(ValueError, match="later version"):
        load_rule(altered(tmp_path, format_version=2, fitted=None))
    with pytest.raises(ValueError, match="other answers"):
        load_rule(altered(tmp_path, prevalence=[0.8, 0.1, 0.1]))


def test_a_type_outside_the_fixed_list_is_neither_stored_nor_opened(audit, tmp_path):
    with pytest.raises(ValueError, match="--save cannot store.*Stranger"):
        audit(assay([9, 9]), model=Stranger(), save=tmp_path / "my.rule")
    with pytest.raises(ValueError, match="Stranger"):
        load_rule(altered(tmp_path, skops.io.dumps(Stranger())))
    assert not Stranger.opened and not (tmp_path / "my.rule").exists()
