"""The package outside the checkout: from a wheel, and from a git URL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def without_buttons(page):
    return re.sub(r'<p class="take-with-you">.*?</p>', "", page.read_text(encoding="utf-8"))


def test_installed_package_builds_the_same_book_and_is_left_untouched(tmp_path):
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        run(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            *step,
            cwd=repository,
        )
    run(sys.executable, "-m", "build", "--outdir", tmp_path, repository)
    sources = {"wheel": next(tmp_path.glob("*.whl")), "git": f"git+{repository.as_uri()}"}
    for name, source in sources.items():
        install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
        run(*install, "--target", tmp_path / name, source)
    installed = contents(tmp_path / "wheel/companion")
    assert installed == contents(tmp_path / "git/companion")

    env = os.environ | {
        "PYTHONPATH": str(tmp_path / "wheel"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "COMPANION_CACHE": str(tmp_path / "cache"),
    }
    where = "from companion.book.build import workspace; print(workspace())"
    workspace = Path(run(sys.executable, "-c", where, cwd=tmp_path, env=env).strip())
    assert workspace.is_relative_to(tmp_path / "cache")
    # The checkout's results are reused only if the installed code and data are the same.
    shutil.copytree(ROOT / "_build/executed", workspace / "_build/executed")
    (workspace / "_build/executed/gaussians.ipynb").unlink()
    options = ["--out", "my book", "--repository", "https://github.com/owner/name.git"]
    log = run(tmp_path / "wheel/bin/companion", "book", *options, cwd=tmp_path, env=env)
    assert [line for line in log.splitlines() if "Running" in line] == [
        "Running notebooks/gaussians.py"
    ]
    pages = "index CHANGELOG book/evidence book/map chapters/mnist chapters/gaussians"
    for page in (f"{name}.html" for name in pages.split()):
        built, expected = (site / page for site in (tmp_path / "my book", ROOT / "_build/html"))
        assert without_buttons(built) == without_buttons(expected)
    page = (tmp_path / "my book/chapters/mnist.html").read_text(encoding="utf-8")
    assert "colab.research.google.com/github/owner/name/blob/launch/mnist.ipynb" in page
    assert "mybinder.org/v2/gh/owner/name/launch?labpath=mnist.ipynb" in page
    launched = nbformat.read(tmp_path / "my book/_launch/mnist.ipynb", as_version=4)
    note, installer = launched.cells[:2]
    assert "companion" in note.source
    assert "git+https://github.com/owner/name" in installer.source
    run(tmp_path / "wheel/bin/companion", "problems", cwd=tmp_path, env=env)
    assert len(list(tmp_path.glob("problems/problems_?.ipynb"))) == 3
    assert contents(tmp_path / "wheel/companion") == installed
