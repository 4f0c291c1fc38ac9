"""Time the posterior bounds and the sure loss against linear programs that give the same answers.

    python benchmarks/analysis_speed.py

Both sides run on one core and are timed in CPU seconds, as the best of several rounds taken in
turn. RatioBounds' time includes building it from the two (n, K, K) arrays; the programs' is only
that spent in the solver. The sure loss is timed on inconsistent points alone, since the others
cost it next to nothing.
"""

import json
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.optimize import linprog

from companion import RatioBounds
from companion._shared import environment
from companion._shared.arrays import Floats
from companion._shared.files import write_text
from companion.grid import pairs, pairwise_log_ratios, uniform_grid

ROUNDS = 5
# The programs are slow, so they get only the first points. The bounds take 2K programs a point.
POINTS_FOR_BOUND_PROGRAMS = 20
POINTS_FOR_LOSS_PROGRAMS = 100
AGREEMENT = 1e-6  # a little above the solver's tolerance

Question = Callable[[RatioBounds, Floats], object]


@dataclass(frozen=True)
class Problem:
    """Bounds ``(n, K, K)`` on the ratios, at even prevalence."""

    lower: Floats
    upper: Floats

    @property
    def chi(self) -> Floats:
        n_classes = self.lower.shape[1]
        return np.full(n_classes, 1 / n_classes)

    def first(self, n_points: int) -> Self:
        return type(self)(self.lower[:n_points], self.upper[:n_points])

    def bounds(self) -> RatioBounds:
        return RatioBounds(self.lower, self.upper)


def binned_problem(n_points: int, n_classes: int) -> Problem:
    """Noisy ratios on the paper's grid: a mix of open, closed and contradictory intervals."""
    rng = np.random.default_rng(0)
    log_ratios = pairwise_log_ratios(rng.normal(0, 4, (n_points, n_classes)))
    log_ratios += rng.normal(0, 0.03, log_ratios.shape)
    bounds = RatioBounds.from_log_ratios(log_ratios, uniform_grid())
    return Problem(bounds.lower, bounds.upper)


def inconsistent_problem(n_points: int, n_classes: int, noise: float) -> Problem:
    """Exact ratios with this much noise in their logs, so that every point is inconsistent."""
    rng = np.random.default_rng(0)
    log_ratios = pairwise_log_ratios(rng.normal(0, 2, (n_points, n_classes)))
    bounds = RatioBounds.from_log_ratios(rng.normal(log_ratios, noise))
    return Problem(bounds.lower, bounds.upper)


class Solver:
    """Solves linear programs, and adds up the seconds that they take."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def minimum(self, cost: Floats, at_most_zero: Floats, sums_to_one: Floats) -> float:
        """The least ``cost @ x`` over x >= 0 within the constraints, or NaN if there is no x."""
        zeros = np.zeros(len(at_most_zero))
        started = time.process_time()
        result = linprog(cost, A_ub=at_most_zero, b_ub=zeros, A_eq=[sums_to_one], b_eq=[1])
        self.seconds += time.process_time() - started
        return result.fun if result.success else np.nan


def bounds_by_programs(problem: Problem, solver: Solver) -> Floats:
    """The least and greatest posteriors, ``(2, n, K)``. The unknowns are the densities."""
    chi = problem.chi
    eye = np.eye(len(chi))
    answer = np.empty((2, len(problem.lower), len(chi)))
    for i, (low, high) in enumerate(zip(problem.lower, problem.upper, strict=True)):
        above_lower = [low[j, k] * eye[j] - eye[k] for j, k in pairs(len(chi))]
        below_upper = [eye[k] / high[j, k] - eye[j] for j, k in pairs(len(chi))]
        feasible = np.array(above_lower + below_upper)
        for j, posterior in enumerate(chi * eye):
            answer[0, i, j] = solver.minimum(posterior, feasible, chi)
            answer[1, i, j] = -solver.minimum(-posterior, feasible, chi)
    return answer


def loss_by_programs(problem: Problem, solver: Solver) -> Floats:
    """The sure loss, ``(n,)``. The unknowns are the K posteriors, and then the loss."""
    chi = problem.chi
    eye = np.eye(len(chi))
    j, k = np.nonzero(1 - eye)
    the_loss = np.append(np.zeros(len(chi)), 1)
    the_posteriors = 1 - the_loss
    answer = []
    for low in problem.lower:
        price = (chi[k] * low[j, k] / (chi[j] + chi[k] * low[j, k]))[:, None]
        expected_gains = price * eye[j] - (1 - price) * eye[k]
        within_the_loss = np.column_stack([expected_gains, -np.ones(len(j))])
        answer.append(solver.minimum(the_loss, within_the_loss, the_posteriors))
    return np.array(answer)


def seconds_a_point(problem: Problem, question: Question) -> float:
    """The time to build the bounds, to test their consistency and to answer the question."""
    started = time.process_time()
    bounds = problem.bounds()
    _ = bounds.consistent
    question(bounds, problem.chi)
    return (time.process_time() - started) / len(bounds)


def working_megabytes(problem: Problem, question: Question) -> float:
    """Peak memory beyond what the RatioBounds holds and returns."""
    tracemalloc.start()
    bounds = problem.bounds()
    answers = [bounds.consistent, question(bounds, problem.chi)]
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del answers
    return round((peak - kept) / 1e6, 2)


def measure_bounds(n_points: int, n_classes: int) -> dict[str, float]:
    large = binned_problem(10 * n_points, n_classes)
    small = large.first(n_points)
    few = large.first(POINTS_FOR_BOUND_PROGRAMS)
    ours = few.bounds().posterior_bounds(few.chi)
    rounds = []
    for _ in range(ROUNDS):
        solver = Solver()
        np.testing.assert_allclose(ours, bounds_by_programs(few, solver), atol=AGREEMENT)
        on_small = seconds_a_point(small, RatioBounds.posterior_bounds)
        on_large = seconds_a_point(large, RatioBounds.posterior_bounds)
        rounds.append([solver.seconds / POINTS_FOR_BOUND_PROGRAMS, on_small, on_large])
    slow, fast, fast_on_large = np.min(rounds, axis=0)
    return {
        "classes": n_classes,
        "points": n_points,
        "consistent": round(float(small.bounds().consistent.mean()), 3),
        "linprog_ms_a_point": round(slow * 1e3, 1),
        "ns_a_point": round(fast * 1e9),
        "speedup": int(round(slow / fast, -2)),
        "growth_at_ten_times": round(fast_on_large / fast, 2),
        "working_mb": working_megabytes(small, RatioBounds.posterior_bounds),
        "working_mb_at_ten_times": working_megabytes(large, RatioBounds.posterior_bounds),
    }


def measure_sure_loss(n_points: int, n_classes: int, noise: float) -> dict[str, float]:
    large = inconsistent_problem(10 * n_points, n_classes, noise)
    small = large.first(n_points)
    few = large.first(POINTS_FOR_LOSS_PROGRAMS)
    ours = few.bounds().sure_loss(few.chi)
    rounds = []
    for _ in range(ROUNDS):
        solver = Solver()
        np.testing.assert_allclose(ours, loss_by_programs(few, solver), atol=AGREEMENT)
        on_small = seconds_a_point(small, RatioBounds.sure_loss)
        rounds.append([solver.seconds / POINTS_FOR_LOSS_PROGRAMS, on_small])
    slow, fast = np.min(rounds, axis=0)
    return {
        "classes": n_classes,
        "points": n_points,
        "noise": noise,
        "mean_loss": round(float(small.bounds().sure_loss(small.chi).mean()), 4),
        "linprog_ms_a_point": round(slow * 1e3, 1),
        "ns_a_point": round(fast * 1e9),
        "speedup": round(slow / fast),
        "working_mb": working_megabytes(small, RatioBounds.sure_loss),
        "working_mb_at_ten_times": working_megabytes(large, RatioBounds.sure_loss),
    }


if __name__ == "__main__":
    results = {
        "cases": [measure_bounds(100_000, 3), measure_bounds(10_000, 10)],
        "sure_loss": [measure_sure_loss(10_000, 10, noise) for noise in (0.01, 1.0)],
        **environment.describe(),
    }
    text = json.dumps(results, indent=2)
    write_text(Path(__file__).parent / "results" / "analysis_speed.json", text + "\n")
    print(text)
