"""Version 2 of the format, a zip archive of these files.

==================  ================================================================================
rule.json           the format's version, and the facts: columns, prevalence, cut-offs, the audit
model.json          the fitted model, as `state` describes it, and its answers to made-up rows
arrays/N.npy        the arrays that model.json refers to
own-models.skops    only for a user's model that has no plain form
made.json           the audit's date, and the versions that were installed
SHA256SUMS          a checksum of each of the others
==================  ================================================================================
"""

import json
from typing import Any

from companion._shared.environment import versions
from companion.audit.storage import archive, conversion, facts, own_models, probe, state
from companion.estimator import SwitchingClassifier

FORMAT_VERSION = 2
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "skops")
_OWN_MODELS = "own-models.skops"


def make_members(given: facts.Facts, model: SwitchingClassifier) -> archive.Members:
    """The files of a new rule, but for the list of their checksums."""
    audit = dict(given["audit"])
    made = {"date": audit.pop("date"), "versions": versions(*LIBRARIES)}
    parts = state.Parts(plain=conversion.has_plain_form(model.estimator))
    rows = probe.make_rows(given, model)
    described = {
        "model": state.encode(model, parts),
        "probe": {"rows": rows.tolist(), "answers": probe.answers(given, model, rows).tolist()},
    }
    members = {
        "rule.json": _json({"format_version": FORMAT_VERSION, **given, "audit": audit}),
        "model.json": _json(described),
        "made.json": _json(made),
        **parts.arrays,
    }
    if parts.own_models:
        members[_OWN_MODELS] = own_models.dump(parts.own_models)
    return members


def checksum(members: archive.Members) -> str:
    """The rule's checksum. It leaves out made.json, so that repeating an audit repeats it."""
    timeless = {name: member for name, member in members.items() if name != "made.json"}
    return archive.sha256(archive.list_checksums(timeless))


def _json(data: Any) -> bytes:
    return json.dumps(data).encode()


class Version2:
    """A file of version 2 whose checksums and facts are sound.

    Attributes
    ----------
    facts, checksum, versions : as in `StoredRule`
    depends_on_versions : whether other versions could be why `build_model` fails
    """

    # A file that passed its checksums is whole, so if its model fails, look to the versions.
    depends_on_versions = True

    def __init__(self, members: archive.Members) -> None:
        archive.verify(members)
        made = json.loads(members["made.json"])
        self.facts = json.loads(members["rule.json"])
        del self.facts["format_version"]
        self.facts["audit"]["date"] = made["date"]
        facts.check_sense(self.facts)
        self.checksum = checksum(members)
        self.versions: dict[str, str] = made["versions"]
        self._members = members

    def build_model(self) -> SwitchingClassifier:
        """The model, once it has given the answers that it gave when it was saved."""
        parts = state.Parts(arrays=self._members)
        if _OWN_MODELS in self._members:
            parts.own_models = own_models.load(self._members[_OWN_MODELS])
        described = json.loads(self._members["model.json"])
        model = state.decode(described["model"], parts)
        facts.check_against_model(self.facts, model)
        probe.check(self.facts, model, described["probe"]["rows"], described["probe"]["answers"])
        return model
