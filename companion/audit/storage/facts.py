"""Refuse a rule whose facts make no sense, or contradict each other."""

import math
from typing import Any, TypedDict

from companion.audit.records import AuditRecord
from companion.estimator import SwitchingClassifier

_ROUNDING = 1e-9  # what two copies of a share may differ by


class Columns(TypedDict):
    """The fields of `Fitted` but its model. Each transform holds the fields of `Transform`."""

    classes: list[str]
    inputs: list[str]
    transforms: list[dict[str, Any]]


class Facts(TypedDict):
    """What a rule holds besides its model: the fields of `LockedRule`, as JSON data."""

    fitted: Columns
    schema: dict[str, Any]
    prevalence: list[float]
    positive: int | None
    cutoffs: list[float]
    audit: AuditRecord


def check_sense(facts: Facts) -> None:
    """Raise `ValueError` for the first fact that no audit could have written."""
    classes = facts["fitted"]["classes"]
    if not classes == facts["schema"]["classes"] == facts["audit"]["classes"]:
        raise ValueError("its lists of classes differ from each other")
    _check_prevalence(facts["prevalence"], len(classes))
    _check_cutoffs(facts["cutoffs"], facts["positive"], len(classes))
    inputs = facts["fitted"]["inputs"]
    transforms = facts["fitted"]["transforms"]
    if len(transforms) != len(inputs):
        raise ValueError(f"it has {len(transforms)} transforms for {len(inputs)} columns")
    for name, transform in zip(inputs, transforms, strict=True):
        if not _is_sound_transform(transform):
            raise ValueError(f"the transform of {name!r} makes no sense: {transform}")


def check_against_model(facts: Facts, model: SwitchingClassifier) -> None:
    """The model must have been fitted to these classes and columns."""
    if model.classes_.tolist() != sorted(facts["fitted"]["classes"]):
        raise ValueError("its classes are not those of its model")
    if model.feature_names_in_.tolist() != facts["fitted"]["inputs"]:
        raise ValueError("its columns are not those of its model")


def check_against_audit(facts: Facts) -> None:
    """Version 1 has no checksum, but its record of the audit repeats what decides a call."""
    audit = facts["audit"]
    point = audit["operating_point"]
    sought = point["positive"] if point else None
    positive = None if facts["positive"] is None else audit["classes"][facts["positive"]]
    if positive != sought:
        raise ValueError(f"its positive class is {positive!r}, but was {sought!r}")
    chosen = [cutoff["score"] for cutoff in point["cutoffs"]] if point else []
    if facts["cutoffs"] != chosen:
        raise ValueError(f"its cut-offs are {facts['cutoffs']}, but its audit chose {chosen}")
    audited = [entry["prevalence"] for entry in audit["per_class"]]
    for share, original in zip(facts["prevalence"], audited, strict=True):
        if abs(share - original) > _ROUNDING:
            raise ValueError(f"its prevalence is {facts['prevalence']}, but was {audited}")


def _are_numbers(values: Any) -> bool:
    if not isinstance(values, list):
        return False
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _check_prevalence(shares: Any, n_classes: int) -> None:
    one_each = _are_numbers(shares) and len(shares) == n_classes
    if not one_each or min(shares) <= 0 or abs(sum(shares) - 1) > _ROUNDING:
        raise ValueError(f"its prevalence {shares} is not {n_classes} shares that add up to 1")


def _check_cutoffs(cutoffs: Any, positive: Any, n_classes: int) -> None:
    is_a_class = type(positive) is int and 0 <= positive < n_classes
    if positive is not None and not is_a_class:
        raise ValueError(f"its positive class {positive!r} is none of 0 to {n_classes - 1}")
    if not _are_numbers(cutoffs) or len(cutoffs) > 2 or cutoffs != sorted(cutoffs):
        raise ValueError(f"its cut-offs {cutoffs} are not one number or two rising ones")
    if cutoffs and positive is None:
        raise ValueError("it has a cut-off, but no positive class")


def _is_sound_transform(transform: dict[str, Any]) -> bool:
    scale = 1 if transform["scale"] is None else transform["scale"]
    step = transform.get("step") or 1
    fences = [0, 0] if transform["fences"] is None else transform["fences"]
    if not _are_numbers([transform["fill"], transform["origin"], scale, step, *fences]):
        return False
    return scale > 0 and step > 0 and len(fences) == 2 and fences[0] <= fences[1]
