"""The training methods: what each takes and needs. It loads without torch, as stored runs do."""

from dataclasses import dataclass

from companion.grid import pairs

#: The scales of Eq. 45, in the order that Algorithm 1 prints them.
PRINTED_SIGMAS = (1.0, 2.0, 4.0)
#: The steps that the paper gives to each of its minimisations.
PRINTED_STEPS = 15


@dataclass(frozen=True)
class Method:
    """One way to train a family.

    Attributes
    ----------
    name : str
        What `fit_family` calls it.
    options : frozenset of str
        The optional arguments of `fit_family` that it takes.
    pairwise : bool
        Whether each pair of classes has a network of its own. Otherwise all classes share one.
    follows_algorithm_1 : bool
        Whether all the weights are trained, and kept, at each prevalence.
    refits_last_layer : bool
        Whether it replaces the network's last layer, which must then be linear.
    fewest_rows : int
        How many rows it needs of each class.

    Examples
    --------
    >>> from companion.training.methods import METHODS
    >>> METHODS["heads"].check_options(steps=100, momentum=0.9)
    Traceback (most recent call last):
    ValueError: momentum is for method printed, not heads
    """

    name: str
    options: frozenset[str]
    pairwise: bool = True
    follows_algorithm_1: bool = False
    refits_last_layer: bool = False
    fewest_rows: int = 2

    def check_options(self, **given: object) -> None:
        """Refuse an option that this method would ignore. None stands for an option not given."""
        for option, value in given.items():
            if value is not None and option not in self.options:
                others = " or ".join(methods_taking(option))
                raise ValueError(f"{option} is for method {others}, not {self.name}")

    def groups(self, n_classes: int) -> dict[str, tuple[int, ...]]:
        """The classes that each network learns, under a name for its seed and its checkpoints."""
        if self.pairwise:
            return {f"pair-{j}-{k}": (j, k) for j, k in pairs(n_classes)}
        return {"all": tuple(range(n_classes))}


#: The options of the fit at equal prevalences, with which all methods but one begin.
_BALANCED_FIT = frozenset({"steps", "batch_size", "learning_rate", "augment"})
#: The options of the paper's gradient descent.
_DESCENT = frozenset({"initial_steps", "batch_size", "learning_rate", "momentum", "sigmas"})

METHODS = {
    method.name: method
    for method in [
        Method("heads", _BALANCED_FIT, refits_last_layer=True),
        # It holds out one row in six, and needs one of each class among those.
        Method("held-out", _BALANCED_FIT, refits_last_layer=True, fewest_rows=6),
        Method("printed", _DESCENT, follows_algorithm_1=True),
        Method("repaired", _BALANCED_FIT, follows_algorithm_1=True),
        Method("joint", _BALANCED_FIT, pairwise=False),
    ]
}


def methods_taking(option: str) -> list[str]:
    """The names of the methods that take an option of `fit_family`.

    Examples
    --------
    >>> from companion.training.methods import methods_taking
    >>> methods_taking("sigmas")
    ['printed']
    """
    return [name for name, method in METHODS.items() if option in method.options]
