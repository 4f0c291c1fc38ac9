"""What to train on the digits, and the command that does it."""

import os
from dataclasses import dataclass, fields

import numpy as np

from companion._shared.environment import shell_command
from companion.grid import log_odds_grid, uniform_grid
from companion.mnist.data import SHIPPED_DIGITS, parse_digits
from companion.parameters import Rule, check_parameters, choice, integer, number, optional, scales
from companion.training.methods import METHODS, PRINTED_SIGMAS, PRINTED_STEPS, methods_taking

GRIDS = {"paper": uniform_grid(99), "log-odds": log_odds_grid(99, np.log(9999))}
#: Two rows of each digit in the sixth that a method may hold out.
FEWEST_IMAGES = 12

#: What each setting may be.
RULES: dict[str, Rule] = {
    "digits": parse_digits,
    "method": choice(*METHODS),
    "seed": integer(0),
    "grid": choice(*GRIDS),
    "subsample": optional(integer(FEWEST_IMAGES)),
    "unseen": integer(0),
    "momentum": number(0, 0.999),
    "normalisation": choice("image", "batch"),
    "channels": integer(1, 256),
    "weights": choice("uniform", "glorot"),
    "sigmas": scales,
    "initial_steps": integer(1),
    "learning_rate": optional(number(1e-9, 1000)),
    "batch_size": optional(integer(2)),
}
#: These shape the paper's network, so only the methods that use it take them.
_NETWORK_SHAPE = ("normalisation", "channels", "weights")


@dataclass(frozen=True)
class Settings:
    """What to train. The fields are parameters of the ``mnist`` notebook.

    Parameters
    ----------
    digits : tuple of int or str
        Two or more digits. Class j is ``digits[j]``.
    method : str
        A method of `companion.training.fit_family`.
    seed : int
        Fixes the first weights, the batches and the distortions.
    grid : {"paper", "log-odds"}
        The 99 prevalences: 0.01 to 0.99 in even steps, or 0.0001 to 0.9999 in even log odds.
    subsample : int, optional
        Keep only the first so many training images of each digit.
    unseen : int
        How many test images of the other digits to label as well.
    momentum : float
        The momentum of Algorithm 1's steps.
    normalisation, channels, weights
        The shape of the paper's network; see `companion.training.paper.paper_network`.
    sigmas : tuple of float or str
        Algorithm 1's scales of Eq. 45. The first is used once, and the rest at every prevalence.
    initial_steps : int
        The steps of Algorithm 1's first minimisation.
    learning_rate, batch_size : optional
        As in `companion.training.fit_family`. A `batch_size` makes Algorithm 1 a quick stand-in.

    Examples
    --------
    >>> from companion.mnist.runs import Settings
    >>> Settings(digits=(3, 5, 8), seed=1).command()
    'papermill notebooks/mnist.ipynb out.ipynb -r digits 3,5,8 -p seed 1 -p out DIR'
    >>> Settings(method="printed", sigmas="1,1/2,1/4").sigmas
    (1.0, 0.5, 0.25)
    """

    digits: tuple[int, ...] = SHIPPED_DIGITS
    method: str = "heads"
    seed: int = 0
    grid: str = "paper"
    subsample: int | None = None
    unseen: int = 2000
    momentum: float = 0.0
    normalisation: str = "image"
    channels: int = 4
    weights: str = "uniform"
    sigmas: tuple[float, ...] = PRINTED_SIGMAS
    initial_steps: int = PRINTED_STEPS
    learning_rate: float | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        # This also replaces each field by its clean form, such as the text "1,2" by a tuple.
        check_parameters(self.__dict__, **RULES)
        for name in self.changed():
            users = _methods_using(name)
            if self.method not in users:
                raise ValueError(f"{name} is for method {' or '.join(users)}, not {self.method}")

    def changed(self) -> list[str]:
        """The names of the settings that differ from their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def command(self, mnist_dir: str | os.PathLike[str] | None = None) -> str:
        """The papermill command for these settings, on the images in `mnist_dir` if it is given."""
        words = ["papermill", "notebooks/mnist.ipynb", "out.ipynb"]
        for name in self.changed():
            value = getattr(self, name)
            if isinstance(value, tuple):
                words += ["-r", name, as_list(value)]
            else:
                words += ["-p", name, str(value)]
        if mnist_dir is not None:
            words += ["-r", "mnist_dir", os.fspath(mnist_dir)]
        return shell_command([*words, "-p", "out", "DIR"])


def as_list(numbers: tuple[float, ...]) -> str:
    """The text, such as ``1,0.5,0.25``, by which a notebook's parameter gives these numbers."""
    return ",".join(str(number).removesuffix(".0") for number in numbers)


def _methods_using(setting: str) -> list[str]:
    """The methods that would not ignore a setting."""
    if setting in _NETWORK_SHAPE:
        return [name for name, method in METHODS.items() if method.follows_algorithm_1]
    return methods_taking(setting) or list(METHODS)
