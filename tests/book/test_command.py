"""`companion book` refuses what it cannot do before it starts work, and passes on the rest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from companion import cli
from companion.book import build, cache


@pytest.fixture(autouse=True)
def no_work(monkeypatch, tmp_path):
    def stop(root):
        raise build.NotebookError(f"started on {os.environ.get('COMPANION_DEVICE')}")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(build, "execute_all", stop)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--pdf", "book.pdf"], "apt install chromium"),
        (["--pdf", "."], "is a folder"),
        (["--device", "gpu"], "auto, cpu, mps, cuda"),
        (["--repository", "owner/name"], "https://github.com/OWNER/NAME"),
        (["--site", "example.org/index.html"], "https://example.org/book"),
        (["--out", __file__], "--out must be a folder"),
        (["--out", f"{__file__}/html"], "is a file"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, advice, capsys, tmp_path):
    os.environ["CHROMIUM"] = str(tmp_path / "absent")
    assert cli.main(["book", *options]) == 2
    assert advice in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_the_device_option_overrides_the_environment(capsys):
    os.environ["COMPANION_DEVICE"] = "mps"
    assert cli.main(["book"]) == cli.main(["book", "--device", "cpu"]) == 1
    assert capsys.readouterr().err == "started on mps\nstarted on cpu\n"


def second_clone(folder):
    """A checkout whose `companion` only says where it was started, and with what."""
    (folder / "companion/book").mkdir(parents=True)
    for name in ("_toc.yml", "companion/__init__.py", "companion/book/build.py"):
        (folder / name).touch()
    (folder / "companion/__main__.py").write_text("import sys; print(__file__, *sys.argv[1:])")
    return folder.resolve()


def test_in_a_second_clone_the_command_runs_that_clones_code(tmp_path, monkeypatch, capfd):
    clone = second_clone(tmp_path / "second")
    monkeypatch.chdir(clone / "companion")
    assert cli.main(["book", "--out", "site"]) == 0
    ran = capfd.readouterr().out.splitlines()[-1]
    assert ran == f"{clone / 'companion/__main__.py'} book --out {Path.cwd() / 'site'}"


def test_a_second_clones_notebooks_are_never_run_with_this_code(tmp_path):
    with pytest.raises(build.NotebookError, match="run `companion book` in it"):
        cache.execute_all(second_clone(tmp_path))


def test_help_loads_nothing_heavy():
    code = (
        "import sys, contextlib, companion.cli as c\n"
        "with contextlib.suppress(SystemExit): c.main(['--help'])\n"
        "print({'torch', 'pandas', 'matplotlib', 'sklearn', 'sphinx'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.endswith("set()\n"), result.stderr
