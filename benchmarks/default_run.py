"""Time the default MNIST notebook, on an idle machine and then beside two busy processes.

    python benchmarks/default_run.py [SEED ...]

On two cores it takes under a minute a seed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import psutil

from companion._shared import environment
from companion._shared.files import write_text
from companion.mnist.runs import Run

ROOT = Path(__file__).resolve().parents[1]
#: A machine counts as idle while other work takes less than this percentage of its cores.
IDLE = 10


@dataclass(frozen=True)
class Measurement:
    """One run of the notebook."""

    seed: int
    seconds: float
    cpu_seconds: float
    training_seconds: float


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


def measure(seed: int) -> Measurement:
    """Run the notebook as a reader would, with every core."""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "papermill", f"{ROOT}/notebooks/mnist.ipynb", "out.ipynb"]
        command += ["-p", "seed", str(seed), "-p", "device", "cpu", "-r", "out", folder]
        started = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, env=env)
        cpu_seconds = wait_and_count_cpu(process)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit("The notebook failed.")
        run = Run.load(Path(folder, "labels.npz"))
    return Measurement(seed, seconds, cpu_seconds, run.record["seconds"])


def beside_busy_processes(seed: int) -> Measurement:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        return measure(seed)
    finally:
        for process in busy:
            process.kill()
            process.wait()


def for_the_manual(runs: pd.DataFrame, slower_when_busy: float) -> str:
    means = runs.mean()
    return (
        f"On {environment.processor()}, the notebook takes {means['seconds']:.0f} s, of which "
        f"{means['training_seconds']:.0f} s go to training and labelling, and "
        f"{means['cpu_seconds']:.0f} s of CPU time. These are means over the seeds "
        f"{', '.join(map(str, runs['seed']))}. Beside two busy processes it takes "
        f"{slower_when_busy:.1f} times as long.\n"
    )


def main(seeds: list[int]) -> None:
    if psutil.cpu_percent(interval=2) >= IDLE:
        sys.exit("Other work is running, so the times would mean nothing.")
    runs = pd.DataFrame(asdict(measure(seed)) for seed in seeds).round(2)
    slower_when_busy = round(beside_busy_processes(seeds[0]).seconds / runs["seconds"].mean(), 2)
    results = {
        "runs": runs.to_dict("records"),
        "slower when busy": slower_when_busy,
        **environment.describe(),
    }
    text = for_the_manual(runs, slower_when_busy)
    write_text(ROOT / "benchmarks/results/default_run.json", json.dumps(results, indent=2) + "\n")
    write_text(ROOT / "book/default_run.inc", text)
    print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("seeds", nargs="*", type=int, default=[3, 4, 5], metavar="SEED")
    main(parser.parse_args().seeds)
