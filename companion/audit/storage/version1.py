"""Version 1 of the format: rule.json, the whole model as skops stores it, and no checksum."""

import json

from companion.audit.storage import archive, conversion, facts, own_models, probe, state
from companion.audit.storage.skops_data import SkopsData
from companion.estimator import SwitchingClassifier


class Version1:
    """A file of version 1, with the attributes and the method of `Version2`."""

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
        """The model, as version 2 would hold it if it has a plain form, and checked."""
        if self.depends_on_versions:
            model = own_models.load(self._skops)
        else:
            parts = state.Parts(plain=True)
            model = state.decode(state.encode(self._saved.root, parts), parts)
        facts.check_against_model(self.facts, model)
        probe.check(self.facts, model, probe.median_row(self.facts), [self._answer])
        return model
