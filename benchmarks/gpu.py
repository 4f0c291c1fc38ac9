"""All the GPU work, in pieces of under ten minutes. Repeat it until it says that all is done.

    python benchmarks/gpu.py --out DIR        on the machine with the GPU
    python benchmarks/gpu.py --collect DIR    in a checkout, to take the results into the book

In order: the GPU tests, the CPU timed against the GPU, then the default method and the reproduction
of Table 2 at full size. It needs no network and no installation. Between pieces all its work is in
five small files in DIR, which may be carried to another machine with the same card.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypedDict

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
sys.dont_write_bytecode = True

import torch  # noqa: E402

from companion._shared import environment  # noqa: E402
from companion._shared.files import atomic_path, make_folder, write_text  # noqa: E402
from companion.metrics import scorecard  # noqa: E402
from companion.mnist import experiment, readings, runs  # noqa: E402
from companion.mnist.settings import GRIDS  # noqa: E402
from companion.training import Paused, algorithm1, fitting, schedule  # noqa: E402
from companion.training.devices import CPU, pick_device  # noqa: E402
from companion.training.networks import chunk_size  # noqa: E402
from companion.training.task import Task  # noqa: E402

RUNS = {"gpu-heads": runs.Settings(), "gpu-printed": readings.reproduction()}
TIMED = {"printed_step": "One step of Algorithm 1", "trunk": "One trunk"}


class Results(TypedDict):
    """The content of gpu.json."""

    format_version: int
    device: str
    rehearsal: bool
    versions: dict[str, str]
    hardware: str
    tests_passed: bool
    cpu: dict[str, float]  #: seconds for each piece of work in `TIMED`
    gpu: dict[str, float]


def shrunk(settings: runs.Settings) -> runs.Settings:
    """The settings of a rehearsal, which checks the steps in seconds and without a GPU."""
    return replace(settings, digits=(1, 2), subsample=12, unseen=0)


def seconds_for(work: Callable[[], torch.nn.Module]) -> float:
    started = time.perf_counter()
    network = work()
    next(network.parameters()).cpu()  # waits for the device
    return round(time.perf_counter() - started, 4)


def time_training(planned: dict[str, runs.Settings], device: torch.device) -> dict[str, float]:
    """Seconds for each piece of work in `TIMED`, on the pair 1 and 2, with the runs' networks."""
    images = experiment.load_images(replace(planned["gpu-heads"], digits=(1, 2))).train
    X = torch.tensor(experiment.as_input(images), device=device)
    y = torch.tensor(images.classes, device=device)
    trunk_maker = experiment.network_maker(planned["gpu-heads"])
    task = Task(trunk_maker, device=device, augment=fitting.distort)
    printed = planned["gpu-printed"]
    paper = experiment.network_maker(printed)(2).to(device)
    stage = schedule.Stage(0, 0.5, printed.sigmas[-1], with_cross_entropy=False, final=False)

    def printed_step() -> torch.nn.Module:
        losses = partial(algorithm1.stage_losses, paper, X, y, stage, chunk=chunk_size(X))
        schedule.descend(paper.parameters(), losses, 1)
        return paper

    def trunk() -> torch.nn.Module:
        return fitting.fit_balanced(task, task.network(X), X, y)

    with task.running():
        seconds_for(printed_step)  # a warm-up
        return {"printed_step": seconds_for(printed_step), "trunk": seconds_for(trunk)}


def run_tests(log: Path) -> bool:
    """Run the GPU tests. A failure is recorded, and does not stop the rest of the work."""
    files = [path for path in ROOT.glob("tests/**/test_*.py") if b"mark.gpu" in path.read_bytes()]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-m", "gpu", "-p", "no:cacheprovider"]
    command += map(str, sorted(files))
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    write_text(log, result.stdout + result.stderr)
    return result.returncode == 0


def test_and_time(
    out: Path, planned: dict[str, runs.Settings], device: torch.device, rehearse: bool
) -> Results:
    """The results of the tests and timings: an earlier piece's, if it passed on this card."""
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    path = out / "gpu.json"
    if path.exists():
        earlier: Results = json.loads(path.read_text("utf-8"))
        same_work = earlier["device"] == card and earlier["rehearsal"] == rehearse
        if same_work and earlier["tests_passed"]:
            return earlier
    machine = environment.describe()
    results = Results(
        format_version=1,
        device=card,
        rehearsal=rehearse,
        versions=machine["versions"],
        hardware=machine["hardware"],
        tests_passed=run_tests(out / "tests.log"),
        cpu=time_training(planned, CPU),
        gpu=time_training(planned, device),
    )
    write_text(path, json.dumps(results, indent=2) + "\n")
    return results


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder that starts as `archive` holds it, and is packed there again at the end.

    Algorithm 1 saves a checkpoint for each pair and prevalence: too many files to carry loose.
    """
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if archive.exists():
            shutil.unpack_archive(archive, folder)
        try:
            yield folder
        finally:
            with atomic_path(archive) as target:
                shutil.make_archive(str(target.with_suffix("")), "zip", folder)


def measure(folder: str, minutes: float, rehearse: bool) -> str:
    """Do one piece of the work, and say what to do next."""
    deadline = time.perf_counter() + 60 * minutes
    out = make_folder(folder, "--out")
    device = pick_device()
    if device == CPU and not rehearse:
        sys.exit("No CUDA or MPS device that can train was found, so nothing was measured.")
    planned = RUNS
    if rehearse:
        planned = {name: shrunk(settings) for name, settings in RUNS.items()}
        GRIDS["paper"] = GRIDS["paper"][49:51]

    results = test_and_time(out, planned, device, rehearse)
    with unpacked(out / "work.zip") as work:
        for name, settings in planned.items():
            left = max(deadline - time.perf_counter(), 0)
            try:
                run = experiment.train(settings, str(device), out=work / name, time_limit=left)
            except Paused:
                return f"Paused in {name}. Run this again to continue."
            run.save(out / name / "labels.npz")

    if not results["tests_passed"]:
        sys.exit(f"The runs are finished, but the GPU tests failed: see {out / 'tests.log'}.")
    collecting = environment.shell_command(["python", "benchmarks/gpu.py", "--collect", folder])
    return f"All done on {results['device']}. In a checkout, run: {collecting}"


def manual_section(results: Results, finished: list[runs.Run]) -> str:
    """The Markdown that the speed page includes."""
    lines = [
        f"Measured on {results['device']} with torch {results['versions']['torch']}, where the GPU "
        f"tests passed, against one thread of {results['hardware']}. Other devices are unmeasured.",
        "",
        "| Work | CPU, seconds | GPU, seconds | Test accuracy | Inconsistent |",
        "|---|---|---|---|---|",
    ]
    for key, work in TIMED.items():
        lines.append(f"| {work} | {results['cpu'][key]:.3g} | {results['gpu'][key]:.3g} | | |")
    for run in finished:
        score = scorecard(run.bounds(), run.classes["test"], run.prevalence())
        lines.append(
            f"| The whole `{run.settings.method}` run | | {run.record['seconds']:.0f} "
            f"| {score['accuracy']:.2%} | {score['inconsistent']:.2%} |"
        )
    return "\n".join(lines) + "\n"


def refresh_chapters() -> None:
    """Make new references for the chapters that show a GPU's runs."""
    showing = {path.stem for path in ROOT.glob("notebooks/*.py") if b'"gpu-' in path.read_bytes()}
    command = [sys.executable, "-m", "companion.book.references", *showing | {"methods"}]
    subprocess.run(command, cwd=ROOT, check=True)


def collect(out: Path, references: bool) -> str:
    """Store the runs, write the manual's section, and refresh the chapters that show the runs."""
    results: Results = json.loads((out / "gpu.json").read_text("utf-8"))
    if results["rehearsal"] or not results["tests_passed"]:
        sys.exit(f"{out} holds a rehearsal, or its tests failed, so nothing was collected.")
    finished = {name: runs.Run.load(out / name / "labels.npz") for name in RUNS}
    for name, run in finished.items():
        run.record["command"] = "python benchmarks/gpu.py --out DIR"
        run.without_training().save(runs.STORED / f"{name}.npz")
    write_text(ROOT / "benchmarks/results/gpu.json", json.dumps(results, indent=2) + "\n")
    write_text(ROOT / "book/gpu.inc", manual_section(results, list(finished.values())))
    if references:
        refresh_chapters()
    return "Collected. The next build of the book shows the results."


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", default=str(ROOT / "runs/gpu"), metavar="DIR")
    parser.add_argument("--minutes", type=float, default=8, help="pause at the next checkpoint")
    parser.add_argument("--rehearse", action="store_true", help="a tiny run, even on a CPU")
    parser.add_argument("--collect", type=Path, metavar="DIR")
    parser.add_argument("--no-references", action="store_true", help="collect, but run no chapter")
    args = parser.parse_args()
    try:
        if args.collect:
            print(collect(args.collect, references=not args.no_references))
        else:
            print(measure(args.out, args.minutes, args.rehearse))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
