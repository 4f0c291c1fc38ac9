# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # An uncertainty budget
#
# A classifier reports: "class 1, with a 12% chance that I am wrong." Part of that uncertainty is a
# fact about the classes, which overlap. But the figure itself came from finite data, an imperfect
# model and a guess at the prevalence. **How wrong can the 12% be, and what would fix it?**
# Measurement scientists answer such questions with a *budget*: a list of the sources of error, with
# a size for each. The paper draws up the list. We fill in the sizes, on a problem where we know the
# truth and can switch each source on alone.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - tell aleatoric from epistemic uncertainty, and compute the first;
# > - name the sources of error in a reported uncertainty, and say what reduces each;
# > - explain why an interval from class switching is not a confidence interval.

# %% tags=["parameters"]
seed = 0  # seeds the repeated samples (0 or more)
repeats = 30  # samples over which a random error is averaged (20 to 1,000)
prevalence = 0.8  # class 1's true test prevalence (0.1 to 0.9)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, use_style
from companion.theory.budget import inherent_uncertainty, prevalence_bracket

check_parameters(
    globals(),
    seed=integer(0),
    repeats=integer(20, 1000),
    prevalence=number(0.1, 0.9),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two kinds of uncertainty
#
# Toss a coin that you know to be fair. You cannot say how it will land, and studying the coin will
# not help. That is **aleatoric** uncertainty. Now toss a bent coin that you have never seen. You
# are also unsure of its *probability* of heads, and that uncertainty shrinks with every toss that
# you watch. It is **epistemic**.
#
# A classifier has both kinds. Two people with the same measurement may be in different classes, as
# with the fair coin. And we do not know the densities or the prevalence exactly, as with the bent
# one. The paper's point is that the first kind is defined by the class densities. A classifier that
# stands for no densities has no aleatoric uncertainty to estimate, and so nothing to build a budget
# on. That is why the earlier chapters asked when there are densities behind the labels.
#
# ## Inherent uncertainty
#
# Suppose that we know the densities and the test prevalence $\chi$ exactly. At $r$ we name the
# class with the largest posterior $p_j$, and are still wrong whenever the sample belongs to
# another.
#
# > **Definition 2 (Inherent uncertainty).** The inherent, or irreducible, uncertainty at $r$ is
# >
# > $$
# > \begin{aligned}
# > u(r) &= 1 - \max_j p_j(r) \\
# > &= 1 - \max_j \frac{\chi_j P_j}{\sum_k \chi_k P_k}.
# > \end{aligned} \tag{7}
# > $$
#
# This is the aleatoric part, and `companion.theory.budget.inherent_uncertainty` computes it. In our
# problem both classes are normal. Class 1 has the mean $-1$ and the standard deviation 1. Class 2
# has the mean 1 and is broader, with the standard deviation 1.5, as when healthy people are alike
# and patients vary.

# %%
means = np.array([-1, 1])
scales = np.array([1, 1.5])
chi = np.array([prevalence, 1 - prevalence])


def densities(points):
    return norm.pdf(points[:, None], means, scales)


def sample(n):
    """Measurements and classes of n members of the test population."""
    classes = (rng.random(n) > prevalence).astype(int)
    return rng.normal(means[classes], scales[classes]), classes


r = np.linspace(-7, 9, 801)
cells = densities(r) / densities(r).sum(axis=0)  # chance of each r, by class
population = cells @ chi
u = inherent_uncertainty(densities(r), chi)

# %% tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, 1, figsize=(5.4, 4), sharex=True)
for j, joint in enumerate((chi * densities(r)).T):
    look = {"color": COLORS[j], "alpha": 0.4, "label": f"class {j + 1}"}
    top.fill_between(r, joint, **look)
top.set(ylabel=r"joint density $\chi_j P_j(r)$")
top.legend()
bottom.plot(r, u, "k")
bottom.set(xlim=(-4.5, 5), ylim=(0, 0.52), xlabel="measurement $r$")
bottom.set_ylabel("uncertainty $u(r)$")
show(
    fig,
    "Two overlapping classes. The inherent uncertainty peaks where their "
    "joint densities are most nearly equal.",
)
print(f"Averaged over the population, u is {u @ population:.4f}.")


# %% [markdown]
# > **Figure (Inherent uncertainty).** Above, the two joint densities. Below, the probability that
# > the Bayes label is wrong. It is $1/2$ wherever the joint densities are equal, and less
# > everywhere else.
#
# The definition makes a prediction that we can test. Among samples with $u(r)$ near 0.3, the Bayes
# classifier should be wrong three times in ten. The mean of $u$ is thus its error rate, known as
# the *Bayes error*, and no classifier that sees only $r$ can do better.

# %% tags=["hide-input"]
points, classes = sample(200_000)
stated = inherent_uncertainty(densities(points), chi)
wrong = (densities(points) * chi).argmax(axis=1) != classes

names = [f"{i / 10} to {(i + 1) / 10}" for i in range(5)]
band = pd.cut(stated, np.arange(6) / 10, labels=names)
outcomes = pd.DataFrame({"Mean of u": stated, "Share wrong": wrong})
groups = outcomes.groupby(band, observed=True)
by_band = groups.mean()
gap = by_band["Mean of u"] - by_band["Share wrong"]
assert (abs(gap) < 2 / np.sqrt(groups.size())).all()
by_band.round(3)


# %% [markdown]
# > **Table (Inherent uncertainty against errors).** 200,000 samples, grouped by their inherent
# > uncertainty. In each group the Bayes label is wrong about as often as $u$ says.
#
# The uncertainty is irreducible only for a given measurement and a given population. Measuring a
# second antibody could lower $u$, but more training data cannot.
#
# ## Sources of error in the estimate
#
# In practice both ingredients of Eq. 7 are estimates, which we mark with a tilde. Let
# $\epsilon_\chi(j)$ be the error in the prevalence of class $j$, and $\epsilon_{\rm dist}(j)$ the
# error in its density at $r$:
#
# $$
# \begin{aligned}
# \tilde\chi_j &= \chi_j + \epsilon_\chi(j), \\
# \tilde P_j &= P_j + \epsilon_{\rm dist}(j).
# \end{aligned}
# $$
#
# Put the estimates into Eq. 7, and add a term $\epsilon_{\rm num}$ for whatever the computation
# itself gets wrong. The uncertainty that we report is
#
# $$
# \begin{aligned}
# \tilde u(r) = {} & 1 - \max_j
# \frac{\tilde\chi_j \tilde P_j}{\sum_k \tilde\chi_k \tilde P_k} \\
# & + \epsilon_{\rm num}.
# \end{aligned} \tag{8}
# $$
#
# (Each class in the sum carries its own errors; see the [errata](errata.ipynb#typo-eq-8).) The gap
# between $\tilde u$ and $u$ is the epistemic part. The paper traces it to six causes.
#
# - **Sampling of the training set.** Another sample would have given other densities.
# - **Model form.** The models that we allow (the *hypothesis set*) may not include the truth. This
#   is also called *misspecification*.
# - **Optimisation.** Training may stop short of the best model that we allow.
# - **Sampling for the prevalence.** It, too, is estimated from finitely many samples.
# - **Bias in the prevalence.** We may estimate it by a biased method, or assume a wrong value, a
#   *bad prior*.
# - **Binning.** Class switching on a grid gives only an interval for each ratio.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.4, 5))
blue = "#BFE0F5"
red = "#F4C3A5"
yellow = "#F7F0A0"
grey = "0.88"


def label(x, y, text, colour="white", ha="center", **style):
    box = {"boxstyle": "round,pad=0.35", "fc": colour, "ec": "0.3"}
    ax.text(x, y, text, ha=ha, va="center", bbox=box, **style)


def arrow(start, end, width):
    look = {"arrowstyle": "-|>", "color": "0.2", "linewidth": width}
    look |= {"shrinkA": 0, "shrinkB": 0}
    ax.annotate("", end, start, arrowprops=look, zorder=1)


def rib(side, tip, foot, title, causes):
    arrow((2.2 * side, tip), (0, foot), 1.6)
    label(2.5 * side, tip, title, weight="bold")
    for i, (text, colour) in enumerate(causes.items()):
        along = 0.92 * (len(causes) - i) / (len(causes) + 1)
        x = 2.2 * side * along
        y = foot + (tip - foot) * along
        arrow((x + 0.7 * side, y), (x, y), 1)
        label(x + 0.7 * side, y, text, colour, "left" if side > 0 else "right")


arrow((0, 9.6), (0, 0.75), 3)
label(0, 9.6, "inherent uncertainty $u(r)$", weight="bold")
label(0, 0.4, r"reported uncertainty $\tilde u(r)$", weight="bold")
in_densities = {"sampling": blue, "model form": red, "optimisation": red}
in_prevalence = {"sampling": blue, "bias, or a bad prior": yellow}
rib(-1, 8.3, 2.6, r"densities, $\epsilon_{\rm dist}$", in_densities)
rib(1, 8.3, 4.8, r"prevalence, $\epsilon_\chi$", in_prevalence)
rib(1, 3.9, 1.5, r"numerics, $\epsilon_{\rm num}$", {"binning": grey})
ax.set(xlim=(-4.6, 4.8), ylim=(0, 10))
ax.axis("off")
show(
    fig,
    "A fishbone diagram from inherent to reported uncertainty. Sampling, "
    "model form and optimisation feed the densities; sampling and bias feed "
    "the prevalence; binning feeds numerics.",
)

# %% [markdown]
# > **Figure 2 (Where reported uncertainty comes from).** The spine carries the inherent
# > uncertainty, and each rib adds an error to it. Sampling (blue) shrinks with more data. Model
# > form and optimisation (red) do not, and are hard to detect without the truth. Bias (yellow)
# > depends on how the prevalence is found, and binning (grey) on the grid.
#
# ## Measuring each source
#
# Here is a whole analysis, with an option for each cause. With every option at its default, it is
# perfect.
#
# 1. **Learn the ratio** by logistic regression, on `train` samples of each class. It fits a
#    polynomial to $\log R_{12}$. The true one is a parabola, so `degree=1` is a wrong model. With
#    `steps`, gradient descent is cut short.
# 2. **Find the prevalence**, either by maximum likelihood from `test` unlabelled samples (we
#    explain how [below](#a-bracket-is-not-a-confidence-interval)), or by assuming a `prior`.
# 3. **Bin the ratio** on a `grid` of that many prevalences, as class switching would, and report
#    $\tilde u$.


# %%
def learn(train, degree, steps):
    """Fit log R_12 at equal prevalences, and return it at every r."""
    seen = cells  # the frequency of each r in each class
    if train is not None:
        seen = rng.multinomial(train, cells.T).T / train
    features = np.vander(r / 2, degree + 1)  # the powers of r / 2
    if steps is None:
        rows, labels = np.nonzero(seen)
        model = LogisticRegression(
            C=1e12, solver="newton-cholesky", tol=1e-9, fit_intercept=False
        )
        model.fit(features[rows], labels, sample_weight=seen[rows, labels])
        return model.decision_function(features)
    weights = np.zeros(degree + 1)
    for _ in range(steps):  # gradient descent on the same loss
        residual = seen.sum(axis=1) * expit(features @ weights) - seen[:, 1]
        weights -= features.T @ residual / 2
    return features @ weights


def analyse(
    train=None, degree=2, steps=None, test=None, prior=None, grid=None
):
    """Return the reported uncertainty at every r."""
    log_ratio = learn(train, degree, steps)
    assumed = chi if prior is None else [prior, 1 - prior]
    if test is not None:
        drawn = rng.choice(log_ratio, test, p=population)
        assumed, _ = prevalence_bracket(RatioBounds.from_log_ratios([drawn]))
    alphas = None if grid is None else uniform_grid(grid)
    bounds = RatioBounds.from_log_ratios([log_ratio], alphas)
    return 1 - bounds.posterior(assumed).max(axis=1)


assert np.allclose(analyse(), u, atol=1e-5)

# %% [markdown]
# We switch on one cause at a time, and then five together. The *size* of an error is the mean of
# $|\tilde u - u|$ over the test population, and over repeated samples where it is random. The bad
# prior takes the odds of class 1 to be a quarter of what they are. It replaces the test sample, so
# it is not among the five.


# %%
def misses(**options):
    """The reported uncertainty less the true one, for each repeat."""
    times = repeats if "train" in options or "test" in options else 1
    return np.array([analyse(**options) - u for _ in range(times)])


def size(miss):
    return np.abs(miss).mean(axis=0) @ population


bad_prior = expit(logit(prevalence) - np.log(4))
found = {
    "training sample": misses(train=200),
    "model form": misses(degree=1),
    "optimisation": misses(steps=20),
    "test sample": misses(test=200),
    "binning": misses(grid=19),
    "all five": misses(train=200, degree=1, steps=20, test=200, grid=19),
    "bad prior": misses(prior=bad_prior),
}
# %% tags=["hide-input"]
sizes = {name: size(miss) for name, miss in found.items()}
biases = {name: miss.mean(axis=0) @ population for name, miss in found.items()}
assert min(sizes.values()) > 0.001

print(f"The prevalence is {prevalence:.3f}; the bad prior is {bad_prior:.3f}.")
print(f"The first five sizes add up to {sum(list(sizes.values())[:5]):.4f}.")
budget = pd.DataFrame({"Size": sizes, "Bias": biases})
budget.round(4) + 0  # adding 0 turns -0.0 into 0.0

# %% [markdown]
# > **Table (The budget).** The error in the reported uncertainty from each cause. The bias is the
# > mean of $\tilde u - u$ with its sign, so a negative bias is overconfidence.
#
# The five sizes need not add up to the size of all five together. Errors of opposite sign cancel,
# and one error feeds another: a wrong ratio also biases the estimated prevalence. A single number
# also hides *where* each error falls, so we draw them.

# %% tags=["hide-input"]
tints = {
    "training sample": COLORS[1],
    "test sample": COLORS[1],
    "model form": COLORS[0],
    "optimisation": COLORS[0],
    "bad prior": COLORS[4],
    "binning": "0.45",
}
fig, axes = plt.subplots(3, 2, figsize=(5.4, 6), sharex=True, sharey=True)
for ax, (name, tint) in zip(axes.flat, tints.items(), strict=True):
    curves = (u + found[name][:12]).T
    opacity = 0.4 if curves.shape[1] > 1 else 1
    ax.plot(r, curves, color=tint, alpha=opacity, linewidth=1.3)
    ax.plot(r, u, "k--", linewidth=0.9)
    ax.set(title=name, xlim=(-6, 4), xlabel="measurement $r$")
    ax.set_ylabel(r"reported $\tilde u(r)$")
    ax.label_outer()
show(
    fig,
    "The reported uncertainty under each of six sources of error, beside "
    "the dashed true curve.",
)
true_log_ratio = np.log(densities(r)[:, 1] / densities(r)[:, 0])
early, full = abs(np.array([learn(None, 2, 20), true_log_ratio])) @ population
assert early < full
print(
    f"The mean of |log R_12| is {full:.2f}, or {early:.2f} if we stop early."
)


# %% [markdown]
# > **Figure (Six sources of error).** The reported uncertainty under each cause alone, with the
# > true one dashed. For the two kinds of sampling, twelve repeats are drawn.
#
# Each source distorts the curve in its own way. Sampling scatters it. The linear model cannot
# represent the return of the broad class on the far left, and grows ever surer of class 1 there.
# Stopping early leaves the ratios, on average, too near 1, where they started. A bad prior shifts
# every decision towards one class, and binning turns the curve into a staircase.
#
# ### A scale on which errors do add
#
# For two classes there is a scale on which the bookkeeping is exact. It is the *log odds* of the
# posterior, $z = \log(p_1 / p_2)$.
#
# > **Beyond the paper (Errors add in log odds).** For two classes, let $a$ be the error in
# > $\log(\chi_1/\chi_2)$, and $b$ the error in $\log R_{12}(r)$. The error in $z$ is exactly
# > $a - b$, and
# >
# > $$
# > |\tilde u - u| \le |a - b| / 4 .
# > $$
#
# *Proof.* By Eq. 1, $p_1 / p_2 = \chi_1 P_1 / (\chi_2 P_2)$. Take logarithms:
#
# $$
# z = \log(\chi_1 / \chi_2) - \log R_{12}.
# $$
#
# So the two errors enter $z$ as $a - b$. Next, $u$ is the smaller of the two posteriors, which is
#
# $$
# u = \frac{1}{1 + e^{|z|}} .
# $$
#
# Its slope in $z$ has the size $u (1 - u)$, which is at most $1/4$. So $u$ moves by at most a
# quarter as much as $z$ does. $\square$
#
# The slope is steepest where $u$ is $1/2$. So a given error does the most harm near the boundary,
# and little where the label is clear. We check both claims with the wrong model and the bad prior
# together.

# %% tags=["hide-input"]
a = logit(bad_prior) - logit(prevalence)
b = learn(None, 1, None) - true_log_ratio
z = logit(prevalence) - true_log_ratio

reported = analyse(degree=1, prior=bad_prior)
assert np.allclose(reported, expit(-abs(z + a - b)))
assert (abs(reported - u) <= abs(a - b) / 4 + 1e-9).all()
print(f"The mean error in u is {size([reported - u]):.4f},", end=" ")
print(f"and the mean of its bound is {size([a - b]) / 4:.4f}.")


# %% [markdown]
# ## How each error falls with effort
#
# The budget above is for one setting of the options. What matters for planning is how each error
# responds to more samples, more grid points or more steps. On logarithmic axes, an error that falls
# like $1/\sqrt n$ is a line of slope $-1/2$, and one that falls like $1/n$ has the slope $-1$.

# %% tags=["hide-input"]
samples = [100, 400, 1600, 6400]
efforts = {
    "training sample": ("train", samples, {}),
    "the same, wrong model": ("train", samples, {"degree": 1}),
    "test sample": ("test", samples, {}),
    "binning": ("grid", [9, 39, 159, 639], {}),
    "optimisation": ("steps", [4, 16, 64, 256], {}),
}
curves = {}
slopes = {}
for name, (option, values, fixed) in efforts.items():
    curves[name] = [size(misses(**{option: n}, **fixed)) for n in values]
    slopes[name] = np.polyfit(np.log(values), np.log(curves[name]), 1)[0]

assert abs(slopes["training sample"] + 0.5) < 0.2
assert abs(slopes["test sample"] + 0.5) < 0.2
assert abs(slopes["binning"] + 1) < 0.15
assert curves["optimisation"][-1] < curves["optimisation"][0] / 20
assert curves["the same, wrong model"][-1] > 0.9 * sizes["model form"]

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.4, 4.8))
tints = [COLORS[1], COLORS[0], COLORS[5], "0.45", COLORS[3]]
for name, tint, marker in zip(curves, tints, "osD^v", strict=True):
    effort = efforts[name][1]
    ax.loglog(effort, curves[name], marker=marker, color=tint, label=name)
ax.axhline(sizes["model form"], color=COLORS[0], ls=":", label="model form")
ax.set_xlabel("effort: samples, grid points or steps")
ax.set_ylabel("size of the error")
fig.legend(loc="outside lower center", ncols=2)
show(
    fig,
    "Errors fall with effort, except that a wrong model levels off at its "
    "model-form error.",
)
for name in "training sample", "test sample", "binning":
    print(f"Slope of the error from {name}: {slopes[name]:.2f}")

# %% [markdown]
# > **Figure (Error against effort).** The size of each error as we spend more on it. The dotted
# > line is the error of the wrong model with unlimited data.
#
# Sampling errors halve, roughly, when the data are quadrupled. Binning error halves when the grid
# is doubled. Optimisation error collapses once there are enough steps, though only because this
# problem is *convex*, with no false minimum to get stuck in. Model-form error is a floor that no
# amount of data lowers.
#
# ## A bracket is not a confidence interval
#
# Our analysis estimated the prevalence without a single label, a task known as *quantification*.
# Here is how. By Eq. 48, the population's density at a test point $r_i$ is
#
# $$
# Q(r_i) = P_1(r_i) \, \big[ \chi_1 + (1 - \chi_1) R_i \big],
# $$
#
# where $R_i$ is short for $R_{12}(r_i)$. *Maximum likelihood* picks the $\chi_1$ that makes the
# product of these densities largest, or equally the sum of their logarithms. The factor $P_1(r_i)$
# is unknown, but it does not depend on $\chi_1$, so we may drop it. The estimate $\hat\chi_1$
# therefore maximises
#
# $$
# L(\chi_1) = \sum_i \log\big[ \chi_1 + (1 - \chi_1) R_i \big],
# $$
#
# which needs only the ratios. But class switching gives an interval for each ratio. What becomes of
# the estimate?
#
# > **Beyond the paper (Bracketing a prevalence).** For two classes, let each ratio $R_i$ lie in an
# > interval $[\ell_i, h_i]$. Then $\hat\chi_1$ is at least the estimate from all the upper ends,
# > and at most the estimate from all the lower ends.
#
# *Proof.* The slope of $L$ in $\chi_1$ is
#
# $$
# L'(\chi_1) = \sum_i \frac{1 - R_i}{\chi_1 + (1 - \chi_1) R_i}.
# $$
#
# It falls as $\chi_1$ rises, so the maximum is where it stops being positive. The derivative of its
# $i$-th term in $R_i$ is
#
# $$
# \frac{-1}{\big[ \chi_1 + (1 - \chi_1) R_i \big]^2},
# $$
#
# which is negative. Raising any ratio thus lowers the slope everywhere, and the maximum can only
# move to the left. $\square$
#
# `companion.theory.budget.prevalence_bracket` gives the two ends of this **bracket**. It looks just
# like a confidence interval, so let us compare it with one: the estimate from exact ratios, give or
# take 1.96 standard errors. The standard error is $1/\sqrt{-L''}$ at the estimate, and $-L''$ is
# the sum of the squares of the terms of $L'$. That is a large-sample approximation, and we run only
# 100 surveys of each size, so do not expect exactly 95%.


# %%
def survey(n, grid):
    """From n unlabelled points: the 95% interval, and the bracket."""
    points, _ = sample(n)
    P1, P2 = densities(points).T
    ratios = P2 / P1

    exact = RatioBounds.from_log_ratios([np.log(ratios)])
    estimate = prevalence_bracket(exact)[0][0]  # here both ends are equal
    terms = (1 - ratios) / (estimate + (1 - estimate) * ratios)
    margin = 1.96 / np.sqrt((terms**2).sum())

    binned = RatioBounds.from_log_ratios([np.log(ratios)], grid)
    low, high = prevalence_bracket(binned)
    assert low[0] <= estimate <= high[0]
    return (estimate - margin, estimate + margin), (low[0], high[0])


# %% tags=["hide-input"]
surveys = {}
summary = {}
for n in (100, 1000, 10_000):
    surveys[n] = np.array([survey(n, uniform_grid(99)) for _ in range(100)])
    low, high = surveys[n].T
    width = (high - low).mean(axis=1)
    holds = ((low <= prevalence) & (prevalence <= high)).mean(axis=1)
    summary[f"{n:,}"] = {
        "bracket: width": width[1],
        "bracket: coverage": holds[1],
        "95% interval: width": width[0],
        "95% interval: coverage": holds[0],
    }
summary = pd.DataFrame(summary).rename_axis(columns="test points")

small = summary["100"]
large = summary["10,000"]
assert large["bracket: width"] > 0.8 * small["bracket: width"]
assert small["bracket: coverage"] < 0.5
assert summary.loc["95% interval: coverage"].min() > 0.8
summary.round(3)

# %% [markdown]
# > **Table (Bracket against confidence interval).** The mean width of each, and its *coverage*: the
# > share of the 100 surveys in which it holds the true prevalence.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(5.4, 3.6), sharey=True)
for ax, n in zip(axes, [100, 10_000], strict=True):
    interval, bracket = surveys[n][:15].transpose(1, 2, 0)
    x = np.arange(1, 16)
    ax.vlines(x, *interval, color=COLORS[5], lw=1.5, label="95% interval")
    ax.vlines(x, *bracket, color="0.2", lw=4, label="bracket")
    ax.axhline(prevalence, color=COLORS[0], ls="--", lw=1, label="truth")
    ax.set(title=f"{n:,} test points", xlabel="survey", xticks=[1, 5, 10, 15])
axes[0].set_ylabel("prevalence of class 1")
handles = ax.get_legend_handles_labels()
fig.legend(*handles, loc="outside lower center", ncols=3)
show(
    fig,
    "Confidence intervals shrink with the sample. Brackets keep their "
    "width, and in small surveys they often miss.",
)
print(
    "Bracket widths, as surveys grow:", *summary.loc["bracket: width"].round(3)
)

# %% [markdown]
# > **Figure (Fifteen surveys of each size).** The confidence interval shrinks as the survey grows.
# > The bracket does not.
#
# The bracket always holds the *estimate* that exact ratios would have given. In a small survey it
# seldom holds the *truth*, and in a large one it has not shrunk. It measures binning error, and
# takes no account of sampling. The same goes for every interval that a grid alone gives, including
# the bounds on a posterior in the [next chapter](feasible.ipynb). A narrow one says that the grid
# is fine, and not that the model is right. [A later chapter](sure_loss.ipynb#is-it-chance) widens
# such intervals to count sampling error too.
#
# > **Take-away.** The inherent uncertainty is aleatoric, and is the quantity to report. The rest is
# > epistemic: it is error in the report. More data reduce sampling error, a finer grid reduces
# > binning error, and neither mends a wrong model or a bad prior. Intervals from a grid measure
# > binning error alone.
#
# ## Exercises
#
# > **Exercise 1.** How large can $u$ be with $K$ classes? And in our problem, which prevalence
# > makes its mean largest? Is it one half?

# %% [markdown] tags=["solution"]
# **Solution.** The $K$ posteriors add up to 1, so the largest is at least $1/K$, and $u$ is at most
# $1 - 1/K$.
#
# The mean of $u$ is the Bayes error. Let the Bayes classifier for $\chi_1$ mislabel a share $e_1$
# of class 1 and a share $e_2$ of class 2, so that its error is $\chi_1 e_1 + (1 - \chi_1) e_2$. Now
# raise $\chi_1$ a little. The boundary moves, but that hardly matters, since at the boundary both
# labels are equally good. So the slope of the error is $e_1 - e_2$, and its peak is where the two
# classes are mislabelled equally often. At one half the broad class is mislabelled more, so the
# slope is negative, and the peak lies below one half.

# %% tags=["solution"]
assert np.isclose(inherent_uncertainty(np.ones(5), np.ones(5) / 5), 1 - 1 / 5)


def mislabelled(chi_1):
    """The shares of classes 1 and 2 that the Bayes classifier mislabels."""
    says_1 = chi_1 * cells[:, 0] > (1 - chi_1) * cells[:, 1]
    return cells[~says_1, 0].sum(), cells[says_1, 1].sum()


candidates = np.column_stack([uniform_grid(199), 1 - uniform_grid(199)])
rates = [inherent_uncertainty(cells, c) @ cells @ c for c in candidates]
hardest = candidates[np.argmax(rates), 0]
assert hardest < 0.5 and np.isclose(*mislabelled(hardest), atol=0.015)
print(f"The mean of u peaks at {max(rates):.3f}, where chi_1 = {hardest:.3f}.")
for chi_1 in (hardest, 0.5):
    e1, e2 = mislabelled(chi_1)
    print(f"At chi_1 = {chi_1:.3f}, e_1 = {e1:.3f} and e_2 = {e2:.3f}.")

# %% [markdown]
# > **Exercise 2.** A tempting estimate of the prevalence is to label the test points as if the
# > classes were equally common, and count. (It is known as *classify and count*.) Show that its
# > error is bias, and not sampling, and remove the bias.

# %% [markdown] tags=["solution"]
# **Solution.** Let that classifier mislabel the shares $e_1$ and $e_2$ of the two classes. Even
# with unlimited test data, the share that it calls class 1 is
#
# $$
# c = \chi_1 (1 - e_1) + (1 - \chi_1) \, e_2 .
# $$
#
# This equals $\chi_1$ only if the two kinds of mistake cancel, $\chi_1 e_1 = (1 - \chi_1) e_2$,
# which happens at just one prevalence. Everywhere else the count is pulled towards that prevalence,
# and a rare class is overcounted. If $e_1$ and $e_2$ are known, we can solve for the prevalence:
#
# $$
# \chi_1 = \frac{c - e_2}{1 - e_1 - e_2} .
# $$
#
# This is the correction of [Rogan and Gladen](../book/bibliography.md#rogan-1978), which is
# standard in epidemiology.

# %% tags=["solution"]
e1, e2 = mislabelled(0.5)
for chi_1 in (0.05, 0.95):
    classes = (rng.random(200_000) > chi_1).astype(int)
    P1, P2 = densities(rng.normal(means[classes], scales[classes])).T
    count = np.mean(P1 > P2)
    corrected = (count - e2) / (1 - e1 - e2)
    assert abs(corrected - chi_1) < 0.01 < abs(count - chi_1)
    print(f"Truth {chi_1}: count {count:.3f}, corrected {corrected:.3f}")

# %% [markdown]
# > **Exercise 3.** With 10,000 test points, about how fine must the grid be for the bracket to be
# > under a tenth as wide as the confidence interval? Predict it from the table, then check.

# %% [markdown] tags=["solution"]
# **Solution.** Each switch point is known to within one step of the grid, so the bracket's width is
# about proportional to the step. The table gives the width for 100 steps. Divide it by the width
# that we want, and multiply by 100, to get the number of steps. Each step costs a training run, so
# for a large survey binning is an expensive error to remove.

# %% tags=["solution"]
wanted = large["95% interval: width"] / 10
steps = 100 * int(np.ceil(large["bracket: width"] / wanted))
_, (low, high) = survey(10_000, uniform_grid(steps - 1))
assert 0.5 * wanted < high - low < 1.3 * wanted
print(
    f"{steps} steps give the width {high - low:.4f}; we wanted {wanted:.4f}."
)

# %% [markdown]
# ## Further reading
#
# This chapter follows Section 2.2 of the paper.
# [Hüllermeier and Waegeman](../book/bibliography.md#hullermeier-2021) survey aleatoric and
# epistemic uncertainty in machine learning.
# [Saerens, Latinne and Decaestecker](../book/bibliography.md#saerens-2002) estimate a prevalence by
# maximum likelihood, and [Bella and others](../book/bibliography.md#bella-2010) by correcting an
# average of probabilities.
