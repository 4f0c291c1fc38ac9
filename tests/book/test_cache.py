"""A build never reuses a notebook whose inputs have changed, and reuses every other."""

from importlib import metadata
from pathlib import Path

import pytest

from companion.book import cache, execution, places

ROOT = Path(__file__).parents[2]
HEADER = (ROOT / "notebooks/gaussians.py").read_text().partition("# %%")[0]
FILES = {
    "companion/__init__.py": "",
    "companion/inner.py": (
        "import pathlib\n"
        "def read():\n"
        "    return (pathlib.Path(__file__).parent / 'samples/a.txt').read_text()"
    ),
    "companion/samples/a.txt": "first",
    "notebooks/trains.py": (
        f"{HEADER}# %%\nfrom joblib import Parallel, delayed\nfrom companion.inner import read\n"
        "print(*Parallel(2)([delayed(read)()]))"
    ),
    "notebooks/audits.py": f"{HEADER}# %%\n1 / 0\n",
}
BOTH = ["audits", "trains"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A small checkout, whose package stands in for the one that is running."""
    for name, text in FILES.items():
        write(tmp_path / name, text)
    monkeypatch.setattr(cache, "PACKAGE", tmp_path / "companion")
    monkeypatch.setattr(places, "PACKAGE", tmp_path / "companion")
    monkeypatch.setattr(cache.joblib, "cpu_count", lambda: 1)
    monkeypatch.delenv("COMPANION_DEVICE", raising=False)
    return tmp_path


@pytest.fixture
def rebuild(checkout, monkeypatch):
    """Build the checkout again, without kernels, and name the notebooks that had to run."""
    ran = []

    def execute(source):
        ran.append(source.stem)
        notebook = execution.read_source(source)
        execution.Execution(seconds=0, hardware="none").attach_to(notebook)
        return notebook

    def build():
        ran.clear()
        assert sorted(cache.execute_all(checkout)) == BOTH
        return sorted(ran)

    monkeypatch.setattr(cache, "execute", execute)
    assert build() == BOTH
    return build


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("README.md", []),
        ("book/index.md", []),
        ("companion/__pycache__/inner.pyc", []),
        ("notebooks/audits.py", ["audits"]),
        ("_build/executed/trains.ipynb", ["trains"]),
        ("companion/inner.py", BOTH),
        ("companion/samples/a.txt", BOTH),
        ("companion/samples/new.txt", BOTH),
    ],
)
def test_an_edit_reruns_the_notebooks_that_it_could_change(checkout, rebuild, edited, expected):
    write(checkout / edited, FILES.get(edited, "") + "\n#")
    assert rebuild() == expected
    assert rebuild() == []


def test_a_renamed_file_or_another_device_reruns_them(checkout, rebuild, monkeypatch):
    (checkout / "companion/samples/a.txt").rename(checkout / "companion/samples/b.txt")
    assert rebuild() == BOTH
    monkeypatch.setenv("COMPANION_DEVICE", "cuda")
    assert rebuild() == BOTH


@pytest.mark.parametrize("library", ["numpy", "scikit-learn", "torch", "matplotlib"])
def test_a_new_version_of_a_library_reruns_them(rebuild, library, monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "99" if n == library else installed(n))
    assert rebuild() == BOTH


def test_an_edit_during_a_run_counts_at_the_next_build(checkout, rebuild, monkeypatch):
    execute = cache.execute

    def edit_meanwhile(source):
        write(checkout / "companion/samples/a.txt", "second")
        return execute(source)

    monkeypatch.setattr(cache, "execute", edit_meanwhile)
    (checkout / "_build/executed/trains.ipynb").unlink()
    assert rebuild() == ["trains"]
    assert rebuild() == BOTH


def test_a_kernel_and_its_workers_run_the_checkouts_code(checkout, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # another checkout is installed
    unlink = execution.os.unlink

    def refuse_the_notebook(path, **options):
        """Windows refuses to remove a file that a kernel's worker still has open."""
        if Path(path).name == "trains.ipynb":
            raise PermissionError("the file is in use")
        unlink(path, **options)

    monkeypatch.setattr(execution.tempfile, "tempdir", str(checkout))
    monkeypatch.setattr(execution.os, "unlink", refuse_the_notebook)
    executed = execution.execute(checkout / "notebooks/trains.py")
    assert executed.cells[0].outputs[0].text == "first\n"
    assert list(checkout.glob("*/work/trains.ipynb"))


def test_a_failing_notebook_is_named_and_not_stored(checkout):
    with pytest.raises(cache.NotebookError, match="notebooks/audits.py failed with ZeroDivision"):
        cache.execute_cached([checkout / "notebooks/audits.py"], checkout / "executed")
    assert not (checkout / "executed").exists()
