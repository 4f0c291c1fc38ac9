"""The comparisons behind the chapter "Does it reproduce?". Interrupted work resumes.

python benchmarks/algorithm1.py choose            compare the open details on validation images
python benchmarks/algorithm1.py schedules         compare the schedules of sigma on them
python benchmarks/algorithm1.py finalists         compare the best two on more images
python benchmarks/algorithm1.py widths            compare first networks of 4 and 20 channels
python benchmarks/algorithm1.py lengths           sweep the length of the first minimisation
python benchmarks/algorithm1.py run               the printed reading at full size
python benchmarks/algorithm1.py store DIR NAME    ship the run that is in DIR, such as stand-in-0
python benchmarks/algorithm1.py first             ship the first networks of the stored runs
python benchmarks/algorithm1.py speed             time one step, by torch and compiled
"""

import argparse
import copy
import json
import time
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from companion._shared import environment
from companion._shared.arrays import Floats
from companion._shared.files import read_arrays, write_arrays, write_text
from companion.bounds import RatioBounds
from companion.grid import pairs
from companion.mnist import readings
from companion.mnist.comparison import FIRST_NETWORKS
from companion.mnist.data import Digits, Images, load_digits
from companion.mnist.experiment import as_input, fit, network_maker, train, train_on
from companion.mnist.runs import STORED, Run, Settings, stored_runs
from companion.mnist.settings import as_list
from companion.mnist.tables import outline, table_2
from companion.training.algorithm1 import first_network, stage_losses
from companion.training.compiled import CompiledNetwork
from companion.training.devices import CPU
from companion.training.networks import chunk_size
from companion.training.paper import paper_network
from companion.training.schedule import Stage
from companion.training.task import Task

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
SEEDS = range(3)
LENGTHS = (15, 50, 150, 500)
#: The channels and the initial steps of the first networks that `widths` compares.
WIDTHS = [(4, 15), (20, 15), (4, 150)]
#: Enough that a batch overflows the processor's cache, as one at full size does.
TIMED_IMAGES = 4096
TIMED_TURNS = 5


def validation_split(digits: str, training: int | None, validation: int) -> Digits:
    """Each digit's first training images to train on, and its last in place of the test images.

    With `training` None, all but those last ones are trained on.
    """
    data = load_digits(digits)
    seen = data.train.of_each_class(slice(training or -validation))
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


def outline_of(labels: NDArray, grid: Floats, images: Images) -> dict[str, float]:
    prevalence = np.bincount(images.classes) / len(images)
    return outline(table_2(RatioBounds.from_labels(labels, grid), images.classes, prevalence))


def compare_lengths(device: str) -> None:
    """Train the stand-in with each of `LENGTHS`, and score it on training and validation images."""
    sizes = {"scored_training": 2000, "validation": 1000}
    data = validation_split("1,2,7", None, sizes["validation"])
    scored = {"train": data.train.of_each_class(slice(sizes["scored_training"])), "test": data.test}
    stand_in = replace(readings.printed_reading(), batch_size=readings.STAND_IN_BATCH)
    trials = []
    for steps, seed in product(LENGTHS, SEEDS):
        settings = replace(stand_in, initial_steps=steps, seed=seed)
        family = fit(data.train, settings, device, checkpoints=Path("runs/lengths"))
        for split, images in scored.items():
            shares = outline_of(family.labels(as_input(images)), family.grid, images)
            trials.append({"initial_steps": steps, "seed": seed, "split": split, **shares})
    write_json(readings.LENGTHS_FILE, {"format_version": 1, **sizes, "trials": trials})


def first_gaps(settings: Settings, seen: Images, pair: tuple[int, int], scored: Images) -> NDArray:
    """The gaps between the logits of the network with which `fit` begins the chain of a `pair`."""
    task = Task(
        network_maker(settings),
        seed=settings.seed,
        momentum=settings.momentum,
        sigmas=settings.sigmas,
        initial_steps=settings.initial_steps,
        batch_size=settings.batch_size,
        name="pair-{}-{}".format(*pair),
    )
    own = np.isin(seen.classes, pair)
    X = torch.from_numpy(as_input(seen)[own])
    y = torch.from_numpy(np.searchsorted(pair, seen.classes[own]))
    with task.running():
        network = task.network(X)
        snapshot = first_network(task, network, X, y)
        return snapshot.scores(network, torch.from_numpy(as_input(scored)))[:, 0]


def compare_widths() -> None:
    """The validation error of the first network for 2 and 7, with each of `WIDTHS`."""
    sizes = {"training": 1000, "validation": 1000}
    data = validation_split("2,7", **sizes)
    trials = []
    for (channels, steps), seed in product(WIDTHS, SEEDS):
        changes = {"channels": channels, "initial_steps": steps, "seed": seed}
        settings = replace(readings.printed_reading(), **changes)  # type: ignore[arg-type]
        says_second = first_gaps(settings, data.train, (0, 1), data.test) > 0
        trials.append(changes | {"error": float(np.mean(says_second != data.test.classes))})
    write_json(readings.WIDTHS_FILE, {"format_version": 1, **sizes, "trials": trials})


def store_first_networks() -> None:
    """Add to `FIRST_NETWORKS` those stored runs of the chapter that it lacks."""
    runs = stored_runs("paper-full") | stored_runs("reproduction-?") | stored_runs("stand-in-?")
    data = load_digits("1,2,7")
    both = Images(
        np.concatenate([data.train.pixels, data.test.pixels]),
        np.concatenate([data.train.classes, data.test.classes]),
    )
    arrays = read_arrays(FIRST_NETWORKS) if FIRST_NETWORKS.exists() else {}
    for name, run in runs.items():
        if f"{name}/test" not in arrays:
            gaps = np.array([first_gaps(run.settings, data.train, pair, both) for pair in pairs(3)])
            in_training, in_test = np.hsplit(gaps.astype(np.float16), [len(data.train)])
            arrays |= {f"{name}/train": in_training, f"{name}/test": in_test}
    record = {"command": "python benchmarks/algorithm1.py first", **environment.describe()}
    write_arrays(FIRST_NETWORKS, **arrays | {"format_version": 1, "record": json.dumps(record)})


def run_printed(device: str) -> None:
    """Train and store the printed reading. Its training labels are kept, for Table 2."""
    run = train(readings.printed_reading(), device, out="runs/paper-full")
    run.record["command"] = "python benchmarks/algorithm1.py run"
    run.save(STORED / "paper-full.npz")


def timed_gradient(network: nn.Sequential, X: Tensor, y: Tensor) -> tuple[float, Tensor]:
    """CPU microseconds an image for one full-batch gradient, and that of the kernels."""
    stage = Stage(position=0, q=0.3, sigma=2.0, with_cross_entropy=False, final=False)
    network.zero_grad()
    started = time.process_time()
    for loss in stage_losses(network, X, y, stage, chunk=chunk_size(X)):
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
    on_a_device = {
        "choose": compare_details,
        "schedules": compare_schedules,
        "finalists": compare_finalists,
        "lengths": compare_lengths,
        "run": run_printed,
    }
    on_the_cpu = {"widths": compare_widths, "first": store_first_networks, "speed": time_step}
    jobs = parser.add_subparsers(dest="job", required=True)
    for job in on_a_device:
        jobs.add_parser(job).add_argument("--device", default="cpu")
    for job in on_the_cpu:
        jobs.add_parser(job)
    store = jobs.add_parser("store")
    store.add_argument("folder", type=Path)
    store.add_argument("name")
    args = parser.parse_args()

    if args.job in on_a_device:
        on_a_device[args.job](args.device)
    elif args.job in on_the_cpu:
        on_the_cpu[args.job]()
    else:
        Run.load(args.folder / "labels.npz").save(STORED / f"{args.name}.npz")


if __name__ == "__main__":
    main()
