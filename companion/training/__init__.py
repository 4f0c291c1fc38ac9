"""Train families of classifiers over a grid of prevalences, on any network. Needs torch.

Start reading at `family.fit_family`. It checks the data (`inputs`) and the network (`checks`),
makes a `task.Task` of each pair of classes, and hands the tasks to one of the `methods`. The
mathematics is in `losses`, `fitting`, `heads` and `algorithm1`.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from companion.training.checkpoints import Paused
    from companion.training.family import Family, fit_family

__all__ = ["Family", "Paused", "fit_family"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the table of methods can be read without loading torch.
    if name in __all__:
        return pkgutil.resolve_name(f"companion.training.family:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
