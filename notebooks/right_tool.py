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
# score, which is far less work. **When is the extra work repaid?** We set the
# method beside its rivals in five cases. The first three were built to suit
# it, and the last two use real images.
#
# The short answer is this. Class switching pays when you are tied to a
# classifier that draws good boundaries but has no good score. The consistency
# test can show pairwise classifiers to be wrong without true classes. If you
# are free to train a flexible model by cross-entropy, do that instead.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - say which errors recalibration removes, and which it cannot;
# > - recognise a classifier whose labels hold more than its score does;
# > - say what the consistency test sees that a calibration plot does not;
# > - choose a tool for your own problem, and estimate what it will cost.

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
from scipy.special import logit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from companion import RatioBounds, SwitchingClassifier
from companion.grid import pairs, pairwise_log_ratios, uniform_grid
from companion.metrics import calibration_error, reliability
from companion.mnist.figures import gallery
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, plot_reliability, show, use_style

check_parameters(globals(), seed=integer(0))
use_style()

folder = resources.files("companion") / "stored" / "right_tool"
stored = {
    name: json.loads((folder / f"{name}.json").read_text())
    for name in ("wave", "fan", "consistency")
}
fashion = dict(np.load(folder / "fashion.npz"))
assert all(run["format_version"] == 1 for run in [*stored.values(), fashion])

# %% [markdown]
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
# neither recalibration nor a calibration plot reaches the second, which is the
# subject of our first three cases.
#
# **How we compare.** In the first two cases the two classes are equally common
# and $p$ is known. A method's *error* is its root mean square distance from
# $p$ at new points. All methods get the same training set. Each gets the
# setting with the least error on three validation seeds, which flatters those
# with many settings, and is scored on ten other seeds. We train one example of
# each simulated case on this page, and [store the
# comparisons](#objections-to-the-comparisons).


# %%
def draw(problem, size, rng):
    """A training set, half from each class, and new points with their p."""
    X, p = problem(2 * size, rng)
    y = (rng.random(2 * size) > p).astype(int)
    halves = [np.flatnonzero(y == k)[: size // 2] for k in (0, 1)]
    kept = np.concatenate(halves)
    return X[kept], y[kept], *problem(1000, rng)


def switching_posterior(labels, grid):
    """Class 1's posterior, from a column of labels for each prevalence."""
    bounds = RatioBounds.from_labels({(0, 1): np.column_stack(labels)}, grid)
    return bounds.posterior([0.5, 0.5])[:, 0]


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
# one: scikit-learn's, with its default settings, on 2,000 samples.

# %% tags=["nbval-ignore-output"]
X, y, new, p = draw(wave, 2000, np.random.default_rng(seed))
grid = uniform_grid(19)

labels = []
for q in grid:
    machine = SVC(class_weight={0: 2 * q, 1: 2 * (1 - q)})
    labels.append(machine.fit(X, y).predict(new))
estimates = {"Switching": switching_posterior(labels, grid)}

for name, method in {"Platt": "sigmoid", "Isotonic": "isotonic"}.items():
    model = CalibratedClassifierCV(SVC(), method=method).fit(X, y)
    estimates[name] = model.predict_proba(new)[:, 0]

for name, estimate in estimates.items():
    print(f"{name}: error {error(estimate, p):.2f}")
assert error(estimates["Switching"], p) < error(estimates["Platt"], p)

# %% tags=["hide-input"]
order = np.argsort(new[:, 0])
score = -SVC().fit(X, y).decision_function(new)
fig, axes = plt.subplots(2, 2, figsize=(5.6, 4.2), sharex=True)
axes[0, 0].plot(new[order], score[order], color="0.3")
axes[0, 0].set(title="One machine's score", ylabel="score")
for ax, name in zip(
    axes.flat[1:], ["Platt", "Isotonic", "Switching"], strict=True
):
    color = COLORS[0] if name == "Switching" else COLORS[1]
    ax.plot(new[order], p[order], "k--", linewidth=1)
    ax.plot(new[order], estimates[name][order], color=color)
    ax.set(title=name, ylim=(0, 1), ylabel="posterior")
for ax in axes[1]:
    ax.set_xlabel("measurement $r$")
show(
    fig,
    "The score is a rounded step. Platt scaling is nearly flat on each side, "
    "isotonic regression is ragged, and class switching is closest to the "
    "true sine wave.",
)

# %% [markdown]
# > **Figure (Recalibrating a step).** One machine's score, two recalibrations,
# > and the posterior from the labels of 19 machines. The true posterior is
# > dashed. The step is rounded, so the recalibrations beat the limit above.
#
# An advocate of Platt scaling will object that we did not tune the machine for
# it, so the stored comparison chooses the penalty and the kernel's width for
# each method. An advocate of ensembles will want 19 machines too, so we train
# them on small random subsets and recalibrate their share of *votes*. We also
# add three flexible models trained by cross-entropy: boosted trees with Platt
# scaling, kernel logistic regression, and five small networks.


# %% tags=["hide-input"]
def errors_of(comparison):
    """The stored errors, with a row for each seed."""
    results = stored[comparison]["results"]
    return pd.DataFrame({row["method"]: row["rms_errors"] for row in results})


def plot_errors(comparison, ax):
    """A dot for each seed and a stroke at their mean, for each method."""
    results = stored[comparison]["results"]
    for height, row in enumerate(results):
        color = COLORS[0] if "Switching" in row["method"] else COLORS[1]
        found = row["rms_errors"]
        ax.plot(found, [height] * len(found), "o", c=color, alpha=0.45, ms=5)
        ax.plot(np.mean(found), height, "k|", markersize=13)
    heights = range(len(results))
    ax.set_yticks(heights, [row["method"] for row in results])
    ax.set(xlim=(0, 0.125), ylim=(len(results) - 0.4, -0.6))
    ax.set_xlabel("error of the posterior")
    ax.grid(axis="y", color="0.92")
    seconds = [f"{np.mean(row['seconds']):.2f} s" for row in results]
    ax.secondary_yaxis("right").set_yticks(heights, seconds)


def print_wins(errors, ours, rival):
    wins = (errors[ours] < errors[rival]).sum()
    means = f"{errors[ours].mean():.3f} against {errors[rival].mean():.3f}"
    print(f'Switching beats "{rival}" on {wins} of 10 seeds: {means}')


fig, ax = plt.subplots(figsize=(5.6, 3.6))
plot_errors("wave", ax)
show(
    fig,
    "With the default machine, class switching has the least error. With a "
    "tuned machine Platt scaling is better. Kernel logistic "
    "regression and the ensemble are best.",
)
errors = errors_of("wave")
default = errors.filter(like="default").drop(columns="Votes, default SVM")
assert (default.idxmin(axis=1) == "Switching, default SVM").all()
for rival in "Isotonic, default SVM", "Votes, default SVM":
    print_wins(errors, "Switching, default SVM", rival)
print_wins(errors, "Switching, tuned SVM", "Platt, tuned SVM")

# %% [markdown]
# > **Figure (Errors on the wave).** Each dot is one of ten training sets, and
# > the stroke is their mean. On the right are the CPU seconds to train and
# > answer once, without the search for settings.
#
# With the machine as given, class switching wins. **But once tuned, Platt
# scaling is ahead on every seed, in a tenth of the time.** The recalibrations
# choose a very strong penalty. That keeps nearly every score between $-1$ and
# 1, where the hinge is a straight line, so the score becomes a sum of kernels
# with the signs of the classes. Such a sum is a local average of the classes,
# and does hold the probability. So the limit above binds only a machine whose
# score is near the best one for its loss.
#
# The same kernel under the logistic loss does best, and is faster still. So
# this case is a reason to use class switching only if you may reweight the
# classes, and may change nothing else.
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
# made](losses.ipynb#what-breaks-in-a-small-model). We write out the corrected
# Eq. 45e for a line, with the signed distance from the line as the margin. At
# each prevalence we start from logistic regression's line, and let $\sigma$
# fall.


# %% tags=["nbval-ignore-output"]
def fan(size, rng):
    angle = rng.uniform(0, np.pi, size)
    radius = rng.uniform(0.2, 2, size)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return points, angle / np.pi


def margins(line, points):
    direction, offset = line
    return points @ [np.cos(direction), np.sin(direction)] + offset


def homotopy_loss(line, X, y, q, sigma):
    def g(x):
        return (1 + np.tanh((x - 0.5) / sigma)) / 2

    lead = np.tanh((1 - 2 * y) * margins(line, X) / 2)
    beaten = (1 - np.tanh(lead / sigma)) / 2
    weights = np.where(y == 0, 2 * q, 2 * (1 - q))
    return np.mean(weights * g(g(beaten)))


X, y, new, p = draw(fan, 2000, np.random.default_rng(seed))
grid = uniform_grid(49)

logistic = LogisticRegression().fit(X, y == 0)
across, up = logistic.coef_[0]
start = [np.arctan2(up, across), logistic.intercept_[0] / np.hypot(across, up)]
lines = []
for q in grid:
    line = start
    for sigma in 0.4, 0.3, 0.22:
        given = (X, y, q, sigma)
        line = optimize.minimize(homotopy_loss, line, given, tol=1e-4).x
    lines.append(line)


def by_switching(points):
    labels = [(margins(line, points) < 0).astype(int) for line in lines]
    return switching_posterior(labels, grid)


isotonic = CalibratedClassifierCV(LogisticRegression(), method="isotonic")
isotonic.fit(X, y)
one_line = error(isotonic.predict_proba(new)[:, 0], p)
many_lines = error(by_switching(new), p)
assert many_lines < one_line
print(f"One line, recalibrated: error {one_line:.2f}")
print(f"Class switching: error {many_lines:.2f}")

# %% tags=["hide-input", "landing-picture"]
angle, radius = np.mgrid[0 : np.pi : 361j, 0.2:2:121j]
east, north = radius * np.cos(angle), radius * np.sin(angle)
pixels = np.column_stack([east.ravel(), north.ravel()])
maps = {
    "True probability": angle / np.pi,
    "One line, recalibrated": isotonic.predict_proba(pixels)[:, 0],
    "Class switching: labels of 49 lines": by_switching(pixels),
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
# > Class switching finds a rough fan, without its outermost wedges: at extreme
# > prevalences its lines give the rare class no region at all.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.6, 3.1))
plot_errors("fan", ax)
show(
    fig,
    "Class switching with the homotopy loss has about half the error of "
    "one recalibrated line or a vote of lines. Kernel logistic regression "
    "and the ensemble are a little better, and a fit to the angle is best.",
)
errors = errors_of("fan")
ours = errors["Switching, homotopy loss"]
assert ours.max() < errors.filter(regex="line|logistic loss").min(axis=None)
for rival in "Isotonic, one line", "Calibrated boosting", "Kernel logistic":
    print_wins(errors, "Switching, homotopy loss", rival)

# %% [markdown]
# > **Figure (Errors on the fan).** Ten training sets, as before. "One line" is
# > logistic regression. "Logistic loss" refits it at each prevalence.
#
# Class switching halves the error of one recalibrated line, which no tuning
# can rescue (Exercise 1). Nor is it just that 49 lines beat one. Their votes
# hardly help, and neither does refitting by cross-entropy, which still tries
# to fit probabilities that a line cannot hold. The gain comes from the paper's
# loss, which counts errors.
#
# It also needs the restriction to lines. The angle puts these points in order,
# and recalibrating it is best of all. Two of the three flexible models learn
# enough of it to beat class switching on average.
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
# The plot stays near the diagonal, yet the probabilities of single points are
# far off. The consistency test saw that without one true class.
#
# Looking at a plot is not a fair test, so the stored comparison makes three,
# each at the level 5%. Two ask whether a calibration plot strays further than
# it would if the classes were drawn from the model's own probabilities. One
# reads the usual plot, and the other a plot for each class. The third asks
# whether a richer model, quadratic discriminant analysis, has a lower log
# loss. The consistency test raises an alarm if it flags over 5% of 1,000
# points.

# %% tags=["hide-input"]
kinds = {1.0: "Right", 1.3: "Slightly wrong", 2.0: "Wrong"}
checks = {
    "Usual plot": "top_label_p",
    "Plot by class": "classwise_p",
    "Richer model": "better_model_p",
}
trials = pd.DataFrame(stored["consistency"]["results"])
rows = {}
for (stretch, count), group in trials.groupby(["stretch", "classes"]):
    row = {
        "Distance": f"{group.total_variation.mean():.2f}",
        "Consistency": (group.flagged > 0.05).sum(),
    }
    for name, key in checks.items():
        p_values = [[size[key] for size in run] for run in group.labelled]
        few, many = (np.array(p_values) <= 0.05).sum(axis=0)
        row[name] = f"{few} / {many}"
    rows[f"{kinds[stretch]}, {count}"] = row
alarms = pd.DataFrame.from_dict(rows, orient="index")
assert not trials.flagged[(trials.stretch == 1) | (trials.classes == 2)].any()
assert alarms.Consistency["Wrong, 5"] >= 9
alarms.rename_axis(columns="Model, classes")

# %% [markdown]
# > **Table (Alarms in ten problems).** Each rival has two counts, with 300 and
# > with 3,000 new points of known class. A class's standard deviations lie
# > within a factor of 1 (right), 1.3 (slightly wrong) or 2 (wrong) of 1.
# > "Distance" is the mean total variation distance from the true posterior.
#
# **It takes three classes to catch a plainly wrong model most of the time, and
# five to catch it every time here.** With two the test can find nothing, and a
# slightly wrong model escapes more often than not, even with five. It never
# flagged a right model. Its rivals sometimes do, because even a right model is
# fitted with sampling error.
#
# From three classes on, the test beats the usual plot on the plainly wrong
# model. But with 3,000 true classes, which cross-validation could supply, a
# plot for each class does about as well. The richer model does better than
# all, though having the true form flatters it. What is left to the consistency
# test is that it needs no better model and no new true classes.
#
# **Passing it proves nothing.** One logistic regression for all five classes
# is as wrong as our pairs, and like any single softmax it always passes. And
# the pairs can be [just as wrong at the points that
# pass](#objections-to-the-comparisons).
#
# ## Where it loses
#
# We turn to real classes that overlap, as the digits hardly do: the pullovers,
# coats and shirts of [Fashion-MNIST](../book/bibliography.md#xiao-2017)
# (Zalando SE, MIT licence). For each of five seeds we stored the answers of a
# family and of one plain network with three outputs. Every network has the
# same layers, and takes an untuned 500 steps on its classes' share of 16,500
# images. A further 1,500 validation images chose the family's
# [method](methods.ipynb), `held-out`, over `heads`, and fit the
# recalibrations. We score on the 3,000 test images.

# %% tags=["hide-input"]
garments = ["pullover", "coat", "shirt"]
truth = fashion["test_classes"]
shown = np.concatenate([np.flatnonzero(truth == k)[:2] for k in range(3)])
captions = [garments[k] for k in truth[shown]]
fig = gallery(fashion["test_pixels"][shown], captions, 6)
show(fig, "Two pullovers, two coats and two shirts, which look much alike.")

# %% [markdown]
# > **Figure (Garments).** The first two test images of each class.
#
# ### A model that already gives good probabilities
#
# A flexible network that is trained by cross-entropy aims at the posterior
# itself, so it leaves class switching little grouping loss to remove. And a family
# has a handicap: each of its networks learns from only two of the classes. Its
# three networks cost as much as an ensemble of three, so that is its fair
# rival. With no true posterior to compare with, we use the log loss.

# %% tags=["hide-input"]
even = np.ones(3) / 3
held_out = fashion["validation_classes"]


def families(split):
    """The bounds of each seed's family on some images."""
    runs = fashion[f"{split}_labels"]
    return [RatioBounds.from_labels(run, fashion["grid"]) for run in runs]


def posteriors(runs):
    """Their posteriors, rounded so that equal ones tie."""
    return np.array([bounds.posterior(even).round(9) for bounds in runs])


def plain(split):
    """The probabilities of each seed's plain network on some images."""
    return softmax(fashion[f"{split}_logits"].astype(float), axis=2).round(9)


def threes(members):
    """Each seed with the next two, on a new first axis."""
    return np.array([np.roll(members, -step, axis=0) for step in range(3)])


def log_loss(p, classes):
    return -np.log(p[np.arange(len(classes)), classes]).mean()


def temperature(validation, test):
    def scaled(p, T):
        return softmax(np.log(p) / T, axis=1)

    best = optimize.minimize_scalar(
        lambda T: log_loss(scaled(validation, T), held_out), bounds=(0.2, 5)
    )
    return scaled(test, round(best.x, 2))


def class_by_class(fit):
    """Recalibrate each class against the rest, and rescale to a sum of 1."""

    def recalibrate(validation, test):
        columns = [
            fit(logit(validation[:, [k]]), held_out == k)(logit(test[:, [k]]))
            for k in range(3)
        ]
        return np.column_stack(columns) / np.sum(columns, axis=0)[:, None]

    return recalibrate


def sigmoid(scores, outcomes):
    model = LogisticRegression(solver="newton-cholesky").fit(scores, outcomes)
    return lambda new_scores: model.predict_proba(new_scores)[:, 1]


def staircase(scores, outcomes):
    model = IsotonicRegression(y_min=0.001, y_max=0.999, out_of_bounds="clip")
    return model.fit(scores, outcomes).predict


def spread(values, digits):
    return (
        f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"
    )


test_bounds = families("test")
family = posteriors(families("validation")), posteriors(test_bounds)
network = plain("validation"), plain("test")
models = {
    "Family": family[1],
    "Family, temperature": map(temperature, *family),
    "Network": network[1],
    "Network, temperature": map(temperature, *network),
    "Network, Platt": map(class_by_class(sigmoid), *network),
    "Network, isotonic": map(class_by_class(staircase), *network),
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
    gaps = list(map(calibration_error, runs.max(axis=2), correct))
    losses[name] = np.array([log_loss(run, truth) for run in runs])
    rows[name] = {
        "Log loss": spread(losses[name], 3),
        "% correct": spread(100 * correct.mean(axis=1), 1),
        "Calibration error": spread(gaps, 3),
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
# half the cost. At about equal cost the ensemble is better still.
#
# The cost grows with the number of classes $K$. A family has $K(K-1)/2$ pairs,
# and each trains on a share $2/K$ of the data. One pass for every pair
# therefore costs as much as $K-1$ passes of a plain network. That is with a
# shared trunk. Retraining the whole model at each prevalence, as the paper
# does, multiplies the cost by up to the size of the grid.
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

# %% tags=["hide-input"]
unseen_bounds, noisy_bounds = families("unseen"), families("noisy")
both = zip(test_bounds, unseen_bounds, strict=True)
mixed = [RatioBounds.concatenate(parts) for parts in both]
mixed_plain = np.concatenate([network[1], plain("unseen")], axis=1)
is_unseen = np.arange(len(mixed[0])) >= len(truth)
given = fashion["noisy_given"]
is_changed = given != fashion["noisy_classes"]


def areas(wanted, runs, networks, pick):
    """The ROC areas of each detector. `pick` chooses a probability."""
    scores = {
        "Inconsistent or not": [~bounds.consistent for bounds in runs],
        "Sure loss": [bounds.sure_loss(even).round(6) for bounds in runs],
        "Family's probability": -pick(posteriors(runs)),
        "Network's probability": -pick(networks),
        "Ensemble's probability": -pick(threes(networks).mean(axis=0)),
    }
    return pd.DataFrame(
        {
            name: [roc_auc_score(wanted, run) for run in score]
            for name, score in scores.items()
        }
    )


def of_own_label(p):
    return p.max(axis=2).round(9)


def of_given_label(p):
    return p[:, np.arange(len(given)), given].round(9)


tasks = {
    "Other clothing": areas(is_unseen, mixed, mixed_plain, of_own_label),
    "Changed labels": areas(
        is_changed, noisy_bounds, plain("noisy"), of_given_label
    ),
}
for found in tasks.values():
    assert (found["Sure loss"] <= found["Ensemble's probability"] + 0.02).all()
    assert found["Sure loss"].mean() < found["Network's probability"].mean()
pd.DataFrame(
    {name: found.apply(spread, digits=2) for name, found in tasks.items()}
)

# %% [markdown]
# > **Table (Detectors).** The area under the ROC curve, which is 0.5 for a
# > guess and 1 for a perfect detector. With three seeds there is only one
# > ensemble for the changed labels, so its spread is 0.
#
# The test's verdict alone is hardly better than a guess. The sure loss finds
# other clothing nearly as well as one network's low confidence, and less well
# than the ensemble's. Three classifiers can agree about a shoe.
#
# Both miss the changed labels, for two reasons. The test reads the image and
# never its label. And labels that are changed at random only replace each
# class's density by a mixture of the three. Mixtures are densities too, so the
# Bayes classifiers of the noisy problem are exactly consistent.
#
# ## The luck of a seed, or the image?
#
# The family labels most of these images correctly, and yet it is inconsistent
# on over half of them, against under one in a hundred of the digits with the
# default settings. Why? The last section used the paper's grid, extended to
# log odds of $\pm12$. Here we start with the paper's part.

# %%
in_paper = np.isin(fashion["grid"], uniform_grid())
on_paper_grid = [
    RatioBounds.from_labels(run[:, :, in_paper], uniform_grid())
    for run in fashion["test_labels"]
]
flags = np.array([~bounds.consistent for bounds in on_paper_grid])
sure_losses = np.array([bounds.sure_loss(even) for bounds in on_paper_grid])
wide_flags = np.array([~bounds.consistent for bounds in test_bounds])

print(f"Inconsistent on the extended grid: {wide_flags.mean():.0%}")
print(f"Inconsistent on the paper's grid: {flags.mean():.0%}")
print(f"Their median sure loss: {np.median(sure_losses[flags]):.3f}")
print(f"Inconsistent under all five seeds: {flags.all(axis=0).mean():.0%}")
print(f"The same, if seeds flagged at random: {flags.mean(axis=1).prod():.0%}")

# %% [markdown]
# The same images are flagged far more often than chance would have it. But a
# flag mixes two things: how much the pairs disagree, and whether the grid is
# fine enough at that image to show it. To separate them, we measure the
# disagreement itself. Call
#
# $$
# c = \log R_{12} + \log R_{23} - \log R_{13}
# $$
#
# the **discrepancy**. It is 0 for true ratios. We take each log ratio from the
# middle of its interval on the extended grid, where every label switches.
#
# Now write the discrepancy of an image under one seed as $c = \mu + e$. The
# part $\mu$ is its mean over all possible seeds, and so stays with the image.
# The part $e$ is the luck of the seed. It has the mean 0 at each image, and so
# is uncorrelated with $\mu$. Two seeds share $\mu$ and have independent $e$,
# so over the images, on average,
#
# $$
# \begin{aligned}
# \operatorname{Var} c &= \operatorname{Var}\mu + \operatorname{Var} e, \\
# \operatorname{Cov}(c, c') &= \operatorname{Var}\mu ,
# \end{aligned}
# $$
#
# where $c'$ comes from another seed. The correlation between two seeds is
# therefore the share of the variance that stays with the image. All our seeds
# share one training set, so its luck counts as staying too.

# %%
edges = logit(fashion["grid"])
middles = (edges[1:] + edges[:-1]) / 2
second_class = np.array(pairs(3))[:, 1, None, None]
before_switch = (fashion["test_labels"] == second_class).sum(axis=3)
assert before_switch.min() > 0 and before_switch.max() < len(edges)
log_ratios = middles[before_switch - 1]  # (seeds, pairs, images)
discrepancy = log_ratios[:, 0] + log_ratios[:, 2] - log_ratios[:, 1]

shared = np.corrcoef(discrepancy)[np.triu_indices(5, 1)]
print(f"Standard deviation of the discrepancy: {discrepancy.std():.1f}")
print(f"Share that stays with the image: {shared.mean():.0%}", end=" ")
print(f"({shared.min():.0%} to {shared.max():.0%} over pairs of seeds)")
assert 0.15 < shared.mean() < 0.5

# %% [markdown]
# **Most of the disagreement is luck.** Two trainings of one network differ
# widely in their log ratios, and the discrepancy adds up three such errors. A
# control shows how far luck alone goes. Each plain network is exactly
# consistent. We make a family out of three of them, by taking each pair's
# ratio from a different seed, so that its $\mu$ is 0.

# %% tags=["hide-input"]
plain_ratios = np.array(
    [pairwise_log_ratios(z.astype(float)) for z in fashion["test_logits"]]
)
borrowed = np.stack(
    [np.roll(plain_ratios[:, pair], -pair, axis=0) for pair in range(3)],
    axis=1,
)
# The small shift keeps a ratio of exactly 1 off the edge of a bin.
control = [
    RatioBounds.from_log_ratios(r + 1e-6, uniform_grid()) for r in borrowed
]
control_flags = np.array([~bounds.consistent for bounds in control])

confidence = network[1].mean(axis=0).max(axis=1)
fifths = np.array_split(np.argsort(confidence.round(9), kind="stable"), 5)
fig, (left, right) = plt.subplots(1, 2, figsize=(5.8, 3.3))
left.scatter(*discrepancy[:2], s=3, color="0.3", alpha=0.4, linewidths=0)
left.set(xlabel="discrepancy, one seed", ylabel="discrepancy, another seed")
left.set(xlim=(-10, 10), ylim=(-10, 10), aspect="equal")
curves = {"family": flags, "luck alone": control_flags}
for (name, found), style in zip(curves.items(), ["-", "--"], strict=True):
    shares = np.array([found[:, images].mean(axis=1) for images in fifths])
    color = COLORS[0] if name == "family" else COLORS[1]
    drawn = right.plot(range(1, 6), shares, style, color=color, linewidth=1)
    drawn[0].set_label(name)
right.set(ylim=(0, 1), ylabel="share inconsistent")
right.set_xticks(range(1, 6), ["hardest", "", "", "", "easiest"])
right.set_xlabel("test images, in fifths")
right.legend(loc="upper right", borderaxespad=0)
show(
    fig,
    "The discrepancies under two seeds form a nearly round cloud. The share "
    "of inconsistent images falls from hard to easy ones, for the family and "
    "for the control.",
)
print(f"Inconsistent by luck alone: {control_flags.mean():.0%}")
for name, images in {"hardest": fifths[0], "easiest": fifths[-1]}.items():
    print(f"  of the {name} fifth: {control_flags[:, images].mean():.0%}")

# %% [markdown]
# > **Figure (Luck and the image).** Left: each dot is a test image. Right: the
# > share that are inconsistent on the paper's grid, with a line for each seed.
# > The images are sorted by the mean confidence of the plain networks.
#
# **The flag stays with an image largely because the image is hard.** Near even
# odds, a step of the paper's grid is 0.04 in the log ratio, so almost any
# discrepancy shows. Beyond odds of 99 to 1 a ratio falls in an end bin,
# which hides it. So luck alone flags most of the hardest images, and none of
# the easiest. This would also explain why the digits have few flags, since
# nearly all of them are easy.
#
# On classes that overlap, then, a flag says little about one image, and the
# share of flags says little about the model. Use the sure loss for the size of
# a contradiction, and a second seed to see whether it lasts.
#
# **Some of what stays comes from spurious answers.** Every image is in the
# third class for one pair, whose network was never trained on that class.
# Nothing in its loss says what it should answer there.
#
# <!-- site-only -->
#
# To see what that does, we compare each pair's log ratio with that of the
# plain networks, which saw all three classes. We allow for a difference of
# scale, and measure the part of the remainder that two seeds share.


# %% tags=["hide-input"]
def lasting(a, b):
    """The covariance of arrays (seeds, images) between different seeds."""
    covariances = np.cov(a, b)[:5, 5:]
    return covariances[~np.eye(5, dtype=bool)].mean()


departures = np.empty((3, 3))
for pair, k in np.ndindex(3, 3):
    ours = log_ratios[:, pair, truth == k]
    theirs = plain_ratios[:, pair, truth == k]
    remainder = ours - theirs * lasting(ours, theirs) / lasting(theirs, theirs)
    departures[pair, k] = lasting(remainder, remainder)
third = np.eye(3, dtype=bool)[::-1]
assert departures[third].mean() > 1.5 * departures[~third].mean()
asked = [f"{garments[j]} or {garments[k]}" for j, k in pairs(3)]
pd.DataFrame(departures.round(2), asked, [f"{name}s" for name in garments])

# %% [markdown]
# > **Table (Differences that persist across seeds).** The variance of the remainder that stays
# > with the image, for each pair (rows) on the images of each class (columns).
#
# Two of the pairs differ most from the plain networks on their third class, by
# a factor of two or more. The pair of coats and shirts does not. And every
# pair differs somewhat on its own classes, so spurious answers are only a part
# of the explanation.
#
# ## What to use
#
# | What you have | What you want | What to use |
# |---|---|---|
# | Freedom to choose the model | Probabilities | A flexible model trained by cross-entropy, with temperature scaling. An ensemble, if you can pay for it. |
# | A finished model with a score | Probabilities | Platt, temperature or isotonic recalibration |
# | Probabilities | The same at a new prevalence | A logit shift, and [an estimate of the prevalence](../book/prevalence.md) if need be |
# | A learner that you can reweight but not tune, with only labels or a flat score | Probabilities | **Class switching**, by [the recipe](hard_labels.ipynb) or the estimator's `method="refit"` |
# | Simple boundaries that must stay simple, and that turn with prevalence | A rule for each prevalence, and probabilities | **Class switching**, with the homotopy loss |
# | Pairwise classifiers, and points without true classes | Evidence that the answers fit no probabilities | **The consistency test**, with sampling error and the sure loss. A pass proves nothing. |
# | A model, and true classes | To know whether it is right | A calibration test, and the log loss of a richer model |
# | New inputs | To find the out-of-distribution ones | An ensemble's low confidence |
# | Training labels | To find the wrong ones | A low probability of the given label |
#
# These rows rest on one set of images, and on three simulated problems in at
# most four dimensions, each at one sample size. Try the two likeliest tools on
# your own validation data.
#
# > **Take-away.** Recalibration corrects the value of a score, and cannot
# > separate points that share one. Class switching can, because it draws a new
# > boundary at each prevalence. That can be worth its cost when the classifier
# > is fixed or must be simple. When it is not, each of our comparisons had a
# > flexible model that was both cheaper and better.
#
# ## Objections to the comparisons
#
# <!-- site-only -->
#
# **Nobody can tune against the true posterior.** True. In practice you would
# choose by a held-out log loss, which is noisier, so expect every tuned method
# to do somewhat worse. The win on the wave does not rest on this, since class
# switching had no setting to choose with the default machine. On the fan it
# chose its last $\sigma$ among three values, while Exercise 1 bounds one
# recalibrated line under any setting.
#
# **Some searches stopped at the edge of their list.** They did, on both sides.
# On the wave, class switching chose its most flexible machine, the three
# recalibrations their strongest penalty, isotonic regression its narrowest
# kernel, boosting its fewest trees, and the networks their weakest penalty. On
# the fan, kernel logistic regression and the refitted logistic lines chose
# their weakest penalty, and the recalibrated lines their strongest. Longer
# lists could reorder methods that are close, such as the tuned machines. Class
# switching is also limited by its grid, which has only 19 prevalences on the
# wave.
#
# **The fan was made for the method.** Yes: every contour of its posterior is
# exactly a line. Where the contours curve, the lines have an error that no
# amount of data removes. And 49 lines are no longer a rule to apply by hand.
# What stays simple is the one line for the prevalence at hand.
#
# **More data would change the order.** It might, and we did not measure it.
# The wave and the fan have 2,000 samples throughout. More can hardly help one
# recalibrated line, which is already near its limit. It should help both class
# switching and the flexible models.
#
# **The networks were not tuned.** True, and the 500 steps may suit one side
# better. The family also had a choice of two methods, and the plain network
# had none. So the table compares them at one small budget, and does not show
# the best that either can do.
#
# **A wrong model need only be made consistent to pass.** Yes. We return to the
# five Gaussian classes, and measure the total variation distance from the true
# posterior. One logistic regression for all the classes takes every ratio from
# the same five probabilities, so its ratios always multiply correctly.


# %% tags=["nbval-ignore-output"]
def distance(estimate):
    return np.abs(estimate - exact.T).sum(axis=1) / 2


of_pairs = distance(stated)
of_one = distance(LogisticRegression().fit(*sample(1000)).predict_proba(new))
assert of_one.mean() > 0.75 * of_pairs.mean()
print(f"Pairs, at the flagged points: {of_pairs[flagged].mean():.2f}")
print(f"Pairs, at the other points: {of_pairs[~flagged].mean():.2f}")
print(f"One model for all classes, never flagged: {of_one.mean():.2f}")

# %% [markdown]
# All three are far off. A flag shows that some pair is wrong at that point,
# but the pairs can also be wrong in ways that agree. So the test can reject a
# model, and cannot pick out the points at which to trust it.
#
# **To try other settings,** edit the scripts in `benchmarks/`, which list each
# method's choices and remake the stored files. The last command needs the four
# files of Fashion-MNIST, which Debian packages as `dataset-fashion-mnist`.

# %% tags=["hide-input"]
for run in [*stored.values(), json.loads(fashion["record"].item())]:
    print(f"{run['command']}  # {run['cpu_seconds']} CPU seconds")

# %% [markdown]
# ## Exercises
#
# > **Exercise 1.** Perhaps logistic regression chose a poor direction on the
# > fan. Find the least error that *any* recalibration of *any* linear score
# > could have there, with unlimited data.

# %% [markdown] tags=["solution"]
# **Solution.** The least error for a score is the square root of its grouping
# loss. To estimate it, sort many points by the score, cut them into narrow
# bins, and take the mean of $p$ in each bin as $m(s)$. Then try every
# direction. The best is about as poor as the recalibrated lines in the figure,
# so neither the direction nor the amount of data is to blame.

# %% tags=["solution"]
points, p = fan(50_000, np.random.default_rng(0))
limits = []
for direction in np.linspace(0, np.pi, 36, endpoint=False):
    order = np.argsort(margins([direction, 0], points))
    bins = p[order].reshape(100, -1)
    limits.append(error(bins.mean(axis=1, keepdims=True), bins))
assert min(limits) > 1.5 * errors_of("fan")["Switching, homotopy loss"].mean()
print(f"No linear score can have an error below {min(limits):.2f}.")

# %% [markdown]
# > **Exercise 2.** If most of the discrepancy is luck, then averaging each
# > pair's log ratio over several seeds should shrink it. Predict its variance
# > for the mean of five seeds, and check. Does the share of inconsistent
# > images fall as much?

# %% [markdown] tags=["solution"]
# **Solution.** Averaging leaves $\mu$ alone, and divides the variance of $e$
# by five. So if a share $\rho$ of the variance stays with the image, the share
# $\rho + (1-\rho)/5$ remains. The sure loss falls too. But the share of
# inconsistent images hardly moves, because on a hard image even the smaller
# discrepancy spans many steps of the grid.

# %% tags=["solution"]
predicted = shared.mean() + (1 - shared.mean()) / 5
remaining = discrepancy.mean(axis=0).var() / discrepancy.var(axis=1).mean()
assert abs(predicted - remaining) < 0.02
print(f"Variance left: {remaining:.0%}, and predicted {predicted:.0%}")

mean_ratios = log_ratios.mean(axis=0) + 1e-6
averaged = RatioBounds.from_log_ratios(mean_ratios, uniform_grid())
print(f"Mean sure loss: from {sure_losses.mean():.3f}", end=" ")
print(f"to {averaged.sure_loss(even).mean():.3f}")
print(f"Inconsistent: from {flags.mean():.0%}", end=" ")
print(f"to {1 - averaged.consistent.mean():.0%}")

# %% [markdown]
# ## Further reading
#
# The recalibrations are those of [Platt](../book/bibliography.md#platt-1999),
# [Zadrozny and Elkan](../book/bibliography.md#zadrozny-2002), and [Guo and
# others](../book/bibliography.md#guo-2017). [Lakshminarayanan, Pritzel and
# Blundell](../book/bibliography.md#lakshminarayanan-2017) make the case for
# ensembles. [Perez-Lebel, Le Morvan and
# Varoquaux](../book/bibliography.md#perez-lebel-2022) estimate the grouping
# loss of real networks. Our first case is the method of [Wang, Shen and
# Liu](../book/bibliography.md#wang-2008).
