"""MNIST images: from the package, from a folder of IDX files, or from a cached download."""

import gzip
import hashlib
import http.client
import math
import os
import urllib.request
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from companion._shared.files import atomic_path, cache_dir

Bytes = NDArray[np.uint8]

SHIPPED = Path(__file__).parents[1] / "data" / "mnist.npz"
SHIPPED_DIGITS = (1, 2, 7)
MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
GZIP_SIGNATURE = b"\x1f\x8b"
#: An IDX file of unsigned bytes begins with these, its number of axes, and the length of each.
IDX_SIGNATURE = bytes([0, 0, 8])
#: Of the unpacked files, since mirrors compress them differently.
MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


@dataclass(frozen=True)
class Images:
    """Grey images and their classes, in the data set's order. Index it to choose some.

    Attributes
    ----------
    pixels : ndarray of shape (n, 28, 28)
        From 0 for paper to 255 for ink.
    classes : ndarray of shape (n,)

    Examples
    --------
    >>> from companion.mnist.data import load_test
    >>> load_test()[:3].classes.tolist()
    [7, 2, 1]
    """

    pixels: Bytes
    classes: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, index: Any) -> "Images":
        return Images(self.pixels[index], self.classes[index])

    def of_each_class(self, which: slice) -> "Images":
        """The same slice of every class's images, such as the first hundred, in their order."""
        rows = [np.flatnonzero(self.classes == j)[which] for j in np.unique(self.classes)]
        return self[np.sort(np.concatenate(rows))]


@dataclass(frozen=True)
class Digits:
    """The images of some digits, as `load_digits` returns them.

    Attributes
    ----------
    digits : tuple of int
        Class j is ``digits[j]``.
    train, test : Images
        The training and test images of those digits.
    unseen : Images
        The test images of all other digits, each with its digit as its class.
    """

    digits: tuple[int, ...]
    train: Images
    test: Images
    unseen: Images

    def splits(self) -> dict[str, Images]:
        """The three sets of images by name."""
        return {"train": self.train, "test": self.test, "unseen": self.unseen}


def parse_digits(value: str | Sequence[int]) -> tuple[int, ...]:
    """Read two or more distinct digits, from a sequence or from text such as ``"1,2,7"``."""
    items = value if isinstance(value, list | tuple | range) else str(value).split(",")
    words = [str(item).strip() for item in items]
    distinct_digits = set(words) & set("0123456789")
    if len(words) < 2 or len(distinct_digits) != len(words):
        raise ValueError(f"digits must be two or more different digits, as in 1,2,7, not {value!r}")
    return tuple(map(int, words))


def _unpack(content: bytes, source: object) -> bytes:
    try:
        return gzip.decompress(content) if content.startswith(GZIP_SIGNATURE) else content
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{source} is a damaged or truncated gzip file: {error}") from None


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> Bytes:
    content = _unpack(path.read_bytes(), path)
    rank = len(item_shape) + 1
    header = 4 + 4 * rank
    if not content.startswith(IDX_SIGNATURE + bytes([rank])) or len(content) < header:
        raise ValueError(f"{path} is not an IDX file of {'images' if item_shape else 'labels'}")
    shape = tuple(np.frombuffer(content, ">u4", rank, offset=4).tolist())
    if shape[1:] != item_shape:
        raise ValueError(f"{path} holds images of size {shape[1:]}, but {item_shape} is needed")
    if len(content) != header + math.prod(shape):
        raise ValueError(f"{path} is truncated or damaged: its header promises the shape {shape}")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)


def _find(folder: Path, name: str) -> Path:
    for spelling, suffix in product((name, name.replace("-idx", ".idx")), ("", ".gz")):
        path = folder / (spelling + suffix)
        if path.is_file():
            return path
    raise FileNotFoundError(f"mnist_dir {folder} has no file {name} or {name}.gz")


def _read_split(folder: Path, split: str) -> Images:
    pixels = _read_idx(_find(folder, f"{split}-images-idx3-ubyte"), (28, 28))
    labels = _read_idx(_find(folder, f"{split}-labels-idx1-ubyte"), ())
    if len(pixels) != len(labels):
        raise ValueError(f"{folder} has {len(pixels)} {split} images but {len(labels)} labels")
    return Images(pixels, labels.astype(np.int64))


def _intact(content: bytes, name: str) -> bool:
    return hashlib.md5(content, usedforsecurity=False).hexdigest() == MD5[name]


def _download(name: str, folder: Path) -> None:
    if (folder / name).is_file() and _intact((folder / name).read_bytes(), name):
        return
    failures = []
    for mirror in MIRRORS:
        try:
            with urllib.request.urlopen(f"{mirror}{name}.gz", timeout=30) as response:
                content = _unpack(response.read(), "the download")
            if not _intact(content, name):
                raise ValueError("wrong checksum")
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"{mirror}: {error}")
        else:
            with atomic_path(folder / name) as temporary:
                temporary.write_bytes(content)
            return
    raise OSError(
        f"Only the digits 1, 2 and 7 ship with the package, and {name}.gz could not be downloaded "
        f"({'; '.join(failures)}). Offline, put the four MNIST files ({', '.join(MD5)}; gzipped "
        "or not) in a folder, and pass that folder as mnist_dir."
    )


def _shipped(split: str) -> Images:
    with np.load(SHIPPED) as file:
        return Images(file[f"{split}_images"], file[f"{split}_labels"].astype(np.int64))


def load_test() -> Images:
    """All of MNIST's test images, each with its digit as its class. Needs no download."""
    return _shipped("test")


def _select(images: Images, digits: tuple[int, ...], split: str) -> Images:
    for digit in digits:
        if not (images.classes == digit).any():
            raise ValueError(f"there are no {split} images of the digit {digit}")
    chosen = images[np.isin(images.classes, digits)]
    indices = (chosen.classes[:, None] == digits).argmax(axis=1)
    return Images(chosen.pixels, indices)


def _downloaded_training() -> Images:
    folder = cache_dir() / "mnist"
    for name in ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"):
        _download(name, folder)
    return _read_split(folder, "train")


def load_digits(
    digits: str | Sequence[int] = SHIPPED_DIGITS, mnist_dir: str | os.PathLike[str] | None = None
) -> Digits:
    """Load the images of two or more digits.

    Parameters
    ----------
    digits : sequence of int or str
        Any but 1, 2 and 7 need `mnist_dir`, or else a download, which is checked and cached.
    mnist_dir : path, optional
        A folder of the four IDX files, gzipped or not. Fashion-MNIST has the same format.

    Returns
    -------
    Digits

    Examples
    --------
    >>> from companion.mnist.data import load_digits
    >>> load_digits("1,2,7").train.pixels.shape
    (18965, 28, 28)
    """
    wanted = parse_digits(digits)
    if mnist_dir is not None:
        folder = Path(mnist_dir).expanduser()
        if not folder.is_dir():
            raise FileNotFoundError(f"mnist_dir {folder} is not a folder")
        train = _read_split(folder, "train")
        test = _read_split(folder, "t10k")
    else:
        all_shipped = set(wanted) <= set(SHIPPED_DIGITS)
        train = _shipped("train") if all_shipped else _downloaded_training()
        test = load_test()
    unseen = test[~np.isin(test.classes, wanted)]
    return Digits(wanted, _select(train, wanted, "training"), _select(test, wanted, "test"), unseen)
