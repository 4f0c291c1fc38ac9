"""From answers to intervals, with the three ways in which answers can pass for more than they say.

The grid may run backwards, the labels may ignore the prevalence, and single answers may go round in
a circle. Each would leave intervals that look consistent, or sure.
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion._shared.ties import first_largest
from companion.bounds import _closure
from companion.bounds._labels import Answers
from companion.bounds._packing import unpack
from companion.bounds._speed import blocks
from companion.grid import Sides, bin_edges, count_classes, switch_bins

# A few points may switch the wrong way by chance. A reversed grid turns nearly all of them.
_FEWEST_BACKWARDS = 7
_BACKWARDS_PER_FORWARDS = 5
# Fewer points than this may all be clear cases, so their never switching shows nothing.
_FEWEST_POINTS = 20
# Chance sends as many labels one way as the other, and exceeds this many standard errors of the
# difference about once in a thousand times.
_BEYOND_CHANCE = 3
#: A single answer means "denser by this factor at least", just enough for the closure to notice.
STRICTLY = 1 + 2 * _closure.TOLERANCE
# It does not mean that the loser is impossible, only that it is this much less dense at most.
_LARGEST_DEFEAT = 1e12


class Intervals(NamedTuple):
    """Each of shape ``(pairs, n)``."""

    lower: Floats
    upper: Floats
    monotone: Mask
    #: From a sequence's first answer to its last: 1 if the label went to j, and -1 if to k.
    trend: Codes
    #: Whether there are answers at more than one prevalence.
    several: Mask


@dataclass(frozen=True)
class Movement:
    """How many sequences end on the first class and begin on the second, and the other way."""

    forwards: int
    backwards: int
    #: How many sequences are not monotone, which includes all the backward ones.
    wavering: int

    @property
    def looks_reversed(self) -> bool:
        """Whether so many sequences switch the wrong way that the grid must be the other class's.

        The counts are over all pairs, since one badly trained pair can run backwards by itself.
        Coin flips pass for reversed less than once in a hundred times, however many there are.
        """
        return self.backwards >= _FEWEST_BACKWARDS + _BACKWARDS_PER_FORWARDS * self.forwards

    @property
    def follows_prevalence(self) -> bool:
        """Whether the labels switch forwards cleanly, or else more often than chance would make.

        Fixed labels never pass. With random slips they can, if the slips happen to lie at the
        grid's ends: up to one time in five with a handful of slips on a grid of three, and hardly
        ever with dozens. A good system can fail if only a few of its points are hard.
        """
        excess = self.forwards - self.backwards
        beyond_chance = excess > _BEYOND_CHANCE * math.sqrt(self.forwards + self.backwards)
        return beyond_chance or excess > self.wavering


def _ends(sides: Sides) -> tuple[Codes, Mask]:
    """The `Intervals.trend` of each sequence, and whether it has more than one answer."""
    answered = sides.answered
    points = np.arange(len(answered))
    start = answered.argmax(axis=1)
    end = np.full(len(answered), answered.shape[1] - 1)
    gaps = ~answered[:, -1]
    end[gaps] -= answered[gaps, ::-1].argmax(axis=1)
    rise = sides.first[points, end].astype(int) - sides.first[points, start]
    fall = sides.second[points, end].astype(int) - sides.second[points, start]
    return np.sign(rise - fall), answered[points, start] & (start < end)


def _bracket(all_sides: Iterable[Sides], prevalences: Floats) -> Intervals:
    """The intervals that the answers of each pair give."""
    edges = bin_edges(prevalences)
    found = []
    for sides in all_sides:
        below, above, monotone = switch_bins(sides)
        found.append((edges[below], edges[above], monotone, *_ends(sides)))
    return Intervals(*(np.array(field) for field in zip(*found, strict=True)))


def _expose_cycles(found: Intervals) -> None:
    """Make inconsistent the points whose single answers go round in a circle, in place.

    The paper's intervals are closed, so A > B > C > A would fit three equal densities. It would
    also fit three zeros, if a fourth class beat them all. A judge means neither, so where that is
    the only way out, the intervals are narrowed to shut it.
    """
    judged = np.flatnonzero(~found.several.any(axis=0))
    for block in blocks(len(judged), count_classes(len(found.lower))):
        points = judged[block]
        lower = found.lower[:, points]
        upper = found.upper[:, points]
        margin = np.where(lower < upper, STRICTLY, 1)  # a declared tie stays exact
        lower = np.maximum(lower * margin, 1 / _LARGEST_DEFEAT)
        upper = np.minimum(upper / margin, _LARGEST_DEFEAT)
        circular = ~_closure.support(unpack(lower, upper)).any(axis=0)
        found.lower[:, points[circular]] = lower[:, circular]
        found.upper[:, points[circular]] = upper[:, circular]


def _at_even_odds(sides: Sides, prevalences: Floats) -> Sides:
    """Keep of each sequence only its answer nearest to even odds."""
    nearness = np.where(sides.answered, -np.abs(prevalences - 0.5), -np.inf)
    kept = first_largest(nearness, axis=1)[:, None] == np.arange(len(prevalences))
    return Sides(*(side & kept for side in sides))


def intervals(answers: Answers, check_switching: bool) -> tuple[Floats, Floats, Mask]:
    """The bounds ``(pairs, n)``, and which of the sequences are monotone."""
    prevalences = answers.prevalences()
    found = _bracket(answers.by_pair(), prevalences)
    movement = Movement(
        forwards=int(np.sum(found.trend > 0)),
        backwards=int(np.sum(found.trend < 0)),
        wavering=int(np.sum(~found.monotone)),
    )
    never_switches = found.monotone & (found.trend == 0) & found.several
    in_doubt = check_switching and len(answers) >= _FEWEST_POINTS and never_switches.any()
    if movement.looks_reversed:
        warnings.warn(
            f"Of the {movement.forwards + movement.backwards} sequences whose label switches, "
            f"{movement.backwards} switch the wrong way: for a pair (j, k) they go from j to k as "
            "the grid rises. The grid must hold the prevalence of j. If it holds that of k, pass "
            "labels[:, ::-1] for each pair, and the grid 1 - grid[::-1]. As they are, these "
            "sequences bound no ratio, and so look consistent.",
            stacklevel=3,
        )
    elif in_doubt and not movement.follows_prevalence:
        warnings.warn(
            f"These labels do not follow the prevalence: of {found.trend.size} sequences, "
            f"{movement.forwards} switch the right way and {movement.backwards} the wrong way. So "
            "only the answers nearest to even odds are used, and they give a label but no "
            "confidence. If the system does heed the prevalence and every point is a clear case, "
            "widen the grid or add harder points, or vouch for it with check_switching=False.",
            stacklevel=3,
        )
        single = (_at_even_odds(sides, prevalences) for sides in answers.by_pair())
        found = _bracket(single, prevalences)._replace(monotone=found.monotone)
    _expose_cycles(found)
    return found.lower, found.upper, found.monotone
