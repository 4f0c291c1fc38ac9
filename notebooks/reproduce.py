# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it reproduce?
#
# [The MNIST notebook](mnist.ipynb) reached the paper's accuracy by a cheaper method than the
# paper's. Here we use the paper's own: its network, its loss, and
# [Algorithm 1](truth.ipynb#algorithm-1) step for step, with all 99 prevalences. **Do we get its
# numbers?**
#
# We do in part. At the paper's full size, **we reproduce its rate of inconsistent training images and
# its share of confident ones. Its accuracy does not:** we fall about a point short. The paper leaves
# details open, so this is a result about one reading of it, with one seed.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - list what one must decide before Algorithm 1 can be run, and decide it fairly;
# > - say which of the paper's results on digits we reproduce, and which we do not;
# > - tell a difference that sampling explains from one that it does not.
#
# The runs take from minutes to hours, so this chapter reads their stored labels and analyses them
# live. The comparison with the paper uses the run on all its training images.

# %% tags=["parameters"]
seed = 0  # seeds the draw of confident images; any whole number from 0

# %%
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from companion.metrics import wilson_interval
from companion.mnist import readings, tables
from companion.mnist.comparison import outcomes
from companion.mnist.experiment import load_images
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style

check_parameters(globals(), seed=integer(0))
use_style()

# %%
runs = {len(r.classes["train"]): r for r in stored_runs("paper-*").values()}
runs = dict(sorted(runs.items()))
run = runs[max(runs)]
paper = {split: tables.paper_table_2(split) for split in ("train", "test")}
full_size = paper["train"][-1][1]
assert max(runs) == full_size
print(f"Our run trained on all {full_size:,} images, as the paper's did.")

# %% [markdown]
# ## What the paper leaves open
#
# The paper gives the loss, the three values of $\sigma$, the grid, the learning rate of 0.01, and 15
# full-batch steps for each minimisation. We keep all of these as printed, including the extra term of
# Eq. 45e and [the rising $\sigma$](errata.ipynb#clarification-algorithm-1). It does not give:
#
# - the **momentum** of its gradient descent;
# - what its **normalisation** layers average over: each *image* by itself, or each channel over the
#   whole *batch*;
# - the **initial weights**: we try torch's *uniform* ones and *Glorot's*, which are larger;
# - the number of **channels**, and the layer that feeds the softmax.
#
# A failure under one careless guess would say nothing about the paper. So we tried every combination
# of the first three on a small problem, and kept the best. Each is scored by what the algorithm sets
# out to minimise, the weighted error of Eq. 44, averaged over the grid. The images that score it come
# from the training set and were not trained on. The test images played no part.

# %% tags=["hide-input"]
assert run.settings == readings.printed_reading()
sizes = json.loads(readings.DETAILS_FILE.read_text())
print("Of each of the digits 2 and 7, {training} images".format(**sizes))
print("were used to train, and {validation:,} to validate.".format(**sizes))
rows = {}
for trial in readings.details_trials():
    name = f"{trial.normalisation}, {trial.weights}, momentum {trial.momentum}"
    rows[name] = {
        "error, %": trial.error,
        "labels that switch, %": trial.switching,
        "that switch back, %": trial.wavering,
    }
(100 * pd.DataFrame(rows).T).round(2)

# %% [markdown]
# > **Table (Eight readings of Algorithm 1).** One seed each, best first. We call the first row *the
# > printed reading*, since it keeps $\sigma$ as printed.
#
# Every reading learns the task, and momentum helps each of them. The best few are too close for one
# seed to rank them firmly. We kept four channels and one dense layer throughout, because the cost grows
# as the square of the channels. A wider network might do better than what follows.
#
# ## The paper's numbers beside ours
#
# All the paper's results on digits are counts in its [Table 2](mnist.ipynb#table-2). We compute the
# same counts in the same way: intervals from the switches, the consistency test of Definition 14, and
# the confidence $Z$ as a mean over the vertices of the feasible set.
#
# Two runs never give equal counts, so we need a rule for "the same". For each share we ask how often
# two samples from one population would differ as much, by Fisher's exact test. If it is at least 1
# time in 100, the two *agree*. Otherwise we say whether ours is *higher* or *lower*. This is a rule of
# thumb and no proof. It ignores the luck of the seed, and with few images it can hardly fail.

# %% tags=["hide-input"]
ours = {
    split: tables.table_2(
        run.bounds(split), run.classes[split], run.prevalence(split)
    )
    for split in paper
}
names = {"train": "training", "test": "test"}


def verdict(theirs, mine):
    """Compare two counts, each given as (how many, of how many)."""
    a, n = theirs
    b, m = mine
    if min(n, m) < 10:
        return "too few"
    if fisher_exact([[a, n - a], [b, m - b]]).pvalue >= 0.01:
        return "agrees"
    return "higher" if b / m > a / n else "lower"


def compare(*both):
    shares = [f"{k / n:.2%}" if n else "–" for k, n in both]
    return [*shares, verdict(*both), *(f"{k:,} of {n:,}" for k, n in both)]


def side_by_side(rows):
    headings = ["paper", "ours", "verdict", "paper's count", "our count"]
    return pd.DataFrame(rows, index=headings).T


assert verdict((95, 1000), (20, 1000)) == "lower"
assert verdict((95, 1000), (90, 1000)) == "agrees"

rows = {}
for split, table in ours.items():
    printed = paper[split]
    total = table.samples["All"]
    rows[f"{names[split]}: inconsistent, of all"] = compare(
        (printed[0][1], printed[-1][1]), (table.samples.iloc[0], total)
    )
    rows[f"{names[split]}: correct, of consistent"] = compare(
        printed[-2], tuple(table.loc["All consistent", ["correct", "samples"]])
    )
headline = side_by_side(rows)
assert headline["verdict"].tolist() == ["agrees", "lower", "higher", "lower"]
headline

# %% [markdown]
# > **Table (The main results).** The share of all images that are inconsistent, and the share of the
# > consistent ones that are labelled correctly.
#
# We reproduce the paper's central finding: networks trained apart by its algorithm are consistent at all
# but about half a percent of the images. On the training images our count is close to its count. On the
# test images we find about the same rate again, where it found none.
#
# Our accuracy is clearly lower. It is as low on the training images as on the test images, so our
# networks do not overfit: they fail to fit even what they see. The gap is no evidence that the
# paper's figure is wrong, and the next section follows one lead on its cause.
#
# ## Is the schedule of sigma the cause?
#
# Eq. 45 divides by $\sigma$, and the loss tends to the 0-1 loss as $\sigma$ falls to 0. The printed
# list 1, 2, 4 rises, so each stage is flatter than the one before, and its steps are shorter. Two slips
# of notation would make it fall: the list could be reversed, or it could hold the values of
# $1/\sigma$. We do not know what the authors ran, so we try both, and one schedule that is sharper
# still.
#
# Each trial is scored on validation images by its **distance** from the paper's test results: the gap
# in accuracy plus the gap in inconsistency, in percentage points. The two closest are tried again on
# more images.

# %% tags=["hide-input"]
rows = {}
for path in (readings.SCHEDULES_FILE, readings.FINALISTS_FILE):
    per_digit = json.loads(path.read_text())["training"]
    for trial in readings.schedule_trials(path):
        sigmas = ", ".join(f"{sigma:g}" for sigma in trial.sigmas)
        name = f"{per_digit} a digit: σ {sigmas}; momentum {trial.momentum:g}"
        rows[name] = {
            "correct, %": trial.accuracy,
            "inconsistent, %": trial.inconsistent,
            "distance": trial.distance,
        }
with_momentum = [t for t in readings.schedule_trials() if t.momentum]
assert min(with_momentum, key=lambda t: t.accuracy).sigmas == (1, 2, 4)
assert readings.chosen_reading().sigmas == (4, 2, 1)
(100 * pd.DataFrame(rows).T).round(2)

# %% [markdown]
# > **Table (Schedules of sigma).** Correct labels among the consistent validation images, and
# > inconsistent images among all. A row gives the number of training images, and has one seed.
# > The two rounds have different validation images, so compare rows only within a round.
#
# Every falling schedule is a little more accurate than the printed one, and momentum makes the family
# much more consistent. The reversed list is the closest to the paper in both rounds, so we call it *the
# chosen reading*. Its lead over the reciprocals lies in consistency, and is small enough for another
# seed to reverse it.
#
# So the schedule explains a part of the gap at this size. **Whether the chosen reading reaches the
# paper's accuracy at full size is not measured here.** The command that would measure it is
# [below](reproduce.ipynb#remaking-the-runs).
#
# ## Table 2, row by row
#
# Table 2 also sorts the consistent images by their confidence. As in the paper, nearly all of ours
# have $Z\ge0.98$, and the doubtful ones are much more often wrong. The single rows do not match.
#
# <!-- site-only -->
#
# Each row holds two results: how many images have that confidence, and how many of those are correct.

# %%
shares = {}
hits = {}
for split, table in ours.items():
    for place in range(2, 8):
        name = f"{names[split]}: {table.index[place]}"
        row = table.iloc[place]
        correct, images = paper[split][place]
        shares[name] = compare(
            (images, paper[split][-1][1]), (row.samples, table.samples["All"])
        )
        hits[name] = compare((correct, images), (row.correct, row.samples))
side_by_side(shares)

# %% [markdown]
# > **Table (How confident).** The share of all images in each range of $Z$. The paper does not print
# > the range $Z\ge0.98$, which follows from its totals.

# %%
side_by_side(hits)

# %% [markdown]
# > **Table (How often right).** The share of the images in each range of $Z$ that are labelled
# > correctly.
#
# The share of images with $Z\ge0.98$ is the paper's. The other rows do not match: the paper's
# doubtful images lie mostly just below 0.98, and ours are spread out. Among our training images, most
# of those rows are right less often than their $Z$ says, which is the overconfidence that the paper
# suspects in its own model. At $Z\ge0.98$ the paper has no test error at all, and we have dozens.
#
# The paper also says that its classifiers "occasionally violate monotonicity", and gives no count.

# %%
steps = np.diff(run.labels["test"].astype(int), axis=2)
own = np.array([run.classes["test"] != absent for absent in (2, 1, 0)])
switches_back = (steps > 0).any(axis=2)
print("A pair's label switches back on")
print(f"{switches_back[own].mean():.1%} of the test images of its digits,")
print(f"and {switches_back[~own].mean():.1%} of those of the third digit.")

# %% [markdown]
# That agrees with "occasionally" where it matters. Most non-monotone labels are on the third digit,
# which the pair never trained on, and where the theory does not ask it to be monotone.
#
# ## The paper's pictures beside ours
#
# The paper's Figures 6 to 8 show training images: the inconsistent ones, some uncertain ones and some
# confident ones. Our uncertain and confident images are as it describes them, but most of our
# inconsistent ones are legible, and it says that many of its own are not.
#
# <!-- site-only -->
#
# We worked from its text and captions. Open [the paper](https://arxiv.org/abs/2507.21670) to see the
# pictures side by side.

# %% tags=["hide-input"]
images = load_images(run.settings).train
bounds = run.bounds("train")
z = tables.pointwise_accuracy(bounds, run.prevalence("train"))
right = tables.best_guess(bounds, run.prevalence("train")) == images.classes


def show_images(rows, alt):
    captions = [str(run.settings.digits[j]) for j in images.classes[rows]]
    show(gallery(images.pixels[rows], captions), alt)
    print(f"{right[rows].sum()} of these {len(rows)} get the right label.")


flagged = np.flatnonzero(~bounds.consistent)
print(f"{len(flagged)} training images are inconsistent.")
show_images(flagged[:100], "The inconsistent training images.")

# %% [markdown]
# > **Figure (Our Figure 6).** The inconsistent training images, up to a hundred, under their true
# > digits. Their label is our best guess; the paper gives them none.
#
# The paper finds that many of its inconsistent images do not look like any of the three digits. We do not
# reproduce that. Ours are often slanted, blotted or cramped, but to our eye most are legible, and the
# best guess labels most of them correctly.

# %% tags=["hide-input"]
doubtful = np.argsort(z.round(9), kind="stable")[:20]
print(f"Z runs from {z[doubtful].min():.2f} to {z[doubtful].max():.2f}.")
show_images(doubtful, "Twenty training images with the lowest confidence.")

# %% [markdown]
# > **Figure (Our Figure 7).** The consistent training images with the highest uncertainty.

# %% tags=["hide-input"]
sure = np.random.default_rng(seed).permutation(np.flatnonzero(z >= 0.98))
show_images(sure[:20], "Twenty training images with high confidence.")

# %% [markdown]
# > **Figure (Our Figure 8).** A random draw from the training images with $Z\ge0.98$.
#
# These two agree with the paper. The uncertain images are atypical, such as flattened twos, and they are
# labelled correctly about as often as their $Z$ says. The confident ones are labelled correctly.
#
# ## Accuracy against training size
#
# Algorithm 1 takes the same number of steps whatever the size of the training set. A larger set only
# makes each step's gradient more exact, and more expensive. Does that help?

# %% tags=["hide-input"]
sizes = list(runs)
n = len(run.classes["test"])
errors = np.array([(~outcomes(r)[1]).sum() for r in runs.values()])
flags = np.array([(~r.bounds().consistent).sum() for r in runs.values()])
fig, ax = plt.subplots(figsize=(5.5, 3.6))
for x, wrong, total, name, color, style in [
    (sizes, errors, n, "our runs", COLORS[1], "o-"),
    ([full_size], np.diff([paper["test"][-1]])[0], n, "the paper", "k", "s"),
]:
    low, high = wilson_interval(total - wrong, total)
    share = 1 - wrong / total
    spread = 100 * np.array([share - low, high - share])
    ax.errorbar(x, 100 * share, spread, fmt=style, color=color, label=name)
ax.set(xscale="log", xlabel="training images", ylabel="test accuracy, %")
ax.xaxis.set_major_formatter("{x:,.0f}")
ax.legend(loc="lower right")
show(fig, "Test accuracy rises with the number of training images.")
for size, wrong, flag in zip(sizes, errors, flags, strict=True):
    print(f"{size:6,} images: {1 - wrong / n:.2%} right, ", end="")
    print(f"{flag / n:.2%} inconsistent")
assert (np.diff(errors) < 0).all()

# %% [markdown]
# > **Figure (Accuracy against training size).** All test images, with an inconsistent one counted by
# > its best guess. One seed at each size; the bars are 95% intervals for the choice of test images only.
#
# Accuracy rises with the training set, but ever more slowly, and stays below the paper's. That fits what
# we saw above: more images cannot help much when the steps are too few or the network is too narrow. The
# same architecture does pass the paper's accuracy when it is [trained in another way](methods.ipynb).
#
# > **Take-away.** Algorithm 1, run as printed and at full size, learns the digits and gives a family that is
# > almost everywhere consistent, at the rate that the paper reports for its training set. Under our
# > reading it does not reach the paper's accuracy, or its test set without one inconsistent image. The
# > details that the paper leaves open changed the error by a factor of two in our trials, and a falling
# > $\sigma$ helped too. Either could account for the gap.
#
# ## Remaking the runs
#
# These commands made the stored runs, in the CPU time shown. The three pairs train side by side, so
# on two cores the wait is about half of it.

# %% tags=["hide-input"]
for stored in runs.values():
    minutes = stored.record["cpu_seconds"] / 60
    print(f"{stored.record['command']:<42}{minutes:5.1f} CPU minutes")
print("Measured on", run.record["hardware"])

# %% [markdown]
# The [MNIST notebook](mnist.ipynb) does the same work under papermill, on a GPU if there is one. The
# first command below repeats the printed reading, and the second runs the chosen one. Add
# `-p subsample 400` for a small run.

# %% tags=["hide-input"]
for settings in (readings.printed_reading(), readings.chosen_reading()):
    print(settings.command())

# %% [markdown]
# On a CPU, both ways compute the network's gradient with a C source that they compile at the start.
# Without a compiler they say so and use torch, which is
# [over ten times slower](../book/speed.md#a-step-of-algorithm-1). Rounding differs between processors,
# and thousands of steps can magnify it, so expect slightly different labels. The jobs `choose`,
# `schedules` and `finalists` of `benchmarks/algorithm1.py` repeat the comparisons of readings.
#
# ## Exercises
#
# > **Exercise 1.** The paper gives an inconsistent image no label. What is our test accuracy if every
# > inconsistent image counts as wrong, and if they are simply left out?

# %% [markdown] tags=["solution"]
# **Solution.** Let $c$ of the $n$ images be consistent, and $a$ of those be labelled correctly. Counting
# the rest as wrong gives $a/n$, and leaving them out gives $a/c$. Our best guess lies at or above the
# first. The paper had no inconsistent test image, so for it $c=n$ and all three are the same number.

# %% tags=["solution"]
a, c = ours["test"].loc["All consistent", ["correct", "samples"]]
guessed = outcomes(run)[1].mean()
print(f"Counted wrong: {a / n:.2%}. Left out: {a / c:.2%}.")
print(f"With our best guess: {guessed:.2%}.")
assert a / n <= guessed <= (a + n - c) / n

# %% [markdown]
# > **Exercise 2.** Apply the same test to the paper itself. Are its 95 inconsistent training images and
# > its 0 inconsistent test images likely to come from one rate?

# %% [markdown] tags=["solution"]
# **Solution.** If the test images were flagged at the training rate, we would expect the number of test
# images times that rate. A count with such a mean is almost never zero, so the two rates differ. The
# networks saw one set and not the other, which could matter, though we would expect it to work the
# other way. The paper does not discuss the gap, and we cannot explain it.

# %% tags=["solution"]
flagged, total = paper["train"][0][1], paper["train"][-1][1]
print(f"Expected among the test images: {n * flagged / total:.0f}")
assert verdict((flagged, total), (paper["test"][0][1], n)) == "lower"

# %% [markdown]
# ## Further reading
#
# Section 5.2 of [the paper](../book/bibliography.md#patrone-2025) describes the experiment.
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) also estimate probabilities from a
# family of binary classifiers, and bound the error of the estimate by the classifiers' own.
