# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When is this the right tool?
#
# Class switching trains a classifier for every pair of classes at every
# prevalence. Most people who want probabilities train one model and adjust its
# score, which is far less work. **When is the extra work repaid?** It can be
# when you may retrain a classifier that draws good boundaries but has no good
# score. The table is our advice, and the rest of the chapter is its evidence.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - choose a tool for your own problem;
# > - say which errors recalibration removes, and which it cannot;
# > - say what the consistency test sees, and what it does not.
#
# ## What to use
#
# | Your case | What to use |
# |---|---|
# | You want probabilities, and may choose the model | A flexible model trained by cross-entropy, and recalibrated. An ensemble, if you can pay for it. [Evidence](#where-it-loses), [code](#a-flexible-model). |
# | A finished model gives a score | Recalibrate the score on held-out samples. [Evidence](#where-it-loses), [code](#a-finished-model). |
# | A finished model gives one label, and no more | Switching cannot work. Estimate the prevalence, and from it the chance that a label is right. [Evidence and code](#a-fixed-model-that-gives-one-label). |
# | You have probabilities, and the prevalence has changed | Estimate it, and shift the logits. [Evidence](../book/evidence.md), [code](#a-finished-model). |
# | You can reweight a learner but not tune it, and it gives only labels or a flat score | **Class switching.** [Evidence and code](#a-score-that-holds-no-probability), or [the recipe](hard_labels.ipynb) for any system. |
# | The rule at each prevalence must be linear | Logistic regression, or **a curve of lines** where that validates better. It gains much if the boundaries turn, but on real tables it seldom did. [Evidence](#the-curve-on-real-tables), [code](#a-smooth-curve-of-lines). |
# | You would check pairwise classifiers of three classes or more, without true classes | **The consistency test.** A pass proves nothing. [Evidence and code](#a-wrong-model-that-looks-calibrated). |
# | You would check a model, and have true classes | The log loss of a richer model, and a calibration plot for each class. [Evidence](#a-wrong-model-that-looks-calibrated), [code](#checks-with-true-classes). |
# | You seek inputs that are out of distribution | An ensemble's low confidence. [Evidence](#out-of-distribution-inputs-and-label-noise), [code](#a-flexible-model). |
# | You seek wrong training labels | A low probability of the given label. [Evidence](#out-of-distribution-inputs-and-label-noise), [code](#checks-with-true-classes). |
#
# The rows rest on a few simulated problems, 18 real tables and one set of
# images. Try the two likeliest tools on your own validation data.

# %% tags=["parameters"]
seed = 0  # seeds the examples that are trained on this page (0 or more)

# %%
import json
from importlib import resources

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from scipy import optimize, stats
from scipy.special import expit, logit, softmax
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler, add_dummy_feature
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from companion import RatioBounds, SwitchingClassifier
from companion.grid import pairs, pairwise_log_ratios, uniform_grid
from companion.metrics import reliability
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, plot_reliability, show, use_style
from companion.prevalence import estimate_prevalence

check_parameters(globals(), seed=integer(0))
use_style()

folder = resources.files("companion") / "stored" / "right_tool"
stored = {
    path.name.removesuffix(".json"): json.loads(path.read_text())
    for path in folder.iterdir()
    if path.name.endswith(".json")
}
fashion = dict(np.load(folder / "fashion.npz"))
assert all(run["format_version"] == 1 for run in [*stored.values(), fashion])

# %% [markdown]
# ## A fixed model that gives one label
#
# Class switching reads a ratio from the prevalence at which a label changes. A
# label that cannot change measures no ratio, so the method has nothing to
# offer here. But the model's error rates, measured on samples of known class,
# stay the same when only the prevalence changes. Let it say 1 for a share $a$
# of class 1, and a share $b$ of class 2. At the prevalence $\chi$ it says 1
# for a share $\chi a + (1-\chi) b$ of all samples, and we can solve for
# $\chi$. That is the correction of [Rogan and
# Gladen](../book/bibliography.md#rogan-1978). We try it on 40 surveys, each
# with 600 samples of known class and 2,000 others.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(seed)


def fixed_model(classes):
    """Right for 90% of the first class, and for 80% of the second."""
    right = rng.random(len(classes)) < np.where(classes == 0, 0.9, 0.8)
    return np.where(right, classes, 1 - classes)


known = np.repeat([0, 1], 300)
as_logs = np.log(np.eye(2) + 1e-9)  # a label, as a sure log posterior
counted, estimated, covered = [], [], []
for _ in range(40):
    on_known = fixed_model(known)
    on_survey = fixed_model(rng.choice(2, 2000, p=[0.1, 0.9]))
    found = estimate_prevalence(as_logs[on_known], known, as_logs[on_survey])
    low, high = found.interval[0]
    counted.append(np.mean(on_survey == 0))
    estimated.append(found.estimate[0])
    covered.append(low <= 0.1 <= high)

assert abs(np.mean(estimated) - 0.1) < 0.02 and sum(covered) >= 32
print(f"The prevalence is 10%, and {np.mean(counted):.0%} of labels are 1.")
print(f"Estimates: {np.mean(estimated):.1%} ± {np.std(estimated):.1%}")
print(f"The 95% interval holds the truth in {sum(covered)} of the 40.")

# %% [markdown]
# Bayes' rule then says that a label 1 is right with the chance
# $\chi a/[\chi a + (1-\chi) b]$, its *predictive value*. That is one number
# for all the samples with that label. The model cannot rank them.
#
# ## The rivals
#
# A classifier usually computes a **score** $s(r)$, such as a margin, and
# labels $r$ by its sign. To **recalibrate** the classifier is to fit a
# function $f$ on held-out samples, so that $f(s)$ estimates the posterior
# $p(r)$ of class 1. There are three common choices.
#
# - **Platt scaling** fits the sigmoid $f(s) = 1/(1+e^{-as-b})$, with two
#   parameters $a$ and $b$.
# - **Temperature scaling** divides the logits by one number $T$ before the
#   softmax. For two classes it is Platt scaling with $a = 1/T$ and $b = 0$.
# - **Isotonic regression** fits any function that never falls.
#
# An **ensemble** trains several models from different seeds, and averages
# their probabilities. A **calibration plot** checks a model: it sorts samples
# of known class into bins by their stated confidence, and compares that with
# the share correct. Each rival's posteriors move to a new prevalence by a
# [logit shift](losses.ipynb#the-conjecture-settled), so label shift alone is
# no reason to prefer class switching.
#
# What can recalibration not do? It gives one answer to all the points that
# share a score. Write $m(s)$ for the mean of $p(r)$ over those points, and
# $\mathbb E$ for a mean over the population.
#
# > **Beyond the paper (The limit of recalibration).** For every function $f$,
# >
# > $$
# > \begin{aligned}
# > \mathbb E\,[f(s)-p]^2 &= \mathbb E\,[f(s)-m(s)]^2 \\
# > &\quad + \mathbb E\,[m(s)-p]^2 .
# > \end{aligned}
# > $$
# >
# > The second term, the **grouping loss**, does not depend on $f$.
#
# *Proof.* Write $f-p$ as $(f-m)+(m-p)$, and square it. The cross term is
# $2(f-m)(m-p)$. Among the points with one score, $f-m$ is a constant and $m-p$
# has the mean 0. So the cross term has the mean 0 too. $\square$
#
# The choice $f=m$ removes the first term, and is perfectly calibrated. So
# neither recalibration nor a calibration plot reaches the second.
#
# **How we compare.** In the simulated problems the two classes are equally
# common and $p$ is known. A method's *error* is its root mean square distance
# from $p$ at new points. All methods get the same 2,000 training samples. Each
# gets the setting with the least error on three validation seeds, and is
# scored on ten other seeds. We train one example of each case on this page,
# and [store the comparisons](#objections-to-the-comparisons).


# %%
def draw(problem, size, rng):
    """A training set, half from each class, and new points with their p."""
    X, p = problem(2 * size, rng)
    y = (rng.random(2 * size) > p).astype(int)
    halves = [np.flatnonzero(y == k)[: size // 2] for k in (0, 1)]
    kept = np.concatenate(halves)
    return X[kept], y[kept], *problem(1000, rng)


def error(estimate, p):
    return np.sqrt(np.mean((estimate - p) ** 2))


# %% [markdown]
# ## A score that holds no probability
#
# Let $r$ be uniform between $-1$ and 1, with $p(r) = 0.5 + 0.4\sin 3r$. We
# call this problem the *wave*, and classify it by a support vector machine
# (SVM), which minimises the hinge loss. That loss [has no
# link](links.ipynb#composite-losses-and-their-links): its best score is $+1$
# wherever $p>1/2$, and $-1$ wherever $p<1/2$. So a perfect machine has just
# two scores, $m(s)$ is the mean of $p$ over one half of the line, and all the
# variation within that half is grouping loss.


# %%
def wave(size, rng):
    r = rng.uniform(-1, 1, size)
    return r[:, None], 0.5 + 0.4 * np.sin(3 * r)


_, p = wave(100_000, np.random.default_rng(0))
m = np.where(p > 0.5, p[p > 0.5].mean(), p[p <= 0.5].mean())
f = np.where(p > 0.5, 0.9, 0.2)  # any function of the two scores
assert np.isclose(error(f, p) ** 2, error(f, m) ** 2 + error(m, p) ** 2)
print(f"No recalibration of that score has an error below {error(m, p):.3f}.")

# %% [markdown]
# Class switching has no such limit. At the prevalence $q$ the perfect machine
# says 1 where $q\,p > (1-q)(1-p)$, which is where $p > 1-q$. So each machine
# finds another contour of $p$. A real machine is not perfect, so let us try
# one: scikit-learn's, with its default settings, on 1,000 samples.

# %% tags=["nbval-ignore-output"]
X, y, new, p = draw(wave, 1000, np.random.default_rng(seed))
models = {
    "Switching": SwitchingClassifier(
        SVC(), method="refit", grid=uniform_grid(19), cv=None, resamples=0
    ),
    "Platt": CalibratedClassifierCV(SVC(), method="sigmoid"),
}
estimates = {}
for name, model in models.items():
    estimates[name] = model.fit(X, y).predict_proba(new)[:, 0]
    print(f"{name}: error {error(estimates[name], p):.2f}")
assert error(estimates["Switching"], p) < error(estimates["Platt"], p)

# %% tags=["hide-input"]
order = np.argsort(new[:, 0])
fig, ax = plt.subplots(figsize=(5.6, 3))
ax.plot(new[order], p[order], "k--", linewidth=1, label="True")
for name, estimate in estimates.items():
    ax.plot(new[order], estimate[order], label=name)
ax.set(xlabel="measurement $r$", ylabel="posterior", ylim=(0, 1))
ax.legend()
show(fig, "Platt scaling is flat on each side. Switching follows the wave.")

# %% [markdown]
# > **Figure (Recalibrating a step).** The posterior from the labels of 19
# > machines, and from one machine's score. That score is a rounded step, so
# > its recalibration beats the limit above.
#
# The stored comparison also tunes the penalty and the kernel's width for each
# method. It adds the recalibrated *votes* of 19 machines that see small random
# subsets, and three flexible models trained by cross-entropy: boosted trees
# with Platt scaling, kernel logistic regression, and five small networks.


# %% tags=["hide-input"]
def errors_of(comparison):
    """The stored errors, with a row for each seed."""
    results = stored[comparison]["results"]
    return pd.DataFrame({row["method"]: row["rms_errors"] for row in results})


errors = errors_of("wave")
default = errors.filter(like="default").drop(columns="Votes, default SVM")
assert (default.idxmin(axis=1) == "Switching, default SVM").all()
assert (errors["Platt, tuned SVM"] < errors["Switching, tuned SVM"]).all()
seconds = [np.mean(row["seconds"]) for row in stored["wave"]["results"]]
pd.DataFrame({"Error": errors.mean().round(3), "CPU s": np.round(seconds, 2)})

# %% [markdown]
# > **Table (Errors on the wave).** The mean over ten training sets, and the
# > time to train and answer once, without the search for settings.
#
# With the machine as given, class switching wins. **But once tuned, Platt
# scaling is ahead on every seed, in a tenth of the time.** The recalibrations
# choose a very strong penalty. That keeps nearly every score between $-1$ and
# 1, where the hinge is a straight line, so the score becomes a sum of kernels
# with the signs of the classes. Such a sum is a local average of the classes,
# and does hold the probability. So the limit above binds only a machine whose
# score is near the best one for its loss.
#
# Two of the flexible models do better still. So this case is a reason to use
# class switching only if you may reweight the classes, and change nothing else.
#
# ## Boundaries that turn
#
# Now let $r$ lie in a half ring, with its angle $t$ uniform between 0 and
# $\pi$, and let $p(r) = t/\pi$. We call this problem the *fan*, after the
# shape of its contours. Suppose that our classifier must be a straight
# line, say because people must be able to apply it by hand.
#
# 1. The Bayes boundary at the prevalence $q$ is the contour $p = 1-q$, which
#    is the ray at the angle $\pi(1-q)$. So every Bayes classifier is a line,
#    and the line turns as $q$ changes.
# 2. A linear score is constant along parallel lines, and so is every function
#    of it. Recalibration can slide the boundary, but cannot turn it.
# 3. So every linear score groups together points of different angles, and has
#    a grouping loss.
#
# The lines contain every right *boundary*, and not the right *probabilities*.
# That is [the case for which the paper's loss is
# made](losses.ipynb#what-breaks-in-a-small-model).
#
# ### A smooth curve of lines
#
# The paper would fit each line on its own, so that each has its own sampling
# error. But neighbouring prevalences have nearly the same line, and we can fit
# them together. Start from logistic regression's margin $s(r)$ at equal
# prevalences, and let the margin at the prevalence $q$ be
#
# $$
# \begin{aligned}
# s_q(r) &= s(r) + \log\frac{q}{1-q} \\
# &\quad + h_0(r) + u\,h_1(r) + u^2 h_2(r),
# \end{aligned}
# $$
#
# where $u = 2q-1$. The first row slides the line, as a logit shift does. The
# second turns it, by three linear functions $h_k$ that we must fit.
# Which loss should they minimise?
#
# 1. If a point's label switches once, at $q = 1-\hat p$, then its estimated
#    posterior $\hat p$ is the share of prevalences at which the label is 1.
# 2. A point of class 1 is labelled wrongly for $q < 1-\hat p$, at the cost $q$
#    in Eq. 44. Over all $q$, that integrates to $(1-\hat p)^2/2$.
# 3. A point of class 2 likewise costs $\hat p^2/2$.
#
# So the paper's weighted error rate, averaged over the prevalence, is the mean
# squared distance between $\hat p$ and the outcome, with the classes weighted
# equally. That is the **Brier loss**. We soften each label by a steep sigmoid
# so that the loss has a gradient, and add a *ridge*: a penalty on the squared
# coefficients of the $h_k$. A large ridge gives logistic regression
# back. The function takes any numeric table of two classes.


# %% tags=["curve-of-lines"]
def curve_of_lines(X, first, ridge, C=1.0):
    """Fit to the rows X, where `first` is True for those of class 1.

    Returns a function from prevalences to lines. Each line is a column: an
    intercept, and then the slopes. Class 1 lies on its positive side.
    """
    scaler = StandardScaler().fit(X)
    logistic = LogisticRegression(
        C=C, class_weight="balanced", solver="newton-cholesky"
    )
    logistic.fit(scaler.transform(X), first)
    start = np.append(logistic.intercept_, logistic.coef_)[:, None]
    rows = add_dummy_feature(scaler.transform(X))
    outcomes = np.asarray(first, dtype=float)
    weights = compute_sample_weight("balanced", first) / len(rows)
    steepness, grid = 5, (np.arange(20) + 0.5) / 20

    def lines(turn, q):
        found = start + turn.reshape(-1, 3) @ np.vander(2 * q - 1, 3).T
        found[0] += logit(q)
        return found

    def loss_and_gradient(turn):
        soft = expit(steepness * rows @ lines(turn, grid))
        miss = soft.mean(axis=1) - outcomes
        loss = weights @ miss**2 + ridge * turn @ turn
        slopes = steepness * soft * (1 - soft) / len(grid)
        by_line = (2 * weights * miss * rows.T) @ slopes
        by_turn = by_line @ np.vander(2 * grid - 1, 3)
        return loss, by_turn.ravel() + 2 * ridge * turn

    no_turn = np.zeros(3 * len(start))
    best = optimize.minimize(
        loss_and_gradient, no_turn, method="L-BFGS-B", jac=True, tol=1e-8
    )

    def in_units_of_table(q):
        found = lines(best.x, np.asarray(q))
        found[1:] /= scaler.scale_[:, None]
        found[0] -= scaler.mean_ @ found[1:]
        return found

    return in_units_of_table


def posterior_of_curve(curve, X, prevalence=(0.5, 0.5)):
    """Class 1's posterior, read from the labels of the lines alone."""
    grid = uniform_grid(99)
    labels = (add_dummy_feature(X) @ curve(grid) < 0).astype(int)
    bounds = RatioBounds.from_labels(labels[None], grid, check_switching=False)
    return bounds.posterior(prevalence)[:, 0]


# %% tags=["nbval-ignore-output"]
def fan(size, rng):
    angle = rng.uniform(0, np.pi, size)
    radius = rng.uniform(0.2, 2, size)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return points, angle / np.pi


X, y, new, p = draw(fan, 2000, np.random.default_rng(seed + 1))
curve = curve_of_lines(X, y == 0, ridge=1e-7)
isotonic = CalibratedClassifierCV(LogisticRegression(), method="isotonic")
isotonic.fit(X, y)
one_line = error(isotonic.predict_proba(new)[:, 0], p)
many_lines = error(posterior_of_curve(curve, new), p)
assert many_lines < one_line
print(f"One line, recalibrated: error {one_line:.2f}")
print(f"The curve of lines: error {many_lines:.2f}")

# %% tags=["hide-input", "landing-picture"]
angle, radius = np.mgrid[0 : np.pi : 361j, 0.2:2:121j]
east, north = radius * np.cos(angle), radius * np.sin(angle)
pixels = np.column_stack([east.ravel(), north.ravel()])
maps = {
    "True probability": angle / np.pi,
    "One line, recalibrated": isotonic.predict_proba(pixels)[:, 0],
    "Class switching: labels of 99 lines": posterior_of_curve(curve, pixels),
}
fig, axes = plt.subplots(2, 2, figsize=(5.6, 4.1))
shuffled = np.random.default_rng(0).permutation(len(y))
colors = np.array(COLORS)[y[shuffled]]
axes[0, 0].scatter(*X[shuffled].T, c=colors, s=3, linewidths=0)
axes[0, 0].set_title("Training samples")
levels = np.linspace(0, 1, 11)
ends = [COLORS[1], "white", COLORS[0]]
palette = LinearSegmentedColormap.from_list("classes", ends)
for ax, (title, values) in zip(axes.flat[1:], maps.items(), strict=True):
    heights = values.reshape(angle.shape).clip(0.001, 0.999) + 1e-6
    bands = ax.contourf(east, north, heights, levels, cmap=palette)
    ax.contour(east, north, heights, levels, colors="k", linewidths=0.4)
    ax.set_title(title)
for ax in axes.flat:
    ax.set(xlim=(-2.05, 2.05), ylim=(-0.05, 2.05), aspect="equal")
    ax.set_axis_off()
fig.colorbar(
    bands,
    ax=axes,
    location="bottom",
    shrink=0.7,
    aspect=30,
    label="probability of the orange class",
)
show(
    fig,
    "Two classes mix in a half ring. The true probability fans out from the "
    "centre. One recalibrated line gives parallel bands, and class switching "
    "gives the fan.",
)

# %% [markdown]
# > **Figure (Boundaries that turn).** Class 1 is orange, and class 2 is blue.
# > Both estimates use only straight lines, fitted to the same 2,000 samples.
# > By default this is a training set on which the curve's error is typical.
#
# The stored comparison uses 49 lines, and three more problems. The *noisy* fan
# has eight further features of pure noise. The *bent* fan has curved contours.
# In the *logistic* problem, logistic regression is the true model. On the fan
# we also fit each line on its own, by four losses: the paper's (the corrected
# Eq. 45e), one sigmoid of the distance from the line, cross-entropy, and the
# hinge.

# %% tags=["hide-input"]
problems = {
    "Fan": errors_of("fan"),
    "Noisy": errors_of("noisy_fan"),
    "Bent": errors_of("bent_fan"),
    "Logistic": errors_of("logistic"),
}
methods = list(problems["Fan"])
switching = [name for name in methods if name.startswith("Switching")]
lines_alone = ["Platt, one line", "Isotonic, one line", "Votes of 49 lines"]
flexible = ["Calibrated boosting", "Kernel logistic", "Ensemble of networks"]
for name, errors in problems.items():
    rival = errors[flexible].mean().idxmin()
    wins = (errors["Switching, smooth curve"] < errors[rival]).sum()
    print(f"{name}: the curve beats the best flexible model on {wins} seeds")
    assert (wins >= 9) == (name in ("Fan", "Noisy"))
means = pd.DataFrame({name: found.mean() for name, found in problems.items()})
means = means.loc[[*switching, *lines_alone, *flexible, methods[-1]]]
means.map("{:.3f}".format).replace("nan", "")

# %% [markdown]
# > **Table (Errors of lines and of their rivals).** The mean over ten training
# > sets. "One line" is logistic regression. An empty cell was not tried.
#
# **On the fan, with or without noise, the curve beats all three flexible
# models.** It is the one case in this chapter in which class switching does.
# The curve has the right shape with few parameters, and only a rival that is
# told to use the angle does better. Where the contours bend, two of the
# flexible models are ahead again. Where the lines need not turn, the curve
# ties with logistic regression.
#
# On the fan, lines that are fitted one by one still halve the error of one
# recalibrated line, which no tuning can rescue (Exercise 1). They also beat
# boosted trees, whose steps along the axes suit slanted contours badly. **That
# gain comes from counting errors, and not from the homotopy.** One plain
# sigmoid does as well as the paper's loss. Cross-entropy and the hinge, which
# charge more for a mistake the further it lies from the line, gain nothing.
# Nor do the votes of 49 lines.
#
# ### The curve on real tables
#
# Do real boundaries turn? We took the 18 development data sets of [the
# benchmarks](../book/evidence.md), and set each one's largest class against
# the rest. Half of the rows, or at most 2,000, train the models, and choose
# `C` and then the ridge by cross-validation. The others give the Brier loss.

# %% tags=["hide-input"]
trials = stored["tables"]["results"]
losses = pd.DataFrame([trial["losses"] for trial in trials])
losses = losses.groupby([trial["table"] for trial in trials]).mean()
ratios = losses.div(losses.pop("Logistic"), axis=0).sort_values("Curve")
assert len(ratios) == 18 and (ratios.Curve < 0.9).sum() == 1
assert ratios.Curve.max() < 1.015

fig, ax = plt.subplots(figsize=(5.6, 4))
styles = {
    "Boosting": ("s", COLORS[1], "calibrated boosting"),
    "Isotonic": ("x", "0.3", "isotonic, one line"),
    "Curve": ("o", COLORS[0], "curve of lines"),
}
for name, (marker, color, label) in styles.items():
    ax.plot(ratios[name], ratios.index, marker, c=color, ms=5, label=label)
ax.axvline(1, color="0.6", linestyle="--", linewidth=1, zorder=0)
ax.set(xscale="log", xlabel="Brier loss, over logistic regression's")
ticks = [0.5, 0.7, 1, 1.4, 2]
ax.set_xticks(ticks, map(str, ticks))
ax.minorticks_off()
ax.grid(axis="y", color="0.92")
ax.legend(loc="upper right", frameon=True, handletextpad=0.1)
show(
    fig,
    "The curve of lines stays close to logistic regression on every table "
    "but page blocks. Boosting is often far better, and sometimes worse.",
)
for name, (_, _, label) in styles.items():
    mean, median = stats.gmean(ratios[name]), ratios[name].median()
    print(f"{label}: geometric mean {mean:.2f}, median {median:.2f}")

# %% [markdown]
# > **Figure (Real tables).** Each mark compares mean losses over five splits.
# > Left of the dashed line, a method beats logistic regression.
#
# **On real tables the curve gains little.** It hardly loses, because the ridge
# can switch the turning off. But it gains over a tenth only on *page blocks*,
# where untuned boosting gains far more, and a part of its small gain is to be
# had by recalibrating one line. So the curve stays on this page, and is not in
# the package. If your rule must be linear, [try it on your
# table](#a-curve-for-your-own-table).
#
# ## A wrong model that looks calibrated
#
# A calibration plot cannot show grouping loss. The consistency test sometimes
# can. Take Gaussian classes with unequal covariances, and fit each pair by
# logistic regression, recalibrated. That model is *misspecified*:
#
# 1. The true log ratios are quadratic in $r$, and round any cycle of classes
#    they sum to 0.
# 2. Each pair replaces its quadratic by a function of a linear score, which
#    is calibrated where *its own two classes* lie.
# 3. These approximations are made in different places, so nothing makes them
#    sum to 0.
#
# With $K$ classes the test has [$(K-1)(K-2)/2$
# conditions](consistency.ipynb#exercise-2) at each point: none for two
# classes, one for three, and six for five. Here are five classes in four
# dimensions, with 1,000 training samples each. We flag only [contradictions
# beyond chance](sure_loss.ipynb#is-it-chance), which costs 20 more fits.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(seed)
laws = []
for mean in rng.normal(size=(5, 4)):
    directions = np.linalg.qr(rng.normal(size=(4, 4))).Q
    deviations = 2 ** rng.uniform(-1, 1, 4)
    covariance = directions * deviations**2 @ directions.T
    laws.append(stats.multivariate_normal(mean, covariance))


def sample(per_class):
    noise = rng.normal(size=(5, per_class, 4))
    parts = [
        law.mean + z @ np.linalg.cholesky(law.cov).T
        for law, z in zip(laws, noise, strict=True)
    ]
    return np.vstack(parts), np.repeat(range(5), per_class)


model = SwitchingClassifier(resamples=20, random_state=seed)
model.fit(*sample(1000))
new, classes = sample(200)
flagged = ~model.ratio_bounds(new, confidence=0.95).consistent
assert flagged.mean() > 0.05
print(f"Inconsistent beyond chance: {flagged.mean():.0%} of new points")

# %% tags=["hide-input"]
stated = model.predict_proba(new)
label = stated.argmax(axis=1)
exact = softmax([law.logpdf(new) for law in laws], axis=0)
chance = exact[label, np.arange(len(new))]
bins = reliability(stated.max(axis=1), label == classes, np.linspace(0, 1, 9))

fig, (left, right) = plt.subplots(1, 2, figsize=(5.6, 3), sharey=True)
plot_reliability(bins[bins["count"] >= 20], left)
right.scatter(stated.max(axis=1), chance, s=4, color=COLORS[1], linewidths=0)
right.axline((1, 1), slope=1, color="0.6", linestyle="--", linewidth=1)
left.set(xlim=(0.2, 1.02), ylim=(-0.02, 1.02), title="The calibration plot")
right.set(xlim=(0.2, 1.02), xlabel="stated confidence", title="Point by point")
right.set_ylabel("true chance of being correct")
show(
    fig,
    "The calibration plot lies near the diagonal, while the true chances of "
    "single points are scattered far above and below it.",
)

# %% [markdown]
# > **Figure (Right on average).** The misspecified model on 1,000 new points.
# > The left panel, with its 95% intervals, averages the right one over bins.
#
# The plot stays near the diagonal, yet single points are far off. The
# consistency test saw that without one true class. The stored comparison sets
# it against three tests at the level 5%, on 3,000 points of known class. Two
# ask whether a calibration plot, the usual one or one for each class, strays
# further than chance allows. The third asks whether a richer model, quadratic
# discriminant analysis, has a lower log loss. The consistency test raises an
# alarm if it flags over 5% of 1,000 points.

# %% tags=["hide-input"]
kinds = {1.0: "Right", 1.3: "Slightly wrong", 2.0: "Wrong"}
checks = {
    "Plot": "top_label_p",
    "By class": "classwise_p",
    "Richer model": "better_model_p",
}
trials = pd.DataFrame(stored["consistency"]["results"])
rows = {}
for (stretch, count), group in trials.groupby(["stretch", "classes"]):
    row = {"Consistency": (group.flagged > 0.05).sum()}
    for name, key in checks.items():
        row[name] = sum(many[key] <= 0.05 for _, many in group.labelled)
    rows[f"{kinds[stretch]}, {count} classes"] = row
alarms = pd.DataFrame.from_dict(rows, orient="index")
assert not trials.flagged[(trials.stretch == 1) | (trials.classes == 2)].any()
assert alarms.Consistency["Wrong, 3 classes":].min() > 5
alarms

# %% [markdown]
# > **Table (Alarms in ten problems).** The number of problems, out of ten, on
# > which each check raised an alarm. A class's standard deviations lie within
# > a factor of 1 (right), 1.3 (slightly wrong) or 2 (wrong) of 1.
#
# **From three classes on, the test catches a plainly wrong model most of the
# time.** With two it can find nothing, and a slightly wrong model usually
# escapes unless there are five. It never flagged a right model. Its rivals
# sometimes do, because even a right model is fitted with sampling error. A
# plot for each class does nearly as well, and the richer model does best,
# though having the true form flatters it. What is left to the consistency test
# is that it needs no better model and no new true classes.
#
# **Passing it proves nothing.** One logistic regression for all five classes
# always passes, like any single softmax. And the pairs can be wrong in ways
# that agree, so the test cannot pick out the points at which to trust them.
#
# ## Where it loses
#
# We turn to real classes that overlap, as the digits hardly do: the pullovers,
# coats and shirts of [Fashion-MNIST](../book/bibliography.md#xiao-2017)
# (Zalando SE, MIT licence). For each of five seeds we stored the answers of a
# family and of one plain network with three outputs. Every network has the
# same layers, and takes an untuned 500 steps on its classes' share of 16,500
# images. A further 1,500 validation images chose the family's
# [method](methods.ipynb), `held-out`, over `heads`, and fit the temperature.
# The family's three networks cost about as much as an ensemble of three, so
# that is its fair rival. We score on the 3,000 test images.

# %% tags=["hide-input"]
even = np.ones(3) / 3
truth = fashion["test_classes"]


def families(labels):
    """The bounds of each seed's family."""
    return [RatioBounds.from_labels(run, fashion["grid"]) for run in labels]


def posteriors(runs):
    """Their posteriors, rounded so that equal ones tie."""
    return np.array([bounds.posterior(even).round(9) for bounds in runs])


def plain(split):
    """The probabilities of each seed's plain network on some images."""
    return softmax(fashion[f"{split}_logits"].astype(float), axis=2).round(9)


def threes(members):
    """Each seed with the next two, on a new first axis."""
    return np.array([np.roll(members, -step, axis=0) for step in range(3)])


def temperature(validation, test):
    def scaled(p, T):
        return softmax(np.log(p) / T, axis=1)

    def loss(T):
        return log_loss(fashion["validation_classes"], scaled(validation, T))

    best = optimize.minimize_scalar(loss, bounds=(0.2, 5))
    return scaled(test, round(best.x, 2))


def spread(values, digits):
    return (
        f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"
    )


network = plain("validation"), plain("test")
models = {
    "Family": posteriors(families(fashion["test_labels"])),
    "Network": network[1],
    "Network, temperature": map(temperature, *network),
    "Ensemble of three": threes(network[1]).mean(axis=0),
}
seconds = {
    "Family": fashion["family_seconds"].mean(),
    "Network": fashion["plain_seconds"].mean(),
    "Ensemble of three": 3 * fashion["plain_seconds"].mean(),
}
rows, losses = {}, {}
for name, runs in models.items():
    runs = np.round(list(runs), 9)
    correct = runs.argmax(axis=2) == truth
    losses[name] = np.array([log_loss(truth, run) for run in runs])
    rows[name] = {
        "Log loss": spread(losses[name], 3),
        "% correct": spread(100 * correct.mean(axis=1), 1),
        "CPU s": round(seconds[name.partition(",")[0]]),
    }
assert losses["Network, temperature"].max() < losses["Family"].min()
assert losses["Ensemble of three"].max() < losses["Network"].min()
pd.DataFrame.from_dict(rows, orient="index")

# %% [markdown]
# > **Table (Pullovers, coats and shirts).** The mean and the standard
# > deviation over five seeds, and the time to train. The five ensembles share
# > their members, so their spread is too small. An inconsistent image is
# > scored by the family's best guess.
#
# One network with temperature scaling beats the family on every seed, at under
# half the cost. The ensemble is better still. A flexible network that is
# trained by cross-entropy aims at the posterior itself, and leaves little
# grouping loss to remove. And each of a family's networks learns from only two
# of the classes.
#
# The cost grows with the number of classes $K$. A family has $K(K-1)/2$ pairs,
# and each trains on a share $2/K$ of the data, so one pass costs as much as
# $K-1$ passes of a plain network. Retraining the whole model at each
# prevalence, as the paper does, multiplies that by up to the size of the grid.
#
# ### Out-of-distribution inputs and label noise
#
# We try the test as a detector, in two tasks. In the first, 700 images of the
# seven other kinds of clothing are mixed into the test set. In the second, a
# tenth of the training labels are changed at random, which is called *label
# noise*. Three seeds are trained again, and we look for the changed labels
# among 1,500 training images. We compare the sure loss with a low probability:
# that of the model's own label in the first task, and that of the given label
# in the second.
#
# The sure loss depends on two things: how unsure the pairs are, and how much
# they disagree. We measure the second by the **discrepancy**
#
# $$
# c = \log R_{12} + \log R_{23} - \log R_{13},
# $$
#
# which is 0 for true ratios. As a control, we replace each image's discrepancy
# by that of another image, moving its three log ratios by equal amounts.

# %% tags=["hide-input"]
cycle = np.array([1, -1, 1])  # the signs of the pairs 12, 13 and 23 in c
edges = logit(fashion["grid"])
middles = np.r_[
    edges[0] - 0.25, (edges[1:] + edges[:-1]) / 2, edges[-1] + 0.25
]


def log_ratios_of(labels):
    """The middle of each interval, (seeds, pairs, images)."""
    second_class = np.array(pairs(3))[:, 1, None, None]
    return middles[(labels == second_class).sum(axis=3)]


def swapped(log_ratios):
    """One seed's bounds, after its discrepancies are shuffled."""
    own = cycle @ log_ratios
    others = np.random.default_rng(0).permutation(own)
    moved = log_ratios + np.outer(cycle, others - own) / 3
    # The small shift keeps a ratio off the edge of a bin.
    return RatioBounds.from_log_ratios(moved + 1e-6, fashion["grid"])


def areas(wanted, labels, networks, pick):
    """The ROC areas of each detector. `pick` chooses a probability."""
    runs = families(labels)
    log_ratios = log_ratios_of(labels)
    controls = map(swapped, log_ratios)
    scores = {
        "Inconsistent or not": [~bounds.consistent for bounds in runs],
        "Size of the discrepancy": np.abs(cycle @ log_ratios),
        "Sure loss": [bounds.sure_loss(even) for bounds in runs],
        "Sure loss, control": [bounds.sure_loss(even) for bounds in controls],
        "Family's probability": -pick(posteriors(runs)),
        "Network's probability": -pick(networks),
        "Ensemble's probability": -pick(threes(networks).mean(axis=0)),
    }
    return pd.DataFrame(
        {
            name: [
                roc_auc_score(wanted, run)
                for run in np.round(np.array(score, float), 6)
            ]
            for name, score in scores.items()
        }
    )


given = fashion["noisy_given"]
both = fashion["test_labels"], fashion["unseen_labels"]
mixed = np.concatenate(both, axis=2)
other_clothing = areas(
    np.arange(mixed.shape[2]) >= len(truth),
    mixed,
    np.concatenate([network[1], plain("unseen")], axis=1),
    lambda p: p.max(axis=2),
)
changed_labels = areas(
    given != fashion["noisy_classes"],
    fashion["noisy_labels"],
    plain("noisy"),
    lambda p: p[:, np.arange(len(given)), given],
)
tasks = {"Other clothing": other_clothing, "Changed labels": changed_labels}
for found in tasks.values():
    assert found["Sure loss"].mean() < found["Network's probability"].mean()
    assert (found["Sure loss"] - found["Sure loss, control"]).mean() < 0.05
pd.DataFrame(
    {name: found.apply(spread, digits=2) for name, found in tasks.items()}
)

# %% [markdown]
# > **Table (Detectors).** The area under the ROC curve, which is 0.5 for a
# > guess and 1 for a perfect detector. With three seeds there is only one
# > ensemble for the changed labels, so its spread is 0.
#
# The sure loss seems to find other clothing nearly as well as one network's low
# confidence. **But it mostly is low confidence.** It does almost as well with
# another image's discrepancy, and the discrepancy itself is hardly better than
# a guess. Three classifiers can agree about a shoe.
#
# The test misses the changed labels, for two reasons. It reads the image and
# never its label. And labels that are changed at random only replace each
# class's density by a mixture of the three. Mixtures are densities too, so the
# Bayes classifiers of the noisy problem are exactly consistent.
#
# ### The luck of a seed, or the image?
#
# The family labels most garments correctly, yet is inconsistent on over half
# of them. Most of the discrepancy is the luck of the seed, and a flag largely
# marks a hard image (Exercise 2). So use the sure loss for the size of a
# contradiction, and a second seed to see whether it lasts.
#
# > **Take-away.** Recalibration corrects the value of a score, and cannot
# > separate points that share one. Class switching can, if you may retrain the
# > classifier at each prevalence. It beat every flexible model only where the
# > boundaries were straight lines that turn. On real tables it gained little
# > over logistic regression, and on real images one plain network beat it.
#
# ## The rest of the table, in code
#
# The remaining rows take a few lines each.
#
# <!-- site-only -->
#
# ### A flexible model
#
# `CalibratedClassifierCV` trains a model in each of five folds, recalibrates
# it and averages the five, so it is also an ensemble. We try it on
# scikit-learn's small images of the digits 3, 5 and 8, from the UCI repository.

# %% tags=["nbval-ignore-output"]
images, digits = load_digits(return_X_y=True)
ours = np.isin(digits, [3, 5, 8])
X, X_new, y, y_new = train_test_split(
    images[ours] / 16, digits[ours], test_size=0.5, random_state=seed
)
small = MLPClassifier(
    (16,), solver="lbfgs", alpha=0.3, max_iter=1000, random_state=seed
)
ensemble = CalibratedClassifierCV(small, method="sigmoid").fit(X, y)
probabilities = ensemble.predict_proba(X_new)

unseen = ensemble.predict_proba(images[~ours] / 16)
doubt = 1 - np.vstack([probabilities, unseen]).max(axis=1)
area = roc_auc_score(np.arange(len(doubt)) >= len(X_new), doubt)
assert area > 0.55
print(f"Log loss: {log_loss(y_new, probabilities):.2f}")
print(f"ROC area of low confidence, for the other digits: {area:.2f}")

# %% [markdown]
# ### A finished model
#
# Freeze it, and fit the recalibration on rows that it was not trained on. The
# result estimates a new prevalence, and gives probabilities there.

# %% tags=["nbval-ignore-output"]
finished = SVC().fit(X[::2], y[::2])
model = SwitchingClassifier(FrozenEstimator(finished), random_state=seed)
model.fit(X[1::2], y[1::2])

kept = (y_new == 3) | (np.arange(len(y_new)) % 5 == 0)  # mostly threes
found = model.estimate_prevalence(X_new[kept])
shifted = model.predict_proba(X_new[kept], prevalence=found.estimate)
threes_share = np.mean(y_new[kept] == 3)
assert abs(found.estimate[0] - threes_share) < 0.1
print(f"Threes: {threes_share:.0%}, estimated at {found.estimate[0]:.0%}")
print(f"Log loss there: {log_loss(y_new[kept], shifted):.2f}")

# %% [markdown]
# ### Checks with true classes
#
# Compare a model's log loss on new rows with a richer model's, and its stated
# chances for each class with the shares that occur. To find wrong labels, take
# each row's probabilities from a model that did not see it.

# %% tags=["nbval-ignore-output"]
simple = LogisticRegression(C=0.01).fit(X, y).predict_proba(X_new)
print(f"Log loss: {log_loss(y_new, simple):.2f}", end=", ")
print(f"and the richer ensemble's {log_loss(y_new, probabilities):.2f}")
for digit, column in zip([3, 5, 8], simple.T, strict=True):
    occurred, stated = calibration_curve(y_new == digit, column, n_bins=3)
    print(f"Digit {digit}: stated {stated.round(2)}, true {occurred.round(2)}")

labels = np.unique(y, return_inverse=True)[1]
labels[:10] = (labels[:10] + 1) % 3  # spoil ten
held_out = cross_val_predict(
    LogisticRegression(), X, labels, method="predict_proba"
)
suspects = np.argsort(held_out[np.arange(len(X)), labels], kind="stable")[:10]
assert (suspects < 10).sum() >= 6
print(f"Spoilt, of the ten least likely labels: {(suspects < 10).sum()}")

# %% [markdown]
# ### A curve for your own table
#
# Choose the ridge by the Brier loss on validation rows. If the largest does as
# well as any, as on these Wisconsin breast cancer data, keep logistic
# regression.

# %% tags=["nbval-ignore-output"]
table, diagnosis = load_breast_cancer(return_X_y=True, as_frame=True)
X, X_new, first, first_new = train_test_split(
    table, diagnosis == 0, test_size=0.5, random_state=seed
)
weights = compute_sample_weight("balanced", first_new)
for ridge in 1e-6, 1e-4, 1e-2, 1, 100:
    curve = curve_of_lines(X, first, ridge)
    miss = posterior_of_curve(curve, X_new) - first_new
    print(f"Ridge {ridge:g}: Brier loss {np.mean(weights * miss**2):.3f}")

intercept, *slopes = curve([0.05])[:, 0]  # the rule at a prevalence of 5%
assert np.mean((intercept + X_new @ slopes > 0) == first_new) > 0.85

# %% [markdown]
# ## Objections to the comparisons
#
# <!-- site-only -->
#
# **Nobody can tune against the true posterior.** True, and it flatters every
# method that has a setting. On the real tables, cross-validation chose.
#
# **Some searches stopped at the edge of their list.** They did, on both sides,
# so longer lists could reorder methods that are close.
#
# **The fan was made for the method.** Yes, and we designed the curve with the
# fan in view. The bent fan and the real tables are there for that reason. We
# also tried only one sample size, and one small budget for the networks.
#
# **To try other settings,** edit the scripts `benchmarks/right_tool_*.py`.
# [The status page](../book/status.md) gives the command for each stored file.
#
# ## Exercises
#
# > **Exercise 1.** Perhaps logistic regression chose a poor direction on the
# > fan. Find the least error that *any* recalibration of *any* linear score
# > could have there, with unlimited data.

# %% [markdown] tags=["solution"]
# **Solution.** The least error for a score is the square root of its grouping
# loss. To estimate it, sort many points by the score, cut them into narrow
# bins, and take the mean of $p$ in each bin as $m(s)$. Then try every
# direction. The best is about as poor as the recalibrated lines in the table,
# so neither the direction nor the amount of data is to blame.

# %% tags=["solution"]
points, p = fan(50_000, np.random.default_rng(0))
limits = []
for direction in np.linspace(0, np.pi, 36, endpoint=False):
    order = np.argsort(points @ [np.cos(direction), np.sin(direction)])
    bins = p[order].reshape(100, -1)
    limits.append(error(bins.mean(axis=1, keepdims=True), bins))
assert min(limits) > 1.5 * means.Fan["Switching, homotopy loss"]
print(f"No linear score can have an error below {min(limits):.2f}.")

# %% [markdown]
# > **Exercise 2.** How much of a garment's discrepancy stays with the image
# > when the seed changes? Then make a family whose discrepancy is luck alone,
# > and see which images it flags on the paper's grid.

# %% [markdown] tags=["solution"]
# **Solution.** Write $c = \mu + e$, where $\mu$ is the image's mean over all
# seeds. Two seeds share $\mu$ and have independent $e$, so their correlation
# is the share of the variance that stays. A plain network is consistent, so
# taking each pair's ratio from a different one gives $\mu = 0$. Both families
# flag the images of which the networks are unsure. Near even odds a step of
# the grid is 0.04 in the log ratio, and almost any discrepancy shows. Beyond
# odds of 99 to 1 the end bins hide it.

# %% tags=["solution"]
log_ratios = log_ratios_of(fashion["test_labels"])
shared = np.corrcoef(cycle @ log_ratios)[np.triu_indices(5, 1)].mean()
assert 0.15 < shared < 0.5
print(f"Share of the variance that stays with the image: {shared:.0%}")

logits = fashion["test_logits"].astype(float)
borrowed = [pairwise_log_ratios(logits[k])[k] for k in range(3)]
confidence = network[1].mean(axis=0).max(axis=1)
fifths = np.array_split(np.argsort(confidence.round(9), kind="stable"), 5)
for name, run in {"A family": log_ratios[0], "Luck alone": borrowed}.items():
    bounds = RatioBounds.from_log_ratios(np.add(run, 1e-6), uniform_grid())
    flags = ~bounds.consistent
    shares = ", ".join(f"{flags[images].mean():.0%}" for images in fifths)
    print(f"{name} flags {flags.mean():.0%}. From hard to easy: {shares}")

# %% [markdown]
# ## Further reading
#
# The recalibrations are those of [Platt](../book/bibliography.md#platt-1999),
# [Zadrozny and Elkan](../book/bibliography.md#zadrozny-2002), and [Guo and
# others](../book/bibliography.md#guo-2017). [Lakshminarayanan, Pritzel and
# Blundell](../book/bibliography.md#lakshminarayanan-2017) make the case for
# ensembles. [Perez-Lebel, Le Morvan and
# Varoquaux](../book/bibliography.md#perez-lebel-2022) estimate the grouping
# loss of real networks.
#
# On the wave we used the method of [Wang, Shen and
# Liu](../book/bibliography.md#wang-2008). The JOUS-Boost of [Mease, Wyner and
# Buja](../book/bibliography.md#mease-2007) gets probabilities from boosted
# trees in the same way, by resampling the classes. [Bach, Heckerman and
# Horvitz](../book/bibliography.md#bach-2006) show that a linear classifier
# gains by changing its slope with the costs of errors, and not only its
# intercept, and compute that whole path for an SVM. [Alexandari, Kundaje and
# Shrikumar](../book/bibliography.md#alexandari-2020) show that it pays to
# recalibrate before estimating a prevalence by maximum likelihood.
