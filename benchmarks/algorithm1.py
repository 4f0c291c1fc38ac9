"""The comparisons behind the chapter "Does it reproduce?". Interrupted work resumes.

python benchmarks/algorithm1.py choose            compare the open details on validation images
python benchmarks/algorithm1.py schedules         compare the schedules of sigma on them
python benchmarks/algorithm1.py finalists         compare the best two on more images
python benchmarks/algorithm1.py run [SIZE]        the printed reading, on SIZE images a digit
python benchmarks/algorithm1.py store DIR NAME    ship the run that papermill left in DIR
python benchmarks/algorithm1.py speed             time one step, by torch and compiled
"""

import argparse
import copy
import json
import os
import time
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from companion._shared import environment
from companion._shared.files import write_text
from companion.mnist import readings
from companion.mnist.data import Digits, load_digits
from companion.mnist.experiment import as_input, train, train_on
from companion.mnist.runs import STORED, Run, Settings
from companion.mnist.settings import as_list
from companion.mnist.tables import table_2
from companion.training.algorithm1 import stage_losses
from companion.training.compiled import CompiledNetwork
from companion.training.devices import CPU
from companion.training.paper import paper_network
from companion.training.schedule import Stage

Schedule = tuple[tuple[float, ...], float]  #: the sigmas, and the momentum
#: The printed list; its reverse; its reciprocals, as if sigma multiplied in Eq. 45; and a sharper
#: one still. The printed list and its reciprocals are also tried without momentum.
SCHEDULES: list[Schedule] = [
    ((1.0, 2.0, 4.0), 0.9),
    ((1.0, 2.0, 4.0), 0.0),
    ((4.0, 2.0, 1.0), 0.9),
    ((1.0, 0.5, 0.25), 0.9),
    ((1.0, 0.5, 0.25), 0.0),
    ((1.0, 0.25, 0.125), 0.9),
]
#: Enough that a batch overflows the processor's cache, as one at full size does.
TIMED_IMAGES = 4096
TIMED_TURNS = 5


def validation_split(digits: str, training: int, validation: int) -> Digits:
    """Each digit's first training images to train on, and its last in place of the test images."""
    data = load_digits(digits)
    seen = data.train.of_each_class(slice(training))
    held_out = data.train.of_each_class(slice(-validation, None))
    return Digits(data.digits, seen, held_out, data.unseen[:0])


def write_json(path: Path, content: dict[str, object]) -> None:
    write_text(path, json.dumps(content | environment.describe(), indent=1) + "\n")


def score_details(run: Run) -> readings.DetailsTrial:
    """Score one pair's classifiers by Eq. 44, averaged over the grid."""
    labels = run.labels["test"][0]
    classes = run.classes["test"]
    wrong = labels != classes[:, None]
    first_wrong = wrong[classes == 0].mean(axis=0)
    second_wrong = wrong[classes == 1].mean(axis=0)
    error = run.grid * first_wrong + (1 - run.grid) * second_wrong
    steps = np.diff(labels.astype(int), axis=1)
    return readings.DetailsTrial(
        normalisation=run.settings.normalisation,
        weights=run.settings.weights,
        momentum=run.settings.momentum,
        error=float(error.mean()),
        switching=float((steps != 0).any(axis=1).mean()),
        wavering=float((steps > 0).any(axis=1).mean()),
    )


def compare_details(device: str) -> None:
    """Try every combination of normalisation, first weights and momentum on the pair 2 and 7."""
    sizes = {"training": 150, "validation": 1000}
    data = validation_split("2,7", **sizes)
    pair = Settings(digits=data.digits, method="printed")
    trials = []
    for norm, weights, momentum in product(["image", "batch"], ["uniform", "glorot"], [0.0, 0.9]):
        settings = replace(pair, normalisation=norm, weights=weights, momentum=momentum)
        run = train_on(data, settings, device, out=f"runs/readings/{norm}-{weights}-{momentum}")
        trials.append(asdict(score_details(run)))
    write_json(readings.DETAILS_FILE, {"format_version": 1, **sizes, "readings": trials})


def score_schedule(run: Run) -> readings.ScheduleTrial:
    """Count what the paper's Table 2 counts."""
    table = table_2(run.bounds(), run.classes["test"], run.prevalence())
    return readings.ScheduleTrial(
        sigmas=run.settings.sigmas,
        momentum=run.settings.momentum,
        images=int(table.samples["All"]),
        consistent=int(table.samples["All consistent"]),
        correct=int(table.correct["All consistent"]),
        cpu_seconds=round(run.record["cpu_seconds"]),
    )


def try_schedules(
    candidates: list[Schedule], training: int, validation: int, device: str, path: Path
) -> None:
    """Score each candidate on all three digits, since consistency needs three pairs."""
    data = validation_split("1,2,7", training, validation)
    trials = []
    for sigmas, momentum in candidates:
        settings = replace(readings.printed_reading(), sigmas=sigmas, momentum=momentum)
        folder = f"runs/{path.stem}/{as_list(sigmas)}-{momentum}"
        trials.append(asdict(score_schedule(train_on(data, settings, device, out=folder))))
    sizes = {"training": training, "validation": validation}
    write_json(path, {"format_version": 1, **sizes, "trials": trials})


def compare_schedules(device: str) -> None:
    """Try all of `SCHEDULES` on a small training set."""
    try_schedules(SCHEDULES, 300, 2000, device, readings.SCHEDULES_FILE)


def compare_finalists(device: str) -> None:
    """Try the best two on a larger one, and score them on nearly all the other training images."""
    finalists = [(trial.sigmas, trial.momentum) for trial in readings.schedule_trials()[:2]]
    try_schedules(finalists, 1000, 4900, device, readings.FINALISTS_FILE)


def run_printed(size: int | None, device: str) -> None:
    """Train and store the printed reading. Its training labels are kept, for Table 2."""
    name = f"paper-{size or 'full'}"
    settings = replace(readings.printed_reading(), subsample=size)
    run = train(settings, device, out=Path("runs", name))
    run.record["command"] = f"python benchmarks/algorithm1.py run {size or ''}".strip()
    run.save(STORED / f"{name}.npz")


def timed_gradient(network: nn.Sequential, X: Tensor, y: Tensor) -> tuple[float, Tensor]:
    """CPU microseconds an image for one full-batch gradient, and that of the kernels."""
    stage = Stage(position=0, q=0.3, sigma=2.0, with_cross_entropy=False, final=False)
    network.zero_grad()
    started = time.process_time()
    for loss in stage_losses(network, X, y, stage):
        loss.backward()
    seconds = time.process_time() - started
    kernels = [layer.weight for layer in network if isinstance(layer, nn.Conv2d)]
    gradient = torch.cat([kernel.grad.flatten() for kernel in kernels if kernel.grad is not None])
    return 1e6 * seconds / len(y), gradient


def time_step() -> None:
    """Time each way to compute a step, on one thread, as the median of turns taken in rotation."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    images = load_digits("2,7").train[:TIMED_IMAGES]
    X = torch.from_numpy(as_input(images))
    y = torch.from_numpy(images.classes)
    by_batch = paper_network(CPU, normalisation="batch")
    networks = {
        "image": paper_network(CPU),
        "batch": by_batch,
        "batch, compiled": CompiledNetwork(*copy.deepcopy(by_batch)),
    }
    times: dict[str, list[float]] = {name: [] for name in networks}
    gradients = {}
    for _, name in product(range(TIMED_TURNS), networks):
        microseconds, gradients[name] = timed_gradient(networks[name], X, y)
        times[name].append(microseconds)

    _, exact = timed_gradient(nn.Sequential(*copy.deepcopy(by_batch)).double(), X.double(), y)
    errors = {
        name: float((gradients[name] - exact).norm() / exact.norm())
        for name in ("batch", "batch, compiled")
    }
    result: dict[str, object] = {
        "microseconds": {name: round(float(np.median(times[name])), 1) for name in networks},
        "relative error of the gradient, against double precision": errors,
        "vector instructions": torch.backends.cpu.get_cpu_capability(),
    }
    write_json(Path(__file__).parent / "results" / "algorithm1.json", result)
    print(result)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--device", default="cpu")
    shared.add_argument("--plain", action="store_true", help="use torch, and no compiled step")
    jobs = parser.add_subparsers(dest="job", required=True)
    for job in ("choose", "schedules", "finalists"):
        jobs.add_parser(job, parents=[shared])
    jobs.add_parser("run", parents=[shared]).add_argument("size", nargs="?", type=int)
    store = jobs.add_parser("store")
    store.add_argument("folder", type=Path)
    store.add_argument("name")
    jobs.add_parser("speed")
    args = parser.parse_args()

    if getattr(args, "plain", False):
        os.environ["CC"] = "none"  # no compiler has this name, so training falls back on torch
    if args.job == "choose":
        compare_details(args.device)
    elif args.job == "schedules":
        compare_schedules(args.device)
    elif args.job == "finalists":
        compare_finalists(args.device)
    elif args.job == "run":
        run_printed(args.size, args.device)
    elif args.job == "store":
        Run.load(args.folder / "labels.npz").save(STORED / f"{args.name}.npz")
    else:
        time_step()


if __name__ == "__main__":
    main()
