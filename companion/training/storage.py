"""The file of a saved family: an ``.npz`` archive of plain arrays, with no pickle.

Version 2 holds these. Version 1 is the same without the scaling.

=================  ===============================================================================
``format_version`` 2
``about``          JSON: the method, seed, record, column names, versions, and classes of mixed type
``classes``        The classes, if NumPy has a plain type for them
``grid``           The prevalences
``examples``       `Layout.examples`
``centre``         With ``spread``, the `Scaling` of a table that was standardised
``counts``         How many snapshots each network has
``G/expected``     The scores of network number G's last snapshot on the examples
``G/S/...``        `Snapshot.to_arrays` of its snapshot number S
=================  ===============================================================================
"""

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from companion._shared import environment
from companion._shared.arrays import Floats
from companion._shared.files import read_versioned, write_arrays
from companion.training.checkpoints import Arrays
from companion.training.inputs import Layout
from companion.training.methods import METHODS, Method
from companion.training.scaling import Scaling
from companion.training.snapshots import Snapshot

FORMAT_VERSION = 2


class Record(TypedDict):
    """How a family was trained. The times grow whenever it labels rows."""

    device: str
    seconds: float
    cpu_seconds: float
    resumed: bool


@dataclass(frozen=True)
class SavedFamily:
    """All of a family but the code of its network.

    Attributes
    ----------
    classes, grid, record
        As in `Family`.
    method, seed
        As given to `fit_family`.
    layout : Layout
        The form of its rows.
    scaling : Scaling or None
        How they are standardised.
    snapshots : list of list of Snapshot
        The classifiers of each network, in the order of `Method.groups`.
    expected : list of arrays
        The scores of each network's last snapshot on the layout's examples. Other code that takes
        the same weights is found out by giving other scores.
    """

    classes: NDArray[Any]
    grid: Floats
    record: Record
    method: Method
    seed: int
    layout: Layout
    scaling: Scaling | None
    snapshots: list[list[Snapshot]]
    expected: list[NDArray[np.float32]]


def write(path: str | os.PathLike[str], family: SavedFamily) -> None:
    """Write the file atomically."""
    about = {
        "method": family.method.name,
        "seed": family.seed,
        "record": family.record,
        "columns": family.layout.columns,
        "versions": environment.versions("numpy", "torch"),
    }
    arrays: Arrays = {
        "format_version": np.array(FORMAT_VERSION),
        "grid": family.grid,
        "examples": family.layout.examples,
        "counts": np.array([len(snapshots) for snapshots in family.snapshots]),
    }
    if family.scaling is not None:
        arrays["centre"] = family.scaling.centre
        arrays["spread"] = family.scaling.spread
    if family.classes.dtype == object:  # which NumPy would pickle
        about["classes"] = [_plain(name) for name in family.classes]
    else:
        arrays["classes"] = family.classes
    for group, snapshots in enumerate(family.snapshots):
        arrays[f"{group}/expected"] = family.expected[group]
        for number, snapshot in enumerate(snapshots):
            for name, array in snapshot.to_arrays().items():
                arrays[f"{group}/{number}/{name}"] = array
    write_arrays(path, **arrays, about=json.dumps(about))


def _plain(name: object) -> object:
    value = name.item() if isinstance(name, np.generic) else name
    if not isinstance(value, str | int | float):
        raise ValueError(
            f"the class {name!r} cannot be saved, since it is neither text nor a number; "
            "set family.classes = family.classes.astype(str), and save again"
        )
    return value


def read(path: str | os.PathLike[str]) -> SavedFamily:
    """Read a file that `write` wrote."""
    return read_versioned(path, "a saved family", FORMAT_VERSION, _from_arrays)


def _from_arrays(arrays: Arrays) -> SavedFamily:
    about = json.loads(str(arrays["about"]))
    classes = np.array(about["classes"], dtype=object) if "classes" in about else arrays["classes"]
    folders: dict[str, Arrays] = defaultdict(dict)
    for path, array in arrays.items():
        if path.count("/") >= 2:
            group, number, name = path.split("/", 2)
            folders[f"{group}/{number}"][name] = array
    snapshots = [
        [Snapshot.from_arrays(folders[f"{group}/{number}"]) for number in range(count)]
        for group, count in enumerate(arrays["counts"])
    ]
    return SavedFamily(
        classes=classes,
        grid=arrays["grid"],
        record=about["record"],
        method=METHODS[about["method"]],
        seed=about["seed"],
        layout=Layout(about["columns"], arrays["examples"]),
        scaling=Scaling(arrays["centre"], arrays["spread"]) if "centre" in arrays else None,
        snapshots=snapshots,
        expected=[arrays[f"{group}/expected"] for group in range(len(snapshots))],
    )
