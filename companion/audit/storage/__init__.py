"""A rule's file: facts as JSON beside a fitted model, and never a pickle."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from companion._shared.arrays import Floats
from companion._shared.files import atomic_path
from companion.audit.transforms import Transform
from companion.estimator import SwitchingClassifier

__all__ = ["Facts", "StoredRule", "check_storable", "pack", "read", "write"]

FORMAT_VERSION = 1
#: What a rule holds besides its model, as JSON data.
Facts = dict[str, Any]

# Besides the types that skops trusts. A rule never adds to this list, and no release shortens it.
_TRUSTED = """
    companion.estimator._classifier.SwitchingClassifier
    companion.estimator._calibration.Calibration companion.estimator._resampling.SamplingError
    companion.estimator._routes.Fold companion.estimator._routes.Threshold
    companion.estimator._trained.ClassScores companion.estimator._calibration.JointCalibration
    companion.estimator._routes.Refit companion.estimator._routes.Switches numpy.dtype
    sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor sklearn.tree._tree.Tree
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class StoredRule:
    """What a rule's file holds."""

    facts: Facts
    model: SwitchingClassifier
    format_version: int
    checksum: str | None
    versions: dict[str, str]


def check_storable(estimator: Any) -> None:
    """Refuse a classifier that no rule could hold, before any work is done."""
    _dump(estimator)


def pack(facts: Facts, model: SwitchingClassifier) -> bytes:
    """The content of a rule's file."""
    probe = _probe(facts, model).tolist()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rule.json", json.dumps({"format_version": 1, **facts, "probe": probe}))
        archive.writestr("model.skops", _dump(model))
    return content.getvalue()


def write(path: Path, content: bytes) -> Path | None:
    """Put a packed rule at `path`. Return where a different rule that was there is kept."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
    return None


def read(path: Path) -> StoredRule:
    """Open a rule, and refuse it unless it is whole and still gives the answers it gave."""
    import skops.io

    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            facts = json.loads(archive.read("rule.json"))
            version = int(facts.pop("format_version"))
            if version <= FORMAT_VERSION:
                probe = facts.pop("probe")
                model = skops.io.loads(archive.read("model.skops"), trusted=_TRUSTED)
                if not np.allclose(_probe(facts, model), probe, rtol=1e-6, atol=1e-6):
                    raise ValueError("with the versions installed here it gives other answers")
                return StoredRule(facts, model, version, None, {})
    except Exception as error:  # A damaged archive can raise almost anything.
        raise ValueError(f"{path} is damaged, or is no rule that can be used: {error}") from error
    raise ValueError(f"{path} is from a later version of companion (format {version}). Upgrade.")


def _dump(model: Any) -> bytes:
    import skops.io

    content = skops.io.dumps(model)
    foreign = [name for name in skops.io.get_untrusted_types(data=content) if name not in _TRUSTED]
    if foreign:
        raise ValueError(
            f"--save cannot store this --model: no rule may hold {', '.join(foreign)}."
        )
    return content


def _probe(facts: Facts, model: SwitchingClassifier) -> Floats:
    """The log probabilities of a row of medians, which another version must reproduce."""
    fitted = facts["fitted"]
    steps = [Transform(**step) for step in fitted["transforms"]]
    row = [step(np.array([step.fill]))[0] for step in steps]
    by_name = np.argsort(fitted["classes"])
    prevalence = np.array(facts["prevalence"])[by_name]
    found = model.predict_proba(pd.DataFrame([row], columns=fitted["inputs"]), prevalence)
    return np.log(found[0, by_name.argsort()] + 1e-300)
