"""A rule's file: its facts as JSON and its model as plain arrays, with checksums and no pickle.

`formats` describes the file, `records` the model in it, and `privacy` which models it may hold.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from companion._shared.environment import versions
from companion._shared.files import atomic_path
from companion.audit.storage import archive, conversion, formats, own_models, privacy
from companion.audit.storage.facts import Facts
from companion.audit.storage.formats import FORMAT_VERSION, FirstFormat, RuleFile
from companion.estimator import SwitchingClassifier

__all__ = ["Facts", "StoredRule", "check_storable", "checksum", "kept_as", "pack", "read", "write"]

_DIGITS_IN_NAME = 12  # of a kept rule's checksum: as many as a report shows
# What reading JSON raises when an entry is missing, or is not of the kind that was written.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class StoredRule:
    """What a rule's file holds.

    Attributes
    ----------
    facts : everything but the model, as it was given to `pack`
    model : the fitted classifier, which can predict and cannot be fitted again
    format_version : 1 to 3
    checksum : the SHA-256 of the file, or in format 2 that of its list of checksums
    versions : of the libraries that made it, as far as the file tells
    """

    facts: Facts
    model: SwitchingClassifier
    format_version: int
    checksum: str
    versions: dict[str, str]


def check_storable(estimator: Any, rounded: bool = False) -> None:
    """Raise `ValueError`, before any work is done, for a classifier that no rule could hold."""
    privacy.check_keeps_no_rows(estimator, rounded)
    if not conversion.has_plain_form(estimator):
        own_models.dump(estimator)


def pack(facts: Facts, model: SwitchingClassifier) -> bytes:
    """The content of a rule's file, once it has been opened again and answers like `model`."""
    content = archive.zip_with_checksums(formats.make_members(facts, model))
    try:
        RuleFile(content, archive.unzip(content)).build_model()
    except _MALFORMED as error:
        installed = _spell(versions(*formats.LIBRARIES))
        raise ValueError(f"--save cannot store this rule with {installed}: {error}.") from error
    return content


def checksum(content: bytes) -> str:
    """The checksum of a rule that `pack` made, which any tool for SHA-256 can confirm."""
    return archive.sha256(content)


def kept_as(path: Path, content: bytes) -> Path | None:
    """Where `write` would keep the file that is at `path`; None if there is none, or the same."""
    if not path.exists() or path.read_bytes() == content:
        return None
    earlier = checksum(path.read_bytes())
    return path.with_name(f"{path.stem}.{earlier[:_DIGITS_IN_NAME]}{path.suffix}")


def write(path: Path, content: bytes) -> Path | None:
    """Put a packed rule at `path`. Return where a different file that was there is kept."""
    kept = kept_as(path, content)
    if kept:
        with atomic_path(kept) as temporary:
            temporary.write_bytes(path.read_bytes())
    if kept or not path.exists():
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)
    return kept


def read(path: Path) -> StoredRule:
    """Open a rule, or raise `ValueError` with the reason why it must not be used."""
    content = path.read_bytes()
    with _errors_are_damage(path):
        members = archive.unzip(content)
        version = _format_version(members)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is from a later version of companion: its format is {version}, and companion "
            f"{versions()['companion']} reads formats up to {FORMAT_VERSION}. Upgrade companion."
        )
    with _errors_are_damage(path):
        file = FirstFormat(content, members) if version == 1 else RuleFile(content, members)
    try:
        model = file.build_model()
    except Exception as error:  # Another version of scikit-learn can raise anything.
        raise ValueError(_failure(path, file, error)) from error
    return StoredRule(file.facts, model, version, file.checksum, file.versions)


@contextmanager
def _errors_are_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _MALFORMED as error:
        raise ValueError(_damage(path, error)) from error


def _format_version(members: archive.Members) -> int:
    version = json.loads(members["rule.json"])["format_version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"no format has the version {version!r}")
    return version


def _cause(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")


def _damage(path: Path, error: Exception) -> str:
    return (
        f"{path} is damaged, was edited, or is no rule: {_cause(error)}. "
        "Use an untouched copy, or repeat the audit with --save."
    )


def _failure(path: Path, file: FirstFormat | RuleFile, error: Exception) -> str:
    """Why a model could not be built: other versions if they can be the cause, and else damage."""
    installed = versions(*file.versions)
    changed = [name for name, version in file.versions.items() if installed.get(name) != version]
    if not (changed and file.depends_on_versions):
        return _damage(path, error)
    then = _spell({name: file.versions[name] for name in changed})
    now = _spell({name: installed.get(name, "(none)") for name in changed})
    return (
        f"{path} was made with {then}, and cannot be used with {now}: {_cause(error)}. "
        "Install the versions that made it, or repeat the audit with --save."
    )


def _spell(found: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in found.items())
