"""Cut the space of scores into cells, so that a class can be kept as its shares of them.

A row's *kind* is the class that it most resembles and the runner-up. Within a kind, cells are
ranges of the margin between the two. Their edges lie on a fixed ladder and not at any row's score,
and an edge is drawn only where it leaves several sources, such as donors, on both sides.

A row's place is one whole number, ``kind * _RUNGS + rung``, and a cell is a run of places.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from companion._shared.arrays import Codes, Floats

FEWEST_SOURCES = 5  # in a cell that has an edge; the customary least count of a published table
DECIMALS = 9  # kept of whatever decides a row's cell, so that no tie hangs on the last bits
_MOST_CELLS = 1000  # about; finer ones would cost memory and add nothing
_RUNGS_PER_DOUBLING = 4  # so the margin grows by 19% from one to the next, in any unit
_LOWEST_RUNG = 2.0**-20
_RUNGS = 128  # up to a margin of 4,096, which is past any that a float's exponential can show
_NEGLIGIBLE = 0.25  # of a log ratio: a row that is known this well counts as exact


def best_two(logs: Floats) -> tuple[Codes, Codes, Floats]:
    """The best class, the runner-up and the margin, from log densities ``(..., K)``."""
    order = np.argsort(-logs.round(DECIMALS), axis=-1, kind="stable")[..., :2]
    margins = np.ptp(np.take_along_axis(logs, order, axis=-1), axis=-1)
    return order[..., 0], order[..., 1], margins.round(DECIMALS)


def _places(logs: Floats, kinds: Codes) -> Codes:
    """The place of each row. A runner-up that is not in `kinds` is pooled: it is named as best."""
    n_classes = logs.shape[-1]
    best, runner_up, margins = best_two(logs)
    pair = best * n_classes + runner_up
    kind = np.where(np.isin(pair, kinds), pair, best * n_classes + best)
    doublings = np.log2(np.maximum(margins / _LOWEST_RUNG, 1))
    return kind * _RUNGS + (_RUNGS_PER_DOUBLING * doublings).astype(np.intp)


def _edges(places: Codes, groups: Codes, fewest: int) -> list[int]:
    """Where a new cell starts within one kind, going up the ladder."""
    edges = []
    sources: set[int] = set()
    for place in np.unique(places):
        if len(sources) >= fewest and len(np.unique(groups[places >= place])) >= fewest:
            edges.append(place)
            sources = set()
        sources.update(groups[places == place])
    return edges


def draw_cells(logs: Floats, groups: Codes) -> Codes:
    """The first place of each cell, for held-out log densities ``(n, K)``. No label is used."""
    n_classes = logs.shape[1]
    fewest = max(FEWEST_SOURCES, len(np.unique(groups)) // _MOST_CELLS)
    best, runner_up, _ = best_two(logs)
    pair_of_each_source, _ = np.unique([best * n_classes + runner_up, groups], axis=1)
    common = np.flatnonzero(np.bincount(pair_of_each_source) >= 2 * fewest)
    pooled = np.arange(n_classes) * (n_classes + 1)
    kinds = np.union1d(common, pooled)

    places = _places(logs, kinds)
    starts = []
    for kind in kinds:
        inside = places // _RUNGS == kind
        starts += [kind * _RUNGS, *_edges(places[inside], groups[inside], fewest)]
    return np.array(starts, dtype=np.int64)


def locate(starts: Codes, logs: Floats) -> Codes:
    """The cell of each row of log densities ``(..., K)``."""
    return starts.searchsorted(_places(logs, starts // _RUNGS), side="right") - 1


def best_class(starts: Codes, n_classes: int) -> Codes:
    """The class that the rows of each cell most resemble."""
    return starts // _RUNGS // n_classes


def join_within_reach(starts: Codes, logs: Floats, alternatives: list[Floats]) -> Codes:
    """Number the cells anew, so that a row has one number whichever of its scores is the true one.

    A row may also lie anywhere between two of its scores. If their kinds differ, the way leads
    down the ladder of one and up that of the other.
    """
    bottom = starts.searchsorted(starts // _RUNGS * _RUNGS)  # the first cell of each one's kind
    cells = locate(starts, logs)
    links = [np.zeros((2, 1), np.intp)]
    for other in alternatives:
        is_open = np.ptp(other - logs, axis=-1) > _NEGLIGIBLE
        ends = np.unique([cells[is_open], locate(starts, other[is_open])], axis=1)
        for low, high in np.sort(ends, axis=0).T:
            if bottom[low] == bottom[high]:
                way = np.arange(low, high + 1)
            else:
                way = np.r_[bottom[low] : low + 1, bottom[high] : high + 1]
            links.append(np.array([way[:-1], way[1:]]))
    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(starts), len(starts)))
    return connected_components(graph, directed=False)[1]
