"""Say where, and how badly, the pairwise comparisons of the classes contradict each other."""

from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion._shared.ties import first_largest
from companion.audit.model.scores import FLOOR
from companion.bounds import RatioBounds

#: A sure loss under a hundredth of the stake changes no probability by enough to matter.
MATERIAL_LOSS = 0.01


@dataclass(frozen=True)
class Contradictions:
    """The outcome of the consistency test. All arrays are ``(n,)``.

    Attributes
    ----------
    inconsistent
        No densities fit all the row's ratios, even within their sampling error.
    contested
        The row is inconsistent, and another class beats its most probable one directly.
    sure_loss
        What a gambler would win for certain, for each unit bet at these odds.
    reason
        A sentence for each inconsistent row, and "" for the others.
    """

    inconsistent: Mask
    contested: Mask
    sure_loss: Floats
    reason: np.ndarray


def contradictions(
    bounds: RatioBounds, best: Codes, classes: list[str], prevalence: Floats
) -> Contradictions:
    """Test each row's ratios. `best` is its most probable class at this prevalence."""
    each = np.arange(len(best))
    inconsistent = ~bounds.consistent
    sure_loss = bounds.sure_loss(prevalence)

    # The least odds that each class's own comparison with the best one gives it.
    least_odds = bounds.lower[each, best] * prevalence / prevalence[best, None]
    least_odds[each, best] = 0
    contested = inconsistent & (least_odds.max(axis=1) >= 1)

    factors, triangles = bounds[inconsistent].worst_triangle()
    reason = np.full(len(best), "", dtype=object)
    for i, factor, triangle in zip(np.flatnonzero(inconsistent), factors, triangles, strict=True):
        where = "along a chain of classes"
        if factor > 1:
            where = "among “{}”, “{}” and “{}”".format(*(classes[j] for j in triangle))
        reason[i] = (
            f"The comparisons {where} disagree beyond chance, "
            f"with a sure loss of {sure_loss[i]:.3f}."
        )
        if contested[i]:
            rival = classes[first_largest(np.log(least_odds[i] + FLOOR))]
            reason[i] += f" Compared directly, “{rival}” beats “{classes[best[i]]}”."
    return Contradictions(inconsistent, contested, sure_loss, reason)
