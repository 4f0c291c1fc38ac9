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
# A finite grid never gives us a ratio, only an interval that holds it. The midpoints of three
# intervals will hardly ever multiply exactly, even for a perfect classifier, so we cannot apply
# [Definition 11](consistency.ipynb#definition-11) as it stands. **When do intervals contradict each
# other? And when they do not, what do they tell us about the uncertainty?** The paper answers with
# a picture for three classes. We start there, and then find that one idea, chaining inequalities
# together, answers both questions exactly for any number of classes.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - decide from a picture whether three intervals are consistent;
# > - decide it for any number of classes, by chaining bounds;
# > - find the exact range of each posterior that the intervals allow;
# > - explain why the share of consistent points must not be read alone.

# %% tags=["parameters"]
seed = 0  # seeds the random intervals and the simulated classifiers; any whole number from 0
n_classes = 5  # classes in the comparison with a linear program, 3 to 8
per_class = 1000  # points a class when families are compared, 200 to 20,000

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
    globals(),
    seed=integer(0),
    n_classes=integer(3, 8),
    per_class=integer(200, 20_000),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A box and a band
#
# Fix a point $r$. For each pair of classes, class switching gives a lower bound $\ell_{jk}$ and an
# upper bound $h_{jk}$ on the density ratio $R_{jk}=P_k/P_j$ (Eq. 46). Inverting a ratio swaps its
# bounds, so $\ell_{kj} = 1 / h_{jk}$. We do not know where in its interval each ratio lies, so we
# give the classifier the benefit of the doubt.
#
# > **Definition 14 (Empirical self-consistency).** A classifier is empirically self-consistent at
# > $r$ if some choice of one value from each interval is self-consistent. Otherwise it is
# > *inconsistent* at $r$.
#
# We will just say *consistent*; `companion.RatioBounds.consistent` is the test. Take three classes
# with positive, finite bounds. By Eq. 26 we need $R_{12}R_{23}=R_{13}$. The product on the left can
# be anything from $\ell_{12} \ell_{23}$ to $h_{12} h_{23}$, so the point is consistent when that
# range meets the interval for $R_{13}$:
#
# $$
# \begin{aligned}
# \ell_{12}\,\ell_{23} &\le h_{13}, \\
# \ell_{13} &\le h_{12}\,h_{23}.
# \end{aligned}
# $$
#
# Ranges that only touch count as meeting. There is one exception: where each pair was asked at a
# single prevalence, as a judge is, `companion.RatioBounds.from_labels` takes each answer to rule out
# a tie. Otherwise the circle "1 beats 2, 2 beats 3, 3 beats 1" would pass, with all ratios equal to 1.
#
# In our running example, $R_{12}$ and $R_{23}$ lie in $[2,3]$, and we move the interval for
# $R_{13}$.


# %%
def intervals(K, given):
    """Bounds at one point, from {(j, k): (low, high)}. Classes start at 1."""
    lower = np.zeros((1, K, K))
    upper = np.full((1, K, K), np.inf)
    for (j, k), (low, high) in given.items():
        if j < k:
            lower[0, j - 1, k - 1] = low
            upper[0, j - 1, k - 1] = high
        else:  # RatioBounds reads the entries above the diagonal
            lower[0, k - 1, j - 1] = 1 / high
            upper[0, k - 1, j - 1] = 1 / low if low > 0 else np.inf
    return RatioBounds(lower, upper)


def example(low):
    """The running example, with R_13 between low and 1.3 times low."""
    given = {(1, 2): (2, 3), (2, 3): (2, 3), (1, 3): (low, 1.3 * low)}
    return intervals(3, given)


positions = [2.5, 3.5, 4, 4.5, 5, 5.5, 6.5, 7.5, 9, 10]
for low in positions:
    assert example(low).consistent[0] == (1.3 * low >= 2 * 2 and low <= 3 * 3)

# %% [markdown]
# > **Definition 15 (Feasible set).** The feasible set $\mathbb{F}(r)$ holds all the self-consistent
# > choices
# >
# > $$
# > \begin{aligned}
# > \Psi = (&R_{12}, \dots, R_{1K}, \\
# > &R_{23}, \dots, R_{K-1,K})
# > \end{aligned} \tag{47}
# > $$
# >
# > of one value from each interval. Each is a possible probabilistic interpretation of the
# > classifier at $r$. (The paper's list also has $R_{11}$, which is always 1. We
# > [leave it out](errata.ipynb#clarification-eq-47).)
#
# In the plane of $R_{12}$ and $R_{23}$, their two intervals make a box. The interval for $R_{13}$
# makes a band between two hyperbolas $R_{12} R_{23} = \text{constant}$, which are straight lines on
# logarithmic axes. The feasible set is the overlap. Slide the band across the box, and watch how
# many *vertices*, or corners, it has.


# %% tags=["hide-input"]
def draw(low):
    bounds = example(low)
    fig, ax = plt.subplots(figsize=(4.8, 4.5))
    plot_feasible(bounds, 0, ax)
    P = bounds.vertices(0)
    ax.plot(P[:, 1] / P[:, 0], P[:, 2] / P[:, 1], "ko", markersize=5)
    count = f"vertices: {len(P)}" if len(P) else "inconsistent"
    ax.set(xlim=(1.3, 4.6), ylim=(1.3, 4.6), aspect="equal")
    ax.set(xticks=[1.5, 2, 3, 4], yticks=[1.5, 2, 3, 4])
    ax.set_title(rf"${low:g} \leq R_{{13}} \leq {1.3 * low:g}$, {count}")
    fig.legend(loc="outside lower center", ncols=2)
    return fig


slider(
    draw,
    positions,
    "Lower bound on the third ratio",
    "A diagonal band moves across a square box. Their overlap, the feasible "
    "set, grows from nothing to a hexagon, and then shrinks away again.",
    start=4,
)
counts = [len(example(low).vertices(0)) for low in positions]
print("Vertices, as the band moves across the box:", *counts)

# %% [markdown]
# > **Figure (A box and a band).** The feasible set for three classes, with its vertices marked. The
# > paper draws this picture as [Figure 5](mnist.ipynb#figure-5), with the digits 1, 2 and 7 as
# > classes.
#
# Let us find the vertices by hand, for $5\le R_{13}\le6.5$. On the box's left side $R_{12}=2$, so
# the band asks for $2.5\le R_{23}\le3.25$, and the box cuts that off at 3. On its right side
# $R_{12}=3$, which leaves $2\le R_{23}\le6.5/3$. That makes four vertices, and the top and bottom
# of the box add two more, by symmetry. `companion.RatioBounds.vertices` must find the same six. It
# gives each as densities, up to a common factor.

# %% tags=["hide-input"]
by_hand = [(2, 2.5), (2, 3), (6.5 / 3, 3), (2.5, 2), (3, 2), (3, 6.5 / 3)]
P = example(5).vertices(0)
Psi = pd.DataFrame(
    {f"Ratio {j + 1}, {k + 1}": P[:, k] / P[:, j] for j, k in pairs(3)}
)
Psi = Psi.round(6).sort_values(list(Psi), ignore_index=True)
assert np.allclose(Psi.iloc[:, [0, 2]], by_hand)
Psi.rename(lambda i: f"Vertex {i + 1}").round(3)

# %% [markdown]
# > **Table (Six vertices).** Each row is one list $\Psi$: the ratios $R_{12}$, $R_{13}$ and
# > $R_{23}$.
#
# ## Consistency for any number of classes
#
# With ten classes there are 45 intervals, about a thousand ways to choose the set $W$ of classes
# that are present, and no picture to look at. The way forward is to search for densities instead of
# ratios.
#
# **Step 1: intervals are inequalities.** By [Lemma 2](consistency.ipynb#lemma-2), self-consistent
# ratios are the ratios of some numbers $P_1,\dots,P_K\ge0$, not all zero. Multiplying
# $P_k/P_j\ge\ell_{jk}$ by $P_j$ gives
#
# $$
# P_k \ge \ell_{jk} \, P_j \quad \text{for all } j, k .
# $$
#
# The upper bounds are in there too, as the lower bounds of the reversed pairs. So are the absent
# classes: between two of them the inequality reads $0 \ge 0$. An infinite $\ell_{jk}$ is read as
# forcing $P_j = 0$. We call such a $P$ *feasible*, and the point is consistent exactly when there
# is one.
#
# **Step 2: inequalities chain.** Draw an arrow $j \to k$ whenever $\ell_{jk} > 0$. It says that if
# class $j$ is present then so is class $k$, with at least $\ell_{jk}$ times its density. Along two
# arrows in a row the bounds multiply:
#
# $$
# P_m \ge \ell_{km}\,P_k \ge \ell_{jk}\,\ell_{km}\,P_j .
# $$
#
# Let $\ell^*_{jk}$ be the largest product along any chain from $j$ to $k$, where the empty chain
# from $j$ to itself has the product 1. We call $\ell^*$ the **closure**. Every feasible $P$ has
# $P_k \ge \ell^*_{jk} P_j$. (In logarithms these are known as *difference constraints*, and the
# closure is a table of *shortest paths*.)
#
# **Step 3: a cycle can force classes to be absent.** Suppose that a chain runs from $j$ back to $j$
# with a product above 1, say 8. Then $P_j \ge 8 P_j$. That is not yet a contradiction, since it
# only means that $P_j = 0$. The contradiction comes if every class is forced to be absent.
#
# > **Beyond the paper (Consistency for any K).** Mark each class $j$ that lies on a cycle with a
# > product above 1, or that has some infinite $\ell_{jk}$. Let $W^*$ be the classes from which no
# > chain runs to a marked class. Every feasible $P$ is zero outside $W^*$, and if $W^*$ is not
# > empty, some feasible $P$ is positive on all of it. So the point is consistent if and only if
# > $W^*$ is not empty. This takes $O(K^3)$ steps to decide.
#
# *Proof.* First we show that $P$ is zero outside $W^*$. A marked class has $P_j = 0$. If $j \to k$
# and $P_k = 0$, then $P_j = 0$. So the zeros spread backwards along chains, to every class outside
# $W^*$.
#
# Second, we build a feasible $P$. Take a class $a$ in $W^*$, and try row $a$ of the closure:
# $P_k = \ell^*_{ak}$.
#
# 1. Chains from $a$ stay in $W^*$, where going round a cycle never increases a product. So the row
#    is finite, and $P_a = 1$.
# 2. The best chain from $a$ to $j$, followed by the arrow $j\to k$, is one of the chains from $a$
#    to $k$. So $\ell^*_{ak} \ge \ell^*_{aj}\,\ell_{jk}$, which says that the row is feasible.
# 3. A sum of feasible vectors is feasible. The sum of these rows, over all $a$ in $W^*$, is
#    positive on all of $W^*$.
#
# Third, we count the steps. The Floyd–Warshall algorithm finds the closure by allowing chains
# through one more class $m$ at a time. That takes $K$ passes over a $K\times K$ table, and a cycle
# with a product above 1 shows on its diagonal. $\square$
#
# `companion.RatioBounds.support` computes $W^*$, the set of classes that can be present, for many
# points at once. For one point it is a few lines. (`np.fmax` ignores the undefined products
# $0\times\infty$.)


# %%
def support(lower):
    # Floyd-Warshall: allow chains through one more class at a time.
    closure = lower
    for m in range(len(lower)):
        through_m = np.outer(closure[:, m], closure[m])
        closure = np.fmax(closure, through_m)
    marked = (np.diag(closure) > 1) | np.isinf(lower).any(axis=1)
    chain_to_marked = (closure[:, marked] > 0).any(axis=1)
    return ~chain_to_marked


# %% [markdown]
# As an independent check we give the inequalities to a general solver of linear programs, which
# makes no use of chains. Its unknowns are the posteriors $p_j$, which are proportional to
# $\chi_jP_j$ for a test prevalence $\chi$, and a number $t\ge\max_jp_j$ that we shall want later.
# The test cases are random intervals with open ends, exact ties and absent classes.

# %% tags=["hide-input"]
K = n_classes
chi = rng.dirichlet(np.full(n_classes, 5))
log_P = rng.integers(-2, 3, size=(150, K))
centre = log_P[:, None, :] - log_P[:, :, None]
centre += rng.choice([-3, 0, 3], (150, K, K), p=[0.1, 0.8, 0.1])
below, above = rng.choice([0, 1, 2, np.inf], size=(2, 150, K, K))
lower = 2.0 ** (centre - below)
upper = 2.0 ** (centre + above)
# At every fifth point, infinite bounds say that class 1 is absent.
lower[::5, 0, 1:] = upper[::5, 0, 1:] = np.inf
cases = RatioBounds(lower, upper)
unit = np.eye(K + 1)


def solve(lower, cost):
    """Minimise cost . (p, t) over the feasible p, with t >= max(p)."""
    rows = [unit[j] - unit[K] for j in range(K)]
    for j, k in itertools.permutations(range(K), 2):
        if np.isinf(lower[j, k]):
            rows.append(unit[j])
        else:
            rows.append(lower[j, k] * unit[j] / chi[j] - unit[k] / chi[k])
    return linprog(cost, rows, np.zeros(len(rows)), [1 - unit[K]], [1])


with np.errstate(invalid="ignore"):
    assert np.array_equal(cases.support, [support(x) for x in cases.lower])
solvable = [solve(x, np.zeros(K + 1)).success for x in cases.lower]
assert cases.consistent.tolist() == solvable
print(f"The closure and the solver agree at all {len(cases)} points,")
print(f"of which {sum(solvable)} are consistent.")

# %% [markdown]
# ## Why triples do not suffice
#
# Eq. 26 is about three classes at a time, so it is tempting to run the three-class test on every
# triple. (The paper's example has just three classes, and it makes no such claim.) That shortcut is
# wrong in both directions.
#
# > **Beyond the paper (Triples do not suffice).** With four or more classes, a point can pass on
# > every triple and be inconsistent. It can also fail on a triple and be consistent
# > (`companion.RatioBounds.triples_consistent`).
#
# *Proof.* For the first claim, make a cycle of four classes: put $R_{12}$, $R_{23}$, $R_{34}$ and
# $R_{41}$ in $[2, 3]$. Put its diagonals $R_{13}$ and $R_{24}$ in $[1/5, 5]$. Each triple holds two
# consecutive steps of the cycle and one diagonal, and is satisfied by the values 2, 2 and 4. But
# the whole cycle multiplies to at least 16, so every class is marked. The triples pass only because
# they choose different values for the diagonal: one needs $R_{13} \ge 4$, and another
# $R_{13} \le 1/4$.
#
# For the second claim, put $R_{12}$, $R_{23}$ and $R_{31}$ in $[2, 3]$, and $R_{41}$, $R_{42}$ and
# $R_{43}$ in $[0, 1/99]$. The first three classes are marked. No arrow leaves class 4, so
# $W^* = \{4\}$. $\square$

# %%
steps = dict.fromkeys([(1, 2), (2, 3), (3, 4), (4, 1)], (2, 3))
diagonals = dict.fromkeys([(1, 3), (2, 4)], (1 / 5, 5))
long_cycle = intervals(4, steps | diagonals)
assert long_cycle.triples_consistent()[0] and not long_cycle.consistent[0]

steps = dict.fromkeys([(1, 2), (2, 3), (3, 1)], (2, 3))
from_class_4 = dict.fromkeys([(4, 1), (4, 2), (4, 3)], (0, 1 / 99))
absent_cycle = intervals(4, steps | from_class_4)
assert not absent_cycle.triples_consistent()[0]
assert absent_cycle.support[0].tolist() == [False, False, False, True]

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(6, 3.1))
square = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
triangle = np.array([(-0.1, 1), (1.1, 1), (0.5, -0.05), (0.5, 0.63)])
panels = [
    (long_cycle, "Every triple passes,\nbut inconsistent", square),
    (absent_cycle, "A triple fails,\nbut consistent", triangle),
]
arrow = {"arrowstyle": "-|>", "color": "k", "shrinkA": 12, "shrinkB": 12}
patch = {"facecolor": "white", "edgecolor": "none", "pad": 1}
centred = {"ha": "center", "va": "center"}
for ax, (case, title, places) in zip(axes, panels, strict=True):
    for j, k in np.argwhere(case.lower[0] > 1):
        ax.annotate("", places[k], places[j], arrowprops=arrow)
        middle = 0.55 * places[j] + 0.45 * places[k]
        ax.text(*middle, f"{case.lower[0, j, k]:.0f}", bbox=patch, **centred)
    for j, present in enumerate(case.support[0]):
        colour = COLORS[5] if present else "0.9"
        badge = {"boxstyle": "circle,pad=0.4", "facecolor": colour}
        ax.text(*places[j], j + 1, weight="bold", bbox=badge, **centred)
    ax.set(title=title, xlim=(-0.25, 1.25), ylim=(-0.2, 1.15), aspect="equal")
    ax.axis("off")
show(
    fig,
    "On the left, four classes form a cycle of arrows. On the right, three "
    "form a cycle and all point to a fourth, from which no arrow leaves.",
)
for side, case in {"left": long_cycle, "right": absent_cycle}.items():
    present = (np.flatnonzero(case.support[0]) + 1).tolist()
    print(f"Classes that can be present on the {side}: {present or 'none'}")


# %% [markdown]
# > **Figure (Two cycles).** The arrows whose lower bound exceeds 1, each marked with its bound. The
# > classes of $W^*$ are coloured.
#
# The right-hand case is common in practice. Think of a clear picture of the digit 4. The
# classifiers for the pairs among 1, 2 and 3 give spurious answers there, which may well form a
# cycle, and [Construction 2](multiclass.ipynb#construction-2) allows that.
#
# ## What the intervals say about uncertainty
#
# Each feasible $P$ gives its own posteriors, and its own
# [inherent uncertainty](budget.ipynb#definition-2):
#
# $$
# \begin{aligned}
# p_j &= \frac{\chi_j}{\sum_k \chi_k R_{jk}}, \\
# u &= 1-\max_j p_j .
# \end{aligned}
# $$
#
# The paper reports the mean of $u$ over the vertices of the feasible set
# (`companion.RatioBounds.vertex_mean`). It calls that a modelling choice, and leaves a deeper
# analysis open. We can instead give the whole range, since the closure already holds it. Put
# $h^*_{jk} = 1 / \ell^*_{kj}$, the best upper bound on $R_{jk}$ that chains give.
#
# > **Beyond the paper (Tight bounds).** Take a consistent point, and a $\chi$ whose entries are all
# > positive. Outside $W^*$, $p_j = 0$; let all the indices below run over $W^*$. Over the feasible
# > set,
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
# *Proof.* **The posteriors.** The posterior $p_j$ falls as any $R_{jk}$ rises, and
# $\ell^*_{jk} \le R_{jk} \le h^*_{jk}$. That gives both bounds. They are attained because all the
# ratios in a row can reach their limits *together*:
#
# 1. We saw that $P_k = \ell^*_{jk}$ is feasible. It attains the upper bound.
# 2. If every $h^*_{jk}$ is finite, then $P_k = h^*_{jk}$ is feasible, by the same chaining
#    argument. It attains the lower bound.
# 3. If some $h^*_{jk}$ is infinite, the lower bound is 0. Row $k$ of the closure attains it,
#    because $\ell^*_{kj} = 0$.
#
# **The least $u$, and the labels.** The least $u$ comes from the greatest posterior, whose bound we
# have just found. Class $j$ can be the Bayes label exactly if it is so when all the other densities
# are as small as possible, that is, at $P_k = \ell^*_{jk}$.
#
# **The greatest $u$.** Scale $P$ so that the largest $\chi_j P_j$ is 1. Then
# $u = 1 - 1 / \sum_k \chi_k P_k$, and we want every $P_k$ as large as possible. For every $j$,
#
# $$
# P_k \le h^*_{jk}\,P_j \le h^*_{jk} / \chi_j .
# $$
#
# So $P_k$ is at most $\bar P_k = \min_j h^*_{jk} / \chi_j$, which gives the bound. It remains to
# show that $\bar P$ is itself allowed, so that the bound is attained.
#
# 1. Chaining the upper bounds gives $h^*_{jm} \le h^*_{jk}\,h^*_{km}$.
# 2. Divide by $\chi_j$ and take the least value over $j$, to get $\bar P_m \le h^*_{km} \bar P_k$.
#    So $\bar P$ is feasible.
# 3. The choice $j = k$ in its definition gives $\chi_k \bar P_k \le 1$, so it respects the scaling.
#    $\square$
#
# These are `companion.RatioBounds.posterior_bounds`, `companion.RatioBounds.uncertainty_bounds` and
# `companion.RatioBounds.possible_labels`. The solver must find the same extremes by search.

# %% tags=["hide-input"]
some = cases[cases.consistent][:20]
low, high = some.posterior_bounds(chi)
least_u, most_u = some.uncertainty_bounds(chi)
for i, lower in enumerate(some.lower):
    least = [solve(lower, unit[j]).fun for j in range(K)]
    most = [-solve(lower, -unit[j]).fun for j in range(K)]
    can_win = [solve(lower, unit[K] - unit[j]).fun < 1e-9 for j in range(K)]
    assert np.allclose([low[i], high[i]], [least, most], atol=1e-7)
    assert np.isclose(least_u[i], 1 - max(most))
    assert np.isclose(most_u[i], 1 - solve(lower, unit[K]).fun)
    assert some.possible_labels(chi)[i].tolist() == can_win
print(f"The formulas match the linear programs at all {len(some)} points.")

# %% [markdown]
# Now slide the band across the box again, and follow both summaries of $u$. We look closely at two
# values of the lower bound on $R_{13}$: at 4, where the band's edge passes a vertex of the box, and
# at 5.5.

# %% tags=["hide-input"]
population = np.array([0.64, 0.26, 0.10])
sweep = np.linspace(3.08, 8.999, 300)
moving = RatioBounds.concatenate([example(low) for low in sweep])
least_u, most_u = moving.uncertainty_bounds(population)
mean_u = moving.vertex_mean(population)
assert ((least_u <= mean_u + 1e-9) & (mean_u <= most_u + 1e-9)).all()

around_4 = RatioBounds.concatenate([example(4 - 1e-6), example(4 + 1e-6)])
jump = np.ptp(around_4.vertex_mean(population))
assert jump > 1e-3
assert np.ptp(around_4.uncertainty_bounds(population), axis=1).max() < 1e-5

joint = example(5.5).vertices(0) * population
at_vertices = 1 - joint.max(axis=1) / joint.sum(axis=1)
greatest = example(5.5).uncertainty_bounds(population)[1][0]
assert at_vertices.max() < greatest - 0.01

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.3))
band = {"color": COLORS[5], "alpha": 0.45, "label": "tight bounds"}
ax.fill_between(sweep, least_u, most_u, **band)
vertices = np.array([len(moving.vertices(i)) for i in range(len(sweep))])
pieces = np.where(np.diff(vertices, prepend=vertices[0]) == 0, mean_u, np.nan)
ax.plot(sweep, pieces, color="black", label="mean over vertices")
ax.set(xlabel="lower bound on $R_{13}$", ylabel="inherent uncertainty $u$")
ax.legend(loc="lower center")
show(
    fig,
    "The tight bounds form a continuous lens as the band moves. The mean over "
    "vertices runs inside it in separate pieces.",
)
print(f"At 4, the mean over the vertices jumps by {jump:.3f}.")
print(f"At 5.5, the greatest u is {greatest:.3f},", end=" ")
print(f"and the greatest at a vertex is {at_vertices.max():.3f}.")


# %% [markdown]
# > **Figure (Two summaries of the uncertainty).** The range of $u$ over the feasible set, and its
# > mean over the vertices, as the band crosses the box.
#
# The mean over the vertices always lies within the bounds, and when the intervals are narrow it is
# a fair summary. It has three limits.
#
# - It *jumps* when a vertex splits in two, though the set has barely changed.
# - The vertices can *miss the worst case*, because $u$ is greatest where classes tie, and that is
#   seldom at a vertex.
# - Their number *grows exponentially*. If every interval is $[1/2, 2]$, each list $P$ of ones and
#   twos that is not constant is a vertex, which makes $2^K - 2$ of them. Slightly uneven intervals
#   have more still, as we can count.


# %% tags=["hide-input"]
def count_vertices(size, unevenness):
    """Count the vertices in the coordinates log P_k, with P_1 = 1."""
    j, k = np.array(list(itertools.permutations(range(size), 2))).T
    normals = (np.eye(size)[k] - np.eye(size)[j])[:, 1:]
    limits = rng.uniform(1, 1 + unevenness, len(j))
    faces = np.column_stack([normals, -limits])
    shape = HalfspaceIntersection(faces, np.zeros(size - 1))
    return len(np.unique(shape.intersections.round(6), axis=0))


sizes = pd.Index(range(3, 8), name="Classes")
equal = [count_vertices(size, 0) for size in sizes]
uneven = [count_vertices(size, 0.3) for size in sizes]
assert equal == [2**size - 2 for size in sizes] and uneven[-1] > equal[-1]
pd.DataFrame([equal, uneven], ["Equal intervals", "Uneven"], sizes)

# %% [markdown]
# > **Table (Counting vertices).** The number of vertices of a feasible set, by the number of
# > classes.
#
# ## How the score can be gamed
#
# The paper proposes the share of consistent points as a measure of a classifier's quality, "all
# else being equal". That proviso is needed. A point passes if its intervals do not contradict each
# other, and the easiest way never to contradict yourself is to say nothing.
#
# > **Beyond the paper (Gaming the score).** The share of consistent points never falls when
# > intervals widen. It is 100% for any rule that gives each point to the largest $q_j f_j(r)$,
# > however meaningless the positive scores $f_j$. And labels drawn by a fair coin on the paper's
# > grid are consistent at a point with probability at least $1 - 2^{-50} K(K-1)/2$.
#
# *Proof.* For the first claim, a feasible $P$ stays feasible when intervals widen. For the second,
# $P = f(r)$ is feasible.
#
# For the third, $P = (1, \dots, 1)$ is feasible unless some pair's interval misses 1. An interval
# runs from the first switch to the last, so it misses 1 only if the first 51 of the 99 labels are
# all $k$, or the last 51 are all $j$. Each of these events has the probability $2^{-51}$, and there
# are $K(K-1)/2$ pairs. $\square$
#
# To see how much this matters, we compare six families on three overlapping normal classes. One is
# the Bayes classifier. One is realistic: it estimates each log ratio with a little noise. The
# others are worse classifiers, or the realistic one on a coarser grid.

# %%
angles = 2 * np.pi * np.arange(3) / 3
centres = 1.2 * np.column_stack([np.cos(angles), np.sin(angles)])
truth = np.repeat(np.arange(3), per_class)
points = rng.normal(centres[truth])
log_P = -0.5 * ((points[:, None] - centres) ** 2).sum(axis=-1)

grid = uniform_grid(99)
first, second = np.array(pairs(3)).T
true_log_ratios = (log_P[:, second] - log_P[:, first]).T  # (pair, point)
estimates = rng.normal(true_log_ratios, 0.5)
noisy = logit(grid) < estimates[..., None]  # True for the second class
draws = rng.random(noisy.shape)


def from_answers(says_second, grid):
    labels = np.where(says_second, second[:, None, None], first[:, None, None])
    return RatioBounds.from_labels(labels, grid)


def from_scores(log_scores):
    return RatioBounds.from_labels(bayes_labels(log_scores, grid), grid)


families = {
    "Bayes": from_scores(log_P),
    "Noisy": from_answers(noisy, grid),
    "Noisy, 3 prevalences": from_answers(noisy[..., 24::25], grid[24::25]),
    "Noisy, 5% flipped": from_answers(noisy ^ (draws < 0.05), grid),
    "Coin flips": from_answers(draws < 0.5, grid),
    "Random scores": from_scores(rng.normal(size=log_P.shape)),
}


# %% tags=["hide-input"]
cards = [scorecard(b, truth, np.ones(3) / 3) for b in families.values()]
shown = ["inconsistent", "accuracy", "width", "non-monotone"]
scores = pd.DataFrame(cards, list(families))[shown]
useless = scores.loc[["Coin flips", "Random scores"]]

assert scores.inconsistent.idxmax() == "Noisy"
assert scores.inconsistent["Bayes"] == useless.inconsistent.max() == 0
assert useless.accuracy.max() < scores.accuracy["Noisy"] - 0.25
scores.rename(columns=str.capitalize).round(3)

# %% [markdown]
# > **Table (Six families compared).** The shares of points that are inconsistent and that are
# > labelled rightly, the mean width of the intervals on the prevalence scale
# > (`companion.RatioBounds.width`), and the share of points at which a label switches more than
# > once.
#
# By consistency alone the realistic family comes last, and coin flips tie with Bayes. A fine grid
# makes the test strict: noise that costs almost no accuracy is enough to fail most points. But each
# way of gaming the score shows in another column. A coarse grid shows in the width, and flipped
# labels show as non-monotone points. Random scores pass all three checks that need no true classes,
# and only accuracy exposes them. So these numbers should be reported together, as
# `companion.metrics.scorecard` does.
#
# A yes or no also hides *how far* a point is from consistency, and whether chance would explain it.
# [The chapter on the sure loss](sure_loss.ipynb) takes up both questions, once we have seen how
# classifiers are trained.
#
# > **Take-away.** Intervals are inequalities between densities, and inequalities chain. Their
# > closure says whether any probabilistic interpretation exists, which classes it can involve, and
# > the exact range of every posterior. At an inconsistent point, some interval must miss its true
# > ratio. At a consistent one, they may all miss.
#
# ## Exercises
#
# > **Exercise 1.** Let $R_{12}$ and $R_{23}$ lie in $[2, 3]$, and $R_{13}$ in $[8, 20]$. Find the
# > closure by hand. Which of the three intervals shrink?

# %% [markdown] tags=["solution"]
# **Solution.** All three. Write each ratio in terms of the other two, and put in their extremes:
#
# $$
# \begin{aligned}
# R_{13} &= R_{12}\,R_{23} \le 3\times3 = 9, \\
# R_{12} &= R_{13}/R_{23} \ge 8/3, \\
# R_{23} &= R_{13}/R_{12} \ge 8/3.
# \end{aligned}
# $$
#
# The other three chains give $R_{13}\ge4$ and $R_{12},R_{23}\le10$, which we knew. So each pair's
# classifier is sharpened by the other two.

# %% tags=["solution"]
given = {(1, 2): (2, 3), (2, 3): (2, 3), (1, 3): (8, 20)}
tight = intervals(3, given).tightened()
found = [(tight.lower[0, j, k], tight.upper[0, j, k]) for j, k in pairs(3)]
assert np.allclose(found, [(8 / 3, 3), (8, 9), (8 / 3, 3)])
for (j, k), (low, high) in zip(pairs(3), found, strict=True):
    print(f"R_{j + 1}{k + 1} is from {low:.3f} to {high:.3f}")

# %% [markdown]
# > **Exercise 2.** Perhaps quadruples suffice, or some other fixed size? For any $K$, build an
# > inconsistent point that becomes consistent when any one class is removed.

# %% [markdown] tags=["solution"]
# **Solution.** Take a cycle of $K$ arrows, each with the lower bound 2, and no other information.
# Its product is $2^K>1$, so every class is marked. It is the only cycle, and removing any class
# cuts it. So no test of fewer than all $K$ classes can see the contradiction.

# %% tags=["solution"]
for size in 4, 5, 8:
    arrows = [(j, j % size + 1) for j in range(1, size + 1)]
    cycle = intervals(size, dict.fromkeys(arrows, (2, np.inf)))
    parts = itertools.combinations(range(size), size - 1)
    assert not cycle.consistent[0]
    assert all(cycle.restrict(part).consistent[0] for part in parts)
    print(
        f"All {size} classes are inconsistent; any {size - 1} are consistent."
    )

# %% [markdown]
# > **Exercise 3.** On the paper's grid, class 1 wins every pairwise comparison at every prevalence,
# > so $R_{1k} \le 1/99$ for all $k$. At equal prevalence, how large can $u$ be with 2, 3 and 10
# > classes?

# %% [markdown] tags=["solution"]
# **Solution.** Every one of the $K-1$ ratios may sit at the top of its interval. Then
#
# $$
# \begin{aligned}
# p_1 &= \frac{1}{1+(K-1)/99} = \frac{99}{K+98}, \\
# u &= 1-p_1 = \frac{K-1}{K+98}.
# \end{aligned}
# $$
#
# With many classes this grid cannot certify high confidence, however clear the point. That takes
# more extreme prevalences.

# %% tags=["solution"]
for size in 2, 3, 10:
    clear = intervals(size, {(1, k): (0, 1 / 99) for k in range(2, size + 1)})
    most = clear.uncertainty_bounds(np.ones(size) / size)[1][0]
    assert np.isclose(most, (size - 1) / (size + 98))
    print(f"{size} classes: u is between 0 and {most:.3f}")

# %% [markdown]
# ## Further reading
#
# Section 5.2.2 of [the paper](../book/bibliography.md#patrone-2025) introduces feasible sets.
# Matrices of ratios that ought to multiply, and do not quite, have a long history in decision
# analysis: see [Saaty](../book/bibliography.md#saaty-1977), and
# [Stein and Mizzi](../book/bibliography.md#stein-2007).
# [Wang, Shen and Liu](../book/bibliography.md#wang-2008) also bracket a probability by a grid of
# classifiers. The intervals here carry no guarantee of calibration; for predictions that do, see
# [Vovk and Petej](../book/bibliography.md#vovk-2014).
