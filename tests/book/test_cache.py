"""A build runs again exactly the notebooks whose inputs have changed."""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import nbformat
import pytest

from companion.book import cache, execution

ROOT = Path(__file__).parents[2]
HEADER = (ROOT / "notebooks/gaussians.py").read_text().partition("# %%")[0]
FILES = {
    "companion/outer.py": "def read():\n    from companion.inner import read\n    return read()",
    "companion/inner.py": (
        "import os, pathlib\n"
        "def read():\n"
        "    data = pathlib.Path(__file__).parent / 'samples'\n"
        "    return (data / 'a.txt').read_text() + os.environ.get('COMPANION_DEVICE', '')"
    ),
    "companion/samples/a.txt": "first",
    # Only a worker process imports `inner`, and reads the data.
    "notebooks/trains.py": (
        f"{HEADER}# %%\nfrom joblib import Parallel, delayed\nfrom companion.outer import read\n"
        "print(*Parallel(2)([delayed(read)()]))"
    ),
    "notebooks/audits.py": f"{HEADER}# %%\nimport companion.audit\n",
}
BUILD = "import pathlib, companion.book.cache as c; c.execute_all(pathlib.Path.cwd())"
# The same decisions, for several edits in one process, with a stand-in that runs no kernel.
DRY = """
import os, pathlib, sys, joblib, companion.book.cache as c
c._refresh, joblib.cpu_count = lambda source, *_: print(source.stem, end=" "), lambda: 1
for name in sys.argv[1:]:
    path = pathlib.Path(name)
    before = path.read_bytes() if path.exists() else None
    if name == "device":
        os.environ["COMPANION_DEVICE"] = "cuda"
    path.write_bytes((before or b"") + b"#")
    c.execute_all(pathlib.Path.cwd())
    print()
    path.unlink() if before is None else path.write_bytes(before)
"""


def test_a_notebook_runs_again_only_when_what_it_read_has_changed(tmp_path):
    ignored = shutil.ignore_patterns("*.npz")
    shutil.copytree(ROOT / "companion", tmp_path / "companion", ignore=ignored)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    # Another checkout is installed. The kernels, in folders of their own, must not import that one.
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    env.pop("COMPANION_DEVICE", None)

    def run(*code):
        command = [sys.executable, "-c", *code]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    built = run(BUILD)
    assert sorted(re.findall(r"notebooks/(\w+)", built.stdout)) == ["audits", "trains"], built
    executed = nbformat.read(tmp_path / "_build/executed/trains.ipynb", as_version=4)
    assert executed.cells[0].outputs[0].text == "first\n"

    expected = {
        "README.md": [],
        "companion/plots.py": [],
        "companion/audit/__init__.py": ["audits"],
        "notebooks/audits.py": ["audits"],
        "companion/inner.py": ["trains"],
        "companion/samples/a.txt": ["trains"],
        "companion/samples/new.txt": ["trains"],
        "companion/grid.py": ["audits", "trains"],
        "companion/book/execution.py": ["audits", "trains"],
        "device": ["trains"],
    }
    reruns = [sorted(line.split()) for line in run(DRY, *expected).stdout.splitlines()]
    assert dict(zip(expected, reruns, strict=True)) == expected

    (tmp_path / "notebooks/audits.py").write_text(f"{HEADER}# %%\n1 / 0\n")
    failed = run(BUILD)
    assert failed.stdout == "Running notebooks/audits.py\n"
    assert "notebooks/audits.py failed with ZeroDivisionError" in failed.stderr


@pytest.mark.parametrize("library", ["numpy", "scikit-learn", "torch", "matplotlib"])
def test_a_new_version_of_a_library_changes_the_key(library, monkeypatch):
    before = cache.cache_key(b"source", [], {})
    assert cache.cache_key(b"source", [], {}) == before
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "99" if n == library else installed(n))
    assert cache.cache_key(b"source", [], {}) != before


def test_a_file_that_cannot_be_removed_yet_does_not_lose_the_run(tmp_path, monkeypatch):
    """Windows refuses to remove a file that a kernel's worker still has open."""
    unlink = os.unlink

    def refuse_the_trace(path, **options):
        if os.path.basename(path) == "reads":
            raise PermissionError("the file is in use")
        unlink(path, **options)

    (tmp_path / "sum.py").write_text(f"{HEADER}# %%\nprint(1 + 1)\n")
    monkeypatch.setattr(execution.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "unlink", refuse_the_trace)
    assert execution.execute(tmp_path / "sum.py").cells[0].outputs[0].text == "2\n"
    assert list(tmp_path.glob("*/reads"))
