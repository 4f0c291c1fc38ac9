r"""Intervals for density ratios, and everything that follows from them.

At each point, every pair of classes has an interval
:math:`\ell_{jk} \le R_{jk} = P_k / P_j \le h_{jk}`, with :math:`\ell_{kj} = 1 / h_{jk}`. The point
is *consistent* (Definitions 11 and 14) if some :math:`P \ge 0`, :math:`P \ne 0` has
:math:`P_k \ge \ell_{jk} P_j` for all :math:`j, k`. Those :math:`P` are its *feasible set*.

Let :math:`\ell^*_{jk}` be the largest product of lower bounds along a chain from :math:`j` to
:math:`k`, and :math:`h^*_{jk} = 1 / \ell^*_{kj}`. A class must have zero density if a chain leads
from it to an infinite bound, or to a cycle whose product exceeds 1. The other classes form
:math:`W^*`, and the point is consistent exactly when :math:`W^*` is not empty. That takes
:math:`O(K^3)` operations a point.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Codes, Floats, Mask, as_floats, check_prevalence
from companion.bounds import (
    _closure,
    _labels,
    _packing,
    _posteriors,
    _reasons,
    _speed,
    _sure_loss,
    _switching,
    _vertices,
)
from companion.grid import count_classes, pairs, pairwise_log_ratios


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return array


class RatioBounds:
    """Bounds on the pairwise density ratios of n points and K classes.

    Parameters
    ----------
    lower, upper : array of shape (n, K, K)
        Entry ``[i, j, k]``, in ``[0, inf]``, bounds ``P_k / P_j`` at point ``i``. Only the entries
        with ``j < k`` are read, and they are copied.

    Attributes
    ----------
    n_classes : int
        K. ``len(bounds)`` is n, and ``bounds[rows]`` picks points.
    names : tuple or None
        The classes in their order, if `from_labels` was given names.
    lower, upper : array of shape (n, K, K)
        The bounds, with their reciprocals below the diagonal.
    consistent, monotone, width : array of shape (n,)
    support : array of shape (n, K)
        Described with the methods, and computed on first use.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> lower, upper = np.ones((2, 1, 3, 3))
    >>> lower[0, 0, 1], upper[0, 0, 1] = 2, 3
    >>> lower[0, 1, 2], upper[0, 1, 2] = 2, 3
    >>> lower[0, 0, 2], upper[0, 0, 2] = 5, 6
    >>> bounds = RatioBounds(lower, upper)
    >>> bounds.consistent
    array([ True])
    >>> low, high = bounds.posterior_bounds([1 / 3, 1 / 3, 1 / 3])
    >>> low.round(3), high.round(3)
    (array([[0.1  , 0.222, 0.588]]), array([[0.125, 0.3  , 0.667]]))
    """

    names: tuple[Any, ...] | None = None

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self._store(*_packing.pack_bounds(lower, upper))

    def _store(self, lower: Floats, upper: Floats, monotone: Mask | None = None) -> None:
        self._lower = lower
        self._upper = upper
        self._monotone = np.broadcast_to(True, lower.shape) if monotone is None else monotone
        self.n_classes = count_classes(len(lower))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 pickled one flag for each point, and not one for each pair.
        flags = np.broadcast_to(state["_monotone"], state["_lower"].shape)
        vars(self).update(state, _monotone=flags)

    @classmethod
    def _packed(
        cls,
        lower: Floats,
        upper: Floats,
        monotone: Mask | None = None,
        names: tuple[Any, ...] | None = None,
    ) -> Self:
        bounds = cls.__new__(cls)
        bounds._store(lower, upper, monotone)
        bounds.names = names
        return bounds

    @classmethod
    def from_labels(
        cls,
        labels: _labels.Labels,
        grid: ArrayLike,
        *,
        names: Iterable[Any] | None = None,
        tie: Hashable = None,
        check_switching: bool = True,
    ) -> Self:
        """Bracket each ratio by the prevalences at which the pair's label switches.

        The end bins are open: a label that never switches gives a bound of 0 or infinity. A label
        that switches more than once gives an interval from its first switch to its last. If nearly
        all the switches go the wrong way, there is a warning.

        - **No answer** is a masked entry, None, NaN, -1 or "". Its neighbours bracket the ratio.
        - **Repeats and both orders** vote. An even split counts as no answer.
        - **Single answers**, one prevalence for each pair as from a judge, give labels but no
          confidence. A point at which they go round in a circle is inconsistent, though its sure
          loss is about 0, since they state no odds.

        Parameters
        ----------
        labels : dict or array
            ``labels[a, b]`` holds the class a or b, in the shape ``(n, len(grid))`` or
            ``(n, len(grid), repeats)``; with one prevalence, ``(n,)`` will do. Give each pair in
            either order, or both. An array of shape ``(pairs, n, len(grid))``, in
            `itertools.combinations` order, works too.
        grid : array
            The prevalence of a, the key's first class, rising strictly between 0 and 1.
        names : iterable, optional
            The classes, in the order that all results use. By default whole numbers count from 0,
            and other names come in the order in which the keys mention them.
        tie : optional
            The answer that says the two classes are exactly as likely, which fixes their ratio.
        check_switching : bool, default True
            A system that ignores the prevalence never switches, and so would look sure of
            everything. If there are 20 or more points, and their labels show no response to the
            prevalence, warn and keep only the answers nearest to even odds. With False, each
            point's bounds depend on its own labels alone.

        Examples
        --------
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_labels({(0, 1): [[1, 1, 0], [1, 1, 1]]}, [0.25, 0.5, 0.75])
        >>> bounds.lower[:, 0, 1], bounds.upper[:, 0, 1]
        (array([1., 3.]), array([ 3., inf]))
        >>> judge = {("a", "b"): ["a", "a"], ("b", "c"): ["b", None], ("c", "a"): ["c", "c"]}
        >>> bounds = RatioBounds.from_labels(judge, [0.5])
        >>> bounds.names, bounds.consistent
        (('a', 'b', 'c'), array([False,  True]))
        """
        answers = _labels.read(labels, grid, names, tie)
        counted = answers.names == list(range(len(answers.names)))
        intervals = _switching.intervals(answers, check_switching)
        return cls._packed(*intervals, None if counted else tuple(answers.names))

    @classmethod
    def from_log_ratios(cls, log_ratios: ArrayLike, grid: ArrayLike | None = None) -> Self:
        """Start from ``log(P_k / P_j)``, of shape ``(pairs, n)``.

        The bounds are exact, or with a `grid` those that class switching on it would give.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> RatioBounds.from_log_ratios(np.log([[2, 2], [6, 5], [3, 3]])).consistent
        array([ True, False])
        """
        values = as_floats(log_ratios, "log_ratios")
        if values.ndim != 2:
            raise ValueError(f"log_ratios must have shape (pairs, n), not {values.shape}")
        if np.isnan(values).any():
            raise ValueError("log_ratios contains NaN")
        return cls._packed(*_packing.pack_log_ratios(values, grid))

    @classmethod
    def from_log_densities(cls, log_densities: ArrayLike, grid: ArrayLike | None = None) -> Self:
        """Like `from_log_ratios`, from ``log P`` of shape ``(n, K)``; 0/0 is left unbounded."""
        return cls._packed(*_packing.pack_log_ratios(pairwise_log_ratios(log_densities), grid))

    @classmethod
    def concatenate(cls, parts: Sequence["RatioBounds"]) -> Self:
        """Join the points of several bounds with the same classes."""
        if len({(part.n_classes, part.names) for part in parts}) != 1:
            raise ValueError(
                "concatenate needs one or more bounds with the same number of classes and names"
            )
        return cls._packed(
            np.hstack([part._lower for part in parts]),
            np.hstack([part._upper for part in parts]),
            np.hstack([part._monotone for part in parts]),
            parts[0].names,
        )

    def __len__(self) -> int:
        return self._lower.shape[1]

    def __getitem__(self, index: Any) -> Self:
        rows: Any = [index] if isinstance(index, int | np.integer) else index
        return self._packed(
            self._lower[:, rows], self._upper[:, rows], self._monotone[:, rows], self.names
        )

    def __repr__(self) -> str:
        return f"<RatioBounds of {len(self)} points and {self.n_classes} classes>"

    def restrict(self, classes: Sequence[int]) -> Self:
        """The bounds among some classes only, renumbered from 0 in the order given."""
        kept = list(classes)
        if len(kept) < 2 or len(set(kept) & set(range(self.n_classes))) != len(kept):
            raise ValueError(
                f"classes must be two or more distinct indices below {self.n_classes}, not {kept}"
            )
        j, k = np.array(list(combinations(kept, 2))).T
        known = pairs(self.n_classes)
        flags = self._monotone[[known.index((min(two), max(two))) for two in combinations(kept, 2)]]
        names = tuple(self.names[place] for place in kept) if self.names else None
        return self._packed(self.lower[:, j, k].T, self.upper[:, j, k].T, flags, names)

    def log_intervals(self) -> tuple[Floats, Floats]:
        """The intervals' ends ``(low, high)`` as log ratios, each of shape ``(pairs, n)``."""
        with np.errstate(divide="ignore"):
            return np.log(self._lower), np.log(self._upper)

    def with_log_intervals(self, low: ArrayLike, high: ArrayLike) -> Self:
        """The same points, as `monotone` as before, with other `log_intervals`.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> exact = RatioBounds.from_log_ratios(np.log([[2], [5], [3]]))
        >>> low, high = exact.log_intervals()
        >>> exact.consistent, exact.with_log_intervals(low - 0.1, high + 0.1).consistent
        (array([False]), array([ True]))
        """
        start = as_floats(low, "low")
        stop = as_floats(high, "high")
        if not start.shape == stop.shape == self._lower.shape:
            raise ValueError(
                f"low and high must have shape (pairs, n) = {self._lower.shape}, "
                f"not {start.shape} and {stop.shape}"
            )
        if not (start <= stop).all():
            raise ValueError("low must not exceed high, and neither may hold NaN")
        lower, _ = _packing.pack_log_ratios(start, None)
        _, upper = _packing.pack_log_ratios(stop, None)
        return self._packed(lower, upper, self._monotone, self.names)

    def _square(self, above: Floats, below: Floats) -> Floats:
        square = np.ones((len(self), self.n_classes, self.n_classes))
        j, k = np.triu_indices(self.n_classes, 1)
        with np.errstate(divide="ignore", over="ignore"):
            square[:, j, k] = above.T
            square[:, k, j] = 1 / below.T
        return _frozen(square)

    @cached_property
    def lower(self) -> Floats:
        """Lower bounds ``(n, K, K)``, with ones on the diagonal and reciprocals below it."""
        return self._square(self._lower, self._upper)

    @cached_property
    def upper(self) -> Floats:
        """Upper bounds ``(n, K, K)``, with ones on the diagonal and reciprocals below it."""
        return self._square(self._upper, self._lower)

    @property
    def monotone(self) -> Mask:
        """``(n,)``: no pair's label switched back. Only `from_labels` can make this False."""
        return np.asarray(self._monotone.all(axis=0))

    @property
    def width(self) -> Floats:
        """``(n,)``: the intervals' mean width on the prevalence scale, ``R / (1 + R)``."""
        return (1 / (1 + self._lower) - 1 / (1 + self._upper)).mean(axis=0)

    def _edges(self, rows: slice | Codes = slice(None)) -> Floats:
        return _packing.unpack(self._lower[:, rows], self._upper[:, rows])

    def _log_edges(self, rows: slice = slice(None)) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._edges(rows))

    def _closed(self) -> Iterator[tuple[slice, Floats, Mask]]:
        for rows in _speed.blocks(len(self), self.n_classes):
            yield rows, _closure.close(self._edges(rows)), self.support[rows].T

    def _odds(self, chi: Floats) -> Iterator[tuple[slice, Floats, Mask]]:
        for rows, paths, support in self._closed():
            active = support & (chi > 0)[:, None]
            yield rows, _posteriors.odds(paths, active, chi), np.asarray(active.any(axis=0))

    @cached_property
    def support(self) -> Mask:
        """``(n, K)``: the classes W* that can have positive density at each point."""
        support = np.empty((self.n_classes, len(self)), dtype=bool)
        for rows in _speed.blocks(len(self), self.n_classes):
            support[:, rows] = _closure.support(self._edges(rows))
        return _frozen(support.T)

    @cached_property
    def consistent(self) -> Mask:
        """``(n,)``: some densities fit every interval (Definitions 11 and 14)."""
        return _frozen(self.support.any(axis=1))

    def triples_consistent(self) -> Mask:
        """``(n,)``: every three classes, taken alone, are consistent.

        For more than three classes this neither implies `consistent` nor follows from it.
        """
        verdict = np.ones(len(self), dtype=bool)
        for triple in combinations(range(self.n_classes), 3):
            verdict &= self.restrict(triple).consistent
        return verdict

    def worst_triangle(self) -> tuple[Floats, Codes]:
        """By what factor ``(n,)`` three classes' bounds disagree at worst, and which ``(n, 3)``.

        The factor is 1, and the classes mean nothing, where no three disagree.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> factor, classes = RatioBounds.from_log_ratios(np.log([[2], [3], [6]])).worst_triangle()
        >>> factor.round(6), classes
        (array([4.]), array([[0, 1, 2]]))
        """
        factor = np.ones(len(self))
        classes = np.zeros((len(self), 3), dtype=np.intp)
        for rows in _speed.blocks(len(self), self.n_classes):
            edges = self._log_edges(rows)
            # The second answer is for three steps. Two classes have none.
            for gain, cycle in islice(_reasons.worst_cycles(edges), 1, 2):
                log_factor = np.where(gain > _closure.TOLERANCE, gain, 0)
                factor[rows] = np.exp(log_factor.clip(max=_speed.LARGEST_LOG))
                classes[rows] = np.sort(cycle.T)
        return factor, classes

    def _names(self, names: Sequence[Any] | None) -> list[str]:
        own = self.names or range(self.n_classes)
        words = [str(name) for name in (own if names is None else names)]
        if len(words) != self.n_classes:
            raise ValueError(f"names must name {self.n_classes} classes, not {len(words)}")
        return words

    def reason(self, i: int, names: Sequence[Any] | None = None) -> str:
        """Say which ratios contradict each other at point `i`, and by how much.

        Without `names`, the classes have their own, or count from 0.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_log_ratios(np.log([[2], [3], [6]]))
        >>> print(bounds.reason(0, "abc"))  # doctest: +ELLIPSIS
        P(b)/P(a) ≥ 2 and P(c)/P(b) ≥ 6 imply P(c)/P(a) ≥ 12, but ... at most 3: ... factor of 4...
        """
        words = self._names(names)
        point = self[i]
        if point.consistent[0]:
            return "Consistent: some class densities fit every interval."
        return _reasons.explain(point._log_edges()[:, :, 0], words)

    def sure_loss(self, prevalence: ArrayLike) -> Floats:
        r"""``(n,)``: what bets of total size 1 at the pairs' odds can win, whatever the class.

        Given that the class is j or k, the pair says that it is k with probability at least
        :math:`a_{jk} = \chi_k \ell_{jk} / (\chi_j + \chi_k \ell_{jk})`. The sure loss is

        .. math:: \min_p \max_{j \ne k} \, [a_{jk} p_j - (1 - a_{jk}) p_k]_+

        over all posteriors p, to within 1e-9. It is exactly 0 at consistent points. No pair backs a
        class of zero prevalence, so with such a class it can be 0 at inconsistent points too.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_log_ratios(np.log([[2, 2], [4, 1 / 2], [2, 2]]))
        >>> bounds.sure_loss([1 / 3, 1 / 3, 1 / 3]).round(3)
        array([0.   , 0.111])
        """
        chi = check_prevalence(prevalence, self.n_classes)
        # A loss too small to resolve is still above 0, unless some class cannot occur.
        least_loss = 1e-12 if chi.all() else 0
        loss = np.zeros(len(self))
        for block in _speed.blocks(len(self), self.n_classes):
            rows = block.start + np.flatnonzero(~self.consistent[block])
            price = _sure_loss.prices(self._edges(rows), chi)
            loss[rows] = np.maximum(_sure_loss.sure_loss(price), least_loss)
        return loss

    def winning_bets(
        self, i: int, prevalence: ArrayLike, names: Sequence[Any] | None = None
    ) -> str:
        """Say which bets win the `sure_loss` at point `i`. Of more than four, the largest four.

        Bets of equal size come in the order of their classes.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_log_ratios(np.log([[2], [1 / 2], [2]]))
        >>> print(bounds.winning_bets(0, [1 / 3] * 3, "abc"))  # doctest: +ELLIPSIS
        Buy bets ... 0.333 on c against a at 0.333... you gain 0.111 whatever the class.
        """
        chi = check_prevalence(prevalence, self.n_classes)
        point = self[i]
        price = _sure_loss.prices(point._edges(), chi)
        return _sure_loss.explain(price * ~point.consistent, self._names(names))

    def tightened(self) -> Self:
        """The narrowest intervals with the same feasible set; inconsistent points are unchanged."""
        lower = self._lower.copy()
        upper = self._upper.copy()
        j, k = np.triu_indices(self.n_classes, 1)
        for rows, paths, support in self._closed():
            with np.errstate(divide="ignore", over="ignore"):
                low = np.where(support[j], paths[j, k], np.inf)
                high = np.where(support[k], 1 / paths[k, j], 0)
            # Between two absent classes the ratio is 0/0, and nothing is learnt.
            known = support[j] | support[k]
            low = np.clip(low, self._lower[:, rows], self._upper[:, rows])
            high = np.clip(high, low, self._upper[:, rows])
            np.copyto(lower[:, rows], low, where=known)
            np.copyto(upper[:, rows], high, where=known)
        return self._packed(lower, upper, self._monotone, self.names)

    def posterior_bounds(self, prevalence: ArrayLike) -> tuple[Floats, Floats]:
        r"""Tight bounds ``(low, high)``, each ``(n, K)``, on the posteriors over the feasible set.

        .. math::

            \frac{\chi_j}{\sum_{k \in W^*} \chi_k h^*_{jk}} \le p_j \le
            \frac{\chi_j}{\sum_{k \in W^*} \chi_k \ell^*_{jk}}

        A row is NaN where there is no posterior: at an inconsistent point, and at a point that
        only classes of zero prevalence could have produced.

        Examples
        --------
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_labels({(0, 1): [[1, 1, 0]]}, [0.25, 0.5, 0.75])
        >>> low, high = bounds.posterior_bounds([0.9, 0.1])
        >>> low.round(2), high.round(2)
        (array([[0.75, 0.1 ]]), array([[0.9 , 0.25]]))
        """
        chi = check_prevalence(prevalence, self.n_classes)
        low, high = np.empty((2, self.n_classes, len(self)))
        for rows, odds, defined in self._odds(chi):
            blank = np.where(defined, 0, np.nan)
            least, greatest = _posteriors.posterior_bounds(odds)
            np.add(least, blank, out=low[:, rows])
            np.add(greatest, blank, out=high[:, rows])
        return low.T, high.T

    def uncertainty_bounds(self, prevalence: ArrayLike) -> tuple[Floats, Floats]:
        """Tight bounds ``(low, high)``, each ``(n,)``, on ``u = 1 - max p``; NaN as for posteriors.

        Examples
        --------
        >>> import numpy as np
        >>> from companion import RatioBounds
        >>> bounds = RatioBounds.from_labels({(0, 1): [[1, 1, 0]]}, [0.25, 0.5, 0.75])
        >>> np.round(bounds.uncertainty_bounds([0.5, 0.5]), 3).ravel()
        array([0.25, 0.5 ])
        """
        chi = check_prevalence(prevalence, self.n_classes)
        result = np.empty((2, len(self)))
        for rows, odds, defined in self._odds(chi):
            result[:, rows] = np.where(defined, _posteriors.uncertainty_bounds(odds), np.nan)
        return result[0], result[1]

    def possible_labels(self, prevalence: ArrayLike) -> Mask:
        """``(n, K)``: the classes that are the Bayes label, or tie for it, for some feasible P."""
        chi = check_prevalence(prevalence, self.n_classes)
        possible = np.empty((len(self), self.n_classes), dtype=bool)
        for rows, odds, _ in self._odds(chi):
            possible[rows] = (odds.max(axis=1) <= 1 + _closure.TOLERANCE).T
        return possible

    def posterior(self, prevalence: ArrayLike) -> Floats:
        """One estimate of the posteriors, ``(n, K)``, finite on every row.

        Where `posterior_bounds` is defined, this is the mean of the feasible posteriors that favour
        each class most, so it is feasible itself. Elsewhere it is the paper's Eq. 21 at the middle
        of each interval, rescaled to sum to 1: a best guess with no probabilistic reading.
        """
        chi = check_prevalence(prevalence, self.n_classes)
        estimate = np.empty((len(self), self.n_classes))
        for rows, odds, _ in self._odds(chi):
            block = _posteriors.central_posterior(odds)
            guess = np.isnan(block[0])
            block[:, guess] = _posteriors.coupled_posterior(
                self._lower[:, rows][:, guess], self._upper[:, rows][:, guess], chi
            )
            estimate[rows] = block.T
        return estimate

    def _require_three_classes(self) -> None:
        if self.n_classes != 3:
            raise ValueError(
                f"vertices are computed for 3 classes, not {self.n_classes}; "
                "uncertainty_bounds works for any number"
            )

    def vertices(self, i: int) -> Floats:
        """The vertices of point `i`'s feasible set at K = 3, as rows of densities that sum to 1."""
        self._require_three_classes()
        _, paths, support = next(self[i]._closed())
        densities, distinct = _vertices.candidates(paths, support)
        return densities[distinct[:, 0], :, 0]

    def vertex_mean(self, prevalence: ArrayLike) -> Floats:
        """``(n,)``: the paper's u(r) at K = 3, the mean over `vertices`; NaN as for posteriors.

        The paper is silent on vertices at infinity. Here each counts as its limit, a point at which
        some densities are zero.
        """
        self._require_three_classes()
        chi = check_prevalence(prevalence, 3)
        mean = np.empty(len(self))
        for rows, paths, support in self._closed():
            mean[rows] = _vertices.mean_uncertainty(paths, support, chi)
        return mean
