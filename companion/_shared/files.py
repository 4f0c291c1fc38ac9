"""Atomic writes, checked reads, and where cached work lives."""

import io
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Content = TypeVar("Content")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.stem}-{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield temporary
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_arrays(path: str | os.PathLike[str], **arrays: Any) -> None:
    """Write a compressed ``.npz`` file atomically."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a whole ``.npz`` file. Damage of any kind raises `ValueError`; no pickle is loaded."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # Whole members, since zipfile compares a checksum only on reaching the end.
                contents = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
            return {name.removesuffix(".npy"): np.load(data) for name, data in contents.items()}
        except Exception as error:  # zipfile and its decompressors raise a dozen kinds
            raise ValueError(f"it is not an intact .npz file ({error})") from None


def read_versioned(
    path: str | os.PathLike[str],
    what: str,
    newest: int,
    parse: Callable[[dict[str, Any]], Content],
    version_of: Callable[[dict[str, Any]], int] = lambda arrays: arrays["format_version"],
) -> Content:
    """Read and `parse` an ``.npz`` file of a format up to `newest`, or say why it is not `what`."""
    try:
        arrays = read_arrays(path)
        version = int(version_of(arrays))
        if version <= newest:
            return parse(arrays)
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not {what}, or is damaged: {cause}") from None
    raise ValueError(f"{path} has the later format version {version}; upgrade the package")


def make_folder(path: str | os.PathLike[str], name: str) -> Path:
    """Create the folder that the argument called `name` asks for, or say why that fails."""
    folder = Path(path).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        found = next(part for part in (folder, *folder.parents) if part.exists())
        raise ValueError(f"{name} must be a folder, but {found} is a file") from None
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{name} must be a folder that you may write to, not {folder}")
    return folder


def cache_dir() -> Path:
    """The folder for downloads, checkpoints and builds: ``$COMPANION_CACHE`` or the user's."""
    if not (chosen := os.environ.get("COMPANION_CACHE")):
        import platformdirs  # here, so that training runs from a bare tree without it

        chosen = platformdirs.user_cache_dir("companion")
    return Path(chosen).expanduser().resolve()
