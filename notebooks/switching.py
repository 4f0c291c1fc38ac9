# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Class switching: ratios from labels
#
# You are handed a classifier as a black box. You give it a measurement and a prevalence, and it
# answers "class 1" or "class 2". It reports no score and no confidence. All you know is that it is
# a Bayes classifier. **Can you make it tell you how sure it is?** The first chapter showed by
# example that you can. This one proves it, and then asks what remains true on a finite grid, and
# for a classifier that is only nearly Bayes.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - convert between a density ratio, a switch point and a posterior;
# > - prove that a Bayes label switches at the odds of the density ratio;
# > - turn labels on a grid into an interval for the ratio, and avoid two traps in doing so;
# > - say what an imperfect family of classifiers still guarantees.

# %% tags=["parameters"]
seed = 0  # seeds the random samples (0 or more)
per_class = 5000  # points from each of the three Gaussians (500 to 100,000)
grid_size = 99  # prevalences in the grid for the three Gaussians (9 to 999)

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit, softmax

from companion import RatioBounds
from companion.grid import bayes_labels, uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, slider, use_style
from companion.theory import (
    gaussians,
    pairwise_posterior,
    prevalence_function,
    ratio_matrix,
)

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(500, 100_000),
    grid_size=integer(9, 999),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Where the joint densities cross
#
# Our black box is the Bayes classifier of two normal densities $P_1$ and $P_2$, as in the
# [last chapter](partitions.ipynb). Given the prevalence $\alpha$ of class 1 (`q` in the code), it
# compares the joint densities $\alpha P_1(r)$ and $(1 - \alpha) P_2(r)$.


# %%
def densities(r):
    curves = stats.norm.pdf(r, 0, 1), stats.norm.pdf(r, 1.5, 0.6)
    return np.stack(curves, axis=-1)


def black_box(r, q):
    """The label alone: 0 for class 1, and 1 for class 2."""
    P = densities(r)
    return np.where(q * P[..., 0] >= (1 - q) * P[..., 1], 0, 1)


# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(5.4, 3.3), sharey=True)
for ax, point in zip(axes, [0.3, 1.2], strict=True):
    P1, P2 = densities(point)
    tip = P2 / (P1 + P2)
    ax.plot([0, 1], [0, P1], color=COLORS[0])
    ax.plot([0, 1], [P2, 0], "--", color=COLORS[1])
    ax.plot(tip, tip * P1, "o", color="black")
    for j, span in [(1, (0, tip)), (0, (tip, 1))]:
        ax.axvspan(*span, color=COLORS[j], alpha=0.15, linewidth=0)
        ax.text(np.mean(span), 0.64, j + 1, ha="center", weight="bold")
    ax.set(title=f"$r = {point}$", xlim=(0, 1), ylim=(0, 0.7))
    ax.set_xlabel(r"prevalence $\alpha$")
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    print(f"At r = {point}, P_2/P_1 = {P2 / P1:.2f}", end=" ")
    print(f"and the label switches at alpha = {tip:.2f}.")
axes[0].set_ylabel("joint density")
names = [r"$\alpha P_1(r)$", r"$(1-\alpha) P_2(r)$"]
fig.legend(ax.lines[:2], names, loc="outside lower center", ncols=2)
show(
    fig,
    "Two panels, one for each of two measurements. In each, a rising line "
    "for class 1 crosses a falling line for class 2. The crossing moves "
    "right as the measurement favours class 2.",
)

# %% [markdown]
# > **Figure (Two joint densities).** The joint densities at two measurements, as the prevalence
# > varies. The shading and its number give the label, which switches where the lines cross.
#
# The more a measurement favours class 2, the commoner class 1 must be before the label switches.
# The lines cross when $q_1 P_1 = q_2 P_2$, where $q_1 = \alpha$ and $q_2 = 1 - \alpha$. The points
# at which that holds are the boundary set of Eq. 12c. Divide both sides by $q_2 P_1$, leaving aside
# for a moment the case that it is zero:
#
# $$
# B^\star(q) = \Big\{ r : \frac{q_1}{q_2} = \frac{P_2(r)}{P_1(r)} \Big\}. \tag{14}
# $$
#
# The left side of this condition is a setting that we chose. The right side is a property of the
# densities, which the black box does not report. The rest of the chapter names the two sides and
# takes care of the details.
#
# ## The density ratio and the switch point
#
# The **support** $\Gamma_j$ of class $j$ is the set of measurements that it can produce, those with
# $P_j > 0$. The support of a pair, $\Gamma_{jk} = \Gamma_j \cup \Gamma_k$, is where at least one of
# the two can occur.
#
# > **Definition 5 (Density ratio).** For bounded densities, the density ratio on $\Gamma_{jk}$ is
# >
# > $$
# > R_{jk}(r) = \frac{P_k(r)}{P_j(r)} \in [0, \infty], \tag{15}
# > $$
# >
# > where $R_{jk} = \infty$ means that $P_j(r) = 0$.
#
# This is the *likelihood ratio* of statistics. Mind the order: the *second* index is on top. Read
# $R_{jk}$ as the factor that takes you from $P_j$ to $P_k$. `companion.theory.ratio_matrix` puts it
# in row $j$ and column $k$. Here is that matrix at a point where four classes have the densities 0,
# 0, 0.1 and 0.4.

# %%
R = ratio_matrix([0.0, 0.0, 0.1, 0.4])
assert R[2, 3] == 4 and R[3, 2] == 1 / 4
assert R[0, 2] == np.inf and R[2, 0] == 0 and np.isnan(R[0, 1])
print(f"Density ratios:\n{R}")

# %% [markdown]
# > **Remark 4 (Two forms to avoid).** Outside $\Gamma_{jk}$ the ratio is $0/0$ and means nothing;
# > that is the `nan` above. With two classes we simply drop such points from $\Gamma$. With more we
# > cannot, since a third class may occur there. The form $\infty/\infty$ is avoided by assuming,
# > from now on, that densities are bounded.
#
# Now we ask at which prevalence a given point is on the boundary. Solve the condition of Eq. 14 for
# $\alpha$, writing $R$ for $R_{12}(r)$:
#
# $$
# \begin{aligned}
# \alpha / (1 - \alpha) &= R \\
# \alpha &= R - \alpha R \\
# \alpha &= R / (1 + R).
# \end{aligned}
# $$
#
# > **Definition 6 (Prevalence function).** On $\Gamma_{jk}$, the prevalence function is
# >
# > $$
# > q^\star_{jk} = \frac{R_{jk}}{1 + R_{jk}} = \frac{P_k}{P_j + P_k}. \tag{16}
# > $$
#
# We call it the **switch point**, and the paper writes it as a script q. It is the prevalence that
# class $j$ needs in order to tie with class $k$, so a *large* $q^\star_{jk}$ is evidence for $k$.
# The last form in Eq. 16 shows that it is also the posterior of class $k$, if the two classes are
# equally common. Ratios of 0, 1 and $\infty$ become switch points of 0, $1/2$ and 1.
# `companion.theory.prevalence_function` makes the conversion.
#
# > **Remark 5 (A class against itself).** By convention $R_{jj} = 1$ and $q^\star_{jj} = 1/2$, even
# > where $P_j = 0$. Sums over all classes then need no special case.

# %%
switch = prevalence_function(R)
assert np.isclose(switch[2, 3] * 0.1, (1 - switch[2, 3]) * 0.4)  # a tie
assert (np.diag(switch) == 0.5).all()
print(f"Switch points:\n{switch.round(2)}")

# %% [markdown]
# A ratio holds less information than two densities, but it is all that a decision needs. Take a
# population with the prevalence $\chi$. The Bayes label is the class with the larger posterior, so
# by Eq. 1 the probability that it is right, which we call the **confidence**, is
#
# $$
# Z = \frac{\max(\chi_1 P_1, \, \chi_2 P_2)}{\chi_1 P_1 + \chi_2 P_2}.
# $$
#
# The chance that it is wrong, $u = 1 - Z$, is the *inherent uncertainty*, which has
# [a chapter of its own](budget.ipynb). Divide the numerator and the denominator by $P_1$, and the
# densities are gone:
#
# $$
# 1 - u = \frac{\max(\chi_1, \, \chi_2 R_{12})}{\chi_1 + \chi_2 R_{12}}. \tag{17}
# $$
#
# (The paper picks out the larger term with indicators of the Bayes sets.) At $R_{12} = \infty$,
# read the right side as its limit, 1. `companion.theory.pairwise_posterior` does so.

# %%
r = np.linspace(-1.5, 4, 551)
P = densities(r)
chi = np.array([0.8, 0.2])
R12 = ratio_matrix(P)[:, 0, 1]
q_star = prevalence_function(R12)

Z = np.maximum(chi[0], chi[1] * R12) / (chi[0] + chi[1] * R12)  # Eq. 17
assert np.allclose(Z, (chi * P).max(axis=1) / (P @ chi))
assert pairwise_posterior(ratio_matrix([0, 1]), chi).tolist() == [0, 1]

# %% [markdown]
# ## Boundaries are contour lines
#
# By Eq. 14 the ratio is constant along each boundary. A set on which a function is constant is
# called a *level set*, like a contour line on a map. Varying the prevalence therefore draws a
# contour map of $R_{12}$, one line at a time.
#
# > **Proposition 1 (Boundaries are level sets).** For a two-class Bayes classifier on
# > $\Gamma_{12}$:
# >
# > 1. *The boundaries are ordered.* If $q_1 < q_1'$, then $B^\star(q)$ lies strictly on class 1's
# >    side at $q'$, and $B^\star(q')$ lies strictly on class 2's side at $q$. In particular they
# >    never meet.
# > 2. *They fill the space.* Each point lies on exactly one, the one with $q_1 = q^\star_{12}(r)$.
# > 3. *They mark even odds.* If $\chi_1 = q^\star_{12}(r)$ lies strictly between 0 and 1, then in
# >    that population the point $r$ belongs to either class with probability $1/2$.
#
# *Proof.* Fix $r$, and factorise the difference $\Delta$ of the joint densities. The second line
# uses $q_2 = 1 - q_1$, and the third uses Eq. 16:
#
# $$
# \begin{aligned}
# \Delta &= q_1 P_1 - q_2 P_2 \\
# &= (P_1 + P_2) \, q_1 - P_2 \\
# &= (P_1 + P_2) \, (q_1 - q^\star_{12}) .
# \end{aligned}
# $$
#
# On $\Gamma_{12}$ the first factor is positive. So $\Delta$ has the sign of
# $q_1 - q^\star_{12}(r)$, and the three parts follow.
#
# - $\Delta$ is zero when $q_1 = q^\star_{12}(r)$, and for no other $q_1$. That is part 2.
# - A point of $B^\star(q)$ has the switch point $q_1$, so at the larger $q_1'$ its $\Delta$ is
#   positive. A point of $B^\star(q')$ has the switch point $q_1'$, so at the smaller $q_1$ its
#   $\Delta$ is negative. That is part 1.
# - Where $\Delta$ is zero, $\chi_1 P_1 = \chi_2 P_2$, so the two posteriors of Eq. 1 are equal.
#   That is part 3. $\square$
#
# So the boundaries are the contours of `companion.theory.prevalence_function`. Part 3 is a claim
# about frequencies, so we check it by simulation. We draw a population, keep those who land near
# its boundary, and see which class they came from. Half of them should be in each, to within five
# standard errors.

# %%
assert np.allclose(q_star * P[:, 0], (1 - q_star) * P[:, 1])  # part 2
assert (black_box(r, q_star + 1e-9) == 0).all()  # part 1
assert (black_box(r, q_star - 1e-9) == 1).all()

print("People near the boundary who are in class 2:")
for chi_1 in [0.2, 0.5, 0.8]:
    second = rng.random(400_000) > chi_1
    people = rng.normal(np.where(second, 1.5, 0), np.where(second, 0.6, 1))
    ratios = ratio_matrix(densities(people))[:, 0, 1]
    near = abs(prevalence_function(ratios) - chi_1) < 0.01
    in_2 = second[near].mean()
    assert abs(in_2 - 0.5) < 2.5 / np.sqrt(near.sum())  # part 3
    print(f"{in_2:.1%} of {near.sum()}, when chi_1 = {chi_1}")


# %% [markdown]
# ## Reading the ratio from labels
#
# We cannot see boundaries, only labels. But a point's label changes just when the boundary passes
# over it. To say "the last prevalence with the label 2" precisely we use $\sup$, the least number
# that no member of a set exceeds. Likewise $\inf$ stands for "the first".
#
# > **Proposition 2 (Class switching).** For a two-class Bayes classifier and any point of
# > $\Gamma_{12}$, either $q^\star_{12}(r)$ is 0 or 1, or it equals both of
# >
# > $$
# > \begin{aligned}
# > q_l &= \sup \{ q_1 : \hat C^\star(r, q) = 2 \}, \\
# > q_h &= \inf \{ q_1 : \hat C^\star(r, q) = 1 \}.
# > \end{aligned} \tag{18}
# > $$
#
# *Proof.* Let $q^\star_{12}(r)$ lie strictly between 0 and 1.
#
# 1. For every $q_1$ below it, $\Delta$ is negative and the label is 2.
# 2. For every $q_1$ above it, $\Delta$ is positive and the label is 1.
# 3. So the first set in Eq. 18 runs from 0 up to the switch point, and the second from the switch
#    point up to 1.
# 4. The switch point itself belongs to one set or the other, which changes neither the $\sup$ nor
#    the $\inf$. $\square$
#
# The exception is only there because one of the sets may be empty: a point that only class 1 can
# produce may never be labelled 2. The exception disappears if we agree that class 2 wins at
# $q_1 = 0$ and class 1 wins at $q_1 = 1$, each having the population to itself.
# `companion.RatioBounds.from_labels` adopts that convention.
#
# Here is the whole method, by bisection. It calls `black_box` and nothing else. (For a system
# of your own, `companion.grid.bisect_labels` does this for every point and pair.)


# %%
def find_switch(classifier, r, questions=40):
    low = np.zeros_like(r)
    high = np.ones_like(r)
    for _ in range(questions):
        middle = (low + high) / 2
        says_2 = classifier(r, middle) == 1
        low = np.where(says_2, middle, low)
        high = np.where(says_2, high, middle)
    return (low + high) / 2


found = find_switch(black_box, r)
assert np.allclose(found, q_star, rtol=0, atol=1e-11)
odds = found / (1 - found)
print(f"P_2/P_1 at r = {r[300]:.1f}, from labels:    {odds[300]:.6f}")
print(f"P_2/P_1 at r = {r[300]:.1f}, from densities: {R12[300]:.6f}")

# %% [markdown]
# > **Remark 6 (Probing).** The paper credits a version of Proposition 2 to
# > [Langford and Zadrozny](../book/bibliography.md#langford-2005), who called it *probing*. Its own
# > concern is the extension to many classes whose supports differ, which is our
# > [next chapter](multiclass.ipynb).
#
# The hypothesis that the black box is a *Bayes* classifier cannot be dropped, and the search gives
# no warning when it fails. Here is a damped classifier, which under-reacts to the prevalence: it
# acts on the square root of the odds that it is given. Its label switches just as cleanly, but in
# the wrong place.


# %%
def damped_box(r, q):
    return black_box(r, expit(logit(q) / 2))


wrong = find_switch(damped_box, r)[300]
wrong_ratio = wrong / (1 - wrong)
assert np.isclose(wrong_ratio, R12[300] ** 2)
print(f"The damped classifier gives {wrong_ratio:.2f}, the truth squared.")

# %% [markdown]
# ## A grid gives an interval
#
# When the classifier is a neural network, each new $\alpha$ costs a training run. So we fix a
# **grid** of prevalences beforehand, and ask about all points at each. We then know only that the
# switch lies between the last grid point that says 2 and the first that says 1. Converted to odds,
# those two prevalences give a lower bound $\ell_{jk}$ and an upper bound $h_{jk}$ on the ratio, and
# the same goes for any pair of classes:
#
# $$
# \ell_{jk}(r) \le R_{jk}(r) \le h_{jk}(r). \tag{46}
# $$
#
# The paper states this for the ratios that any classifier induces, Bayes or not. If a label
# switches more than once, it lets the interval run from the first switch to the last.
# `companion.RatioBounds.from_labels` does this bookkeeping.


# %%
def bracket(grid):
    bounds = RatioBounds.from_labels(
        {(0, 1): black_box(r[:, None], grid)}, grid
    )
    return bounds.lower[:, 0, 1], bounds.upper[:, 0, 1]


sizes = [1, 3, 4, 9, 19, 49, 99]
for size in sizes:
    low, high = bracket(uniform_grid(size))
    assert ((low <= R12) & (high >= R12)).all()
    width = prevalence_function(high) - prevalence_function(low)
    assert np.allclose(width, 1 / (size + 1))


# %% tags=["hide-input"]
def draw(spacing):
    low, high = bracket(uniform_grid(round(1 / spacing) - 1))
    fig, (top, bottom) = plt.subplots(2, 1, figsize=(5.4, 4.8), sharex=True)
    band = {"color": COLORS[2], "alpha": 0.4, "lw": 0, "label": "from labels"}
    top.fill_between(r, *prevalence_function([low, high]), **band)
    top.plot(r, q_star, color="black", linewidth=1, label="truth")
    top.set(ylabel="switch point $q^*_{12}$", ylim=(0, 1))
    top.legend(loc="upper left")
    bottom.fill_between(r, *np.clip([low, high], 1e-6, 1e3), **band)
    bottom.plot(r, R12, color="black", linewidth=1)
    bottom.set(yscale="log", ylim=(1e-5, 1e2))
    bottom.set(xlabel="measurement $r$", ylabel="ratio $R_{12}$")
    bottom.minorticks_off()
    return fig


slider(
    draw,
    [1 / (size + 1) for size in sizes],
    "Grid spacing",
    "A staircase band encloses the true switch point above and the true "
    "ratio below. A finer grid narrows it, except that the ratio's band "
    "stays open towards zero in the left tail.",
    start=3,
)
print(f"At spacing 0.01, {(low == 0).mean():.0%} of the lower bounds are 0.")

# %% [markdown]
# > **Figure (What a grid can see).** The interval that labels give at each measurement, on the
# > scale of the switch point and on that of the ratio.
#
# At the spacing 0.5 there is one classifier, and we learn only on which side of 1 each ratio lies.
# As the grid is refined, the upper band closes evenly. The lower band does not: in the tail it
# stays open all the way down, because no prevalence on the grid is extreme enough to change the
# label. Extreme ratios set two traps.
#
# ### Leave the end bins open
#
# On the paper's grid $0.01, \dots, 0.99$, a label that never switches tells us that $R \le 1/99$,
# or that $R \ge 99$. We call these two intervals the **end bins**. It is tempting to record the
# second case as $R = 99$, and be done with infinities.
#
# But that records something false, and with three classes the falsehood shows. True ratios obey
# $R_{12} R_{23} = R_{13}$, and a point is *consistent* if its three intervals leave room for that
# equation. Suppose that the true ratios are $R_{12} = R_{23} = 1000$ and $R_{13} = 10^6$. Clipping
# reports 99 for all three, and $99 \times 99$ is not 99. Open ends report "at least 99" three
# times, which is true.
#
# We try both conventions on the exact Bayes classifier of the paper's three Gaussians, which ought
# to be consistent everywhere.

# %%
points, _ = gaussians.sample([per_class] * 3, rng)
log_P = gaussians.log_densities(points)
grid = uniform_grid(grid_size)

open_ends = RatioBounds.from_labels(bayes_labels(log_P, grid), grid)
limits = 1 / grid_size, grid_size  # the odds at the two ends of the grid
clipped = RatioBounds(
    open_ends.lower.clip(*limits), open_ends.upper.clip(*limits)
)

assert open_ends.consistent.all() and clipped.consistent.mean() < 0.5
print(f"Consistent points, open ends:    {open_ends.consistent.mean():.1%}")
print(f"Consistent points, clipped ends: {clipped.consistent.mean():.1%}")

# %% [markdown]
# ### Keep ratios as logarithms
#
# Floating-point numbers are dense near 0 and sparse near 1, so $q^\star$ rounds to exactly 1 once
# $R$ passes about $10^{16}$. Converting back then gives $R = \infty$, which claims that a class is
# *impossible*. Ratios that large are routine.

# %%
log_R = ratio_matrix(log_P, log=True)
rounded = (prevalence_function(log_R, log=True) == 1).any(axis=(1, 2))
assert rounded.any() and np.isfinite(log_R).all()

from_logs = pairwise_posterior(log_R, np.ones(3) / 3, log=True)
assert np.allclose(from_logs, softmax(log_P, axis=1))
print(f"Points at which some switch point rounds to 1: {rounded.mean():.0%}")
print(f"Largest ratio in the sample: about 10^{log_R.max() / np.log(10):.0f}")


# %% [markdown]
# So it is best to reason with switch points and to compute with log ratios. The functions of
# `companion.theory` take `log=True` for this reason.
#
# ## When the classifier is only nearly Bayes
#
# Proposition 2 needs an exact Bayes classifier, and the paper notes that for a non-monotone label
# it is not obvious what the switch point should be. Does a nearly Bayes family give nearly the
# right switch points? It does, on average, if we estimate them by *counting* labels. At each point,
# let
#
# $$
# \bar q(r) = \int_0^1 \mathbb I[\hat C(r, \alpha) = 2] \, d\alpha
# $$
#
# be the fraction of the prevalences at which the label is 2. For a monotone label this is the
# switch point, and it still makes sense for a non-monotone one.
#
# We also need to say how far the family is from Bayes. Its **excess risk** $\rho(\alpha)$, also
# called its *regret*, is its error rate in a population with the prevalence $\alpha$, less that of
# the Bayes classifier. Finally, let $M = (P_1 + P_2)/2$ be the even mixture, and write $q^\star$
# for $q^\star_{12}$.
#
# > **Beyond the paper (A guarantee for non-monotone families).** For any two-class family whose
# > label is a measurable function of $(r, \alpha)$, the mean squared error of counting is at most
# > the mean excess risk:
# >
# > $$
# > \int (\bar q - q^\star)^2 M \, dr \le \int_0^1 \rho(\alpha) \, d\alpha .
# > $$
# >
# > If the family is monotone, the two sides are equal.
#
# *Proof.* Fix $r$, and call a label *wrong* if it is not the Bayes label.
#
# 1. A wrong label chooses the smaller joint density in place of the larger, so it adds $|\Delta|$
#    to the error rate. By the proof of Proposition 1, that is $2 M \, |\alpha - q^\star|$.
# 2. Let the prevalences with wrong labels have the total length $a$ above $q^\star$, where they say
#    2, and the total length $b$ below it, where they say 1. Then $\bar q - q^\star = a - b$.
# 3. Wrong labels cost least when they sit right next to $q^\star$. Those above then cost
#    $2 M \int_0^a x \, dx = M a^2$, and those below cost $M b^2$.
# 4. Since $ab \ge 0$, the cost is therefore at least $M (a - b)^2 = M (\bar q - q^\star)^2$.
# 5. Integrate over $r$. The cost of all wrong labels, at all points and all prevalences, is the
#    mean excess risk.
#
# In a monotone family the wrong labels lie on one side of $q^\star$, and right next to it. Steps 3
# and 4 then lose nothing. $\square$
#
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) prove a guarantee of this kind for
# probing. To check ours, we cut the range of $\alpha$ into 200 equal steps and give each step one
# classifier. A fixed classifier's error rate is linear in $\alpha$, so its mean over a step is its
# value at the middle. The Bayes error at a point, integrated over $\alpha$, is the area
# $P_1 q^\star / 2$ of the triangle under the crossing lines in this chapter's first figure.

# %% tags=["hide-input"]
line = np.linspace(-3, 5, 401)
mass = densities(line) / densities(line).sum(axis=0)  # (point, class)
true_switch = prevalence_function(ratio_matrix(mass)[:, 0, 1])
alphas = (np.arange(200) + 0.5) / 200


def mean_excess_risk(says_2):
    missed_1 = alphas * mass[:, [0]]
    missed_2 = (1 - alphas) * mass[:, [1]]
    error_rates = np.where(says_2, missed_1, missed_2).sum(axis=0)
    mean_bayes_error = mass[:, 0] @ true_switch / 2
    return error_rates.mean() - mean_bayes_error


def squared_error(says_2):
    counted = says_2.mean(axis=1)
    return (counted - true_switch) ** 2 @ mass.mean(axis=1)


exact = black_box(line[:, None], alphas) == 1
jitter = rng.normal(0, 0.3, 200)
families = {
    "Damped": damped_box(line[:, None], alphas) == 1,
    "Noisy boundary": black_box(line[:, None] + jitter, alphas) == 1,
    "5% of labels flipped": exact ^ (rng.random(exact.shape) < 0.05),
}
guarantee = pd.DataFrame(
    [(squared_error(f), mean_excess_risk(f)) for f in families.values()],
    index=list(families),
    columns=["Squared error", "Mean excess risk"],
)
error, excess = guarantee.to_numpy().T
assert np.isclose(error[0], excess[0])
assert (error[1:] < excess[1:]).all()
guarantee.round(4)


# %% [markdown]
# > **Table (Counting, in three imperfect families).** The two sides of the guarantee. The damped
# > family is monotone, and meets it exactly. The other two are not monotone, and do better than it
# > promises, partly because wrong labels on opposite sides cancel.
#
# The guarantee is about an average, and says nothing of any one point. It is also on the scale of
# the switch point, where the ratios 100 and 10,000 are almost the same.
#
# ## What the nested sets determine
#
# This section answers a question of the paper's, and may be skipped. After Lemma 1 the paper
# observes that nested sets are a starting point for building a *σ-algebra*, and leaves the
# connection open.
#
# A σ-algebra is a collection of sets that is closed under complements and countable unions. Think
# of it as a state of knowledge: the yes-or-no questions about $r$ that you are able to answer. Some
# sets *generate* the smallest σ-algebra that holds them. A function $T(r)$ generates the σ-algebra
# of questions that its value settles. So what do we know about a point, if we know its Bayes label
# at every prevalence?
#
# A summary $T(r)$ is called **sufficient** if, once it is known, the rest of $r$ says nothing more
# about the class. By the factorisation criterion of statistics, that means that
# $P_j(r) = g_j(T(r)) \, m(r)$, for some functions $g_j$, and a function $m$ that is the same for
# both classes. A sufficient summary is **minimal** if it can be computed from every other one.
#
# > **Beyond the paper (What the nested sets generate).** For a two-class Bayes classifier that
# > always gives ties to the same class, the sets $D_1^\star$ of all prevalences generate the same
# > σ-algebra as the ratio $R_{12}$. It is minimal sufficient for the class.
#
# *Proof.* Let ties go to class 1; the other rule only turns $\le$ into $<$.
#
# 1. Since $\Delta$ has the sign of $\alpha - q^\star$, the set $D_1^\star$ at the prevalence
#    $\alpha$ is $\{ q^\star \le \alpha \}$.
# 2. The intervals $[0, \alpha]$ generate all the Borel sets of $[0, 1]$, so the sets of step 1
#    generate the σ-algebra of $q^\star$.
# 3. That is also the σ-algebra of $R_{12}$, since Eq. 16 is continuous and strictly increasing.
# 4. With $m = P_1 + P_2$, Eq. 16 gives $P_1 = (1 - q^\star) \, m$ and $P_2 = q^\star m$. So
#    $q^\star$ is sufficient.
# 5. For any other sufficient $T$, the factor $m$ cancels from the ratio:
#    $R_{12} = g_2(T) / g_1(T)$, outside a set of probability zero. So the ratio can be computed
#    from $T$, and is minimal. $\square$
#
# The labels thus keep everything about $r$ that bears on the class, and nothing else. The rule for
# ties must be fixed: if it could vary from point to point, it could encode any other information
# about $r$ in the labels.
#
# On a space of six points we can check the result by trying every summary, that is, every way to
# sort the points into groups. A summary is sufficient if, within each group, the two classes spread
# over the points in the same proportions. The sufficient one with the fewest groups should be the
# one that the labels make.

# %% tags=["hide-input"]
counts = np.array([[1, 2], [2, 4], [3, 1], [6, 2], [2, 2], [1, 4]])
runs = bayes_labels(np.log(counts / counts.sum(axis=0)), uniform_grid(96))[0]
by_labels = (runs[:, None] == runs).all(axis=-1)


def is_sufficient(together):
    """Is the spread within each group the same in both classes?"""
    within = counts / (together @ counts)
    return np.allclose(within[:, 0], within[:, 1])


# The n-th point joins one of the first n groups, which gives every grouping.
choices = [range(n) for n in range(1, 7)]
group_of = np.array(list(itertools.product(*choices)))
summaries = np.unique(group_of[:, :, None] == group_of[:, None, :], axis=0)
sufficient = [s for s in summaries if is_sufficient(s)]

assert is_sufficient(by_labels)
assert all(by_labels[s].all() for s in sufficient)
print(f"{len(sufficient)} of the {len(summaries)} summaries are sufficient.")
groups = {tuple((np.flatnonzero(row) + 1).tolist()) for row in by_labels}
print("The coarsest groups the points as the labels do:", *sorted(groups))


# %% [markdown]
# > **Take-away.** The odds at which a Bayes classifier changes its label at a point are the density
# > ratio at that point, and the ratio gives the posterior in every population. A finite grid gives
# > an interval for it, and the first and last intervals must stay open. A family with a small
# > excess risk gives nearly the right switch points on average, even if it is not monotone.
#
# ## Exercises
#
# > **Exercise 1.** A patient's label is "ill" (class 2) at $\alpha = 0.95$ and "healthy" at
# > $\alpha = 0.96$. What is the chance that they are ill if they come from a clinic where half the
# > patients are? And from a population where one in a hundred is?

# %% [markdown] tags=["solution"]
# **Solution.** The switch point lies between 0.95 and 0.96, so the ratio lies between $95/5 = 19$
# and $96/4 = 24$. By Eq. 1 the odds of being ill are the ratio times the population's odds:
#
# $$
# \frac{p_2}{p_1} = \frac{\chi_2}{\chi_1} \, R_{12}.
# $$
#
# In the clinic the odds are 19 to 24, so the chance is between $19/20$ and $24/25$. In the other
# population they are $19/99$ to $24/99$, so the chance is between $19/118$ and $24/123$, which is
# under a fifth. The same evidence is nearly conclusive in one place and weak in the other.

# %% tags=["solution"]
patient = RatioBounds.from_labels({(0, 1): [[1, 0]]}, [0.95, 0.96])
for ill, by_hand in [(0.5, [19 / 20, 24 / 25]), (0.01, [19 / 118, 24 / 123])]:
    low, high = patient.posterior_bounds([1 - ill, ill])
    assert np.allclose([low[0, 1], high[0, 1]], by_hand)
    print(f"At prevalence {ill}: from {low[0, 1]:.3f} to {high[0, 1]:.3f}")

# %% [markdown]
# > **Exercise 2.** On the paper's grid, a label switches between $\alpha = 0.70$ and $0.71$. But
# > one bad training run, at $\alpha = 0.05$, says class 1 too early. What happens to the interval
# > for the switch point? What happens to the estimate by counting?

# %% [markdown] tags=["solution"]
# **Solution.** The first switch is now between 0.04 and 0.05, and the last is still between 0.70
# and 0.71. The interval must cover both, so it grows from $[0.70, 0.71]$ to $[0.04, 0.71]$.
# Counting loses just one label of class 2, and so moves by one step of the grid, from 0.705 to
# 0.695. It is the steadier estimate, but it is no bound, and it hides the fact that something went
# wrong.

# %% tags=["solution"]
hundredths = uniform_grid(99)
clean = (hundredths < 0.705).astype(int)
stray = np.where(np.isclose(hundredths, 0.05), 0, clean)
both = RatioBounds.from_labels({(0, 1): [clean, stray]}, hundredths)

low, high = prevalence_function([both.lower[:, 0, 1], both.upper[:, 0, 1]])
counted = (np.sum([clean, stray], axis=1) + 0.5) / 100
assert np.allclose(low, [0.70, 0.04]) and np.allclose(high, 0.71)
for i, name in enumerate(["No bad run", "One bad run"]):
    print(f"{name}: interval {low[i]:.2f} to {high[i]:.2f},", end=" ")
    print(f"estimate by counting {counted[i]:.3f}")

# %% [markdown]
# > **Exercise 3.** Multiply both densities by the same positive function of $r$. What happens to
# > the switch points? What does that say about the limits of class switching?

# %% [markdown] tags=["solution"]
# **Solution.** Nothing happens. The factor multiplies both joint densities, so it cancels from
# every comparison, and no label changes. Labels reveal ratios and no more. In particular they
# cannot tell a common measurement from an outlier that neither class is likely to produce.
# [From ratios to densities](normalization.ipynb) shows where the missing factor can be found.

# %% tags=["solution"]
factor = np.exp(3 * np.sin(5 * r))[:, None]
scaled = bayes_labels(np.log(P * factor), grid)
assert np.array_equal(scaled, bayes_labels(np.log(P), grid))
print(f"Factors of up to {factor.max():.0f} change no label.")

# %% [markdown]
# ## Further reading
#
# This chapter follows Section 3.2 of the paper, and takes its intervals from Section 5.2.2. Besides
# [Langford and Zadrozny](../book/bibliography.md#langford-2005), see
# [Wang, Shen and Liu](../book/bibliography.md#wang-2008), who bracket a probability by a sequence
# of weighted support vector machines. That a threshold on the density ratio is the best test goes
# back to [Neyman and Pearson](../book/bibliography.md#neyman-1933).
