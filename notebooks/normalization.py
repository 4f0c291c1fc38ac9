# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From ratios to densities
#
# A two-class classifier switches at $\alpha = 2/3$ at every single point. It is monotone, and with only
# two classes it is [self-consistent](consistency.ipynb) too. It claims that $P_2 = 2 P_1$ everywhere.
# But both densities must integrate to 1, so the claim is absurd.
#
# Self-consistency looks at one point at a time, and cannot see this. **When do ratios that make sense
# at each point fit together into real densities?** And if they do, which densities, and are they the
# ones that produced our data? These are three different questions, and we take them in turn.

# %% tags=["parameters"]
seed = 0  # seeds the random samples
per_class = 1000  # held-out points of each class in a test of fit
repeats = 400  # simulated tests behind each rejection rate

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import integrate, optimize, stats

from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.theory import (
    binary_densities,
    normalizability,
    overlap_test,
    pairwise_posterior,
    ratio_matrix,
    recover_densities,
    standard_form,
)

check_parameters(
    globals(), seed=integer(0), per_class=integer(300, 10_000), repeats=integer(100, 2000)
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A ratio must average to 1
#
# Where class $j$ lives, $R_{jk} P_j$ is just $P_k$. Add the part of class $k$ that lives elsewhere, and
# we must have all of it:
#
# $$
# \int_{\Gamma_j} R_{jk} P_j \, dr + \int_{\Gamma_k \setminus \Gamma_j} P_k \, dr = 1. \tag{34}
# $$
#
# If the two classes share a support, the second term is zero, and the ratio averages to 1 under $P_j$.
# Evidence for class $k$ in one place must be paid for by evidence against it in another.
#
# [Lemma 2](consistency.ipynb#lemma-2) gave us functions $\hat P_j$ with the right ratios, but only up to
# a common factor, which we may choose afresh at each point. The question is whether some choice makes
# the books balance.
#
# > **Definition 12 (Normalizable classifier).** A self-consistent classifier is normalizable if the
# > functions $\hat P_j$ of Lemma 2 can be chosen to be measurable and to satisfy Eq. 34 for all pairs.
# > Equivalently, each of them integrates to 1.
#
# We work on a fine grid of cells, so that integrals are sums. `companion.theory.normalizability`
# decides the question; how it does so comes later.

# %%
cells = 600
r, dr = (np.arange(cells) + 0.5) / cells, 1 / cells  # the midpoints of cells in [0, 1]

P = np.column_stack([(r < 0.6) / 0.6, (r > 0.4) / 0.6])  # two overlapping uniform densities
R, home = ratio_matrix(P), P[:, 0] > 0
shared, elsewhere = (R[home, 0, 1] * P[home, 0]).sum() * dr, P[~home, 1].sum() * dr
assert np.isclose(shared + elsewhere, 1) and normalizability(R, dr).normalizable
print(f"Eq. 34: {shared:.3f} + {elsewhere:.3f} = 1")

always_two = ratio_matrix(np.tile([1, 2], (cells, 1)))
assert standard_form(always_two).consistent.all()
assert not normalizability(always_two, dr).normalizable

# %% [markdown]
# ## Two classes: a see-saw
#
# With two classes, all we need is something on each side of 1. Think of $R - 1$ as a position on a
# see-saw and of $P_1$ as weight. If there are seats on both sides of the pivot, some weights balance.
#
# > **Proposition 4 (Two classes are normalizable).** Let a monotone two-class classifier on a compact
# > $\Gamma \subset \mathbb{R}^n$ have a measurable, positive and bounded induced ratio $\hat R$. If
# > $\hat R < 1$ on a set of positive measure, and $\hat R > 1$ on a set of positive measure, then it is
# > the Bayes classifier of some pair of densities.
#
# *Proof.* Let $\Lambda_0$, $\Lambda_1$ and $\Lambda_2$ be the sets where $\hat R$ is equal to, below
# and above 1. Give $P_1$ a constant height $a_m$ on each $\Lambda_m$, and put $P_2 = \hat R P_1$. The
# two have the same integral if
#
# $$
# a_1 \int_{\Lambda_1} (\hat R - 1) \, dr + a_2 \int_{\Lambda_2} (\hat R - 1) \, dr = 0. \tag{35}
# $$
#
# The first integral is negative and the second positive, and both are finite, so there are positive
# solutions $a_1$ and $a_2$. Take any $a_0 > 0$. Then scale all three so that, with $\mu$ for volume,
#
# $$
# \sum_{m=0}^2 a_m \, \mu(\Lambda_m) = 1. \tag{36}
# $$
#
# Now $P_1$ and $P_2$ are densities with the ratio $\hat R$. Their Bayes classifier switches where ours
# does, so the two agree except on ties. $\square$
#
# `companion.theory.binary_densities` carries this out. We invent a ratio with no densities in mind.

# %%
ratio = np.exp(1.2 * np.sin(9 * r) + r - 0.3)
built = binary_densities(ratio, dr)

assert (built > 0).all() and np.allclose(built.sum(axis=0) * dr, 1)
grid = uniform_grid(99)
original = np.where(grid / (1 - grid) < ratio[:, None], 1, 0)  # the classifier with that ratio
assert np.array_equal(bayes_labels(np.log(built), grid)[0], original)

# %% tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, 1, figsize=(6.5, 4.4), sharex=True)
top.plot(r, ratio, color="black")
top.fill_between(r, 1, ratio, where=ratio > 1, color=COLORS[1], alpha=0.3, label=r"$\Lambda_2$")
top.fill_between(r, 1, ratio, where=ratio < 1, color=COLORS[0], alpha=0.3, label=r"$\Lambda_1$")
top.set(ylabel=r"given ratio $\hat R$", ylim=(0, None))
bottom.plot(r, built[:, 0], color=COLORS[0], label="$P_1$")
bottom.plot(r, built[:, 1], "--", color=COLORS[1], label=r"$P_2 = \hat R P_1$")
bottom.set(xlabel="measurement $r$", ylabel="density", ylim=(0, None))
for ax in (top, bottom):
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
show(
    fig,
    "Above, a wavy ratio that passes above and below 1. Below, a two-level step density, high where "
    "the ratio is below 1, and the second density, which is the step times the ratio.",
)
print(f"a_1 = {built[ratio < 1, 0][0]:.3f} and a_2 = {built[ratio > 1, 0][0]:.3f}")

# %% [markdown]
# The ratio reaches far above 1 and only a little below, so $P_1$ piles its weight on the short side.
# Nobody would mistake these for natural densities. The proposition says only that *some* exist.
#
# > **Erratum (Proposition 4).** The hypothesis asks for sets of "finite" measure, and should ask for
# > sets of *positive* measure. The ratio $\hat R = 2$ meets it as printed, since the empty set has
# > finite measure, but no two densities have that ratio.

# %%
two = np.full(cells, 2.0)
print(f"measure where R < 1: {(two < 1).mean()}; where R > 1: {(two > 1).mean()}; both finite")
try:
    binary_densities(two, dr)
except ValueError as error:
    print("Refused:", error)
else:
    raise AssertionError("there should be no densities with this ratio")

# %% [markdown]
# ## Any number of classes: balance a plate
#
# The paper stops at two classes. It notes that every pair's ratio must pass on both sides of 1, and
# asks whether such conditions suffice. They do not, and a picture shows what is needed instead.
#
# At each point, scale the functions of Lemma 2 so that they add up to 1:
#
# $$
# v_j(r) = \frac{1}{\sum_k \hat R_{jk}(r)} .
# $$
#
# The vector $v(r)$ is the posterior at equal prevalence, and a point of the simplex. Any densities with
# our ratios must be $P_j = m \, v_j$, for some weight $m(r) > 0$. They all have the same integral exactly
# when the $m$-weighted average of $v$ is the centre $c = (1/K, \dots, 1/K)$. The see-saw has become a
# plate, resting on a pin at its centre, and we must put some weight on every spot that $v$ visits.


# %%
def smooth_shapes(r):
    """Three invented functions on [0, 1]. Only their ratios matter."""
    return np.exp(np.stack([0 * r, 2 * np.sin(5.5 * r) + 0.5, 2 * np.cos(5.5 * r)], axis=-1))


looping = ratio_matrix(smooth_shapes(r))
two_cells = ratio_matrix([[2, 6, 3], [6, 2, 3]])

# %% tags=["hide-input"]
corners = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
fig, (left, right) = plt.subplots(1, 2, figsize=(7, 3.7))
for ax, title in [(left, "The centre is surrounded"), (right, "A line cuts the centre off")]:
    ax.fill(*corners.T, facecolor="none", edgecolor="0.4")
    ax.plot(*corners.mean(axis=0), "k+", markersize=11, markeredgewidth=2)
    ax.text(*corners.mean(axis=0) + (0.03, 0.03), "$c$")
    for j, nudge in enumerate([(0.02, -0.08), (-0.02, -0.08), (0, 0.03)]):
        ax.text(*corners[j] + nudge, f"$v_{j + 1} = 1$", ha="center")
    ax.set(title=title, aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.12, 0.98))
    ax.axis("off")
left.plot(*(standard_form(looping).relative_densities @ corners).T, color=COLORS[3], linewidth=2.5)
spots = standard_form(two_cells).relative_densities
right.plot(*(spots @ corners).T, "o:", color=COLORS[3])
right.plot([0.05, 0.95], [corners.mean(axis=0)[1]] * 2, "--", color="black", linewidth=1)
right.text(0.86, 0.32, r"$y \cdot v = 0$")
show(
    fig,
    "Two triangles with their centres marked. On the left, the curve of v loops around the centre. "
    "On the right, v takes two values, both just below a dashed line through the centre.",
)
print(f"on the right, v_3 is {spots[0, 2]:.3f} on both cells, and can never average to 1/3")

# %% [markdown]
# On the left the plate can be balanced. On the right all the weight is on one side of a line through
# the pin, and it must tip. These are the only two possibilities.
#
# > **Beyond the paper (Normalizability for any K).** Let $\Gamma$ have finite, positive measure, and let
# > the ratios be measurable and self-consistent. Exactly one of the following holds.
# >
# > 1. Some bounded densities have these ratios.
# > 2. There is a *certificate*: a vector $y$ with $\sum_j y_j = 0$, such that $y \cdot v(r) \ge 0$
# >    almost everywhere and $y \cdot v(r) > 0$ on a set of positive measure.
# >
# > In geometric terms, densities exist if and only if $c$ lies in the relative interior of the convex
# > hull of the values that $v$ takes, sets of measure zero aside.
#
# *Proof.* They cannot both hold. If $P_j = m \, v_j$ are densities, then
# $\int m \, (y \cdot v) = \sum_j y_j = 0$, whereas a certificate makes that integral positive, since
# $m > 0$.
#
# Now suppose that there is no certificate. Write $d = v - c$, and let $L$ be the smallest subspace that
# holds $d(r)$ for almost every $r$. Vectors in $L$ sum to zero, so $\theta \cdot d = \theta \cdot v$ for
# $\theta \in L$. We will find the weights by minimizing, over $L$, the smooth function
#
# $$
# F(\theta) = \int_\Gamma e^{\theta \cdot d(r)} \, dr .
# $$
#
# For each unit vector $\theta \in L$, the product $\theta \cdot d$ is positive on a set of positive
# measure. Otherwise $-\theta$ would be a certificate, or else $\theta \cdot d$ would vanish almost
# everywhere and $L$ would not be smallest. So $\int \max(\theta \cdot d, 0)$ is positive on the unit
# sphere of $L$, and by compactness is at least some $\delta > 0$ there. Since $e^x \ge \max(x, 0)$, we
# get $F(\theta) \ge \delta \, |\theta|$. Thus $F$ grows in every direction, and has a minimum.
#
# At the minimum the gradient $\int d \, e^{\theta \cdot d}$ is zero. That says that the positive, bounded
# weight $m = e^{\theta \cdot d}$ averages $v$ to $c$. Rescaled, the $m \, v_j$ are our densities.
#
# The geometric form says the same, because a point fails to be in the relative interior of a convex set
# exactly when some hyperplane through it has the set on one side and does not contain it. $\square$
#
# For an unbounded $\Gamma$ such as $\mathbb{R}^n$, replace $dr$ by any positive, bounded density.
#
# The proof is a recipe. We follow it for the looping curve, and check the result with an independent
# integration.


# %%
def v(r):
    return smooth_shapes(r) / smooth_shapes(r).sum(axis=-1, keepdims=True)


def weight(r, theta):
    return np.exp((v(r) - 1 / 3) @ theta)


theta = optimize.minimize(lambda theta: weight(r, theta).mean(), np.zeros(3)).x
scale = 3 / weight(r, theta).mean()
integrals, _ = integrate.quad_vec(lambda r: scale * weight(r, theta) * v(r), 0, 1)
assert np.allclose(integrals, 1, atol=1e-3)
print("integrals with equal weights:", (3 * v(r).mean(axis=0)).round(3))
print("with the weights of the proof:", integrals.round(3))

# %% [markdown]
# On finitely many cells the balance is a set of linear equations in positive weights, so a linear
# program can decide it, and its dual solution is the certificate. That is what
# `companion.theory.normalizability` does. Either answer comes with evidence that we can check by hand.
# The two cells on the right also settle the paper's question: every pair of their classes passes
# Proposition 4, and the three together fail.

# %%
found = normalizability(looping, dr)
assert np.allclose(found.densities.sum(axis=0) * dr, 1)
assert np.allclose(ratio_matrix(found.densities), looping)

for j, k in pairs(3):
    assert two_cells[:, j, k].min() < 1 < two_cells[:, j, k].max()
y = normalizability(two_cells).certificate
margins = standard_form(two_cells).relative_densities @ y
assert np.isclose(y.sum(), 0) and (margins > 0).all()
print("certificate y =", y.round(3), "and y . v =", margins.round(3))

# %% [markdown]
# In words: on both cells the average of $P_1$ and $P_2$ exceeds $P_3$, so the three cannot have equal
# totals.
#
# One warning. A certificate must hold on *all* of $\Gamma$. If it holds on a sample of points, the
# counterweight may lie somewhere that we did not look. Half of our normalizable curve is enough to make
# the point.

# %%
assert found.normalizable and not normalizability(looping[r < 0.5], dr).normalizable

# %% [markdown]
# ## Which densities?
#
# The weight $m$ is one free function under only $K$ constraints, so if there is one solution there are,
# as a rule, very many. Labels cannot choose among them, because $m$ cancels from every ratio.
#
# > **Erratum (Section 6.3).** Posteriors and class densities are called equivalent once the prevalence is
# > known. Densities give posteriors, but posteriors and prevalence give only the density *ratios*. To
# > recover the densities one also needs the mixture density $Q$, as in Eq. 48.

# %%
chi = np.array([0.7, 0.3])
one_world = np.array([[0.4, 0.1], [0.5, 0.5], [0.1, 0.4]])  # three outcomes; a column is a class
another = np.array([[0.72, 0.18], [0.1, 0.1], [0.18, 0.72]])
posteriors = [chi * world / (world @ chi)[:, None] for world in (one_world, another)]

assert np.allclose(one_world.sum(axis=0), 1) and np.allclose(another.sum(axis=0), 1)
assert np.allclose(*posteriors) and not np.allclose(one_world, another)
print("p_1 in both worlds:", posteriors[0][:, 0].round(3))
print("P_1 in each world: ", one_world[:, 0], another[:, 0])

# %% [markdown]
# What is missing is how often each measurement occurs, and *unlabelled* data tell us that. Divide the
# mixture $Q = \sum_k \chi_k P_k$ by $P_j$:
#
# $$
# \frac{Q(r; \chi)}{P_j(r)} = \sum_k \chi_k R_{jk}(r). \tag{48}
# $$
#
# The paper states this for two classes; it holds for any number. The right side comes from class
# switching, so an estimate of $Q$ yields every $P_j$. `companion.theory.recover_densities` does the
# division. Below, $Q$ is a plain histogram of a population whose classes we never look at.

# %%
means, scales = np.array([-1.0, 0.5, 2.0]), np.array([0.8, 0.4, 1.0])
chi = np.array([0.5, 0.2, 0.3])
members = rng.choice(3, size=50_000, p=chi)
counts, edges = np.histogram(rng.normal(means[members], scales[members]), 80, range=(-4, 6))
x, dx = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
Q = counts / (len(members) * dx)

true_P = stats.norm.pdf(x[:, None], means, scales)
R = ratio_matrix(true_P)  # what class switching would find
assert np.allclose(recover_densities(true_P @ chi, R, chi), true_P)  # exact, given the exact Q

recovered = recover_densities(Q, R, chi)
misplaced = np.abs(recovered - true_P).sum(axis=0) * dx / 2
assert (misplaced < 0.03).all()

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7, 2.9))
left.stairs(Q, edges, fill=True, color="0.7")
left.set(title="Unlabelled data", xlabel="measurement $r$", ylabel="mixture density $Q$")
for j in range(3):
    right.stairs(recovered[:, j], edges, fill=True, color=COLORS[j], alpha=0.5)
    right.text(means[j], true_P[:, j].max() + 0.05, f"$P_{j + 1}$", ha="center")
right.plot(x, true_P, "--", color="black", linewidth=0.8)
right.set(title="Eq. 48, with the truth dashed", xlabel="measurement $r$", ylabel="class density")
right.set_ylim(0, 1.15)
show(
    fig,
    "On the left, one lumpy histogram. On the right, the three bell-shaped class densities recovered "
    "from it, each following its true curve.",
)
print("share of each class's probability that is misplaced:", misplaced.round(3))

# %% [markdown]
# This is the sense in which a discriminative model is nearly a generative one. The classifier supplies
# everything that differs between classes, and the mixture supplies the one function that they share. For
# images, of course, that one function is the hard part.
#
# ## Do the ratios fit the data?
#
# Normalizability says that *some* world has these ratios. To ask whether ours does, we need held-out
# points with true labels. The obvious test is Eq. 34: over points of class $j$, the claimed $R_{jk}$
# should average to 1, or to less if class $k$ also lives elsewhere. But that average is carried by the
# rare members of class $j$ that look like class $k$. A sample seldom has enough of them, and its standard
# error does not know what it has missed. A bounded quantity serves better.
#
# > **Beyond the paper (Testing fit to data).** For the true ratios, whatever the supports,
# >
# > $$
# > \mathrm{E}_j\big[ q^\star_{jk} \big] = \mathrm{E}_k\big[ 1 - q^\star_{jk} \big] ,
# > $$
# >
# > where $\mathrm{E}_j$ averages over class $j$. The same holds if both sides count only the points of
# > any fixed set.
#
# *Proof.* Both sides are the integral of $P_j P_k / (P_j + P_k)$ over that set. $\square$
#
# Each side is a mean of numbers between 0 and 1, and `companion.theory.overlap_test` compares them with
# the usual normal approximation. How well that approximation holds is something we have only simulated.
# The classes below are unit normals a distance $s$ apart, and each test is run at the 5% level.

# %%
rates = {}
for s in [1, 2, 3]:
    samples = rng.normal([[-s / 2], [s / 2]], size=(repeats, 2, per_class))
    log_R = s * samples  # the true log ratio at each point of each class
    pvalues = {
        "mean of R: true ratio": stats.ttest_1samp(np.exp(log_R[:, 0]), 1, axis=1).pvalue,
        "overlap: true ratio": [overlap_test(*pair, log=True).pvalue for pair in log_R],
        "overlap: ratio doubled": [
            overlap_test(*pair, log=True).pvalue for pair in log_R + np.log(2)
        ],
    }
    rates[f"s = {s}"] = {name: np.mean(np.array(p) < 0.05) for name, p in pvalues.items()}
rates = pd.DataFrame(rates).rename_axis("share of tests that reject")

assert rates.loc["mean of R: true ratio", "s = 3"] > 0.15
assert (rates.loc["overlap: true ratio"] < 0.15).all()
assert (rates.loc["overlap: ratio doubled"] > 0.5).all()
rates.round(2)

# %% [markdown]
# A sound test rejects the truth about one time in twenty. The first row does so far more often as the
# classes separate, which is just where good classifiers live. The second row keeps its promise, and the
# third shows that it still catches a wrong ratio.
#
# > **Take-away.** Self-consistency makes ratios meaningful at each point. Normalizability, a balance over
# > all points, makes them the ratios of some densities. The mixture picks out which densities, and only
# > labelled data can say whether they are the right ones.
#
# ## Exercises
#
# > **Exercise 1.** A space has two cells of equal size, with $R_{12} = 1/2$ on one and $R_{12} = 3$ on the
# > other. Find the densities by hand. Are they unique?

# %% tags=["solution"]
# With P_1 = (t, 1 - t), the balance t / 2 + 3 (1 - t) = 1 gives t = 4/5. Two cells leave no freedom,
# so Proposition 4 and the linear program must agree. A third cell would bring a family of solutions.
by_hand = [[4 / 5, 2 / 5], [1 / 5, 3 / 5]]
assert np.allclose(binary_densities([1 / 2, 3]), by_hand)
assert np.allclose(normalizability(ratio_matrix([[2, 1], [1, 3]])).densities, by_hand)
print(np.array(by_hand))

# %% [markdown]
# > **Exercise 2.** Add a third cell to the two that could not be normalized. Try the proportions
# > $(1, 1, 1)$, and then $(1, 1, 2)$. Predict both verdicts from the picture.

# %% tags=["solution"]
# The first puts a spot exactly on the pin. It balances only if the other cells get no weight, and
# then their ratios would be 0/0. The second lies across the line, and the centre is surrounded.
for third, expected in [([1, 1, 1], False), ([1, 1, 2], True)]:
    result = normalizability(ratio_matrix([[2, 6, 3], [6, 2, 3], third]))
    assert result.normalizable == expected
    print(f"with {third}: normalizable is {result.normalizable}")

# %% [markdown]
# > **Exercise 3.** An overconfident model reports $R^3$ in place of $R$, for two unit normals a distance 2
# > apart. How much surer does it claim to be? Show that the overlap test misses the fault, and make it
# > see.

# %% tags=["solution"]
# The problem is symmetric, so both sides of the identity are wrong by the same amount. Counting only
# the points that favour class 2 breaks the symmetry.
log_R = 2 * rng.normal([[-1], [1]], size=(repeats, 2, per_class))
for name, power in {"true": 1, "cubed": 3}.items():
    claimed = ratio_matrix(np.column_stack([np.zeros(per_class), power * log_R[0, 0]]), log=True)
    sure = pairwise_posterior(claimed, [0.5, 0.5], log=True).max(axis=1).mean()
    print(f"mean confidence with the {name} ratio: {sure:.2f}")

caught = {
    within: np.mean(
        [overlap_test(*pair, log=True, within=within).pvalue < 0.05 for pair in 3 * log_R]
    )
    for within in [(0, 1), (0.5, 1)]
}
assert caught[0, 1] < 0.15 and caught[0.5, 1] > 0.8
print(f"rejected {caught[0, 1]:.0%} of the time on all points, {caught[0.5, 1]:.0%} on one side")
