# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Feasible sets
#
# A finite grid never gives us a ratio, only an interval that holds it. The midpoints of three intervals
# will hardly ever multiply exactly, even for a perfect classifier, so we cannot apply
# [Definition 11](consistency.ipynb#definition-11) as it stands. **When do intervals contradict each
# other? And when they do not, what do they tell us about the uncertainty?**
#
# The paper answers with a picture for three classes. We start there, and then find that one idea,
# chaining inequalities together, answers both questions exactly for any number of classes.

# %% tags=["parameters"]
seed = 0  # seeds the random intervals and the simulated classifiers
n_classes = 5  # classes in the comparison with a linear program
per_class = 1000  # points of each class on which classifiers are scored

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection
from scipy.special import logit

from companion import RatioBounds
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.metrics import scorecard
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, plot_feasible, show, slider, use_style

check_parameters(
    globals(), seed=integer(0), n_classes=integer(3, 8), per_class=integer(200, 20_000)
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A box and a band
#
# At a fixed point, class switching gives $\ell_{jk} \le R_{jk} \le h_{jk}$ for each pair (Eq. 46). Turning
# a ratio upside down swaps its bounds, so $\ell_{kj} = 1 / h_{jk}$. We give the classifier the benefit of
# the doubt.
#
# > **Definition 14 (Empirical self-consistency).** A classifier is empirically self-consistent at $r$ if
# > some choice of one value from each interval is self-consistent. Otherwise it is *inconsistent* at $r$.
#
# We will just say *consistent*; `companion.RatioBounds.consistent` is the test. For three classes with
# positive, finite bounds, the product $R_{12} R_{23}$ can be anything from $\ell_{12} \ell_{23}$ to
# $h_{12} h_{23}$. The point is consistent if that range meets the interval for $R_{13}$.


# %%
def intervals(K, given):
    """Bounds at one point, from {(j, k): (low, high)} with classes counted from 1."""
    lower, upper = np.zeros((1, K, K)), np.full((1, K, K), np.inf)
    for (j, k), (low, high) in given.items():
        if j < k:
            lower[0, j - 1, k - 1], upper[0, j - 1, k - 1] = low, high
        else:
            lower[0, k - 1, j - 1], upper[0, k - 1, j - 1] = 1 / high, 1 / low if low else np.inf
    return RatioBounds(lower, upper)


def example(low):
    return intervals(3, {(1, 2): (2, 3), (2, 3): (2, 3), (1, 3): (low, 1.3 * low)})


positions = [2.5, 3.5, 4, 4.5, 5, 5.5, 6.5, 7.5, 9, 10]
for low in positions:
    assert example(low).consistent[0] == (low <= 3 * 3 and 1.3 * low >= 2 * 2)

# %% [markdown]
# > **Definition 15 (Feasible set).** The feasible set $\mathbb{F}(r)$ holds all the self-consistent
# > choices
# >
# > $$
# > \Psi = (R_{12}, \dots, R_{1K}, R_{23}, \dots, R_{K-1,K}) \tag{47}
# > $$
# >
# > of one value from each interval. Each is a possible probabilistic reading of the classifier at $r$.
#
# In the plane of $R_{12}$ and $R_{23}$, their two intervals make a box. The interval for $R_{13}$ makes a
# band between two hyperbolas $R_{12} R_{23} = \text{constant}$, which are straight lines on logarithmic
# axes. The feasible set is the overlap, and `companion.RatioBounds.vertices` lists its corners. Slide the
# band across the box, and watch how many corners there are.


# %% tags=["hide-input"]
def draw(low):
    bounds = example(low)
    fig, ax = plt.subplots(figsize=(6.2, 3.7))
    plot_feasible(bounds, 0, ax)
    P = bounds.vertices(0)
    ax.plot(P[:, 1] / P[:, 0], P[:, 2] / P[:, 1], "o", color="black", markersize=5)
    verdict = f"consistent, corners: {len(P)}" if len(P) else "inconsistent"
    ax.set(xlim=(1.3, 4.6), ylim=(1.3, 4.6), aspect="equal")
    ax.set(xticks=[1.5, 2, 3, 4], yticks=[1.5, 2, 3, 4])
    ax.set_title(rf"${low:g} \leq R_{{13}} \leq {1.3 * low:g}$: {verdict}")
    fig.legend(loc="outside right center")
    return fig


slider(
    draw,
    positions,
    "Lower bound on the third ratio",
    "A diagonal band moves across a square box. Their overlap, the feasible set, grows from nothing "
    "to a triangle, a trapezium and a hexagon, and then shrinks away again.",
    start=4,
)
print("corners at each position:", *(len(example(low).vertices(0)) for low in positions))

# %% [markdown]
# Each corner should be a member of $\mathbb{F}$: a list of ratios that multiply correctly, and lie in
# their intervals. Writing the lists out also shows a small slip.
#
# > **Erratum (Eq. 47).** The printed list $\Psi$ starts with $R_{11}$, which is always 1 and has no
# > interval. The list should hold just the $K(K-1)/2$ ratios with $j < k$, starting from $R_{12}$.

# %%
bounds = example(5)
P = bounds.vertices(0)
Psi = pd.DataFrame({f"R_{j + 1}{k + 1}": P[:, k] / P[:, j] for j, k in pairs(3)})
for (j, k), name in zip(pairs(3), Psi, strict=True):
    assert Psi[name].between(bounds.lower[0, j, k] - 1e-9, bounds.upper[0, j, k] + 1e-9).all()
assert bounds.lower[0, 0, 0] == bounds.upper[0, 0, 0] == 1  # R_11 carries no information
Psi.round(3).sort_values(["R_12", "R_13"], ignore_index=True)

# %% [markdown]
# The paper draws this picture as [Figure 5](mnist.ipynb#figure-5), with the digits 1, 2 and 7 as classes.
#
# > **Erratum (Figure 5).** The caption's condition $R_{27} = R_{12} R_{27}$ should read
# > $R_{17} = R_{12} R_{27}$. The box shows the intervals for $R_{12}$ and $R_{27}$, not for $R_{12}$ and
# > $R_{17}$.

# %%
R12, R17, R27 = Psi.to_numpy().T  # call our third class "7"
assert np.allclose(R17, R12 * R27) and not np.isclose(R27, R12 * R27).any()
assert np.allclose([R27.min(), R27.max()], [2, 3]) and R17.min() > 3  # the box's upright side
print(f"the corrected condition holds at all {len(Psi)} corners, and the printed one at none")

# %% [markdown]
# ## Consistency for any number of classes
#
# With ten classes there are 45 intervals, a thousand ways to choose the present classes $W$, and no
# picture. The way forward is to stop choosing ratios and choose densities. By
# [Lemma 2](consistency.ipynb#lemma-2), self-consistent ratios are the ratios of some $P \ge 0$ that is not
# all zero. They lie in their intervals exactly when
#
# $$
# P_k \ge \ell_{jk} \, P_j \quad \text{for all } j, k .
# $$
#
# The upper bounds are in there too, as the lower bounds of the reversed pairs. So are the absent classes:
# between two of them the inequality reads $0 \ge 0$. An infinite $\ell_{jk}$ is read as forcing $P_j = 0$.
# We call such a $P$ *feasible*.
#
# Now draw an arrow $j \to k$ whenever $\ell_{jk} > 0$. It says: "if $j$ is present then so is $k$, and at
# least $\ell_{jk}$ times as strongly". Arrows chain, and their bounds multiply. Let $\ell^*_{jk}$, the
# *closure*, be the largest product along any chain from $j$ to $k$, with $\ell^*_{jj} \ge 1$ for the empty
# chain. Every feasible $P$ has $P_k \ge \ell^*_{jk} P_j$.
#
# If a chain leads from $j$ back to $j$ with a product above 1, say 8, then $P_j \ge 8 P_j$.
# That is not yet a contradiction. It only means that $P_j = 0$.
#
# > **Beyond the paper (Consistency for any K).** Flag each class that lies on a cycle with product above 1,
# > or that has an infinite lower bound in its row. Let $W^*$ be the classes from which no chain leads to a
# > flagged class. Every feasible $P$ is zero outside $W^*$, and some feasible $P$ is positive on all of it.
# > So the point is consistent if and only if $W^*$ is not empty. This takes $O(K^3)$ steps to decide.
#
# *Proof.* A flagged class has $P_j = 0$. If $j \to k$ and $P_k = 0$, then $P_j = 0$, so the zeros spread
# backwards along chains to everything outside $W^*$.
#
# Now take $a \in W^*$. Chains from $a$ stay in $W^*$, where no cycle increases a product, so row $a$ of the
# closure is finite and $\ell^*_{aa} = 1$. That row is itself feasible: with $P_k = \ell^*_{ak}$, the
# inequality $\ell^*_{ak} \ge \ell^*_{aj} \ell_{jk}$ holds because the best chain to $j$, followed by one
# more arrow, is a chain to $k$. Sums of feasible vectors are feasible, and the sum of these rows is positive
# on all of $W^*$.
#
# The closure is a shortest-path problem in the weights $-\log \ell_{jk}$. The Floyd-Warshall algorithm
# solves it in $O(K^3)$ steps, and reveals bad cycles on its diagonal. $\square$
#
# `companion.RatioBounds.support` computes $W^*$ for many points at once. For one point it is five lines.


# %%
def support(lower):
    closure = lower
    for m in range(len(lower)):  # allow chains that pass through class m
        closure = np.fmax(closure, np.outer(closure[:, m], closure[m]))  # fmax skips 0 * inf
    flagged = (np.diag(closure) > 1) | np.isinf(lower).any(axis=1)
    return ~(closure[:, flagged] > 0).any(axis=1)


# %% [markdown]
# For a second opinion we give the inequalities to a general linear-programming solver, which knows nothing
# of arrows. The test cases are random intervals with open ends, exact ties, zeros and infinities.

# %%
K, chi = n_classes, rng.dirichlet(np.full(n_classes, 5))
log_P = rng.integers(-2, 3, size=(150, K))
centre = (
    log_P[:, None, :] - log_P[:, :, None] + rng.choice([-3, 0, 3], (150, K, K), p=[0.1, 0.8, 0.1])
)
below, above = rng.choice([0, 1, 2, np.inf], size=(2, 150, K, K))
lower, upper = 2.0 ** (centre - below), 2.0 ** (centre + above)
lower[::5, 0, 1:] = upper[::5, 0, 1:] = np.inf  # at every fifth point, class 1 is absent
cases = RatioBounds(lower, upper)


def solve(lower, cost):
    """Minimize cost . (p, t) over the feasible posteriors p, with t >= max(p)."""
    unit, rows = np.eye(K + 1), []
    for j, k in itertools.permutations(range(K), 2):
        finite = np.isfinite(lower[j, k])
        rows.append(lower[j, k] * unit[j] / chi[j] - unit[k] / chi[k] if finite else unit[j])
    rows += [unit[j] - unit[K] for j in range(K)]
    return linprog(cost, rows, np.zeros(len(rows)), [unit[:K].sum(axis=0)], [1])


with np.errstate(invalid="ignore"):
    assert np.array_equal(cases.support, [support(lower) for lower in cases.lower])
assert cases.consistent.tolist() == [solve(lower, np.zeros(K + 1)).success for lower in cases.lower]
print(f"all verdicts agree: {cases.consistent.sum()} consistent, {(~cases.consistent).sum()} not")

# %% [markdown]
# ## Why triples do not suffice
#
# Eq. 26 is about three classes at a time, so it is natural to run the three-class test on every triple, as
# `companion.RatioBounds.triples_consistent` does. That is wrong in both directions.
#
# > **Beyond the paper (Triples do not suffice).** With four or more classes, a point can pass on every
# > triple and be inconsistent. It can also fail on a triple and be consistent
# > (`companion.RatioBounds.triples_consistent`).
#
# *Proof.* For the first claim, put $R_{12}$, $R_{23}$, $R_{34}$ and $R_{41}$ in $[2, 3]$, and $R_{13}$ and
# $R_{24}$ in $[1/5, 5]$. Each triple holds two consecutive steps of the ring and one diagonal, and is
# satisfied by the values 2, 2 and 4. But the whole ring multiplies to at least 16, so every class is
# flagged. The triples disagree about the diagonal: one needs $R_{13} \ge 4$, and another $R_{13} \le 1/4$.
#
# For the second, put $R_{12}$, $R_{23}$ and $R_{31}$ in $[2, 3]$, and $R_{41}$, $R_{42}$ and $R_{43}$ in
# $[0, 1/99]$. The first three classes are flagged. No arrow leaves class 4, so $W^* = \{4\}$. $\square$

# %%
step, loose, tiny = (2, 3), (1 / 5, 5), (0, 1 / 99)
ring = intervals(
    4, {(1, 2): step, (2, 3): step, (3, 4): step, (4, 1): step, (1, 3): loose, (2, 4): loose}
)
bystanders = intervals(
    4, {(1, 2): step, (2, 3): step, (3, 1): step, (4, 1): tiny, (4, 2): tiny, (4, 3): tiny}
)

assert ring.triples_consistent()[0] and not ring.consistent[0]
assert not bystanders.triples_consistent()[0] and bystanders.support[0].tolist() == [0, 0, 0, 1]
print(ring.reason(0, names="1234"))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7, 3.4))
panels = [
    (ring, "Every triple passes; inconsistent", [(0, 1), (1, 1), (1, 0), (0, 0)]),
    (bystanders, "A triple fails; consistent", [(-0.1, 1), (1.1, 1), (0.5, -0.05), (0.5, 0.63)]),
]
for ax, (case, title, places) in zip(axes, panels, strict=True):
    places = np.array(places)
    for j, k in np.argwhere(case.lower[0] > 1):
        arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 13, "shrinkB": 13}
        ax.annotate("", places[k], places[j], arrowprops=arrow)
        patch = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        middle = 0.55 * places[j] + 0.45 * places[k]
        ax.text(*middle, f"{case.lower[0, j, k]:.0f}", ha="center", va="center", bbox=patch)
    for j, present in enumerate(case.support[0]):
        badge = {"boxstyle": "circle,pad=0.45", "facecolor": COLORS[5] if present else "0.9"}
        ax.text(*places[j], j + 1, ha="center", va="center", weight="bold", bbox=badge)
    ax.set(title=title, xlim=(-0.3, 1.3), ylim=(-0.2, 1.2), aspect="equal")
    ax.axis("off")
    print(f"{title}: W* = {(np.flatnonzero(case.support[0]) + 1).tolist()}")
show(
    fig,
    "Two graphs of the lower bounds that exceed 1. On the left, four classes form a ring of arrows. On "
    "the right, three classes form a ring and all point to a fourth, from which no arrow leaves.",
)

# %% [markdown]
# The figure shows the arrows whose bound exceeds 1, and colours the classes of $W^*$. The right-hand case
# is no curiosity. It is a clear picture of a 4, on which the classifiers for other pairs of digits babble,
# as [Construction 2](multiclass.ipynb#construction-2) allows them to.
#
# ## What the intervals say about uncertainty
#
# Each feasible $P$ gives its own posteriors $p_j$ and its own uncertainty $u = 1 - \max_j p_j$. The paper
# reports the mean of $u$ over the corners of the feasible set (`companion.RatioBounds.vertex_mean`), calls
# that a modelling choice, and leaves a deeper analysis open. We can instead give the whole range, and the
# closure already holds it. Put $h^*_{jk} = 1 / \ell^*_{kj}$, the best upper bound that chains give.
#
# > **Beyond the paper (Tight bounds).** At a consistent point, for a $\chi$ with no zero share, let all
# > indices run over $W^*$; outside it $p_j = 0$. Over the feasible set,
# >
# > $$
# > \frac{\chi_j}{\sum_k \chi_k h^*_{jk}} \le p_j \le \frac{\chi_j}{\sum_k \chi_k \ell^*_{jk}} ,
# > $$
# >
# > $$
# > u \ge 1 - \max_j \frac{\chi_j}{\sum_k \chi_k \ell^*_{jk}} ,
# > $$
# >
# > $$
# > u \le 1 - \frac{1}{\sum_k \min_j \, (\chi_k h^*_{jk} / \chi_j)} ,
# > $$
# >
# > and each bound is attained. Class $j$ is a Bayes label for some feasible $P$ if and only if
# > $\chi_k \ell^*_{jk} \le \chi_j$ for all $k$.
#
# *Proof.* The posterior $p_j = \chi_j / \sum_k \chi_k R_{jk}$ falls as any $R_{jk}$ rises, and
# $\ell^*_{jk} \le R_{jk} \le h^*_{jk}$. That gives both bounds on $p_j$. The point is that all the ratios
# in a row can reach their limits *together*. We saw that $P_k = \ell^*_{jk}$ is feasible, and it attains the
# upper bound. If every $h^*_{jk}$ is finite, then $P_k = h^*_{jk}$ is feasible by the same chaining
# argument, and attains the lower bound. If some $h^*_{jk} = \infty$, the bound is 0, and row $k$ of the
# closure attains it, because $\ell^*_{kj} = 0$.
#
# The least $u$ comes from the greatest posterior. Class $j$ can win only if it wins when all its rivals are
# as weak as possible, which gives the condition on labels.
#
# For the greatest $u$, scale $P$ so that the largest $\chi_j P_j$ is 1. Then $u = 1 - 1 / \sum_k \chi_k P_k$,
# and we want $P$ as large as possible. For every $j$ we have $P_k \le h^*_{jk} P_j \le h^*_{jk} / \chi_j$, so
# $P_k \le \bar P_k = \min_j h^*_{jk} / \chi_j$. This $\bar P$ is feasible, since
# $h^*_{jm} \le h^*_{jk} h^*_{km}$ gives $\bar P_m \le h^*_{km} \bar P_k$. It also respects the scaling, since
# the choice $j = k$ gives $\chi_k \bar P_k \le 1$. So it attains the bound. $\square$
#
# These are `companion.RatioBounds.posterior_bounds`, `companion.RatioBounds.uncertainty_bounds` and
# `companion.RatioBounds.possible_labels`. The solver must find the same extremes by search.

# %%
some, unit = cases[cases.consistent][:20], np.eye(K + 1)
low, high = some.posterior_bounds(chi)
least_u, most_u = some.uncertainty_bounds(chi)
for i, lower in enumerate(some.lower):
    assert np.allclose(low[i], [solve(lower, unit[j]).fun for j in range(K)], atol=1e-7)
    assert np.allclose(high[i], [-solve(lower, -unit[j]).fun for j in range(K)], atol=1e-7)
    assert np.allclose([least_u[i], most_u[i]], [1 - high[i].max(), 1 - solve(lower, unit[K]).fun])
    can_win = [solve(lower, unit[K] - unit[j]).fun < 1e-9 for j in range(K)]
    assert some.possible_labels(chi)[i].tolist() == can_win
print(f"the formulas match the linear programs at all {len(some)} points tried")

# %% [markdown]
# Now slide the band across the box again, and follow both summaries of $u$.

# %%
population = np.array([0.64, 0.26, 0.10])
sweep = np.linspace(3.08, 8.999, 300)
moving = RatioBounds.concatenate([example(low) for low in sweep])
least_u, most_u = moving.uncertainty_bounds(population)
mean_u = moving.vertex_mean(population)
assert ((least_u <= mean_u + 1e-9) & (mean_u <= most_u + 1e-9)).all()

before, after = (
    example(4 - 1e-6),
    example(4 + 1e-6),
)  # the band's edge passes a corner of the box
jump = abs(after.vertex_mean(population) - before.vertex_mean(population))[0]
assert jump > 1e-3
assert np.allclose(*(case.uncertainty_bounds(population) for case in (before, after)))

bids = example(5.5).vertices(0) * population
at_corners = 1 - bids.max(axis=1) / bids.sum(axis=1)
greatest = example(5.5).uncertainty_bounds(population)[1][0]
assert at_corners.max() < greatest - 0.01

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.5, 3.4))
ax.fill_between(sweep, least_u, most_u, color=COLORS[5], alpha=0.45, label="tight bounds")
corners = np.array([len(moving.vertices(i)) for i in range(len(sweep))])
pieces = np.where(np.diff(corners, prepend=corners[0]) == 0, mean_u, np.nan)
ax.plot(sweep, pieces, color="black", label="mean over corners")
ax.set(xlabel="lower bound on $R_{13}$", ylabel="inherent uncertainty $u$")
ax.legend(loc="lower center")
show(
    fig,
    "The tight bounds on the uncertainty form a continuous lens as the band moves. The mean over "
    "corners runs inside the lens in separate pieces, and jumps where the number of corners changes.",
)
print(f"at 4 the mean jumps by {jump:.3f}")
print(
    f"at 5.5 the greatest u is {greatest:.3f}, and the greatest at a corner {at_corners.max():.3f}"
)

# %% [markdown]
# The mean over corners always lies within the bounds, and when the intervals are narrow it is a fair
# summary. But it has three faults. It *jumps* when a corner splits in two, though the set has barely
# changed. It *misses the worst case*, because $u$ is greatest where classes tie, and that is seldom at a
# corner. And corners *multiply*. If every interval is $[1/2, 2]$, each non-constant vector of ones and twos
# is a corner, which makes $2^K - 2$ of them. Slightly uneven intervals have more still, as we can count.

# %%
counts = {}
for size in range(3, 8):
    j, k = np.array(list(itertools.permutations(range(size), 2))).T
    normals = (np.eye(size)[k] - np.eye(size)[j])[:, 1:]  # log P_k - log P_j, with P_1 = 1
    for name, limit in {"equal": np.ones(len(j)), "uneven": rng.uniform(1, 1.3, len(j))}.items():
        shape = HalfspaceIntersection(np.column_stack([normals, -limit]), np.zeros(size - 1))
        counts.setdefault(f"K = {size}", {})[name] = len(
            np.unique(shape.intersections.round(6), axis=0)
        )
    assert counts[f"K = {size}"]["uneven"] >= counts[f"K = {size}"]["equal"] == 2**size - 2
pd.DataFrame(counts).rename_axis("corners")

# %% [markdown]
# ## How the score can be gamed
#
# The paper proposes the share of consistent points as a measure of a classifier's quality, all else being
# equal. A great deal hangs on that proviso. A point passes if its intervals do not contradict each other,
# and the easiest way never to contradict yourself is to say nothing.
#
# > **Beyond the paper (Gaming the score).** The share of consistent points never falls when intervals
# > widen. It is 100% for any rule that gives each point to the largest $q_j f_j(r)$, however meaningless the
# > positive scores $f_j$. And labels drawn by a fair coin on the paper's grid are consistent at a point with
# > probability at least $1 - 2^{-50} K(K-1)/2$.
#
# *Proof.* A feasible $P$ stays feasible when intervals widen. For the second claim, $P = f(r)$ is feasible.
# For the third, $P = (1, \dots, 1)$ is feasible unless some pair's interval misses 1. An interval runs from
# the first switch to the last, so that needs the first 51 labels all to be $k$, or the last 51 all to be
# $j$. Each has probability $2^{-51}$. $\square$
#
# Here is a contest on three overlapping normal classes. The honest entrant estimates each log ratio with
# some noise. The others are worse classifiers, or the same one examined less closely.

# %%
centres = 1.2 * np.array([[0, 1], [-np.sqrt(3) / 2, -0.5], [np.sqrt(3) / 2, -0.5]])
truth = np.repeat(np.arange(3), per_class)
log_P = -0.5 * ((rng.normal(centres[truth])[:, None] - centres) ** 2).sum(axis=-1)

grid = uniform_grid(99)
first, second = np.array(pairs(3)).T
estimates = (log_P[:, second] - log_P[:, first]).T + rng.normal(0, 0.5, (3, len(truth)))
honest = logit(grid) < estimates[..., None]  # True where the pair's second class is named


def from_answers(says_second, grid):
    labels = np.where(says_second, second[:, None, None], first[:, None, None])
    return RatioBounds.from_labels(labels, grid)


def from_scores(log_scores):
    return RatioBounds.from_labels(bayes_labels(log_scores, grid), grid)


entrants = {
    "Bayes": from_scores(log_P),
    "honest": from_answers(honest, grid),
    "honest, on 3 prevalences": from_answers(honest[..., 24::25], grid[24::25]),
    "honest, 5% of labels flipped": from_answers(honest ^ (rng.random(honest.shape) < 0.05), grid),
    "coin flips": from_answers(rng.random(honest.shape) < 0.5, grid),
    "random scores": from_scores(rng.normal(size=log_P.shape)),
}

# %%
cards = {name: scorecard(bounds, truth, np.ones(3) / 3) for name, bounds in entrants.items()}
scores = pd.DataFrame(cards).T[["inconsistent", "width", "non-monotone", "accuracy"]]
assert scores.inconsistent.idxmax() == "honest"
assert (scores.inconsistent[["Bayes", "coin flips", "random scores"]] == 0).all()
assert (scores.accuracy[["coin flips", "random scores"]] < scores.accuracy["honest"] - 0.25).all()
scores.round(3)

# %% [markdown]
# By consistency alone the honest classifier comes last, and coin flips tie with Bayes. A fine grid is a
# stern examiner: noise that costs almost no accuracy is enough to fail most points. Each trick shows in
# another column. A coarse grid shows in the width of the intervals (`companion.RatioBounds.width`, on the
# prevalence scale), and wavering shows in monotonicity. Random scores pass all three tests that need no
# labels, and only accuracy exposes them. So report the four numbers together, as
# `companion.metrics.scorecard` does.
#
# > **Take-away.** Intervals are inequalities between densities, and inequalities chain. Their closure says
# > whether any probabilistic reading exists, which classes it can involve, and the exact range of every
# > posterior. An inconsistent point is proof that something is wrong. A consistent one is not proof that
# > anything is right.
#
# ## Exercises
#
# > **Exercise 1.** Let $R_{12}$ and $R_{23}$ lie in $[2, 3]$, and $R_{13}$ in $[8, 20]$. Find the closure by
# > hand. Which of the three intervals shrink?

# %% tags=["solution"]
# All three. R_13 = R_12 R_23 is at most 9, and R_12 = R_13 / R_23 is at least 8/3, as is R_23. Each
# classifier is sharpened by the other two.
tight = intervals(3, {(1, 2): (2, 3), (2, 3): (2, 3), (1, 3): (8, 20)}).tightened()
found = np.array([(tight.lower[0, j, k], tight.upper[0, j, k]) for j, k in pairs(3)])
assert np.allclose(found, [(8 / 3, 3), (8, 9), (8 / 3, 3)])
pd.DataFrame(found, index=["R_12", "R_13", "R_23"], columns=["low", "high"]).round(3)

# %% [markdown]
# > **Exercise 2.** Perhaps quadruples suffice, or some other fixed size? For any $K$, build an inconsistent
# > point that becomes consistent when any one class is removed.

# %% tags=["solution"]
# Take a ring of K arrows with bound 2, and no other information. Removing a class cuts the only cycle.
for size in [4, 5, 8]:
    loop = intervals(size, {(j, j % size + 1): (2, np.inf) for j in range(1, size + 1)})
    parts = itertools.combinations(range(size), size - 1)
    assert not loop.consistent[0] and all(loop.restrict(part).consistent[0] for part in parts)
    print(f"K = {size}: inconsistent, though every {size - 1} of the classes are consistent")

# %% [markdown]
# > **Exercise 3.** On the paper's grid, class 1 wins every duel at every prevalence, so $R_{1k} \le 1/99$
# > for all $k$. At equal prevalence, how large can $u$ be with 2, 3 and 10 classes?

# %% tags=["solution"]
# Every rival may sit at the top of its open bin, so u can reach (K - 1) / (K + 98). With many classes
# this grid cannot certify high confidence, however clear the point. It needs more extreme prevalences.
for size in [2, 3, 10]:
    clear = intervals(size, {(1, k): (0, 1 / 99) for k in range(2, size + 1)})
    most = clear.uncertainty_bounds(np.ones(size) / size)[1][0]
    assert np.isclose(most, (size - 1) / (size + 98))
    print(f"K = {size}: u is between 0 and {most:.3f}")
