"""Time the default MNIST run against the last release's, and score both.

    python benchmarks/default_run.py [SEED ...]

For each seed, both versions of the notebook run under papermill, one after the other. On a quiet
machine today's then runs once more beside two busy processes. On a machine that is already busy,
wall times mean nothing, and the manual's table gets only the CPU times.

It needs git, and on two cores takes about a minute and a half a seed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from companion import __version__
from companion._shared import environment
from companion._shared.files import write_text
from companion.metrics import scorecard
from companion.mnist.runs import Run

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "0.2.0"
RELEASE_COMMIT = "bcf3e58"
#: A machine counts as quiet while other work takes less than this percentage of its cores.
QUIET = 10


@dataclass(frozen=True)
class Measurement:
    """One run of the notebook. The scores are on the test images, unless their name says not."""

    seed: int
    seconds: float
    cpu_seconds: float
    training_seconds: float
    accuracy: float
    log_loss: float
    inconsistent: float
    inconsistent_of_all_images: float
    non_monotone: float


#: The rows of the manual's table: a field of `Measurement`, its title, and its format.
WALL_ROWS = [
    ("seconds", "The whole notebook", "{:.0f} s"),
    ("training_seconds", "Training and labelling", "{:.0f} s"),
]
OTHER_ROWS = [
    ("cpu_seconds", "CPU time of the notebook, all cores together", "{:.0f} s"),
    ("accuracy", "Test accuracy", "{:.2%}"),
    ("inconsistent", "Inconsistent test images", "{:.2%}"),
    ("inconsistent_of_all_images", "Inconsistent, of all images", "{:.2%}"),
    ("non_monotone", "Non-monotone test images", "{:.2%}"),
]


def unpack_release(tree: Path) -> None:
    archive = tree.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive, RELEASE_COMMIT], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, tree)


def wait_and_count_cpu(process: psutil.Popen) -> float:
    """The CPU seconds of a process and its descendants, read as they run, since some outlive it."""
    spent: dict[int, float] = {}
    while process.poll() is None:
        try:
            for one in [process, *process.children(recursive=True)]:
                times = one.cpu_times()
                spent[one.pid] = times.user + times.system
        except psutil.NoSuchProcess:
            pass  # it has just ended, and its last reading stands
        time.sleep(0.25)
    return sum(spent.values())


def measure(tree: Path, version: str, seed: int) -> Measurement:
    """Run the notebook of a source tree as a reader would, with every core."""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    env["PYTHONPATH"] = str(tree)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "papermill", f"{tree}/notebooks/mnist.ipynb", "out.ipynb"]
        command += ["-p", "seed", str(seed), "-p", "device", "cpu", "-r", "out", folder]
        started = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, env=env)
        cpu_seconds = wait_and_count_cpu(process)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"The notebook in {tree} failed.")
        run = Run.load(Path(folder, "labels.npz"))
    if run.record["versions"]["companion"] != version:
        sys.exit(f"The notebook did not use the package in {tree}.")

    scores = scorecard(run.bounds(), run.classes["test"], run.prevalence())
    consistent = np.concatenate([run.bounds(split).consistent for split in ("train", "test")])
    return Measurement(
        seed=seed,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        training_seconds=run.record["seconds"],
        accuracy=scores["accuracy"],
        log_loss=scores["log loss"],
        inconsistent=scores["inconsistent"],
        inconsistent_of_all_images=1 - float(consistent.mean()),
        non_monotone=scores["non-monotone"],
    )


def beside_busy_processes(seed: int) -> Measurement:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        return measure(ROOT, __version__, seed)
    finally:
        for process in busy:
            process.kill()
            process.wait()


def as_table(measurements: list[Measurement]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, measurements)).round(5)


def for_the_manual(old: pd.DataFrame, new: pd.DataFrame, slower_when_busy: float | None) -> str:
    """The means as a Markdown table. `slower_when_busy` is None if the machine was never quiet."""
    if slower_when_busy is None:
        rows = OTHER_ROWS
        note = "Other work was running, which inflates CPU times and makes wall times useless."
    else:
        rows = WALL_ROWS + OTHER_ROWS
        note = f"Beside two busy processes the notebook takes {slower_when_busy:.1f} times as long."
    seeds = ", ".join(map(str, new["seed"]))
    lines = [
        f"Means over the seeds {seeds}, on {environment.processor()}.",
        "",
        f"| | Release {RELEASE} | This version |",
        "|---|---|---|",
    ]
    for name, title, form in rows:
        means = [form.format(table[name].mean()) for table in (old, new)]
        lines.append(f"| {title} | {' | '.join(means)} |")
    return "\n".join([*lines, "", note, ""])


def main(seeds: list[int]) -> None:
    quiet = psutil.cpu_percent(interval=2) < QUIET
    of_release = []
    of_today = []
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "release")
        unpack_release(release)
        for seed in seeds:
            of_release.append(measure(release, RELEASE, seed))
            of_today.append(measure(ROOT, __version__, seed))
    old = as_table(of_release)
    new = as_table(of_today)

    slower_when_busy = None
    times = ["cpu_seconds"]
    if quiet:
        slower_when_busy = round(beside_busy_processes(seeds[0]).seconds / new["seconds"].mean(), 2)
        times += ["seconds", "training_seconds"]
    results = {
        "quiet machine": quiet,
        "of the release's time": (new[times].mean() / old[times].mean()).round(2).to_dict(),
        "slower when busy": slower_when_busy,
        "runs": {RELEASE: old.to_dict("records"), "today": new.to_dict("records")},
        **environment.describe(),
    }
    text = for_the_manual(old, new, slower_when_busy)
    write_text(ROOT / "benchmarks/results/default_run.json", json.dumps(results, indent=2) + "\n")
    write_text(ROOT / "book/default_run.inc", text)
    print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("seeds", nargs="*", type=int, default=[3, 4, 5], metavar="SEED")
    main(parser.parse_args().seeds)
