"""Named files in a zip archive, with a list of their checksums that ``sha256sum -c`` can read."""

import hashlib
import io
import zipfile
from typing import Any

import numpy as np

CHECKSUMS = "SHA256SUMS"
_MS_DOS = 0  # as the system that made an entry, which then needs no permissions
Members = dict[str, bytes]


def sha256(content: bytes) -> str:
    """The checksum of some bytes, as 64 hexadecimal digits."""
    return hashlib.sha256(content).hexdigest()


def list_checksums(members: Members) -> bytes:
    """One line for each member but the list itself, in the order of their names."""
    names = sorted(members.keys() - {CHECKSUMS})
    return "".join(f"{sha256(members[name])}  {name}\n" for name in names).encode()


def verify(members: Members) -> None:
    """Name the first member that was changed, added or removed since the list was made."""
    if CHECKSUMS not in members:
        raise ValueError(f"its list of checksums, {CHECKSUMS}, is missing")
    listed = {}
    for line in members[CHECKSUMS].decode().splitlines():
        checksum, _, name = line.partition("  ")
        listed[name] = checksum
    for name in sorted((members.keys() | listed.keys()) - {CHECKSUMS}):
        if name not in members:
            raise ValueError(f"{name} is missing")
        if listed.get(name) != sha256(members[name]):
            raise ValueError(f"{name} does not match its checksum")


def zip_members(members: Members) -> bytes:
    """An archive that tells neither when nor where it was made, so that its bytes repeat."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system = _MS_DOS
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def zip_with_checksums(members: Members) -> bytes:
    """An archive of the members and of the list of their checksums."""
    return zip_members(members | {CHECKSUMS: list_checksums(members)})


def unzip(content: bytes) -> Members:
    """Every file of an archive."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = [entry for entry in archive.infolist() if not entry.is_dir()]
            return {entry.filename: archive.read(entry) for entry in files}
    except Exception as error:  # zipfile and its decompressors raise a dozen kinds
        raise ValueError(f"it is not a whole zip archive ({error})") from error


def dump_array(array: Any) -> bytes:
    """The content of a ``.npy`` file."""
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()


def load_array(content: bytes) -> Any:
    """The array in a ``.npy`` file, which may hold no pickle."""
    return np.load(io.BytesIO(content), allow_pickle=False)
