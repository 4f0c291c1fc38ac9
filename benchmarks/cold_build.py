"""Time a build from nothing, of this tree and of the last release, and a rebuild after an edit.

python benchmarks/cold_build.py        (about ten minutes; needs git)

The wall times need a quiet machine. The CPU times hold on a busy one too, but Windows gives none.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from companion._shared import environment
from companion._shared.files import write_text

ROOT = Path(__file__).parents[1]
RELEASE = "bcf3e58"
#: A module that only the audit's chapter imports.
EDITED = "companion/audit/report.py"


@dataclass(frozen=True)
class Build:
    """The wall and CPU time of a build, and the wall time of each notebook that it ran."""

    seconds: int
    cpu_seconds: int
    ran: dict[str, float]


def git(*arguments: str | Path) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)


def unpack_release(tree: Path) -> None:
    archive = tree.with_suffix(".zip")
    git("archive", "--output", archive, RELEASE)
    shutil.unpack_archive(archive, tree)


def copy_checkout(tree: Path) -> None:
    for name in git("ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, tree / name)


def cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def notebook_seconds(tree: Path, name: str) -> float:
    notebook = json.loads((tree / f"_build/executed/{name}.ipynb").read_bytes())
    return notebook["metadata"]["companion"]["seconds"]


def build(tree: Path) -> Build:
    """Build as a reader would, with every core, on the CPU, and with a cache folder of its own."""
    variables = {
        name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")
    }
    variables["PYTHONPATH"] = str(tree)
    variables["COMPANION_CACHE"] = f"{tree}-cache"
    variables["CUDA_VISIBLE_DEVICES"] = ""
    command = [sys.executable, "-m", "companion", "book"]

    started = time.perf_counter()
    cpu_before = cpu_seconds_of_children()
    log = subprocess.check_output(command, cwd=tree, env=variables, text=True)
    seconds = time.perf_counter() - started
    cpu_seconds = cpu_seconds_of_children() - cpu_before

    names = re.findall(r"Running notebooks/(\w+)", log)
    ran = {name: notebook_seconds(tree, name) for name in names}
    return Build(round(seconds), round(cpu_seconds), ran)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        release = Path(folder, "release")
        checkout = Path(folder, "checkout")
        unpack_release(release)
        copy_checkout(checkout)
        # This tree first, so that it, and not the release, pays for the cold disk.
        new = build(checkout)
        old = build(release)
        with (checkout / EDITED).open("a") as file:
            file.write("# An edit.\n")
        rebuilt = build(checkout)

    result = {
        "ratio": round(new.seconds / old.seconds, 2),
        "cpu_ratio": round(new.cpu_seconds / old.cpu_seconds, 2) if old.cpu_seconds else None,
        "builds": {
            "this tree": asdict(new),
            RELEASE: asdict(old),
            "this tree, after an edit to the audit": asdict(rebuilt),
        },
        **environment.describe(),
    }
    text = json.dumps(result, indent=2)
    write_text(ROOT / "benchmarks/results/cold_build.json", text + "\n")
    print(text)


if __name__ == "__main__":
    main()
