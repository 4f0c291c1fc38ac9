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
# The theory takes a family of classifiers as given, but in practice we must choose a way to train
# one. **Which way works on real images?** Once we have answered that, we follow up two remarks that
# the paper makes about its own run. One is that its model "appears to be calibrated", though
# perhaps a little overconfident. The other is that its inconsistent images suggest that the test
# can pick out data which the network cannot analyse. The paper offers both as observations, and
# leaves calibration open in Section 6.4. As before, we say that an image is *flagged* if it is
# inconsistent.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - choose among four ways to train a family;
# > - build a family that is consistent by construction, and say what that gives up;
# > - check a model's confidence by comparing the errors that it expects with those that it makes;
# > - judge inconsistency as a detector of errors and of unfamiliar images.
#
# Together these runs take too long for a build of the book, so their labels are stored. All the
# analysis of those labels is done here.

# %% tags=["parameters"]
example = "heads-0"  # the stored run whose flagged images are shown: heads-0, heads-1 or heads-2

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from scipy.special import softmax
from scipy.stats import poisson
from sklearn.metrics import roc_auc_score

from companion import RatioBounds
from companion.grid import bayes_labels, pairs
from companion.metrics import scorecard
from companion.mnist.comparison import (
    caught,
    outcomes,
    plain_logits,
    summarise,
    suspicion,
)
from companion.mnist.experiment import load_images
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, choice
from companion.plots import COLORS, show, use_style

check_parameters(globals(), example=choice("heads-0", "heads-1", "heads-2"))
use_style()
patterns = {
    "printed": "reproduction-?",
    "repaired": "repaired-?",
    "heads": "heads-?",
    "joint": "joint-?",
    "heads, wide grid": "wide-heads-?",
    "held out, wide grid": "wide-held-out-?",
}
runs = {}
for name, pattern in patterns.items():
    runs[name] = list(stored_runs(pattern).values())
heads = runs["heads"][0]
truth = heads.classes["test"]
chi = heads.prevalence()

# %% [markdown]
# ## Four ways to train a family
#
# Every method returns the same thing: a label for each pair, image and prevalence. The methods
# differ in how many of their weights the classifiers share.
#
# - **`printed`** is [Algorithm 1](truth.ipynb#algorithm-1), with the network of
#   [Figure 4](mnist.ipynb#figure-4) and Eq. 45e as printed. It trains all the weights at every
#   prevalence, in one chain of full-batch steps from the lowest prevalence to the highest. We use
#   the runs of [the last chapter](reproduce.ipynb), whose first minimisation has 150 steps in place
#   of the paper's 15.
# - **`repaired`** keeps that network and still trains all its weights at every prevalence, but
#   follows [what worked on the toy problem](truth.ipynb). Each prevalence restarts from one
#   cross-entropy fit at equal prevalences, with a logit shift. It then descends the corrected loss
#   while $\sigma$ falls through $1, \tfrac12, \tfrac14$. It uses only the images nearest to the
#   boundary, since the loss is flat at all the others.
# - **`heads`**, the default, trains one network for each pair, and then freezes all but its last
#   layer. The frozen part is the *trunk*, or feature extractor. A new last layer, or *head*, is
#   fitted for each prevalence.
# - **`joint`** shares all the weights. It trains one network for all the classes, takes its logits
#   as log densities, and gets every classifier by a logit shift.
#
# The figure shows how the four label the same hard images, for the pair 2 against 7.

# %% tags=["hide-input"]
sevens = (heads.labels["test"][2] == 2).mean(axis=1)
hard = np.flatnonzero((sevens > 0) & (sevens < 1) & (truth > 0))
hard = hard[np.argsort(sevens[hard], kind="stable")]
fig, axes = plt.subplots(2, 2, figsize=(5.5, 4.6), sharex=True, sharey=True)
palette = ListedColormap([COLORS[1], COLORS[4]])
for ax, name in zip(axes.flat, runs, strict=False):
    ax.imshow(
        runs[name][0].labels["test"][2, hard],
        cmap=palette,
        vmin=1,
        vmax=2,
        aspect="auto",
        interpolation="nearest",
        extent=(0, 1, len(hard), 0),
    )
    ax.set(title=name, xticks=[0, 0.5, 1], yticks=[])
fig.supylabel("one row for each image", fontsize="medium")
fig.supxlabel("training prevalence of the digit 2", fontsize="medium")
keys = [plt.Rectangle((0, 0), 1, 1, color=color) for color in palette.colors]
words = ["labelled 2", "labelled 7"]
fig.legend(keys, words, loc="outside upper center", ncols=2)
show(fig, "Labels of hard images under four methods. The switches differ.")
print(f"{len(hard)} test images of 2 and 7 switch their label under heads.")

# %% [markdown]
# > **Figure (Four families on the same images).** Each row is a test image whose label switches
# > under `heads`, sorted by where it does.
#
# The staircase under `heads` comes from our sorting. The other methods follow it only loosely, so
# on hard images the switch point depends heavily on how the family was trained.
#
# ## The scores
#
# We score each family on all the test images of 1, 2 and 7. An inconsistent image has no posterior,
# so for it we use a best guess (`companion.RatioBounds.posterior`). As before, the confidence $Z$
# is the probability that the family gives to its own label. Besides accuracy and the share of
# inconsistent images, the table has these scores.
#
# - The *log loss* is the mean of $-\log$ of the probability that is given to the true digit.
# - The *calibration error* is the gap between the confidence and the accuracy, averaged over the
#   bins of [Table 2](mnist.ipynb#table-2).
# - The [*sure loss*](sure_loss.ipynb) measures how inconsistent an image is. It is 0 at a
#   consistent image.
# - An image is *non-monotone* if some pair's label switches back as the prevalence rises.
# - The *width* is the mean length of the intervals, on the scale of the prevalence.

# %% tags=["hide-input"]
table = pd.DataFrame({name: summarise(group) for name, group in runs.items()})
table.loc["training images"] = [
    f"{len(load_images(group[0].settings).train):,}" for group in runs.values()
]
table

# %% [markdown]
# > **Table (Scores of the methods).** Where there are several seeds, the mean and the standard
# > deviation. `printed` has 150 first steps, and the last two columns are explained under calibration,
# > below. The runs were timed on
# > different processors, so read the CPU minutes as orders of magnitude.

# %% tags=["hide-input"]
accuracy = {
    name: np.mean([outcomes(run)[1] for run in group])
    for name, group in runs.items()
}
assert min(accuracy["repaired"], accuracy["heads"]) > accuracy["printed"]
inconsistent = {
    name: np.mean([~run.bounds().consistent for run in runs[name]])
    for name in ("printed", "repaired", "heads")
}
assert min(inconsistent, key=inconsistent.get) == "printed"
assert accuracy["printed"] > 3174 / 3195 - 0.002
print(f"The paper reports an accuracy of {3174 / 3195:.2%}.")

# %% [markdown]
# The repaired algorithm and the heads are a little more accurate than the printed one, and the heads
# cost far less. But the printed one is more consistent than either. And both others train on
# distorted copies of the images as well (*data
# augmentation*), which Algorithm 1 does not, and the heads use a larger network. So the table
# compares whole methods, and not only their losses.
#
# Retraining all the weights at each prevalence makes many labels non-monotone. This happens mostly
# where a pair is asked about the third digit, which it never met in training, so that its answer is
# spurious.

# %%
steps = np.diff(runs["repaired"][0].labels["test"].astype(int), axis=2)
switches_back = (steps > 0).any(axis=2)  # (pair, image)
own = np.array([np.isin(truth, pair) for pair in pairs(3)])
on_own = switches_back[own].mean()
on_third = switches_back[~own].mean()
assert on_own < on_third
print(f"Non-monotone on the pair's own digits: {on_own:.1%}")
print(f"Non-monotone on the third digit:       {on_third:.1%}")


# %% [markdown]
# The joint network is the cheapest, and it is never inconsistent. That follows from the way that it
# is built.
#
# > **Beyond the paper (Consistent by construction).** Section 5.2.2 of the paper knows of no way to
# > guarantee consistency. Here is one. Take any finite scores $z_1(r),\dots,z_K(r)$. Let $\alpha$
# > be the prevalence of class $j$ in the pair $(j,k)$, and let that pair's classifier say $j$ when
# > $\log\frac{\alpha}{1-\alpha} \ge z_k - z_j$. The family is monotone and consistent at every
# > point (`companion.grid.bayes_labels`).
#
# *Proof.*
#
# 1. The log odds rise with $\alpha$, and $z_k-z_j$ does not depend on it. So the label switches
#    once.
# 2. It switches where the odds equal $e^{z_k-z_j}$. So the induced ratio is
#    $\hat R_{jk} = e^{z_k}/e^{z_j}$.
# 3. The positive numbers $\hat P_j = e^{z_j}$ have exactly these ratios, for all pairs at once. So
#    the ratios are self-consistent, by [Lemma 2](consistency.ipynb#lemma-2). $\square$
#
# The proof never asks whether the scores are any good. If we replace the network by random numbers,
# the family is just as consistent. And on the seven digits that no network was trained on, which we
# call the *unseen* digits, the joint network flags nothing.

# %%
scores = np.random.default_rng(0).normal(size=(len(truth), 3))
random = RatioBounds.from_labels(bayes_labels(scores, heads.grid), heads.grid)
assert random.consistent.all() and random.monotone.all()
card = scorecard(random, truth, chi)
print(f"Random scores are {card['accuracy']:.1%} accurate,", end=" ")
print(f"and {card['inconsistent']:.0%} inconsistent.")

for name in ("heads", "joint"):
    flagged = np.mean([~run.bounds("unseen").consistent for run in runs[name]])
    print(f"The method {name} flags {flagged:.1%} of the unseen digits.")
assert all(run.bounds("unseen").consistent.all() for run in runs["joint"])


# %% [markdown]
# A property that is built in cannot serve as a test. So we must choose between a family that is
# guaranteed to be consistent and one whose inconsistency can warn us.
#
# ## Does the confidence match the errors?
#
# A model is **calibrated** if, of the images to which it gives the confidence $Z$, the share $Z$ is
# labelled correctly. Such a model can predict how many errors it will make, and that gives us a
# test.
#
# 1. It errs on image $i$ with the probability $1-Z_i$.
# 2. So in any set of images that is picked by the model's own outputs, the *expected* number of
#    errors is $\sum_i (1-Z_i)$.
# 3. Errors are rare and nearly independent, so their number is close to a Poisson count with that
#    mean. This gives a range that should hold the count 95 times in 100.
#
# We compare the expected and the observed errors in three groups: the consistent images, the
# inconsistent ones with a sure loss of at most 1%, and the rest. The theory gives probabilities
# only for the first group, and in the other two $Z$ is that of our best guess.
#
# We do so for `heads`, and for two variants of it that are explained below. As a baseline we add
# **one plain network**: the default trunk with three outputs, trained once, whose softmax is taken
# as the posterior.

# %% tags=["hide-input"]
plain = softmax(plain_logits() + np.log(chi), axis=2)  # (seed, image, class)


def tally(confidence, right):
    """The number of images, and the errors expected and observed."""
    return [len(right), (1 - confidence).sum(), (~right).sum()]


def by_group(run):
    confidence, right = outcomes(run)
    consistent = run.bounds().consistent
    large = run.bounds().sure_loss(chi) > 0.01
    masks = [consistent, ~consistent & ~large, large]
    return [tally(confidence[mask], right[mask]) for mask in masks]


titles = ["consistent", "sure loss up to 1%", "sure loss over 1%"]
counts = {}
for name in ("heads", "heads, wide grid", "held out, wide grid"):
    means = np.mean([by_group(run) for run in runs[name]], axis=0)
    for title, row in zip(titles, means, strict=True):
        counts[name, title] = row
counts["one plain network", "all"] = np.mean(
    [tally(p.max(axis=1), p.argmax(axis=1) == truth) for p in plain], axis=0
)
counts = pd.DataFrame(counts, index=["images", "expected", "observed"]).T
low, high = poisson.interval(0.95, counts.expected)
inside = (low <= counts.observed) & (counts.observed <= high)

shown = counts.round(1)
ranges = [f"{a:.0f} to {b:.0f}" for a, b in zip(low, high, strict=True)]
shown.insert(2, "range", ranges)
shown.index = [f"{name}: {title}" for name, title in counts.index]
shown


# %% [markdown]
# > **Table (Errors expected and observed).** Means over three seeds. The seeds share their test
# > images, so the ranges are those for a single run.
#
# **Binning error makes confident images look doubtful.** On the paper's grid, a label that never
# switches shows only that the ratio is beyond 99 to 1. Our estimate of $Z$ takes one value inside
# that end bin, which is too cautious for most images. So `heads` expects several times more errors
# among its consistent images than it makes. The *bounds* on the expected number are not at fault:
# they are wide, and they hold the observed number.

# %%
sums = []
for run in runs["heads"]:
    sums.append(np.nansum(run.bounds().uncertainty_bounds(chi), axis=1))
fewest, most = np.mean(sums, axis=0)
observed = counts.observed["heads", "consistent"]
assert not inside["heads", "consistent"]
assert fewest < observed < most
print(f"The intervals allow {fewest:.1f} to {most:.1f} expected errors,")
print(f"and {observed:.1f} are observed.")


# %% [markdown]
# A wider grid removes this error. The runs marked "wide grid" use as many prevalences as the
# others, spaced evenly in log odds from 0.0001 to 0.9999.
#
# **Training can make doubtful images look confident.** With the binning error gone, the heads make
# more errors than they expect. There is a reason for that. They learn from images to which the
# trunk has already been fitted, and errors are rarer on those than on new images. The method
# `held-out` therefore keeps a sixth of the training set from the trunk, and fits the heads on that
# sixth, with a stronger ridge penalty to suit the smaller sample. We chose its settings on
# validation images from the training set.

# %% tags=["hide-input"]
groups = {
    name: [outcomes(run) for run in runs[name]]
    for name in ("heads, wide grid", "held out, wide grid")
}
groups["one plain network"] = [
    (p.max(axis=1), p.argmax(axis=1) == truth) for p in plain
]
fig, ax = plt.subplots(figsize=(5.5, 4))
for name, color, style in zip(groups, COLORS, [":", "-", "--"], strict=False):
    for confidence, right in groups[name]:
        order = np.argsort(confidence.round(9), kind="stable")
        so_far = np.cumsum(1 - confidence[order])
        made = np.cumsum(~right[order])
        (line,) = ax.plot(so_far, made, color=color, linestyle=style)
    line.set_label(name)
    _, expected, observed = np.mean([tally(*x) for x in groups[name]], axis=0)
    print(f"{name}: {expected:.1f} errors expected, {observed:.1f} observed")
ax.axline((0, 0), slope=1, color="0.6", linewidth=1)
ax.set_xlabel("errors expected, least confident images first")
ax.set_ylabel("errors observed")
ax.legend(loc="lower right")
show(fig, "Errors observed against errors expected, for three kinds of model.")


# %% [markdown]
# > **Figure (Running totals of errors).** Totals over all test images, with one line for each seed.
# > A line above the grey diagonal is overconfident.

# %% tags=["hide-input"]
held = counts.loc["held out, wide grid"]
share = 1 - held.loc["consistent"] / held.sum()
assert inside["held out, wide grid"].all() and share.observed > 0.9
print(f"With held-out heads, {share.images:.0%} of the images are flagged.")
print(f"They hold {share.expected:.0%} of the expected errors,", end=" ")
print(f"and {share.observed:.0%} of the observed ones.")


# %% [markdown]
# The held-out heads predict their total number of errors well, and so does the plain network. But
# their errors fall on the inconsistent images, where the theory gives no probability, so the
# agreement there is to the credit of our best guess. Among the consistent images there are almost
# no errors to predict. So this is **no evidence that the theory's own probabilities are
# calibrated**, and the question of Section 6.4 stays open.
#
# The test also has little power. With about ten errors in a run, a model that made half as many
# errors again as it expected would still pass. These digits are too easy to settle the matter.
#
# The table does show two things. First, nearly all the images that the held-out family flags have a
# tiny sure loss, so the number of flags overstates the trouble. Second, a less confident model has
# fewer ratios in the end bins, where almost anything is consistent, and so it contradicts itself
# more often. **The share of inconsistent points can compare two models only if they have the same
# grid and about the same confidence.**
#
# ## Does inconsistency mark unreadable inputs?
#
# We test it on two tasks. One is to find the test images that the family labels wrongly. The other
# is to find the unseen digits when they are mixed into the test set, which is known as
# *out-of-distribution detection*. We compare four detectors, each of which gives every image a
# score:
#
# - the *flag*, which is 1 at an inconsistent image and 0 elsewhere;
# - the *sure loss*;
# - the family's *low confidence*, $1-Z$;
# - the *plain network's* low confidence, which needs no family at all. In the first task it looks
#   for its own errors.
#
# We measure a detector by the area under its ROC curve. That is the probability that it ranks an
# image that should be found above one that should not, with ties counted as half. An area of one
# half is no better than guessing, and 1 is perfect.

# %% tags=["hide-input"]
plain_unseen = softmax(plain_logits("unseen") + np.log(chi), axis=2)
unseen = np.arange(len(truth) + plain_unseen.shape[1]) >= len(truth)


def tasks(run, seed):
    """For each task, each detector's scores and the images to be found."""
    both = RatioBounds.concatenate([run.bounds(), run.bounds("unseen")])
    found = suspicion(both, chi)
    posterior = np.concatenate([plain[seed], plain_unseen[seed]])
    scores = {
        "flag": found["inconsistency"],
        "sure loss": found["sure loss"],
        "low confidence": found["low confidence"],
        "plain network": 1 - posterior.max(axis=1),
    }
    wrong = dict.fromkeys(scores, ~outcomes(run)[1])
    wrong["plain network"] = plain[seed].argmax(axis=1) != truth
    return {
        "errors": {n: (x[~unseen], wrong[n]) for n, x in scores.items()},
        "unseen digits": {n: (x, unseen) for n, x in scores.items()},
    }


areas = {}
finds = {}
for name in ("heads", "held out, wide grid"):
    for seed, run in enumerate(runs[name]):
        for task, detectors in tasks(run, seed).items():
            row = f"{task}: {name}", seed
            picks = int(detectors["flag"][0].sum())
            areas[row] = {}
            finds[row] = {"images picked": picks}
            for title, (score, wanted) in detectors.items():
                areas[row][title] = roc_auc_score(wanted, score)
                finds[row][title] = caught(score, wanted, picks)
areas = pd.DataFrame(areas).T.groupby(level=0).mean()
finds = pd.DataFrame(finds).T.groupby(level=0).mean()

assert (areas["flag"] > 0.5).all()
assert (areas["sure loss"] >= areas["flag"] - 0.005).all()
assert (areas["sure loss"] < areas["low confidence"]).all()
assert (areas["sure loss"] < areas["plain network"]).all()
areas.round(2)


# %% [markdown]
# > **Table (ROC areas of four detectors).** Means over three seeds, for each task and family.
#
# By this measure low confidence is the better detector in all four rows. But an area is hard on the
# flag, which gives all consistent images the same score. So we also let each detector pick exactly
# as many images as were flagged, and count what it finds.

# %% tags=["hide-input"]
relative = finds["flag"] / finds["low confidence"]
assert (abs(relative - 1) < 0.02).sum() == 2 and (relative < 0.9).sum() == 2
for name in ("heads", "held out, wide grid"):
    shares = [(~run.bounds("unseen").consistent).mean() for run in runs[name]]
    print(f"{name}: flags {min(shares):.0%} to {max(shares):.0%}", end=" ")
    print("of the unseen digits, by seed")
finds.drop(columns="sure loss").round(1)


# %% [markdown]
# > **Table (Found with the same number of picks).** The errors, or the unseen digits, among the
# > images that each detector ranks highest. The sure loss picks the same images as the flag. The
# > plain network has fewer errors of its own to find.
#
# With the same number of picks, the flag ties with low confidence in two of the four rows, and
# finds fewer in the other two. How many unseen digits it finds depends on the family. The default
# heads let most of them pass, because if two of the three pairs are sure of the same digit, nothing
# is left to contradict. The held-out heads on the wide grid flag most of them, but they also flag a
# fifth of the ordinary test images.

# %% tags=["hide-input"]
run = stored_runs(example)[example]
images = load_images(run.settings).unseen
bounds = run.bounds("unseen")
posterior = bounds.posterior(chi)
flagged = np.flatnonzero(~bounds.consistent)
passed = np.flatnonzero(bounds.consistent & (posterior.max(axis=1) >= 0.98))
called = np.array(run.settings.digits)[posterior[passed[:8]].argmax(axis=1)]
captions = ["flagged"] * 8 + [f"a sure {digit}" for digit in called]
fig = gallery(images.pixels[np.r_[flagged[:8], passed[:8]]], captions, 8)
show(fig, "Eight unseen digits that were flagged, and eight that were not.")
print(f"Of {len(images):,} unseen digits, {len(flagged)} are flagged,")
print(f"and {len(passed):,} are consistent with a confidence of 0.98 or more.")


# %% [markdown]
# > **Figure (Unseen digits).** Results for the default heads. Above, the first unseen digits that
# > were flagged. Below, the first that were labelled 1, 2 or 7 with a confidence of 0.98 or more.
#
# The paper's observation holds: a flagged image is far likelier than most to be an error or an
# unseen digit. Where flags are many, the sure loss ranks them, and so improves on the flag. As a
# detector, though, inconsistency was at best level with low confidence, which one plain network
# provides more cheaply.
#
# What inconsistency adds is a different kind of statement. Low confidence says that the label is
# probably wrong. Inconsistency *proves* that the family's answers at this image fit no
# probabilities.
#
# > **Take-away.** On these digits, sharing a trunk and fitting heads is as accurate as retraining
# > everything, and far cheaper. The paper's grid cannot resolve high confidence, so widen it before
# > you act on $Z$, and check $Z$ on held-out data of your own. Use inconsistency to learn where a
# > model has no probabilistic interpretation. To find errors or out-of-distribution inputs, low
# > confidence did as well or better.
#
# ## Remaking the runs
#
# The [status page](../book/status.md) has each run's command, hardware and time.
#
# <!-- site-only -->
#
# Each command below writes `DIR/labels.npz`, which `companion.mnist.runs.Run.load` reads, and
# `python benchmarks/plain_network.py` remakes the plain network. Another machine or version will
# give slightly different labels.

# %%
for group in runs.values():
    print(group[-1].settings.command())
if {run.record["device"] for run in stored_runs().values()} == {"cpu"}:
    print("\nEvery stored run was made on a CPU. The GPU code is unmeasured.")
for name, run in stored_runs("gpu-*").items():
    print(f"\n{name} took {run.record['seconds']:.0f} s", end=" ")
    print(f"on {run.record['device']}:")
    print(summarise([run]))

# %% [markdown]
# ## Exercises
#
# > **Exercise 1.** Is inconsistency a property of the image or of the run? Count the test images
# > that are flagged under one, two and all three seeds of `heads`.

# %% [markdown] tags=["solution"]
# **Solution.** If inconsistency were a property of the image, the same images would be flagged
# under every seed. Suppose instead that it were pure chance, and that each seed flags the share $f$
# of $n$ images. Two seeds would then have about $nf^2$ flagged images in common, and the three
# pairs of seeds about $3nf^2$. The counts are much nearer to the first case: most flagged images
# are flagged again under another seed, though not under every one. That depends on the method. Among
# the training images, under Algorithm 1 with $\sigma$ reversed, [most are flagged by one seed alone](reproduce.ipynb#are-the-same-images-inconsistent-under-every-seed).

# %% tags=["solution"]
flags = np.array([~run.bounds().consistent for run in runs["heads"]])
once, twice, always = np.bincount(flags.sum(axis=0), minlength=4)[1:]
by_chance = 3 * len(truth) * flags.mean() ** 2
assert twice + always > max(once, 10 * by_chance)
print(f"Images flagged once: {once}, twice: {twice}, three times: {always}.")
print(f"By chance, {by_chance:.2f} would be flagged more than once.")


# %% [markdown]
# > **Exercise 2.** Make a consistent family out of `heads` without retraining, by feeding its own
# > estimate of the posterior back in as scores. What changes, and what is lost?

# %% [markdown] tags=["solution"]
# **Solution.** At equal prevalences the log posteriors are log densities, up to a constant. Used as
# the scores $z_j$ of the construction above, they give a family that is consistent everywhere, with
# nearly the same labels. The flags vanish, although the networks that caused them are unchanged. So
# record a family's flags before you repair it.

# %% tags=["solution"]
scores = np.log(heads.bounds().posterior([1 / 3, 1 / 3, 1 / 3]))
mended = RatioBounds.from_labels(bayes_labels(scores, heads.grid), heads.grid)
assert mended.consistent.all()
for name, bounds in {"Before": heads.bounds(), "After": mended}.items():
    card = scorecard(bounds, truth, chi)
    print(f"{name}: {card['accuracy']:.2%} accurate,", end=" ")
    print(f"{card['inconsistent']:.2%} inconsistent")

# %% [markdown]
# ## Further reading
#
# [Platt](../book/bibliography.md#platt-1999) fits a sigmoid to a finished classifier's scores,
# which is close to what a head does here. [Vovk and Petej](../book/bibliography.md#vovk-2014) give
# predictors whose calibration is guaranteed when the data are independent draws from one
# distribution. Moving one network's threshold for a new prevalence, as `joint` does, is treated by
# [Elkan](../book/bibliography.md#elkan-2001) and by
# [Saerens, Latinne and Decaestecker](../book/bibliography.md#saerens-2002).
