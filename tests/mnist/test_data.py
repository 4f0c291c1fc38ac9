import gzip
import hashlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from companion.mnist import data


def idx(array):
    shape = np.array(array.shape, ">u4").tobytes()
    return bytes([0, 0, 8, array.ndim]) + shape + array.astype(np.uint8).tobytes()


@pytest.fixture
def files():
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (30, 28, 28)), np.arange(30) % 10
    return dict(zip(data.MD5, map(idx, [images, labels, images[:20], labels[:20]]), strict=True))


def write(folder, files, packed=False):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / (name + ".gz" * packed)).write_bytes(
            gzip.compress(content) if packed else content
        )
    return folder


@pytest.fixture
def mirror(tmp_path, files, monkeypatch):
    folder = write(tmp_path / "mirror", files, packed=True)
    monkeypatch.setenv("COMPANION_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(data, "MIRRORS", [f"{tmp_path.as_uri()}/gone/", f"{folder.as_uri()}/"])
    monkeypatch.setattr(data, "MD5", {k: hashlib.md5(v).hexdigest() for k, v in files.items()})
    return folder


def test_shipped_test_set_has_the_published_checksums():
    test = data.load_test()
    assert hashlib.md5(idx(test.pixels)).hexdigest() == data.MD5["t10k-images-idx3-ubyte"]
    assert hashlib.md5(idx(test.classes)).hexdigest() == data.MD5["t10k-labels-idx1-ubyte"]


def test_classes_follow_the_order_of_the_digits():
    forward, backward = data.load_digits("1,7"), data.load_digits([7, 1])
    assert_array_equal(forward.train.pixels, backward.train.pixels)
    assert_array_equal(forward.train.classes, 1 - backward.train.classes)
    assert len(forward.test) + len(forward.unseen) == 10_000


def test_gzipped_and_plain_folders_agree(tmp_path, files):
    plain = data.load_digits("3,5", write(tmp_path / "plain", files))
    packed = data.load_digits("3,5", write(tmp_path / "packed", files, packed=True))
    assert_array_equal(plain.train.pixels, packed.train.pixels)
    assert plain.test.classes.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-1], "truncated"),
        (lambda content: gzip.compress(content)[:-20], "gzip"),
        (lambda content: b"<html>", "not an IDX file"),
        (lambda content: idx(np.zeros((30, 32, 32))), "size"),
        (lambda content: idx(np.zeros((29, 28, 28))), "29 train images but 30 labels"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, files, damage, cause):
    files["train-images-idx3-ubyte"] = damage(files["train-images-idx3-ubyte"])
    with pytest.raises(ValueError, match=cause):
        data.load_digits("3,5", write(tmp_path, files))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="train-images-idx3-ubyte"):
        data.load_digits("3,5", tmp_path)


@pytest.mark.parametrize("digits", ["1", "1,1", "1,10", "127", 127, "a,b", "", None, [1.5, 2]])
def test_bad_digits_are_refused(digits):
    with pytest.raises(ValueError, match="two or more different digits"):
        data.parse_digits(digits)


def test_download_tries_each_mirror_and_is_cached(mirror):
    first = data.load_digits("3,5")
    for path in mirror.iterdir():
        path.unlink()
    assert_array_equal(data.load_digits("3,5").train.pixels, first.train.pixels)


def test_a_wrong_download_is_not_kept_and_the_error_says_what_to_do(mirror, tmp_path):
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"other"))
    with pytest.raises(OSError, match="wrong checksum.*mnist_dir"):
        data.load_digits("3,5")
    assert not list((tmp_path / "cache").rglob("*ubyte*"))
