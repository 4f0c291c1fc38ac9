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
# A two-class classifier switches at $\alpha = 2/3$ at every single point. It is monotone, and with
# only two classes it is [self-consistent](consistency.ipynb) too. It claims that $P_2 = 2 P_1$
# everywhere. But both densities must integrate to 1, so the claim is absurd. Self-consistency looks
# at one point at a time, and cannot see this. **When do ratios that make sense at each point fit
# together into real densities?** And if they do, which densities, and are they the ones that
# produced our data? These are three different questions, and we take them in turn.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - build two densities that have a given ratio;
# > - decide whether densities exist for any number of classes, with evidence either way;
# > - recover the class densities from their ratios and unlabelled data;
# > - test a claimed ratio against labelled data.

# %% tags=["parameters"]
seed = 0  # seeds the random samples (0 or more)
per_class = 1000  # points of each class in a test of fit (300 to 10,000)
repeats = 400  # simulated tests behind each rejection rate (100 to 2,000)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import integrate, optimize, stats
from scipy.special import expit

from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.theory import (
    binary_densities,
    gaussians,
    normalizability,
    overlap_test,
    ratio_matrix,
    recover_densities,
    standard_form,
)

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(300, 10_000),
    repeats=integer(100, 2000),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A ratio must average to 1
#
# The density of class $k$ integrates to 1. Split that integral in two: over the support $\Gamma_j$
# of another class $j$, and over the rest, $\Gamma_k \setminus \Gamma_j$. On the first part $P_k$
# equals $R_{jk} P_j$. So
#
# $$
# \begin{aligned}
# & \int_{\Gamma_j} R_{jk} P_j \, dr \\
# & \quad + \int_{\Gamma_k \setminus \Gamma_j} P_k \, dr = 1.
# \end{aligned} \tag{34}
# $$
#
# If the two classes share a support, the second term is zero, and the first says that the ratio
# averages to 1 over the members of class $j$. A ratio above 1 in one place must be offset by a
# ratio below 1 in another, which rules out a ratio that is 2 everywhere.
#
# [Lemma 2](consistency.ipynb#lemma-2) gave us functions $\hat P_j$ with the right ratios, but only
# up to a common factor, which we may choose afresh at each point. The question is whether some
# choice makes them all integrate to 1.
#
# > **Definition 12 (Normalizable classifier).** A self-consistent classifier is normalizable if the
# > functions $\hat P_j$ of Lemma 2 can be chosen to be measurable and to satisfy Eq. 34 for all
# > pairs. Equivalently, each of them integrates to 1.
#
# *Measurable* means regular enough to have an integral. Every function that a computer evaluates
# is, and [a later section](#are-the-ratios-measurable) shows that the condition costs nothing in
# theory either.
#
# We work on a fine grid of cells, so that integrals are sums. `companion.theory.normalizability`
# decides the question; how it does so comes later. It should accept the ratio of two overlapping
# uniform densities, and refuse the ratio that is always 2.

# %%
cells = 600
r = (np.arange(cells) + 0.5) / cells  # midpoints in [0, 1]
dr = 1 / cells

P = np.column_stack([(r < 0.6) / 0.6, (r > 0.4) / 0.6])
R = ratio_matrix(P)
in_first = P[:, 0] > 0
shared = (R[in_first, 0, 1] * P[in_first, 0]).sum() * dr
elsewhere = P[~in_first, 1].sum() * dr
assert np.isclose(shared + elsewhere, 1)
assert normalizability(R, dr).normalizable
print(f"The terms of Eq. 34 are {shared:.3f} and {elsewhere:.3f}.")

always_two = ratio_matrix(np.tile([1, 2], (cells, 1)))
assert standard_form(always_two).consistent.all()
assert not normalizability(always_two, dr).normalizable

# %% [markdown]
# ## Two classes
#
# With two classes there is one ratio, $\hat R = \hat R_{12}$. Once we choose $P_1$, we must take
# $P_2 = \hat R P_1$. The two have the same integral when
#
# $$
# \int (\hat R - 1) \, P_1 \, dr = 0 .
# $$
#
# The integrand is positive where $\hat R > 1$ and negative where $\hat R < 1$. If both kinds of
# place exist, we can choose $P_1$ to weight them so that they cancel. Below, the *measure* $\mu$ of
# a set is its length, area or volume, and a *compact* set is one that is closed and bounded.
#
# > **Proposition 4 (Two classes are normalizable).** Let a self-consistent two-class classifier on
# > a compact $\Gamma \subset \mathbb{R}^n$ have a measurable, positive and bounded induced ratio
# > $\hat R$. If $\hat R < 1$ on a set of positive measure, and $\hat R > 1$ on a set of positive
# > measure, then it is the Bayes classifier of some pair of densities.
# >
# > *We add "measurable", and write "positive measure" for the paper's "finite measure", as its
# > proof requires ([errata](errata.ipynb#clarification-proposition-4)).*
#
# *Proof.* Let $\Lambda_0$, $\Lambda_1$ and $\Lambda_2$ be the sets where $\hat R$ is equal to,
# below and above 1. Give $P_1$ a constant height $a_m$ on each $\Lambda_m$. The integrand is zero
# on $\Lambda_0$, so the two integrals are equal if
#
# $$
# \begin{aligned}
# & a_1 \int_{\Lambda_1} (\hat R - 1) \, dr \\
# & \quad + a_2 \int_{\Lambda_2} (\hat R - 1) \, dr = 0.
# \end{aligned} \tag{35}
# $$
#
# Both integrals are finite, since $\hat R$ and $\Gamma$ are bounded. The first is negative and the
# second positive, since neither set has measure zero. So we may take $a_1$ to be the second
# integral, and $a_2$ to be minus the first, and both are positive. Take any $a_0 > 0$.
#
# Scaling all three heights together preserves Eq. 35. Scale them so that $P_1$ integrates to 1:
#
# $$
# \sum_{m=0}^2 a_m \, \mu(\Lambda_m) = 1. \tag{36}
# $$
#
# By Eq. 35, $P_2 = \hat R P_1$ then integrates to 1 as well. These two densities have the ratio
# $\hat R$, so their Bayes classifier switches where ours does, and the two agree except on ties.
# $\square$
#
# `companion.theory.binary_densities` carries this out. We invent a ratio with no densities in mind,
# and check that the Bayes classifier of the result gives back the labels that we started from.

# %%
ratio = np.exp(1.2 * np.sin(9 * r) + r - 0.3)
grid = uniform_grid(99)
original = np.where(grid / (1 - grid) < ratio[:, None], 1, 0)

built = binary_densities(ratio, dr)
assert (built > 0).all() and np.allclose(built.sum(axis=0) * dr, 1)
assert np.array_equal(bayes_labels(np.log(built), grid)[0], original)

# %% tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, 1, figsize=(5.4, 4.6), sharex=True)
top.plot(r, ratio, color="black")
for m, side in [(1, ratio < 1), (2, ratio > 1)]:
    look = {"color": COLORS[m - 1], "alpha": 0.3, "label": rf"$\Lambda_{m}$"}
    top.fill_between(r, 1, ratio, where=side, **look)
top.set(ylabel=r"given ratio $\hat R$", ylim=(0, None))
top.legend(loc="upper left", ncols=2)
bottom.plot(r, built[:, 0], color=COLORS[0], label="$P_1$")
bottom.plot(r, built[:, 1], "--", color=COLORS[1], label=r"$P_2=\hat R P_1$")
bottom.set(xlabel="measurement $r$", ylabel="density")
bottom.set_ylim(0, 1.3 * built.max())
bottom.legend(loc="upper left", ncols=2)
show(
    fig,
    "Above, a wavy ratio that passes above and below 1. Below, a two-level "
    "step density, high where the ratio is below 1, and the second density, "
    "which is the step times the ratio.",
)
print(f"The heights are a_1 = {built[ratio < 1, 0][0]:.3f}", end=" ")
print(f"and a_2 = {built[ratio > 1, 0][0]:.3f}.")

# %% [markdown]
# > **Figure (Densities made to order).** Above, an invented ratio. Below, the two densities that
# > the proof of Proposition 4 builds for it.
#
# The ratio goes far above 1 and only a little below, so $P_1$ must put most of its mass where the
# ratio is below 1. Nobody would mistake these for natural densities. The proposition says only that
# *some* exist.
#
# ## Any number of classes
#
# The paper settles two classes, and leaves more as an open problem. It notes that every pair's
# ratio must pass on both sides of 1, and asks whether such conditions suffice. They do not, and a
# picture shows what is needed instead.
#
# Recall the **relative densities** $v_j$, which are the functions of Lemma 2 scaled to add up to 1
# at each point. They can be computed straight from the ratios:
#
# $$
# v_j(r) = \frac{\hat P_j}{\sum_k \hat P_k} = \frac{1}{\sum_k \hat R_{jk}(r)} .
# $$
#
# The list $v(r) = (v_1, \dots, v_K)$ is the posterior at equal prevalences, and so lies in the
# simplex. Any densities with our ratios must be proportional to it, so that
#
# $$
# P_j(r) = m(r) \, v_j(r)
# $$
#
# for some **weight** $m(r) > 0$. The weight is all that we are free to choose. We need the $K$
# integrals $\int m \, v_j$ to be equal, for then one common factor makes them all 1. They are equal
# exactly when the $m$-weighted average of $v$ is the centre of the simplex,
# $c = (1/K, \dots, 1/K)$.
#
# So the question is geometric. Can we put a positive weight on every value that $v$ takes, so that
# their centre of mass is $c$? Here are two examples with three classes. In the first, $v$ runs
# along a curve. In the second, $\Gamma$ has just two cells, where the densities are as $2 : 6 : 3$
# and $6 : 2 : 3$.


# %%
def smooth_shapes(r):
    """Three invented functions on [0, 1]. Only their ratios matter."""
    logs = [0 * r, 2 * np.sin(5.5 * r) + 0.5, 2 * np.cos(5.5 * r)]
    return np.exp(np.stack(logs, axis=-1))


looping = ratio_matrix(smooth_shapes(r))
two_cells = ratio_matrix([[2, 6, 3], [6, 2, 3]])

# %% tags=["hide-input"]
vertices = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
centre = vertices.mean(axis=0)
fig, (left, right) = plt.subplots(1, 2, figsize=(5.6, 3))
for ax, title in [(left, "Normalizable"), (right, "Not normalizable")]:
    ax.fill(*vertices.T, facecolor="none", edgecolor="0.4")
    ax.plot(*centre, "k+", markersize=11, markeredgewidth=2)
    ax.text(*centre + (0.04, 0.04), "$c$")
    for j, nudge in enumerate([(0.06, -0.1), (-0.06, -0.1), (0, 0.04)]):
        ax.text(*vertices[j] + nudge, f"$v_{j + 1} = 1$", ha="center")
    ax.set(title=title, aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.14, 1))
    ax.axis("off")
curve = standard_form(looping).relative_densities
left.plot(*(curve @ vertices).T, color=COLORS[3], linewidth=2.5)
spots = standard_form(two_cells).relative_densities
right.plot(*(spots @ vertices).T, "o", color=COLORS[3])
right.plot([0.05, 0.95], [centre[1]] * 2, "k--", linewidth=1)
show(
    fig,
    "Two triangles with their centres marked. On the left, the curve of v "
    "loops around the centre. On the right, v takes two values, both just "
    "below a dashed line through the centre.",
)
print("On the right, v_3 is", *spots[:, 2].round(3), "on the two cells.")


# %% [markdown]
# > **Figure (Relative densities in the simplex).** The values that $v$ takes, in the triangle with
# > the centre $c$. On the left they surround the centre. On the right both lie below the dashed
# > line, on which $v_3 = 1/3$.
#
# On the right every value lies on one side of a line through the centre, and so does every weighted
# average of them. In symbols, a line through the centre is the set where
# $y \cdot v = \sum_j y_j v_j$ is zero, for some list $y$ whose entries add up to 0. The dashed line
# has $y = (1, 1, -2)$, and $y \cdot v$ is positive on both cells. That says that the average of
# $P_1$ and $P_2$ exceeds $P_3$ everywhere, so the three cannot have equal integrals.
#
# We call such a $y$ a **certificate**, because anyone can check it. It turns out to be the only way
# to fail. (*Almost everywhere* means everywhere but on a set of measure zero.)
#
# > **Beyond the paper (Normalizability for any K).** Let $\Gamma$ have finite, positive measure,
# > and let the ratios be measurable and self-consistent. Exactly one of the following holds.
# >
# > 1. Some bounded densities have these ratios.
# > 2. There is a certificate: a $y$ with $\sum_j y_j = 0$, such that $y \cdot v(r) \ge 0$ almost
# >    everywhere, and $y \cdot v(r) > 0$ on a set of positive measure.
#
# *Proof that they cannot both hold.* Let $P_j = m \, v_j$ be densities. Each integrates to 1, so
#
# $$
# \begin{aligned}
# \int m \, (y \cdot v) \, dr &= \sum_j y_j \int P_j \, dr \\
# &= \sum_j y_j = 0 .
# \end{aligned}
# $$
#
# But $m$ is positive, so a certificate would make the left side positive. $\square$
#
# *Proof that one of them holds.* Suppose that there is no certificate. We must find a weight.
#
# *Step 1: what we need.* Let $z(r) = v(r) - c$. The weighted average of $v$ is $c$ exactly when
# $\int m \, z \, dr$ is zero.
#
# *Step 2: a small family of weights.* We cannot search among all functions $m$, so we try a family
# with few parameters. Choose a vector $\beta$, and put more weight on the points whose $z$ lies in
# its direction:
#
# $$
# m(r) = e^{\beta \cdot z(r)} .
# $$
#
# Such a weight is positive and bounded whatever $\beta$ is. (The device is called *exponential
# tilting*.) Only the directions in which $z$ really varies are of use. So let $L$ be the smallest
# subspace that holds $z(r)$ almost everywhere, and take $\beta$ from $L$.
#
# *Step 3: the integral that must vanish is a gradient.* Let $F(\beta)$ be the total weight:
#
# $$
# F(\beta) = \int_\Gamma e^{\beta \cdot z(r)} \, dr .
# $$
#
# Differentiating the exponential brings down a factor $z$, which is why we chose it:
#
# $$
# \nabla F(\beta) = \int_\Gamma m \, z \, dr .
# $$
#
# So we have our weight wherever $F$ has a minimum. It remains to show that $F$ has one.
#
# *Step 4: $z$ has a positive part in every direction.* Take a $\beta$ of length 1 in $L$. Its
# entries add up to 0, as those of each $z$ do, so $\beta \cdot z = \beta \cdot v$. This product
# cannot be zero almost everywhere, or $L$ would not be smallest. If it were almost never positive,
# $-\beta$ would then be a certificate. So it is positive on a set of positive measure, and
#
# $$
# \int_\Gamma \max(\beta \cdot z, \, 0) \, dr > 0 .
# $$
#
# This integral is continuous in $\beta$, and the vectors of length 1 form a compact set. So it has
# a least value $\delta > 0$ among them.
#
# *Step 5: the minimum exists.* Since $e^x \ge \max(x, 0)$, step 4 gives
# $F(\beta) \ge \delta \, |\beta|$ for a $\beta$ of any length $|\beta|$. So $F$ grows without limit
# in every direction of $L$, and has a minimum there. Its gradient lies in $L$ too, and so is zero
# at the minimum. With that weight, the functions $m \, v_j$ have equal integrals, and rescaled they
# are our densities. $\square$
#
# In the language of geometry, densities exist when $c$ lies in the relative interior of the convex
# hull of the values of $v$, *up to sets of measure zero*: a value that $v$ takes only on such a set
# adds nothing to an integral, and does not count. For an unbounded $\Gamma$ such as $\mathbb{R}^n$,
# replace $dr$ throughout by any positive, bounded density.
#
# The proof is constructive: it tells us to minimise $F$. We do so for the curve of the figure, and
# check the result with an independent integration.


# %%
def v(r):
    return smooth_shapes(r) / smooth_shapes(r).sum(axis=-1, keepdims=True)


def weight(r, beta):
    return np.exp((v(r) - 1 / 3) @ beta)


def F(beta):
    return weight(r, beta).sum() * dr


beta = optimize.minimize(F, np.zeros(3)).x
scale = 3 / F(beta)
totals, _ = integrate.quad_vec(lambda r: scale * weight(r, beta) * v(r), 0, 1)
assert np.allclose(totals, 1, atol=1e-3)
print("Integrals with equal weights: ", (3 * v(r).mean(axis=0)).round(3))
print("With the weights of the proof:", totals.round(3))


# %% [markdown]
# On finitely many cells, the weights must be a positive solution of a set of linear equations, and
# our result is [Stiemke's lemma](../book/bibliography.md#stiemke-1915). A *linear program* then
# finds either the weights or a certificate, which is what `companion.theory.normalizability` does.
# We check its evidence in both cases.
#
# The two cells also answer the paper's question. Each of their three ratios passes on both sides of
# 1, so every *pair* of classes is normalizable. The three together are not.

# %%
found = normalizability(looping, dr)
assert np.allclose(found.densities.sum(axis=0) * dr, 1)
assert np.allclose(ratio_matrix(found.densities), looping)

for j, k in pairs(3):
    assert two_cells[:, j, k].min() < 1 < two_cells[:, j, k].max()
y = normalizability(two_cells).certificate
margins = standard_form(two_cells).relative_densities @ y
assert np.isclose(y.sum(), 0) and (margins > 0).all()
print("The certificate is y =", y.round(3))
print("On the two cells, y . v =", margins.round(3))


# %% [markdown]
# A certificate must hold on *all* of $\Gamma$. If it holds only on a sample of points, the values
# that would offset them may lie somewhere that we did not look. For example, half of our
# normalizable curve is not normalizable by itself.

# %%
half = normalizability(looping[r < 0.5], dr)
assert found.normalizable and not half.normalizable
print(f"Half of the curve is normalizable: {half.normalizable}")

# %% [markdown]
# ## Are the ratios measurable?
#
# This section may be skipped. We have been integrating functions that were defined point by point,
# by watching a label switch. After Proposition 3, and again in Section 4.2.3, the paper asks
# whether such functions are measurable. They are, as long as each single classifier is.
#
# A function is measurable if, for every number $t$, the set where it is below $t$ is a measurable
# set. A union of *countably* many measurable sets is measurable, and the rational numbers are
# countable. Let $D_j(\alpha)$ be the set that the pair $j, k$ labels $j$ at the prevalence
# $\alpha$.
#
# > **Beyond the paper (Measurability).** Let each $D_j(\alpha)$ be measurable, and each pair's
# > label be monotone. Then the induced switch points and ratios are measurable. If they are
# > self-consistent, the functions of Lemma 2 can be chosen to be measurable too.
#
# *Proof.* We claim that, with $\alpha$ running over the rationals between 0 and 1,
#
# $$
# \{ r : \hat q_{jk}(r) < t \} = \bigcup_{\alpha < t} D_j(\alpha) .
# $$
#
# 1. Let $r$ be in the set on the right. Its label is already $j$ at some $\alpha < t$, so the
#    switch came no later than $\alpha$, and $r$ is in the set on the left.
# 2. Let $r$ be in the set on the left, for a $t \le 1$. There is a rational between
#    $\hat q_{jk}(r)$ and $t$, and by monotonicity the label there is $j$. So $r$ is in the set on
#    the right.
# 3. The union is countable, so $\hat q_{jk}$ is measurable. So is $\hat R_{jk}$, which is an
#    increasing function of it.
# 4. Sums and reciprocals of measurable functions are measurable. So the relative densities
#    $v_j = 1 / \sum_k \hat R_{jk}$ are, and they serve as the functions of Lemma 2. $\square$
#
# A pair may also be non-monotone where both its classes are absent, as Definition 1 allows. Then
# let $\hat q_{jk}$ be the $\inf$ of the rationals at which the label is $j$. The identity still
# holds, and the $v_j$ do not depend on these spurious values.
#
# A computer cannot meet a set that is not measurable, but it can check the identity. We do so on
# densities with many ties and zeros. As a control we flip a few labels, and the identity must then
# fail.

# %% tags=["hide-input"]
ragged = rng.integers(0, 4, size=(200, 2))
ragged = ragged[ragged.any(axis=1)]
switch = ragged[:, 1] / ragged.sum(axis=1)  # Eq. 16

# No switch point lies just under a threshold, so these are fine enough.
rationals = np.arange(1, 840) / 840
with np.errstate(divide="ignore"):
    in_D1 = bayes_labels(np.log(ragged), rationals)[0] == 0
flipped = in_D1 ^ (rng.random(in_D1.shape) < 0.01)

thresholds = [1 / 4, 1 / 3, 1 / 2, 2**-0.5, 1]
for t in thresholds:
    below = rationals < t
    assert np.array_equal(switch < t, in_D1[:, below].any(axis=1))
    assert not np.array_equal(switch < t, flipped[:, below].any(axis=1))
print(f"The identity holds for all {len(thresholds)} values of t,", end=" ")
print("and fails for the control.")

# %% [markdown]
# ## Which densities?
#
# The weight $m$ is a whole function, and it must meet only $K$ conditions. So if there is one
# solution there are, as a rule, very many. Labels cannot choose among them, because $m$ cancels
# from every ratio. The paper points this out after Proposition 3. Here are two pairs of densities
# on three possible measurements, which differ and yet have the same posteriors.

# %% tags=["hide-input"]
chi = np.array([0.7, 0.3])
one_pair = np.array([[0.4, 0.1], [0.5, 0.5], [0.1, 0.4]])  # (point, class)
another = np.array([[0.72, 0.18], [0.1, 0.1], [0.18, 0.72]])

posteriors = []
for P in (one_pair, another):
    assert np.allclose(P.sum(axis=0), 1)
    posteriors.append(chi[0] * P[:, 0] / (P @ chi))
    print(f"P_1 = {P[:, 0]} gives the posterior {posteriors[-1].round(3)}")
assert np.allclose(*posteriors)

# %% [markdown]
# What is missing is how often each measurement occurs, and *unlabelled* data tell us that. They
# estimate the mixture $Q = \chi_1 P_1 + \chi_2 P_2$. The paper's Section 6.1 divides it by $P_1$:
#
# $$
# \frac{Q(r; \chi)}{P_1(r)} = \chi_1 + \chi_2 R_{12}(r). \tag{48}
# $$
#
# The same step works for any class among any number, and we can solve for the density:
#
# $$
# P_j(r) = \frac{Q(r; \chi)}{\sum_k \chi_k R_{jk}(r)} .
# $$
#
# The ratios come from class switching, so an estimate of $Q$ in a population of known prevalence
# yields every $P_j$. `companion.theory.recover_densities` does the division. Below, $Q$ is a plain
# histogram of a population whose classes we never look at, and the ratios are the true ones.

# %% tags=["hide-input"]
means = np.array([-1.0, 0.5, 2.0])
scales = np.array([0.8, 0.4, 1.0])
chi = np.array([0.5, 0.2, 0.3])
members = rng.choice(3, size=50_000, p=chi)
measured = rng.normal(means[members], scales[members])
counts, edges = np.histogram(measured, 80, range=(-4, 6))
x = (edges[1:] + edges[:-1]) / 2
dx = edges[1] - edges[0]
Q = counts / (len(members) * dx)

true_P = stats.norm.pdf(x[:, None], means, scales)
R = ratio_matrix(true_P)
assert np.allclose(recover_densities(true_P @ chi, R, chi), true_P)

recovered = recover_densities(Q, R, chi)
misplaced = abs(recovered - true_P).sum(axis=0) * dx / 2
assert (misplaced < 0.03).all()

# %% tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, 1, figsize=(5.4, 4.4), sharex=True)
top.stairs(Q, edges, fill=True, color="0.7")
top.set(ylabel="mixture $Q$")
for j in range(3):
    bottom.stairs(recovered[:, j], edges, fill=True, fc=COLORS[j], alpha=0.5)
    height = true_P[:, j].max() + 0.06
    bottom.text(means[j], height, f"$P_{j + 1}$", ha="center")
bottom.plot(x, true_P, "k--", linewidth=0.8)
bottom.set(xlabel="measurement $r$", ylabel="class density", ylim=(0, 1.2))
show(
    fig,
    "Above, one lumpy histogram. Below, the three bell-shaped class "
    "densities recovered from it, each following its true curve.",
)
print("Share of each class's mass that is misplaced:", misplaced.round(3))

# %% [markdown]
# > **Figure (Unmixing a histogram).** Above, 50,000 unlabelled measurements. Below, the class
# > densities that Eq. 48 makes of them, with the truth dashed.
#
# A model of the posteriors is called *discriminative*, and a model of the class densities
# *generative*. The paper's Section 6.3 sees class switching as uniting the two, and this is the
# sense in which it does ([errata](errata.ipynb#clarification-section-6-3)). The classifier supplies
# everything that differs between the classes, and the mixture supplies the one function that they
# share. For images, of course, that one function is the hard part.
#
# ## Prevalence as a coordinate
#
# Section 6.1 of the paper has a geometric way to see this. By
# [Proposition 1](switching.ipynb#proposition-1), every point of the plane lies on exactly one
# boundary curve. So we can locate a point by two new coordinates, much as polar coordinates locate
# it by a circle and an angle:
#
# - its switch point $q^\star_{12}$ says *which curve* it is on;
# - a distance $\theta$, measured along the curve, says *where* on that curve it is.
#
# These coordinates separate what the classifier knows from what it does not. Moving across the
# curves changes the ratio, and class switching measures that. Moving along a curve leaves the ratio
# alone, so there the right side of Eq. 48 is a constant. Along each curve, then, $Q$, $P_1$ and
# $P_2$ have *the same shape*, and differ only by known factors.
#
# Such coordinates are local. A level set may come in several pieces, as those of Figure 1 do, and
# where the ratio is constant on a whole region it is no curve at all. The paper suspects a deeper
# link with differential geometry, which we do not pursue.
#
# <!-- site-only -->
#
# We try these coordinates on classes 1 and 2 of the paper's Gaussians. For each $x$ we find the $y$
# at which the boundary for $\alpha = 0.8$ passes between the two clouds. Along that curve we
# compute $P_1$ from $Q$, knowing nothing of the ratio but that it is the odds of $0.8$.


# %% tags=["hide-input"]
def boundary(q):
    """Points on the boundary at the prevalence q, and distances along it."""
    x = np.linspace(-2.4, 2.4, 241)
    low = np.full_like(x, -6)
    high = np.full_like(x, 1.3)
    for _ in range(50):
        points = np.column_stack([x, (low + high) / 2])
        log_P = gaussians.log_densities(points)[:, :2]
        says_2 = bayes_labels(log_P, [q])[0, :, 0] == 1
        low = np.where(says_2, points[:, 1], low)
        high = np.where(says_2, high, points[:, 1])
    distance = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    return points, distance - distance[len(x) // 2]


chi = np.array([0.6, 0.4])
points, theta = boundary(0.8)
along = np.exp(gaussians.log_densities(points)[:, :2])
Q = along @ chi

from_mixture = Q / (chi[0] + chi[1] * 0.8 / 0.2)  # Eq. 48
assert np.allclose(from_mixture, along[:, 0], atol=0)
assert Q.max() > 100 * Q.min()

# %% tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, 1, figsize=(5.4, 5.4))
marks = np.arange(-1.5, 1.6, 0.5)
mesh = []
for q in [0.05, 0.3, 0.8, 0.99, 0.9999]:
    path, distance = boundary(q)
    mesh.append([np.interp(marks, distance, axis) for axis in path.T])
    part = path[abs(distance) <= 1.5]
    top.plot(*part.T, color="k", linewidth=2.5 if q == 0.8 else 0.8)
    top.text(*part[-1] + (0.06, -0.02), q, va="center")
top.plot(*np.swapaxes(mesh, 0, 1), ":", color="0.4", linewidth=1)
top.text(1.55, 0.55, "$q^*_{12}$")
top.set(xlabel="$x$", ylabel="$y$", xlim=(-1.7, 2.15), aspect="equal")
bottom.plot(theta, along[:, 1], "--", color=COLORS[1], label="$P_2$")
bottom.plot(theta, Q, color="0.3", label="$Q$")
bottom.plot(theta, along[:, 0], color=COLORS[0], label="$P_1$")
bottom.plot(theta[::6], from_mixture[::6], "k.", label="Eq. 48")
bottom.set(xlim=(-1.5, 1.5), ylabel="density")
bottom.set_xlabel(r"distance $\theta$ along the thick curve")
bottom.legend()
show(
    fig,
    "Above, five arched boundary curves crossed by dotted lines, like a bent "
    "sheet of graph paper. Below, three bell curves of the same shape and "
    "different heights.",
)
print(f"Along the curve, Q / P_1 is always {(Q / along[:, 0]).mean():.3f}.")

# %% [markdown]
# > **Figure (Coordinates from a classifier).** Above, the curves of constant switch point, crossed
# > by dotted curves of constant $\theta$. Below, the densities along the thick curve, with the
# > $P_1$ that Eq. 48 finds from $Q$.
#
# ## Do the ratios fit the data?
#
# Normalizability says that *some* densities have these ratios. To ask whether the densities of our
# data do, we need points of known class that were *held out*, that is, not used in training.
#
# The obvious test is Eq. 34: over points of class $j$, the claimed $R_{jk}$ should average to 1, or
# to less if class $k$ also occurs elsewhere. But that average is dominated by the rare members of
# class $j$ that look like class $k$, where the ratio is huge. A sample seldom has enough of them,
# and then its standard error is too small as well. The switch point carries the same information
# and never exceeds 1, so it serves better. Write $\mathrm{E}_j$ for the average over the members of
# class $j$.
#
# > **Beyond the paper (Testing fit to data).** For the true ratios, whatever the supports,
# >
# > $$
# > \mathrm{E}_j\big[ q^\star_{jk} \big]
# > = \mathrm{E}_k\big[ 1 - q^\star_{jk} \big] .
# > $$
# >
# > The same holds if both sides count only the points of any fixed set.
#
# *Proof.* Write each average as an integral over that set, and use Eq. 16:
#
# $$
# \begin{aligned}
# \mathrm{E}_j\big[ q^\star_{jk} \big]
# &= \int \frac{P_k}{P_j + P_k} \, P_j \, dr, \\
# \mathrm{E}_k\big[ 1 - q^\star_{jk} \big]
# &= \int \frac{P_j}{P_j + P_k} \, P_k \, dr .
# \end{aligned}
# $$
#
# The two integrals are the same. $\square$
#
# This identity is the basis of [Bennett's](../book/bibliography.md#bennett-1976) *acceptance ratio*
# method in statistical physics, which solves it for an unknown constant factor in the ratio. We use
# it as a test instead. Its common value measures how much the classes overlap.
# `companion.theory.overlap_test` estimates that value from each class, and compares the two
# estimates with the usual normal approximation. How well that approximation holds is something we
# have only simulated. The classes below are unit normals whose means are a distance $s$ apart, at
# $-s/2$ and $s/2$, so that the true $\log R_{12}$ is $s r$. Each test is run at the 5% level.


# %% tags=["hide-input"]
def rejected(log_ratios, **options):
    """The share of samples in which the overlap test rejects."""
    tests = [overlap_test(*pair, log=True, **options) for pair in log_ratios]
    return np.mean([test.pvalue < 0.05 for test in tests])


rates = {}
for s in [1, 2, 3]:
    log_R = s * rng.normal([[-s / 2], [s / 2]], size=(repeats, 2, per_class))
    obvious = stats.ttest_1samp(np.exp(log_R[:, 0]), 1, axis=1)
    rates[f"{s} apart"] = {
        "obvious test, true ratio": np.mean(obvious.pvalue < 0.05),
        "overlap test, true ratio": rejected(log_R),
        "overlap test, ratio doubled": rejected(log_R + np.log(2)),
    }
rates = pd.DataFrame(rates)

obvious, true_ratio, doubled = rates.to_numpy()
assert obvious[-1] > 0.15
by_luck = 0.05 + 6 * np.sqrt(0.05 * 0.95 / repeats)  # six standard errors
assert (true_ratio < by_luck).all() and (doubled > 0.5).all()
rates.round(2)

# %% [markdown]
# > **Table (How often each test rejects).** The share of simulated samples in which the claimed
# > ratio is rejected, for classes 1, 2 and 3 standard deviations apart.
#
# A valid test at this level rejects the truth about one time in twenty. The obvious test does so
# far more often as the classes separate, which is just where classifiers are useful. The overlap
# test stays near its level, and the third row shows that it still catches a wrong ratio.
#
# > **Take-away.** Self-consistency makes ratios meaningful at each point. Normalizability, a
# > condition on all the points together, makes them the ratios of some densities. The mixture picks
# > out which densities, and only data of known class can say whether they are the right ones.
#
# ## Exercises
#
# > **Exercise 1.** A space has two cells of size 1, with $R_{12} = 1/2$ on one and $R_{12} = 3$ on
# > the other. Find the densities by hand. Are they unique?

# %% [markdown] tags=["solution"]
# **Solution.** Class 1's density must add up to 1, so write it as $(t, 1 - t)$. Then class 2's is
# $(t/2, \, 3 - 3t)$, which must add up to 1 as well:
#
# $$
# t/2 + 3 - 3t = 1 .
# $$
#
# So $t = 4/5$, which gives $P_1 = (4/5, 1/5)$ and $P_2 = (2/5, 3/5)$. The two conditions use up
# both weights, so the answer is unique, and Proposition 4 and the linear program must agree on it.
# A third cell would bring a whole family of solutions.

# %% tags=["solution"]
by_hand = np.array([[4 / 5, 2 / 5], [1 / 5, 3 / 5]])
by_program = normalizability(ratio_matrix([[2, 1], [1, 3]])).densities
assert np.allclose(binary_densities([1 / 2, 3]), by_hand)
assert np.allclose(by_program, by_hand)
print(f"The densities, with a column for each class:\n{by_program.round(3)}")

# %% [markdown]
# > **Exercise 2.** Add a third cell to the two that could not be normalized. Try the proportions
# > $1 : 1 : 1$, and then $1 : 1 : 2$. Predict from the picture whether each result is normalizable.

# %% [markdown] tags=["solution"]
# **Solution.** The first adds a value of $v$ exactly at the centre, where it offsets nothing. The
# old certificate $y = (1, 1, -2)$ gives 0 there, and is still positive on the other cells, so it is
# still a certificate. The weighted average could be $c$ only if those cells had no weight, and then
# their ratios would be $0/0$.
#
# The second has $v_3 = 1/2$, so it lies above the dashed line, midway between left and right. The
# three values now surround the centre, and densities exist.

# %% tags=["solution"]
for third, expected in [([1, 1, 1], False), ([1, 1, 2], True)]:
    result = normalizability(ratio_matrix([[2, 6, 3], [6, 2, 3], third]))
    assert result.normalizable == expected
    print(f"Normalizable with the cell {third}: {result.normalizable}")

# %% [markdown]
# > **Exercise 3.** An overconfident model reports $R^3$ in place of $R$, for two unit normals a
# > distance 2 apart. How much surer does it claim to be? Show that the overlap test misses the
# > fault, and change the test so that it finds it.

# %% [markdown] tags=["solution"]
# **Solution.** At equal prevalences its confidence at a point is the larger of $\hat q$ and
# $1 - \hat q$, and cubing the ratio pushes that towards 1. The code prints the mean.
#
# The problem is symmetric: reflecting $r$ swaps the classes, and turns $\hat q$ into $1 - \hat q$,
# cubed or not. So the two sides of the identity are wrong by the same amount, and stay equal. But
# the identity also holds on any fixed set. Counting only the points that favour class 2, those with
# $\hat q \ge 1/2$, breaks the symmetry.

# %% tags=["solution"]
log_R = 2 * rng.normal([[-1], [1]], size=(repeats, 2, per_class))
for name, power in {"true": 1, "cubed": 3}.items():
    sure = expit(abs(power * log_R)).mean()
    print(f"Mean confidence with the {name} ratio: {sure:.2f}")

everywhere = rejected(3 * log_R)
one_side = rejected(3 * log_R, within=(0.5, 1))
assert everywhere < by_luck and one_side > 0.8
print(f"Samples rejected, counting all points: {everywhere:.0%}")
print(f"Samples rejected, counting one side:   {one_side:.0%}")

# %% [markdown]
# ## Further reading
#
# This chapter follows Sections 4.2.2, 4.2.3, 6.1 and 6.3 of the paper. The choice between a
# positive solution and a certificate is one of the *theorems of the alternative*; ours is that of
# [Stiemke](../book/bibliography.md#stiemke-1915), carried from finitely many cells to a continuum.
