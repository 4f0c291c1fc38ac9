"""Rerun the paper's experiment on digits, and print our Table 2 beside the paper's.

It trains Algorithm 1 on all the images of 1, 2 and 7, with a longer first minimisation than the
paper states. It uses a GPU if there is one. If it is interrupted, the same command resumes.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from companion.mnist import readings, tables
from companion.mnist.experiment import train
from companion.mnist.runs import Run

_SPLITS = {"train": "Training images", "test": "Test images"}
_SHARES = {
    "correct": "Correct, of the consistent",
    "inconsistent": "Inconsistent, of all",
    "confident": "Z of 0.98 or more, of all",
}


def report(runs: dict[str, Run]) -> str:
    """Both halves of Table 2 as text, each followed by its main shares."""
    parts = []
    for split, title in _SPLITS.items():
        shares = {"paper": tables.paper_outline(split)}
        shares |= {
            name: tables.outline(tables.table_2_of(run, split)) for name, run in runs.items()
        }
        percentages = pd.DataFrame(shares).rename(_SHARES).map("{:.2%}".format)
        table = pd.concat([tables.beside_the_paper(runs, split), percentages])
        # Not every console can show these two signs.
        table.index = table.index.str.replace("≤", "<=").str.replace("≥", ">=")
        parts.append(f"{title}: correct labels, of the images in each row\n{table.to_string()}")
    parts.append("The paper gives an inconsistent image no label. We give it our best guess.")
    return "\n\n".join(parts)


def main(arguments: Sequence[str] | None = None) -> None:
    """The command ``python -m companion.mnist.reproduce``."""
    parser = argparse.ArgumentParser("python -m companion.mnist.reproduce", description=__doc__)
    parser.add_argument(
        "--full",
        action="store_true",
        help="use every image in every step, as the paper does; without this a quick stand-in runs",
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], metavar="SEED")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or mps")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="by default, runs")
    given = parser.parse_args(arguments)

    form = "reproduction" if given.full else "stand-in"
    runs = {}
    try:
        for seed in given.seeds:
            name = f"{form}-{seed}"
            settings = readings.reproduction(seed, quick=not given.full)
            print(f"Training into {given.out / name}", flush=True)
            runs[name] = train(settings, given.device, out=given.out / name)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from here.")
    print(f"\n{report(runs)}")
    if not given.full:
        print("This was the stand-in, whose steps use random samples of the images.")


if __name__ == "__main__":
    main()
