# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which training, and what the flags are worth
#
# The theory takes a family of classifiers as given. In practice we must pick a way to train one.
# **Which way works on real images, and are the paper's two empirical claims true: that the
# confidence is calibrated, and that inconsistency marks inputs that cannot be read?**
#
# Together these runs take too long for a book build, so **this chapter reads stored runs**. Only
# their labels are stored, and all the analysis is live. Each came from the training code of
# [the last chapter](mnist.ipynb), and the commands that remake them are at the end.

# %% tags=["parameters"]
example = "heads-0"  # the stored run whose flagged images are shown: heads-0, heads-1 or heads-2

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import poisson
from sklearn.metrics import roc_auc_score

from companion import RatioBounds
from companion.grid import bayes_labels, pairs
from companion.metrics import reliability, scorecard
from companion.mnist.comparison import caught, outcomes, summarise, suspicion
from companion.mnist.experiment import load_images
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, choice
from companion.plots import COLORS, plot_reliability, show, use_style

check_parameters(globals(), example=choice("heads-0", "heads-1", "heads-2"))
use_style()
names = ["printed", "repaired", "heads", "joint", "wide-heads", "wide-held-out"]
runs = {name: list(stored_runs(f"{name}-?").values()) for name in names}

# %% [markdown]
# ## Four ways to train a family
#
# Every method gets the same images and returns the same thing, a label for each pair, image and
# prevalence. They differ in how much the classifiers share.
#
# **`printed`** is [Algorithm 1](truth.ipynb#algorithm-1) to the letter: the network of
# [Figure 4](mnist.ipynb#figure-4), Eq. 45e with its extra term, $\sigma=1,2,4$, and one chain of
# full-batch steps from the lowest prevalence to the highest. The paper leaves four things open. We
# chose 4 channels a layer, one dense layer before the softmax, normalisation of each image by
# itself, and no momentum. At full size it is a job for a GPU, so the stored run trains on a small
# subsample, and **its column is not a verdict on the paper's own run**.
#
# **`repaired`** keeps that network and still trains all its weights at every prevalence, with the full
# training set. It follows [what worked on Gaussians](truth.ipynb). Each prevalence restarts from one
# balanced cross-entropy fit, with the output bias moved by the log odds. It then descends the
# corrected loss while $\sigma$ falls through $1, \tfrac12, \tfrac14$, using the images nearest to
# the boundary, since the loss is flat at all the others.
#
# **`heads`**, the default, shares a trunk within each pair and fits a head for each prevalence.
#
# **`joint`** shares everything. It trains one network for all the classes, reads its logits as log
# densities, and gets every classifier by moving a threshold.
#
# Here is what they say about the same hard images, for the pair 2 against 7.

# %% tags=["hide-input"]
heads = runs["heads"][0]
sevens = (heads.labels["test"][2] == 2).mean(axis=1)
hard = np.flatnonzero((sevens > 0) & (sevens < 1) & (heads.classes["test"] > 0))
hard = hard[np.argsort(sevens[hard], kind="stable")]
fig, axes = plt.subplots(1, 4, figsize=(7, 3), sharey=True)
palette = plt.matplotlib.colors.ListedColormap([COLORS[1], COLORS[4]])
for ax, name in zip(axes, names, strict=False):
    said = runs[name][0].labels["test"][2, hard]
    ax.imshow(
        said,
        cmap=palette,
        vmin=1,
        vmax=2,
        aspect="auto",
        interpolation="nearest",
        extent=(0, 1, len(hard), 0),
    )
    ax.set(title=name, xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"], yticks=[])
axes[0].set_ylabel("one row for each image")
fig.supxlabel("training prevalence of the digit 2", fontsize="medium")
keys = [plt.Rectangle((0, 0), 1, 1, color=color) for color in palette.colors]
fig.legend(keys, ["labelled 2", "labelled 7"], loc="outside upper center", ncols=2)
show(fig, "Labels of hard images against prevalence for four methods. Their switch points differ.")
print(f"The {len(hard)} test images of 2 and 7 whose label switches under heads, in its order.")

# %% [markdown]
# The staircase in the third panel is only our sorting. The others follow it only loosely, which is the
# point: on hard images the switch point depends heavily on who was trained.
#
# ## The scores
#
# All figures are on all the test images of 1, 2 and 7, with an inconsistent image counted by its best
# guess. Where there are several seeds we give the mean and the standard deviation. The last two
# columns use a wider grid, and are explained in the next section.

# %%
table = pd.DataFrame({name: summarise(group) for name, group in runs.items()})
print(f"printed saw {runs['printed'][0].settings.subsample} training images of each digit.")
table

# %%
accuracy = {name: np.mean([outcomes(run)[1] for run in group]) for name, group in runs.items()}
assert accuracy["printed"] < 3174 / 3195 <= min(accuracy["repaired"], accuracy["heads"])
print(f"The paper reports {3174 / 3195:.2%}.")

# %% [markdown]
# The repaired algorithm and the heads both reach the paper's accuracy, and the heads do so at a small
# part of the cost. Retraining all the weights also makes labels waver. They do so mostly where a pair
# is asked about the third digit, on which its loss has no opinion.

# %%
repaired = runs["repaired"][0]
wavers = (np.diff(repaired.labels["test"].astype(int), axis=2) > 0).any(axis=2)
own = np.array([np.isin(repaired.classes["test"], pair) for pair in pairs(3)])
assert wavers[own].mean() < wavers[~own].mean()
print(
    f"Wavering: {wavers[own].mean():.1%} on a pair's own digits, {wavers[~own].mean():.1%} on the third"
)

# %% [markdown]
# The joint network is the cheapest, and is never inconsistent. That is no accident.
#
# > **Beyond the paper (Consistent by construction).** Section 5.2.2 of the paper knows of no way to
# > guarantee consistency. Here is one. Take any finite scores $z_1(r),\dots,z_K(r)$, and let the
# > classifier for the pair $(j,k)$ say $j$ when $\log\frac{\alpha}{1-\alpha} \ge z_k - z_j$. The
# > family is monotone and consistent at every point (`companion.grid.bayes_labels`).
#
# *Proof.* The left side rises with $\alpha$, so the label switches once, at the ratio
# $R_{jk} = e^{z_k}/e^{z_j}$. These are the ratios of the positive numbers $P_j = e^{z_j}$, which
# therefore lie in every interval. $\square$
#
# The proof never asks whether the scores are any good, and that is the price. Replace the network by
# random numbers, and the verdict is just as clean.

# %%
noise = np.random.default_rng(0).normal(size=(len(heads.classes["test"]), 3))
nonsense = RatioBounds.from_labels(bayes_labels(noise, heads.grid), heads.grid)
assert nonsense.consistent.all() and nonsense.monotone.all()
score = scorecard(nonsense, heads.classes["test"], heads.prevalence())
print(f"Random scores: accuracy {score['accuracy']:.1%}, inconsistent {score['inconsistent']:.0%}")
for name in ("heads", "joint"):
    flagged = np.mean([~run.bounds("unseen").consistent for run in runs[name]])
    print(f"{name}: flags {flagged:.1%} of the images of digits that it never saw")
assert all(run.bounds("unseen").consistent.all() for run in runs["joint"])

# %% [markdown]
# A property that is built in cannot serve as a test. You may have the guarantee or the alarm, and
# must choose.
#
# ## First claim: is it calibrated?
#
# A calibrated model knows how many mistakes it will make: the sum of $1-Z$ over the images. We
# compare that forecast with the count, separately for the images that it doubts and those that it is
# sure of. Errors are rare and nearly independent, so a calibrated count is close to Poisson, which
# gives the range in brackets. Counts are means over the seeds, which share their test images and so
# earn no narrower range.


# %%
def forecast(group):
    """Forecast and actual errors of some runs, among the doubtful and the sure images."""
    confidence, right = map(np.concatenate, zip(*map(outcomes, group), strict=True))
    row = {}
    for part, rows in {"Z < 0.98": confidence < 0.98, "Z ≥ 0.98": confidence >= 0.98}.items():
        expected = (1 - confidence[rows]).sum() / len(group)
        low, high = poisson.interval(0.95, expected)
        row[part, "forecast"] = f"{expected:.1f} ({low:.0f} to {high:.0f})"
        row[part, "errors"] = f"{(~right[rows]).sum() / len(group):.1f}"
    return row


pd.DataFrame({name: forecast(group) for name, group in runs.items()}).T

# %% [markdown]
# There are two faults here, and they pull in opposite directions.
#
# **The grid makes the sure images look doubtful.** On the paper's grid a label that never switches
# shows only that the ratio is beyond 99 to 1. Our estimate sits inside that open bin, so it forecasts
# many more errors than occur. This is binning error, it is most of the calibration error in the table
# of scores, and a wider grid removes it. The `wide` runs use as many prevalences, spaced evenly in log
# odds from 0.0001 to 0.9999.
#
# **Training makes the doubtful images look sure.** With the binning gone, `wide-heads` makes more
# errors than it forecasts, though with so few errors the count is still inside the range. There is
# reason to expect such a gap. Its heads learnt from images that the trunk had already been fitted to, on
# which mistakes are rarer than they will be later. The cure is to fit the heads on images that the
# trunk never saw. `held-out` keeps a sixth of the training set back for that, and uses a stronger
# ridge penalty to suit the smaller sample. We chose it on validation images from the training set.

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7, 3.4))
gap = {}
for name, color in zip(["wide-heads", "wide-held-out"], COLORS, strict=False):
    confidence, correct = outcomes(runs[name][0])
    plot_reliability(reliability(confidence, correct, [0, 0.7, 0.9, 0.98, 1]), left, name)
    totals = []
    for run in runs[name]:
        confidence, correct = outcomes(run)
        order = np.argsort(confidence, kind="stable")
        curve = np.cumsum(1 - confidence[order]), np.cumsum(~correct[order])
        right.plot(*curve, color=color, linestyle="-" if "held" in name else ":")
        totals.append([curve[0][-1], curve[1][-1]])
    expected, observed = np.mean(totals, axis=0)
    gap[name] = observed / expected
right.axline((0, 0), slope=1, color="0.6", linestyle="--", linewidth=1)
right.set(xlabel="errors forecast, least sure first", ylabel="errors made", title="Three seeds")
left.set(ylim=(0, 1.03), title="One seed")
left.legend(loc="lower right")
show(fig, "With held-out heads, the errors made follow the errors forecast more closely.")
for name, ratio in gap.items():
    print(f"{name}: {ratio:.2f} errors made for each one forecast")

# %%
assert abs(np.log(gap["wide-held-out"])) < abs(np.log(gap["wide-heads"]))

# %% [markdown]
# So the claim needs a qualification: the confidence is calibrated once the grid is wide and the heads
# are fitted out of sample, as far as so few errors can tell. That closes the gap which the paper's
# Section 6.4 leaves open, for this data.
#
# Look back at what it did to the inconsistent rate. A model that admits doubt has fewer open
# intervals to hide behind, and so contradicts itself more often. **The better calibrated family has
# the worse consistency score.** The score compares models only at equal grids and equal confidence.
#
# ## Second claim: does inconsistency mark unreadable inputs?
#
# We give it two jobs. One is to find the test images that get the wrong label. The other is to find
# images of the seven digits that the networks never saw, mixed into the test set. Its rivals are
# plain low confidence, and the width of the intervals.
#
# Inconsistency is a yes or no, so to be fair each rival may flag exactly as many images as it did. We
# also give the area under the ROC curve, for which one half is chance and 1 is perfect.


# %%
def contest(bounds, wanted, chi):
    budget, scores = (~bounds.consistent).sum(), suspicion(bounds, chi)
    found = {f"found by {name}": caught(score, wanted, budget) for name, score in scores.items()}
    areas = {f"ROC area, {name}": roc_auc_score(wanted, score) for name, score in scores.items()}
    return {"images to find": wanted.sum(), "flags": budget} | found | areas


results = {}
for name in ("heads", "repaired"):
    errors, strangers = [], []
    for run in runs[name]:
        test, chi = run.bounds(), run.prevalence()
        mixed = RatioBounds.concatenate([test, run.bounds("unseen")])
        errors.append(contest(test, ~outcomes(run)[1], chi))
        strangers.append(contest(mixed, np.arange(len(mixed)) >= len(test), chi))
    results["errors", name] = pd.DataFrame(errors).mean()
    results["unseen digits", name] = pd.DataFrame(strangers).mean()
results = pd.DataFrame(results).sort_index(axis=1)
area = results.loc["ROC area, inconsistency"]
assert (area > 0.5).all() and (area < results.loc["ROC area, low confidence"]).all()
results.round(2)

# %% tags=["hide-input"]
run = stored_runs(example)[example]
images, strangers = load_images(run.settings).unseen, run.bounds("unseen")
sure = strangers.posterior(run.prevalence())
flagged = np.flatnonzero(~strangers.consistent)
passed = np.flatnonzero(strangers.consistent & (sure.max(axis=1) >= 0.98))
captions = ["flagged"] * 10 + [
    f"a sure {run.settings.digits[j]}" for j in sure[passed[:10]].argmax(1)
]
fig = gallery(images.pixels[np.r_[flagged[:10], passed[:10]]], captions)
show(fig, "Ten unseen digits that were flagged, above ten that were confidently called 1, 2 or 7.")
print(
    f"Of {len(images):,} unseen digits, {len(flagged)} are flagged and {len(passed):,} pass as sure."
)

# %% [markdown]
# The claim is half true. A flagged image is far likelier than most to be an error or a stranger. But
# low confidence, which needs no family of classifiers, finds more of the errors and about as many
# strangers with the same number of flags, and ranks the rest better. Width says little unless labels waver, because a
# monotone family on an even grid has the same width everywhere. And most unseen digits pass. If two of the three classifiers are sure of
# the same digit, nothing is left to contradict.
#
# What inconsistency adds is a different kind of statement. Low confidence says "probably wrong".
# Inconsistency *proves* that no probability can be quoted.
#
# > **Take-away.** Share a trunk and fit heads: it is as accurate as retraining everything, and far
# > cheaper. For confidences that you will act on, widen the grid and fit the heads on held-out data.
# > Use inconsistency to learn where a model has no probabilistic reading, and do not count on it to
# > catch strangers.
#
# ## Remaking the runs
#
# Each command writes `DIR/labels.npz`, which `companion.mnist.runs.Run.load` reads. The
# [status page](../book/status.md) has each run's hardware and time. Another machine will give
# slightly different labels.

# %%
for group in runs.values():
    print(group[-1].record["command"])
devices = {run.record["device"] for run in stored_runs().values()}
if devices == {"cpu"}:
    print(
        "\nEvery stored run was made on a CPU. The CUDA path is unmeasured, and so is the printed"
    )
    print("algorithm at full size.")
for name, run in stored_runs("gpu-*").items():
    print(
        f"\n{name}, on {run.record['device']} in {run.record['seconds']:.0f} s:", summarise([run])
    )

# %% [markdown]
# ## Exercises
#
# > **Exercise 1.** Is inconsistency a property of the image or of the run? Count the test images that
# > are flagged under one, two and all three seeds of `heads`.

# %% tags=["solution"]
# If it belonged to the image, the same ones would be flagged every time. If it were pure chance,
# repeats would be very rare. It lies between: hard images are at risk, and the run decides.
times = np.sum([~run.bounds().consistent for run in runs["heads"]], axis=0)
print("Flagged once, twice, three times:", np.bincount(times, minlength=4)[1:].tolist())

# %% [markdown]
# > **Exercise 2.** Make a consistent family out of `heads` without retraining, by feeding its own
# > posterior estimate back in as scores. What changes, and what is lost?

# %% tags=["solution"]
# The labels stay, apart from ties at the grid's resolution. The flags vanish, although the networks
# that earned them are the same. Repair a family only after you have recorded its flags.
scores = np.log(heads.bounds().posterior([1 / 3, 1 / 3, 1 / 3]))
mended = RatioBounds.from_labels(bayes_labels(scores, heads.grid), heads.grid)
assert mended.consistent.all()
for name, bounds in {"before": heads.bounds(), "after": mended}.items():
    score = scorecard(bounds, heads.classes["test"], heads.prevalence())
    print(f"{name:>6}: accuracy {score['accuracy']:.2%}, inconsistent {score['inconsistent']:.2%}")
