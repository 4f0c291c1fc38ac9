# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Densities from labels alone
#
# A classifier that only ever answers "class 1" or "class 2" seems to have thrown its probabilities
# away. **Can we get them back, using nothing but its answers?** We can, if we may ask more than
# once, each time for a different mix of the classes. This chapter shows the whole idea on a problem
# where the truth is known, so that every step can be checked. The chapters after it go over the
# same ground slowly, with proofs.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - split Bayes' rule into what belongs to the measurement and what belongs to the population;
# > - read a ratio of densities from the prevalence at which a label changes;
# > - turn such ratios into class probabilities for a new population;
# > - catch classifiers that contradict each other, without knowing any true class.

# %% tags=["parameters"]
seed = 0  # seeds the sample of points (0 or more)
per_class = 2000  # points drawn from each class (200 to 100,000)
grid_size = 99  # prevalences at which each classifier is asked (9 to 999)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from companion import RatioBounds
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, slider, use_style
from companion.theory import gaussians

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(200, 100_000),
    grid_size=integer(9, 999),
)
use_style()

# %% [markdown]
# ## Two ingredients of a probability
#
# A laboratory receives a blood sample. The sample belongs to one of several classes, say
# "infected", "vaccinated" and "neither", and we would like to know which. All we see is a
# measurement $r$, say the levels of two antibodies. Two separate things decide how likely each
# class is.
#
# - The **density** $P_j(r)$ says how the measurements of class $j$ are spread. (Its full name is
#   the *class-conditional density*, or the *likelihood*.) It belongs to the assay, and travels with
#   it.
# - The **prevalence** $\chi_j$ is the share of the population that is in class $j$. (Elsewhere it
#   is called the *class prior*.) It belongs to the population, and it differs between a clinic and
#   the general public, and from one month to the next.
#
# Samples of class $j$ turn up near $r$ at the rate $\chi_j P_j(r)$, which is called the **joint
# density** of the class and the measurement. The probability that a sample at $r$ is in class $j$
# is that class's part of the total rate. This is Bayes' rule, and the result $p_j$ is called the
# **posterior**:
#
# $$
# p_j(r) = \frac{\chi_j P_j(r)}{\sum_k \chi_k P_k(r)}. \tag{1}
# $$
#
# The paper writes $\Pr[C]$, $\Pr[r \mid C]$ and $\Pr[C \mid r]$ for the prevalence, the density and
# the posterior of a class $C$.
#
# Most of machine learning estimates the posterior directly, and so builds the prevalence of the
# training set into the model. The paper's starting point is to keep the two ingredients apart. That
# lets a model move to a population with other prevalences, a change known as **label shift**.
#
# It also separates two kinds of uncertainty. Where two classes overlap, the posterior stays below 1
# even if we know both ingredients perfectly. That uncertainty is **aleatoric**, and no amount of
# training data removes it. Uncertainty about the ingredients themselves is **epistemic**, and more
# data or a better model reduces it. For now we suppose that there is only the first kind.
# [The uncertainty budget](budget.ipynb) adds the second.
#
# ## Three classes that we know exactly
#
# The paper's example has three classes, and a measurement $r = (x, y)$ in the plane. Class $j$ is a
# Gaussian cloud with the mean $\mu_j$ and the covariance matrix $\Sigma_j$, whose determinant is
# $|\Sigma_j|$. With $z = r - \mu_j$,
#
# $$
# P_j(r) = \frac{\exp\left(-\tfrac12 z^\top \Sigma_j^{-1} z\right)}
# {2\pi\,|\Sigma_j|^{1/2}}. \tag{41}
# $$
#
# The covariances are diagonal. Each lists the variance of $x$ and then that of $y$:
#
# $$
# \begin{aligned}
# \Sigma_1 &= \operatorname{diag}(0.49,\ 0.09), \\
# \Sigma_2 &= \operatorname{diag}(0.16,\ 0.64), \\
# \Sigma_3 &= \operatorname{diag}(0.25,\ 0.01).
# \end{aligned} \tag{42a}
# $$
#
# The means of $x$ and of $y$ in classes 1, 2 and 3 are
#
# $$
# \mu_{j,x} = 0,\ 0,\ 1, \tag{42b}
# $$
#
# $$
# \mu_{j,y} = 1,\ -1,\ 0. \tag{42c}
# $$
#
# `companion.theory.gaussians.log_densities` gives the logarithms of the three densities. We mark
# one point with a cross, to follow through the chapter, and check the function there against Eq. 41
# written out. Classes count from 1 in the text and from 0 in the code.

# %%
cross = np.array([0.3, 0.4])
at_cross = gaussians.log_densities(cross)

variances = np.array([[0.49, 0.09], [0.16, 0.64], [0.25, 0.01]])
means = np.array([[0, 1], [0, -1], [1, 0]])
for j in range(3):
    z = cross - means[j]
    top = np.exp(-0.5 * (z**2 / variances[j]).sum())
    density = top / (2 * np.pi * np.sqrt(variances[j].prod()))
    assert np.isclose(np.log(density), at_cross[j])
    print(f"P_{j + 1} at the cross: {density:.5f}")

# %% [markdown]
# ## Prevalence moves the boundary
#
# Leave class 3 aside, and let $\alpha$ be the prevalence of class 1. (The code calls this number
# `q`.) The joint densities at $r$ are then $\alpha P_1(r)$ for class 1 and $(1-\alpha)P_2(r)$ for
# class 2. The **Bayes classifier** chooses the class with the larger one, and no rule makes fewer
# mistakes. Its answer, which we call a **label**, is 1 when
#
# $$
# \alpha P_1(r) > (1 - \alpha) P_2(r).
# $$
#
# Divide both sides by $(1 - \alpha) P_1(r)$:
#
# $$
# \frac{\alpha}{1-\alpha} > \frac{P_2(r)}{P_1(r)} = R_{12}(r).
# $$
#
# On the left there is only the population, in the form of the *odds* of class 1. On the right there
# is only the assay, in the form of the **density ratio** $R_{12}$, which statisticians call the
# *likelihood ratio*. So there is not one best classifier but a **family**, with a member for each
# $\alpha$. Each member's boundary is a contour of the same function $R_{12}$.

# %% tags=["hide-input"]
x, y = np.meshgrid(np.linspace(-2.2, 2.6, 241), np.linspace(-2.6, 2.4, 251))
log_p = gaussians.log_densities(np.stack([x, y], axis=-1))


def draw_classes(ax, classes):
    """Shade each class's density, mark the cross, and label the axes."""
    for j in classes:
        peak = log_p[..., j].max()
        for depth in (0.5, 2, 4.5):
            levels = [peak - depth, peak]
            shade = {"colors": COLORS[j], "alpha": 0.2}
            ax.contourf(x, y, log_p[..., j], levels, **shade)
        ax.text(*means[j], j + 1, ha="center", va="center", weight="bold")
    ax.plot(*cross, "kx", markersize=8, markeredgewidth=2)
    ax.set(xlabel="$x$", ylabel="$y$", aspect="equal")


def draw_boundaries(ax, j, k, styles):
    """Draw the Bayes boundary of j and k for each prevalence in `styles`."""
    for q, style in styles.items():
        look = {"colors": "k", "linestyles": [style], "linewidths": 1.1}
        ax.contour(x, y, log_p[..., k] - log_p[..., j], [logit(q)], **look)
        ax.plot([], [], "k", ls=style, lw=1.1, label=rf"$\alpha={q}$")


fig, ax = plt.subplots(figsize=(5.2, 5.2))
draw_classes(ax, [0, 1])
dashes = {0.001: (0, (1, 3)), 0.05: ":", 0.5: "-", 0.95: "--", 0.999: "-."}
draw_boundaries(ax, 0, 1, dashes)
fig.legend(loc="outside lower center", ncols=3)
show(
    fig,
    "Two Gaussian clouds and five nested boundaries that move toward class 2 "
    "as alpha rises.",
)
ratio = np.exp(at_cross[1] - at_cross[0])
switch = ratio / (1 + ratio)
print(f"At the cross, R_12 = {ratio:.4f}.")
print(f"The boundary passes over the cross at alpha = {switch:.4f}.")

# %% [markdown]
# > **Figure 1 (A family of Bayes classifiers).** Classes 1 and 2, and the Bayes boundary between
# > them at five prevalences $\alpha$ of class 1. The commoner class 1 is, the larger its region.
# > The label of the cross changes exactly once. (The curves at the top are there because class 2 is
# > so elongated that it is the denser class again, far above class 1.)
#
# Drag the slider, or focus it and use the arrow keys, and watch for the prevalence at which the
# boundary passes over the cross.

# %% tags=["hide-input"]
prevalences = np.r_[0.001, 0.01, 0.05, uniform_grid(9), 0.99, 0.999]
answers = bayes_labels([at_cross[:2]], prevalences)[0, 0]


def frame(q):
    fig, (ax, strip) = plt.subplots(
        1, 2, figsize=(5.4, 3.8), width_ratios=[4, 1]
    )
    margin = logit(q) + log_p[..., 0] - log_p[..., 1]
    ax.contourf(x, y, margin, [-1e3, 0, 1e3], colors=COLORS[1::-1], alpha=0.15)
    draw_classes(ax, [0, 1])
    draw_boundaries(ax, 0, 1, {q: "-"})
    now = answers[prevalences == q][0]
    ax.set_title(f"The cross is labelled {now + 1}")
    strip.scatter(
        answers + 1, prevalences, c=[COLORS[j] for j in answers], s=20
    )
    strip.scatter(now + 1, q, s=160, facecolors="none", edgecolors="k")
    strip.set(xlim=(0.5, 2.5), xticks=[1, 2], xlabel="label")
    strip.set_ylabel(r"prevalence $\alpha$")
    return fig


alt = "The Bayes regions of classes 1 and 2."
slider(frame, prevalences, "Prevalence of class 1", alt, start=3)
print("Labels of the cross, as alpha rises:", *(answers + 1))

# %% [markdown]
# > **Figure (Varying the prevalence).** One member of the family at a time. The strip on the right
# > records the label of the cross at every prevalence, with a ring round the present one.
#
# ## The switch point is the ratio
#
# Now read the inequality the other way. Fix $r$, and raise $\alpha$ from 0. The odds
# $\alpha/(1-\alpha)$ climb steadily from 0 to infinity, so they pass $R_{12}(r)$ once and only
# once. Below that moment the label is 2, and above it the label is 1. Call the value of $\alpha$ at
# that moment the **switch point**, $q^\star_{12}(r)$. There the two sides are equal:
#
# $$
# R_{12}(r) = \frac{q^\star_{12}(r)}{1-q^\star_{12}(r)}.
# $$
#
# The right side can be *observed* by someone who has never seen a density: ask each member of the
# family for its label, and note where the answer changes. It is like weighing a parcel on a
# balance, which only ever says "heavier" or "lighter", by adding weights until it tips. The paper
# calls this **class switching** ([Proposition 2](switching.ipynb#proposition-2)), and credits its
# two-class form to [Langford and Zadrozny](../book/bibliography.md#langford-2005), who called it
# *probing*.
#
# With three classes we do the same for each pair, and write $R_{jk} = P_k / P_j$. Together the
# pairs determine the three-class classifier, because the best of three classes is the one that is
# preferred to each of the other two ([Construction 1](multiclass.ipynb#construction-1)).

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 2, figsize=(5.6, 6.2), sharex=True, sharey=True)
for ax, (j, k) in zip(axes.flat, pairs(3), strict=False):
    draw_classes(ax, [j, k])
    draw_boundaries(ax, j, k, {0.01: ":", 0.5: "-", 0.99: "--"})
    ax.set_title(f"Class {j + 1} against class {k + 1}")
last = axes[1, 1]
for j in range(3):
    margin = log_p[..., j] - np.delete(log_p, j, axis=-1).max(axis=-1)
    last.contourf(x, y, margin, [0, 1e3], colors=COLORS[j], alpha=0.15)
    last.contour(x, y, margin, [0], colors="k", linewidths=1.1)
draw_classes(last, range(3))
last.set_title("All three, equally common")
for ax in axes.flat:
    ax.label_outer()
handles = axes[0, 0].get_legend_handles_labels()
fig.legend(*handles, loc="outside lower center", ncols=3)
show(
    fig,
    "Boundaries for each pair of the three Gaussians, and the three-class "
    "regions they make.",
)

# %% [markdown]
# > **Figure 3 (Three pairs make one classifier).** The three pairwise families, where $\alpha$ is
# > the prevalence of the class named first. The last panel is the three-class Bayes classifier for
# > equal prevalences. Its borders are pieces of the solid pairwise curves.
#
# To check the last panel, we ask each pair for its label at $\alpha = 1/2$, at every pixel, and
# count the wins of each class.

# %% tags=["hide-input"]
votes = bayes_labels(log_p.reshape(-1, 3), [0.5])[:, :, 0]
wins = np.stack([(votes == j).sum(axis=0) for j in range(3)], axis=1)
assert (wins.max(axis=1) == 2).all()
assert (wins.argmax(axis=1) == log_p.argmax(axis=-1).ravel()).all()
print(f"At all {len(wins):,} pixels, the densest class wins both its pairs.")

# %% [markdown]
# ## Recovering the ratios from labels
#
# Here is the experiment. We draw points, and ask each pair's Bayes classifier for a label at every
# prevalence on a **grid**, a fixed list such as $0.01, 0.02, \dots, 0.99$. Only those labels go to
# `companion.RatioBounds.from_labels`.
#
# A grid cannot show the switch exactly, only the two grid points between which it happened. Suppose
# that a label is 2 at $\alpha = 0.75$ and 1 at $\alpha = 0.80$. The odds there are 3 and 4, so we
# learn that $3 \le R_{12} \le 4$. Each ratio thus comes back as an interval.

# %%
rng = np.random.default_rng(seed)
points, classes = gaussians.sample([per_class] * 3, rng)
truth = gaussians.log_densities(points)
grid = uniform_grid(grid_size)

labels = bayes_labels(truth, grid)  # shape (pairs, points, grid)
bounds = RatioBounds.from_labels(labels, grid)

# Entry [i, j, k] is log P_k - log P_j at point i.
true_log_ratios = truth[:, None, :] - truth[:, :, None]
with np.errstate(divide="ignore"):
    log_lower = np.log(bounds.lower)
    log_upper = np.log(bounds.upper)
inside = (log_lower <= true_log_ratios) & (true_log_ratios <= log_upper)
assert inside.all()
print(f"The intervals hold the true ratios at all {len(inside):,} points.")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.2, 3.8))
true = true_log_ratios[:, 0, 1]
shown = np.flatnonzero(abs(true) < 9)[:: max(1, per_class // 200)]
low, high = np.clip([log_lower[shown, 0, 1], log_upper[shown, 0, 1]], -10, 10)
ax.vlines(true[shown], low, high, color=COLORS[1], alpha=0.6)
ax.axline((0, 0), slope=1, color="k", linewidth=0.6)
ax.set(xlim=(-9, 9), ylim=(-9, 9), xlabel=r"true $\log R_{12}$")
ax.set_ylabel("interval from labels")
show(
    fig,
    "Recovered intervals hug the true log ratio in the middle, and are open "
    "at both ends.",
)
open_ended = np.isinf(log_lower[:, 0, 1]) | np.isinf(log_upper[:, 0, 1])
print(f"Intervals for R_12 with an open end: {open_ended.mean():.1%}")

# %% [markdown]
# > **Figure (Intervals from labels).** Each blue stroke is one point's interval for $\log R_{12}$,
# > drawn above its true value. Every stroke meets the diagonal, so every interval holds the truth.
#
# In the middle the intervals are short. At the sides they run off the plot: a label that never
# switches tells us that the ratio is beyond the grid, and not how far beyond. Unless a class is
# very rare, that does little harm, since those are the easy points.
#
# ## From ratios to probabilities, in any population
#
# Let a new population have the prevalences $\chi_1,\chi_2,\chi_3$. Divide the numerator and the
# denominator of Eq. 1 by $P_j$, and the densities drop out:
#
# $$
# \begin{aligned}
# p_j(r) &= \frac{\chi_j}{\sum_k \chi_k P_k(r) / P_j(r)} \\
# &= \frac{\chi_j}{\sum_k \chi_k R_{jk}(r)}.
# \end{aligned}
# $$
#
# Intervals for the ratios thus give intervals for the posteriors, for *any* $\chi$ and with no more
# training. We check that they hold the truth at every sampled point, and show those of the cross.

# %%
cross_bounds = RatioBounds.from_labels(bayes_labels([at_cross], grid), grid)
populations = {"equal": np.ones(3) / 3, "class 1 rare": [0.05, 0.9, 0.05]}
rows = {}
for name, chi in populations.items():
    low, high = bounds.posterior_bounds(chi)
    exact = softmax(truth + np.log(chi), axis=1)  # Eq. 1
    assert ((low - 1e-9 <= exact) & (exact <= high + 1e-9)).all()

    low, high = cross_bounds.posterior_bounds(chi)
    exact = softmax(at_cross + np.log(chi))
    for j in range(3):
        rows[f"{name}: class {j + 1}"] = low[0, j], exact[j], high[0, j]
pd.DataFrame(rows, index=["low", "true posterior", "high"]).T.round(4)

# %% [markdown]
# > **Table (One point in two populations).** The posterior of each class at the cross, between the
# > bounds found from labels alone. The prevalences are first equal, and then $(0.05, 0.9, 0.05)$.
#
# The measurement is the same in both halves of the table, and the likeliest class is not. One set
# of labels served for both.
#
# ## When the labels fit no probabilities
#
# All this assumed that the labels came from Bayes classifiers. A trained network makes no such
# promise. It will switch *somewhere*, and we can turn the switch into a number, but is that number
# a ratio of densities?
#
# Three classes give us a test, because true ratios must multiply (Eq. 26):
#
# $$
# R_{12}\,R_{23} = \frac{P_2}{P_1}\,\frac{P_3}{P_2} = R_{13}.
# $$
#
# We call a point **consistent** if some densities fit all three of its intervals. Let us bias one
# classifier, that of classes 1 and 3, so that it takes class 3 to be five times as dense as it is.
# Taken alone it shows no fault, since its label still switches just once. The fault appears only
# when we compare it with the other two.

# %%
biased = bayes_labels(truth + np.log([1, 1, 5]), grid)
one_biased = labels.copy()
one_biased[1] = biased[1]  # the pair of classes 1 and 3
faulty = RatioBounds.from_labels(one_biased, grid)
caught = ~faulty.consistent

assert bounds.consistent.all()
assert faulty.monotone.all() and caught.any()
print(f"Inconsistent points without the bias: {(~bounds.consistent).sum()}")
print(f"Inconsistent points with the bias:    {caught.sum()}")
print("At the first of them:")
print(faulty.reason(np.flatnonzero(caught)[0], names="123"))

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.2, 4.8))
ax.scatter(*points[~caught].T, s=3, color="0.75", label="consistent")
ax.scatter(*points[caught].T, s=5, color="k", label="inconsistent")
for j in range(3):
    badge = {"boxstyle": "circle", "fc": "white", "ec": COLORS[j]}
    ax.text(*means[j], j + 1, ha="center", va="center", bbox=badge)
ax.set(xlabel="$x$", ylabel="$y$", aspect="equal")
ax.set(xlim=(-2.2, 2.6), ylim=(-2.6, 2.4))
fig.legend(loc="outside lower center", ncols=2, markerscale=3)
show(fig, "The inconsistent points lie where class 3 overlaps the others.")
print(f"The fault is everywhere, and shows at {caught.mean():.1%} of points.")

# %% [markdown]
# > **Figure (Where the fault shows).** The sampled points, with one of the three classifiers
# > biased. At a black point the three intervals contradict each other.
#
# We needed no true classes to catch the fault. At a black point *no densities at all* could have
# produced the three answers, so they support no statement of confidence. The test is one-sided,
# though. The grey points suffer from the same fault, and their wide intervals hide it.
#
# ## Why not just read the model's score?
#
# Many classifiers report a score, and the usual way to get a probability is to fit a curve from
# that score to the observed class frequencies, which is called *recalibration*. It needs only one
# model, and where the score is informative it is usually the better choice. Class switching asks
# for less: only labels, from a model that can be trained with class weights. It therefore still
# applies when there is no score, or when the model is too simple for its score to put the points in
# the right order. It also comes with a test, which we have just seen, that needs no true classes.
# [When is this the right tool?](right_tool.ipynb) measures where the method wins and where it
# loses, and [its table of what to use](right_tool.ipynb#what-to-use) can be read now.
#
# > **Take-away.** Treat the prevalence as a variable. The prevalence at which a point's label
# > switches measures its density ratio, and the ratios give the posterior in any population. With
# > three or more classes they must also multiply correctly, which puts the classifier to a test.
#
# ## Exercises
#
# > **Exercise 1.** A grid spends many questions on each point. Find the switch point of the cross
# > by bisection instead, using only labels. How close do twenty questions get?

# %% [markdown] tags=["solution"]
# **Solution.** We start by knowing that the switch point lies between 0 and 1, and ask for the
# label at the middle. If it is 1, the switch has already happened, so it lies in the lower half. If
# it is 2, it lies in the upper half. This reasoning is sound because the label switches only once.
# Each answer halves the interval, so twenty leave a width of $2^{-20}$, about a millionth. An even
# grid would need a million questions to match that.

# %% tags=["solution"]
below = 0.0
above = 1.0
for _ in range(20):
    middle = (below + above) / 2
    if bayes_labels([at_cross[:2]], [middle]).item() == 0:
        above = middle
    else:
        below = middle
assert below <= switch <= above
print(f"The switch lies in [{below:.7f}, {above:.7f}].")
print(f"The truth is {switch:.7f}.")

# %% [markdown]
# > **Exercise 2.** Suppose that *every* classifier takes class 3 to be five times as dense as it
# > is. How many points are inconsistent now? Are the posteriors right?

# %% [markdown] tags=["solution"]
# **Solution.** None is inconsistent. Both $R_{13}$ and $R_{23}$ are now five times too large, so
# the factor appears on both sides of $R_{12} R_{23} = R_{13}$, and the equation still holds. But
# the posteriors are those of the functions $P_1$, $P_2$ and $5 P_3$, and give class 3 too much.
# Consistency says that the answers at a point *can* be interpreted as probabilities. It does not
# say that those probabilities are the true ones.

# %% tags=["solution"]
all_biased = RatioBounds.from_labels(biased, grid)
low, high = all_biased.posterior_bounds(np.ones(3) / 3)
exact = softmax(truth, axis=1)
missed = ((exact < low - 1e-9) | (exact > high + 1e-9)).any(axis=1)
assert all_biased.consistent.all() and missed.any()
print(f"Inconsistent points: {(~all_biased.consistent).sum()}")
print(f"Points whose bounds miss the true posterior: {missed.mean():.1%}")

# %% [markdown]
# > **Exercise 3.** In a screening population, one sample in a thousand is in class 1. Does the grid
# > still pin down $p_1$ for the members of that class? Compare it with a grid of the same size
# > whose log odds, $\log[\alpha / (1 - \alpha)]$, are evenly spaced.

# %% [markdown] tags=["solution"]
# **Solution.** It does not. With $\chi = (0.001, 0.5, 0.499)$, Eq. 1 divided through by
# $\chi_1 P_1$ becomes
#
# $$
# p_1 = \frac{1}{1 + 500 R_{12} + 499 R_{13}}.
# $$
#
# To know $p_1$ we must know ratios of about $1/500$ and less. A grid that starts at $0.01$ can only
# say that they are at most $1/99$, which allows any $p_1$ from about $0.09$ to 1. A grid that is
# even in log odds spends some of its points far out, and does much better. A grid should extend
# well beyond the rarest prevalence that it is meant to serve.

# %% tags=["solution"]
grids = {"even": grid, "log-odds": expit(np.linspace(-12, 12, grid_size))}
widths = {}
for name, candidate in grids.items():
    asked = bayes_labels(truth[classes == 0], candidate)
    found = RatioBounds.from_labels(asked, candidate)
    low, high = found.posterior_bounds([0.001, 0.5, 0.499])
    widths[name] = (high - low)[:, 0].mean()
    print(f"Mean width for p_1, {name} grid: {widths[name]:.3f}")
assert widths["log-odds"] < widths["even"] / 2

# %% [markdown]
# ## Further reading
#
# This chapter follows Sections 1 and 5.1 of the paper.
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) read probabilities from reweighted
# two-class classifiers. [Saerens, Latinne and Decaestecker](../book/bibliography.md#saerens-2002)
# move a classifier's posteriors to new prevalences, and estimate those prevalences too.
# [Hüllermeier and Waegeman](../book/bibliography.md#hullermeier-2021) introduce the two kinds of
# uncertainty.
