"""The files in a rule's zip archive.

==================  ================================================================================
rule.json           the format's version, and the facts: columns, prevalence, cut-offs, the audit
model.json          the fitted model, as `records` describes it, and its answers to made-up rows
arrays/N.npy        the arrays that model.json refers to
own-models.skops    only for a user's model that has no plain form
made.json           the versions that were installed
SHA256SUMS          a checksum of each of the others
==================  ================================================================================

In format 2, model.json lists the classifier's attributes, each patient's score among them. Format 1
has only rule.json and model.skops, which holds the whole classifier.
"""

import json
from typing import Any

from companion._shared.environment import versions
from companion.audit.storage import archive, conversion, facts, own_models, privacy, probe, records
from companion.audit.storage.skops_data import SkopsData
from companion.estimator import SwitchingClassifier

FORMAT_VERSION = 3
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "skops")
_OWN_MODELS = "own-models.skops"


def make_members(given: facts.Facts, model: SwitchingClassifier) -> archive.Members:
    """The files of a new rule, but for the list of their checksums."""
    parts = records.Parts(copies=conversion.has_plain_form(model.estimator))
    fit = records.encode(model.fitted_, parts)
    rounded = all(transform.get("step") for transform in given["fitted"]["transforms"])
    for part in [*parts.plain_models, *parts.own_models]:
        privacy.check_keeps_no_rows(part, rounded)

    rows = probe.make_rows(given, model)
    answered = {"rows": rows.tolist(), "answers": probe.answers(given, model, rows).tolist()}
    members = {
        "rule.json": json.dumps({"format_version": FORMAT_VERSION, **given}).encode(),
        "model.json": json.dumps({"model": fit, "probe": answered}).encode(),
        "made.json": json.dumps({"versions": versions(*LIBRARIES)}).encode(),
        **parts.arrays,
    }
    if parts.own_models:
        members[_OWN_MODELS] = own_models.dump(parts.own_models)
    return members


def _from_attributes(stored: dict[str, Any], parts: records.Parts) -> SwitchingClassifier:
    """The classifier of format 1 or 2, which is restored as a pickled one would be."""
    stored.pop("_sklearn_version", None)
    model = SwitchingClassifier()
    model.__setstate__({name: records.decode(value, parts) for name, value in stored.items()})
    return model


class RuleFile:
    """A file of format 2 or 3 whose checksums and facts are sound.

    Attributes
    ----------
    facts, checksum, versions : as in `StoredRule`
    depends_on_versions : whether other versions could be why `build_model` fails
    """

    # A file that passed its checksums is whole, so if its model fails, look to the versions.
    depends_on_versions = True

    def __init__(self, content: bytes, members: archive.Members) -> None:
        archive.verify(members)
        self.facts = json.loads(members["rule.json"])
        self._version = self.facts.pop("format_version")
        facts.check_sense(self.facts)
        if self._version == 2:  # whose checksum leaves out the date in made.json
            content = archive.list_checksums({k: v for k, v in members.items() if k != "made.json"})
        self.checksum = archive.sha256(content)
        self.versions: dict[str, str] = json.loads(members["made.json"])["versions"]
        self._members = members

    def build_model(self) -> SwitchingClassifier:
        """The model, once it has given the answers that it gave when it was saved."""
        parts = records.Parts(arrays=self._members)
        if _OWN_MODELS in self._members:
            parts.own_models = own_models.load(self._members[_OWN_MODELS])
        described = json.loads(self._members["model.json"])
        if self._version == 2:
            model = _from_attributes(described["model"]["classifier"], parts)
        else:
            model = SwitchingClassifier.from_fit(records.decode(described["model"], parts))
        facts.check_against_model(self.facts, model)
        probe.check(self.facts, model, described["probe"]["rows"], described["probe"]["answers"])
        return model


class FirstFormat:
    """A file of format 1, with the attributes and the method of `RuleFile`."""

    def __init__(self, content: bytes, members: archive.Members) -> None:
        self.facts = json.loads(members["rule.json"])
        del self.facts["format_version"]
        self._answer = self.facts.pop("probe")
        facts.check_sense(self.facts)
        facts.check_against_audit(self.facts)

        self._skops = members["model.skops"]
        self._saved = SkopsData(self._skops)
        self.checksum = archive.sha256(content)
        self.versions = self._saved.versions
        estimator = getattr(self._saved.root, "estimator", None)
        self.depends_on_versions = not conversion.has_plain_form(estimator)

    def build_model(self) -> SwitchingClassifier:
        """The model, copied to plain arrays if it has a plain form, and checked."""
        if self.depends_on_versions:
            model = own_models.load(self._skops)
        else:
            parts = records.Parts(copies=True)
            saved = vars(self._saved.root) | {"estimator": None}
            stored = {name: records.encode(value, parts) for name, value in saved.items()}
            model = _from_attributes(stored, parts)
        facts.check_against_model(self.facts, model)
        probe.check(self.facts, model, probe.median_row(self.facts), [self._answer])
        return model
