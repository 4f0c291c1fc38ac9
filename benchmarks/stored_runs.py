"""Remake the MNIST runs that ship with the package. Interrupted runs resume.

    python benchmarks/stored_runs.py [PATTERN ...] [--mnist-dir DIR]

Each run calls the function that the mnist notebook calls, and keeps its full labels in runs/NAME.
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from companion.metrics import scorecard
from companion.mnist.experiment import train
from companion.mnist.runs import STORED, Settings

SEEDS = range(3)
RUNS = {
    "ten-digits": Settings(digits=tuple(range(10))),
    "hard-358": Settings(digits=(3, 5, 8), unseen=0),
    "hard-479": Settings(digits=(4, 7, 9), unseen=0),
    "repaired-0": Settings(method="repaired"),
    **{f"heads-{seed}": Settings(seed=seed) for seed in SEEDS},
    **{f"joint-{seed}": Settings(method="joint", seed=seed) for seed in SEEDS},
    **{f"wide-heads-{seed}": Settings(seed=seed, grid="log-odds") for seed in SEEDS},
    **{
        f"wide-held-out-{seed}": Settings(method="held-out", seed=seed, grid="log-odds")
        for seed in SEEDS
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help=f"among: {', '.join(RUNS)}")
    parser.add_argument("--mnist-dir")
    args = parser.parse_args()
    for pattern in args.patterns:
        names = [name for name in RUNS if fnmatch(name, pattern)]
        if not names:
            parser.error(f"no run matches {pattern}")
        for name in names:
            run = train(RUNS[name], "cpu", args.mnist_dir, out=Path("runs", name))
            run.without_training().save(STORED / f"{name}.npz")
            scores = scorecard(run.bounds(), run.classes["test"], run.prevalence())
            print(name, {key: round(value, 4) for key, value in scores.items()}, flush=True)


if __name__ == "__main__":
    main()
