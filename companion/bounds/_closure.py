"""The closure of lower bounds, and the classes that it leaves possible.

``edges[j, k]`` is the given lower bound on P_k / P_j. Bounds multiply along a chain of pairs, and
``paths[j, k]`` is the best that any chain gives. Floyd and Warshall's algorithm finds it by letting
the chains pass through one class m after another:

    paths[j, k] = max(paths[j, k], paths[j, m] * paths[m, k])

The last axis of every array runs over a block of b points.
"""

from companion._shared.arrays import Floats, Mask
from companion.bounds._speed import Paths, leads_to, unbuffered

#: A cycle contradicts itself when its log product exceeds this, so exact ties are consistent.
TOLERANCE = 1e-9


@unbuffered()
def close(edges: Floats) -> Floats:
    """The closure ``(K, K, b)``. Only the rows of W* mean anything. Overwrites `edges`."""
    paths = Paths(edges)
    for m in range(len(edges)):
        paths.pass_through(m)
    return paths.products()


@unbuffered()
def support(edges: Floats) -> Mask:
    """W*, the classes ``(K, b)`` that can have positive density. Overwrites `edges`.

    A class is absent if it must be denser than itself, if another is infinitely denser, or if its
    presence would force that of an absent class.
    """
    forces = edges > 0
    paths = Paths(edges)
    for m in range(len(edges)):
        # Every cycle shows at its last class, so the earlier ones need no more work.
        paths.pass_through(m, among=slice(m + 1, None))
    absent = (paths.round_trips() > 1 + TOLERANCE) | paths.has_infinite_edge
    return ~leads_to(absent, forces)
