"""The options of ``companion book`` and ``companion problems``. It loads none of their tools."""

import argparse
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from companion.book.places import other_checkout

_TO_BUILD = ("jupyter_book", "jupytext", "papermill", "ipykernel", "torch")
_TO_PRINT = ("playwright", "pypdf")


def add_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add ``book`` and ``problems`` to the subcommands of ``companion``."""
    book = commands.add_parser("book", help="execute the notebooks and render the book")
    book.add_argument(
        "--out",
        type=Path,
        default=Path("_build/html"),
        metavar="DIR",
        help="the folder for index.html and the rest (default: %(default)s)",
    )
    book.add_argument(
        "--pdf", type=Path, metavar="FILE", help="also print the course; needs Chromium"
    )
    book.add_argument(
        "--device",
        metavar="NAME",
        help="where to train: auto, cpu, mps, cuda or cuda:N (default: $COMPANION_DEVICE, or auto)",
    )
    book.add_argument(
        "--repository",
        metavar="URL",
        help="for the Colab and Binder buttons (default: $COMPANION_REPOSITORY, or no buttons)",
    )
    book.add_argument(
        "--site",
        metavar="URL",
        help="where the pages will be served, for the links in the notebooks and the PDF "
        "(default: $COMPANION_SITE, or the repository's GitHub Pages)",
    )
    book.set_defaults(run=_run)

    problems = commands.add_parser("problems", help="write the course's problems, to fill in")
    problems.add_argument(
        "--out",
        type=Path,
        default=Path("problems"),
        metavar="DIR",
        help="the folder for the notebooks; one that is there is kept (default: %(default)s)",
    )
    problems.set_defaults(run=_write_problems)


def _write_problems(args: argparse.Namespace) -> int:
    _check_tools(("nbformat",), extra="lab")

    from companion.book.handouts import write_problems

    write_problems(args.out)
    return 0


def _run(args: argparse.Namespace) -> int:
    _check_tools(_TO_BUILD + _TO_PRINT if args.pdf else _TO_BUILD, extra="book")
    if args.device is not None and not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", args.device):
        raise ValueError(f"--device must be auto, cpu, mps, cuda or cuda:N, not {args.device!r}")

    # The notebooks and Sphinx run in other processes, which inherit these.
    chosen = {
        "COMPANION_DEVICE": args.device,
        "COMPANION_REPOSITORY": args.repository,
        "COMPANION_SITE": args.site,
    }
    for name, value in chosen.items():
        if value is not None:
            os.environ[name] = value

    checkout = other_checkout(Path.cwd())
    if checkout is not None:
        return _build_with_its_own_code(checkout, args.out, args.pdf)

    from companion.book.build import build

    return build(args.out, args.pdf)


def _check_tools(needed: tuple[str, ...], extra: str) -> None:
    missing = [name for name in needed if find_spec(name) is None]
    if missing:
        raise ValueError(
            f"this needs {', '.join(missing)}. Install this package with its {extra} extra: "
            f'in a checkout, pip install -c constraints.txt ".[{extra}]"'
        )


def _build_with_its_own_code(checkout: Path, out: Path, pdf: Path | None) -> int:
    """Hand the command to the checkout that the user is in, when another copy is installed."""
    print(f"Building the checkout in {checkout}, with its own code", flush=True)
    command = [sys.executable, "-m", "companion", "book"]
    command += ["--out", str(out.expanduser().resolve())]
    if pdf is not None:
        command += ["--pdf", str(pdf.expanduser().resolve())]
    paths = [str(checkout), os.environ.get("PYTHONPATH", "")]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    return subprocess.run(command, cwd=checkout, env=variables).returncode
