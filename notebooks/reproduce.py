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
# [The MNIST notebook](mnist.ipynb) reached the paper's accuracy by a cheaper method than the paper's.
# Here we use the paper's own: its network, its loss, and [Algorithm 1](truth.ipynb#algorithm-1) step
# for step, with all 99 prevalences. **Do we get its numbers?**
#
# We do in part. The paper leaves details open, so we run two readings of it at its full size. With
# $\sigma$ as printed, **our one run comes close to its rate of inconsistent training images, but falls
# about a point short of its accuracy.** With the schedule of $\sigma$ reversed, three seeds are a little
# more accurate on the consistent images, but more images are inconsistent. Neither reading reaches the
# paper's accuracy.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - list what one must decide before Algorithm 1 can be run, and decide it fairly;
# > - say which of the paper's results on digits we reproduce, and which we do not;
# > - tell a difference that sampling or the seed explains from one that they do not.
#
# The runs take from minutes to hours, so this chapter reads their stored labels and analyses them
# live. The comparison with the paper uses the runs on all its training images.

# %% tags=["parameters"]
seed = 0  # seeds the draw of confident images; any whole number from 0

# %%
import json
from dataclasses import replace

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
printed = runs[max(runs)]
chosen = list(stored_runs("chosen-?").values())
paper = {split: tables.paper_table_2(split) for split in ("train", "test")}
full_size = paper["train"][-1][1]
for run in (printed, *chosen):
    assert len(run.classes["train"]) == full_size
print(f"{1 + len(chosen)} runs trained on all {full_size:,} images.")

# %% [markdown]
# ## What the paper leaves open
#
# The paper gives the loss, the three values of $\sigma$, the grid, the learning rate of 0.01, and 15
# full-batch steps for each minimisation. We begin with all of these as printed, including the extra
# term of Eq. 45e and [the rising $\sigma$](errata.ipynb#clarification-algorithm-1). It does not give:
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
assert printed.settings == readings.printed_reading()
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
# > **Table (Eight readings of Algorithm 1).** One seed each, best first. A label *switches* if it
# > changes anywhere along the grid, and *switches back* if it ever changes against the rising
# > prevalence. We call the first row *the printed reading*, since it keeps $\sigma$ as printed.
#
# Every reading learns the task, and momentum helps each of them. The best few are too close for one
# seed to rank them firmly. We kept four channels and one dense layer throughout, because the cost grows
# as the square of the channels. A wider network might do better than what follows.
#
# ## Choosing a schedule of sigma
#
# One detail that the paper does give is in doubt as well. Eq. 45 divides by $\sigma$, and the loss
# tends to the 0-1 loss as $\sigma$ falls to 0. The printed list 1, 2, 4 rises. Its first value only
# starts the network off; at each prevalence the algorithm then minimises at 2 and ends at 4, where
# the loss is flatter. Two slips of notation would make it end on the sharper loss: the list could be
# printed backwards, or it could hold the values of $1/\sigma$. We do not know what the authors ran,
# so we try both, and one schedule that is sharper still.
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
# In these trials each falling schedule is a little more accurate than the printed one, and momentum
# makes the family much more consistent. The reversed list is the closest to the paper in both rounds,
# so we call it *the chosen reading*. Its lead over the reciprocals lies in consistency, and is small
# enough for another seed to reverse it.
#
# The idea of a falling schedule came from exploratory runs that were scored on the test images, but the
# choice among the candidates used only this table. We then ran the chosen reading at full size with
# three seeds. A seed sets the initial weights and nothing else, since every step uses all the images.
#
# ## The paper's numbers beside ours
#
# All the paper's results on digits are counts in its [Table 2](mnist.ipynb#table-2). We compute the
# same counts in the same way: intervals from the switches, the consistency test of Definition 14, and
# the confidence $Z$, which is the probability that the model gives to its own label, as a mean over the
# vertices of the feasible set.
#
# Two runs never give equal counts, so we need a rule for "the same". For each share we ask how often
# two samples from one population would differ as much, by Fisher's exact test. If it is at least 1
# time in 100, the two *agree*. Otherwise we say whether ours is *higher* or *lower*. This is a rule of
# thumb and no proof. "Agrees" means only that the test found no difference, and with few images it
# seldom finds one. It treats the two counts as independent, though they come from the same images, and
# it knows nothing of the luck of the seed.
#
# The seeds all label the same images, so we may not add their counts as if they were a larger sample.
# Each seed gets a verdict of its own, and where the verdicts differ we show them all, as in "agrees or
# lower".

# %% tags=["hide-input"]
for run in chosen:
    assert replace(run.settings, seed=0) == readings.chosen_reading()
seeds = {f"seed {run.settings.seed}": run for run in chosen}
named = {"printed": printed} | seeds
splits = {"train": "training", "test": "test"}

# Every row of Table 2 as (correct, images), for the paper and for each run.
INCONSISTENT = 0
RANGES_OF_Z = range(2, 8)  # from 0.5 up; the paper lists nothing below
CONSISTENT = -2
ALL = -1
counts = {"paper": paper}
for name, run in named.items():
    counts[name] = {}
    for split in splits:
        table = tables.table_2(
            run.bounds(split), run.classes[split], run.prevalence(split)
        )
        counts[name][split] = table[["correct", "samples"]].to_numpy()
row_names = table.index


def share_of_all(split, row):
    """By source, the images in this row and the images in all."""
    found = {}
    for source, by_split in counts.items():
        _, in_row = by_split[split][row]
        _, in_all = by_split[split][ALL]
        found[source] = (in_row, in_all)
    return found


def share_correct(split, row):
    """By source, the correct images in this row and all its images."""
    return {source: counts[source][split][row] for source in counts}


def verdict(theirs, mine):
    """Compare two counts, each given as (how many, of how many)."""
    a, n = theirs
    b, m = mine
    if min(n, m) < 10:
        return "too few"
    if fisher_exact([[a, n - a], [b, m - b]]).pvalue >= 0.01:
        return "agrees"
    return "higher" if b / m > a / n else "lower"


def compare(found):
    """One row of a comparison, from each source's (how many, of how many)."""
    share = {name: k / n if n else np.nan for name, (k, n) in found.items()}
    said = {name: verdict(found["paper"], found[name]) for name in named}
    by_seed = np.array([share[name] for name in seeds])
    verdicts = " or ".join(sorted({said[name] for name in seeds}))
    return {
        "paper": f"{share['paper']:.2%}" if found["paper"][1] else "–",
        "printed": f"{share['printed']:.2%} ({said['printed']})",
        "chosen": f"{by_seed.mean():.2%} ({verdicts})",
        "range of its seeds": f"{by_seed.min():.2%} to {by_seed.max():.2%}",
    }


assert verdict((95, 1000), (20, 1000)) == "lower"
assert verdict((95, 1000), (90, 1000)) == "agrees"

results = {}
for split, name in splits.items():
    results[f"{name}: inconsistent"] = share_of_all(split, INCONSISTENT)
    results[f"{name}: correct"] = share_correct(split, CONSISTENT)

# The text below rests on these comparisons.
said = [verdict(row["paper"], row["printed"]) for row in results.values()]
assert said == ["agrees", "lower", "higher", "lower"]
rates = results["training: inconsistent"]
assert all(verdict(rates["paper"], rates[name]) == "higher" for name in seeds)
for split in splits:
    found = share_correct(split, CONSISTENT)
    accuracy = {source: k / n for source, (k, n) in found.items()}
    for name in seeds:
        assert accuracy["printed"] < accuracy[name] < accuracy["paper"]
pd.DataFrame({title: compare(found) for title, found in results.items()}).T

# %% [markdown]
# > **Table (The main results).** The share of all images that are inconsistent, and the share of the
# > consistent ones that are labelled correctly. The chosen reading's share is the mean of its seeds.
#
# **The printed reading** gives networks that were trained apart, and yet are consistent at all but about
# half a percent of the images. On the training images our count is close to the paper's. That is one
# seed, and the range in the last column shows how much a seed can move it. On the test images we find
# about the same rate again, where the paper found none. Our accuracy is clearly lower.
#
# **The chosen reading** is more accurate on its consistent images, but under every seed it stays
# below the paper. Where a seed "agrees", the test images are too few to tell; the training images
# settle it. It also has more inconsistent images than the printed reading, and so loses the result
# that agreed. On the small training set the two were equally consistent, so the validation trials did
# not foretell this.
#
# Its gain is also smaller than it looks. The accuracy above leaves out the inconsistent images, which
# are hard ones, so a run can raise it by setting more of them aside. To compare like with like, we
# give every image its most probable label, our *best guess*, and count all of them.

# %% tags=["hide-input"]
rows = {}
for name in named:
    rows[name] = {}
    for split, title in splits.items():
        correct, images = counts[name][split][ALL]
        rows[name][f"{title}: correct, %"] = 100 * correct / images
        rows[name][f"{title}: errors"] = images - correct
all_images = pd.DataFrame.from_dict(rows, orient="index")
test_errors = all_images["test: errors"]
gain = test_errors["printed"] - test_errors["seed 0"]
assert 0 < gain <= np.ptp(test_errors[list(seeds)])
right, tested = paper["test"][ALL]
print(f"The paper has {tested - right} test errors.")
all_images.round(2)

# %% [markdown]
# > **Table (Every image counted).** The seeds are those of the chosen reading. The printed reading has
# > the same initial weights as seed 0, so those two rows differ only in the schedule and the processor.
#
# From the same start, the reversed schedule makes fewer errors. But on the test images another seed
# moves the count by as much, and all the runs are far from the paper. **So reversing the schedule
# does not close the gap.** We stored no other schedule at full size.
#
# In every run the accuracy is about as low on the training images as on the test images. Our networks
# do not overfit: they fail to fit even what they see, where the paper's make few training errors. That
# points to the optimisation, or to a detail that we held fixed, but we have not found the cause. The
# gap is no evidence that the paper's figure is wrong.
#
# ## Are the same images inconsistent under every seed?
#
# The paper suggests that the consistency test finds data that a network cannot analyse. Does that lie
# in the image or in the network? If it lay in the image alone, every seed would flag the same ones. If
# it were the luck of the network alone, the seeds would flag images independently. The expected number
# flagged by all of them would then be the number of images times the product of the seeds' rates.

# %% tags=["hide-input"]
rows = {}
for split, name in splits.items():
    flags = np.array([~run.bounds(split).consistent for run in chosen])
    times = flags.sum(axis=0)
    by_any = (times > 0).sum()
    by_one = (times == 1).sum()
    by_all = (times == len(chosen)).sum()
    by_chance = len(times) * flags.mean(axis=1).prod()
    rows[name] = {
        "flagged by each seed": ", ".join(map(str, flags.sum(axis=1))),
        "by at least one": by_any,
        "by one only": by_one,
        "by all": by_all,
        "by all, if independent": f"{by_chance:.2g}",
    }
    # What the text below means by "most", "few" and "far more".
    assert by_one > by_any / 2
    assert by_all < by_any / 4
    assert by_all > 10 * by_chance
pd.DataFrame(rows)

# %% [markdown]
# > **Table (Inconsistent images across seeds).** Numbers of images, under the chosen reading.
#
# **Mostly they are not the same.** Most of the images that any seed flags are flagged by that seed
# alone, and few by all. Yet those few are far more than independence would give. So some images are
# prone to inconsistency, and the initial weights decide which of them show it. A flag tells us that
# *this* family has no probabilistic reading at the image. An image that passes may well be flagged
# after retraining.
#
# ## Table 2, row by row
#
# Table 2 also sorts the consistent images by their confidence. As in the paper, nearly all of ours
# have $Z\ge0.98$, and the doubtful ones are much more often wrong. The printed reading has the paper's
# share of such confident images, and the chosen one has fewer. Most of the single rows do not match.
#
# <!-- site-only -->
#
# Each row holds two results: how many images have that confidence, and how many of those are correct.

# %%
shares = {}
hits = {}
for split, name in splits.items():
    for row in RANGES_OF_Z:
        title = f"{name}: {row_names[row]}"
        shares[title] = compare(share_of_all(split, row))
        hits[title] = compare(share_correct(split, row))
pd.DataFrame(shares).T

# %% [markdown]
# > **Table (How confident).** The share of all images in each range of $Z$. The paper does not print
# > the range $Z\ge0.98$, which follows from its totals.

# %%
pd.DataFrame(hits).T

# %% [markdown]
# > **Table (How often right).** The share of the images in each range of $Z$ that are labelled
# > correctly.

# %% tags=["hide-input"]
rows = {}
for split, name in splits.items():
    for row, title in enumerate(row_names):
        found = share_correct(split, row)
        rows[f"{name}: {title}"] = {
            source: f"{k:,} of {n:,}" for source, (k, n) in found.items()
        }
pd.DataFrame(rows).T

# %% [markdown]
# > **Table (The counts).** Correct labels, of the images in each row. The seeds are those of the chosen
# > reading. We label an inconsistent image by our best guess; the paper gives it no label.
#
# The paper's doubtful images lie mostly just below 0.98. Those of the printed reading are spread out,
# and among its training images most rows are right less often than their $Z$ says. The paper finds
# its own model calibrated, or at most slightly overconfident, and this run is worse than that. The
# chosen reading doubts more images, and is right more often where it is sure. Still, at $Z\ge0.98$
# the paper has no test error at all, and each of our runs has over a dozen.
#
# The paper also says that its classifiers "occasionally violate monotonicity", and gives no count.

# %%
own = np.array([printed.classes["test"] != absent for absent in (2, 1, 0)])
rows = {}
for name, run in named.items():
    steps = np.diff(run.labels["test"].astype(int), axis=2)
    switches_back = (steps > 0).any(axis=2)
    rows[name] = {
        "the pair's own digits, %": switches_back[own].mean(),
        "the third digit, %": switches_back[~own].mean(),
    }
(100 * pd.DataFrame(rows).T).round(1)

# %% [markdown]
# > **Table (Labels that switch back).** The share of test images at which a pair's label is not
# > monotone in the prevalence.
#
# That agrees with "occasionally" where it matters. Most non-monotone labels are on the third digit,
# which the pair never trained on, and where the theory does not ask it to be monotone.
#
# ## The paper's pictures beside ours
#
# The paper's Figures 6 to 8 show training images: the inconsistent ones, some uncertain ones and some
# confident ones. We draw the same from the printed reading. The paper says that many of its
# inconsistent images resemble none of the digits, while our best guess labels most of ours correctly.
#
# <!-- site-only -->
#
# We worked from its text and captions. Open [the paper](https://arxiv.org/abs/2507.21670) to see the
# pictures side by side.

# %% tags=["hide-input"]
images = load_images(printed.settings).train
bounds = printed.bounds("train")
prevalence = printed.prevalence("train")
z = tables.pointwise_accuracy(bounds, prevalence)
right = tables.best_guess(bounds, prevalence) == images.classes


def show_images(rows, alt):
    captions = [str(printed.settings.digits[j]) for j in images.classes[rows]]
    show(gallery(images.pixels[rows], captions), alt)
    print(f"{right[rows].sum()} of these {len(rows)} get the right label.")


flagged = np.flatnonzero(~bounds.consistent)
print(f"{len(flagged)} training images are inconsistent.")
show_images(flagged[:100], "The inconsistent training images.")

# %% [markdown]
# > **Figure (Our Figure 6).** The inconsistent training images, up to a hundred, under their true
# > digits. Their label is our best guess; the paper gives them none.
#
# The paper finds that many of its inconsistent images do not look like any of the three digits. Ours
# are often slanted, blotted or cramped, but most look legible. That is a language model's judgement, so
# make your own. The best guess labels most of them correctly.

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
# The uncertain images are atypical, such as flattened twos, and about half of them get the right label.
# The confident ones are labelled correctly.
#
# ## Accuracy against training size
#
# Algorithm 1 takes the same number of steps whatever the size of the training set. A larger set only
# makes each step's gradient more exact, and more expensive. Does that help?

# %% tags=["hide-input"]
sizes = list(runs)
n = len(printed.classes["test"])
errors = np.array([(~outcomes(r)[1]).sum() for r in runs.values()])
flags = np.array([(~r.bounds().consistent).sum() for r in runs.values()])
fig, ax = plt.subplots(figsize=(5.5, 3.6))
for x, wrong, total, name, color, style in [
    (sizes, errors, n, "printed reading", COLORS[1], "o-"),
    ([full_size], np.diff([paper["test"][-1]])[0], n, "the paper", "k", "s"),
]:
    low, high = wilson_interval(total - wrong, total)
    share = 1 - wrong / total
    spread = 100 * np.array([share - low, high - share])
    ax.errorbar(x, 100 * share, spread, fmt=style, color=color, label=name)
by_seed = [100 * outcomes(run)[1].mean() for run in chosen]
ax.plot(
    [full_size] * len(chosen),
    by_seed,
    "_",
    markersize=22,
    color=COLORS[0],
    label="chosen reading, each seed",
)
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
# > its best guess. The printed reading has one seed at each size. The bars are 95% intervals for the
# > choice of test images only.
#
# Accuracy rises with the training set, but ever more slowly, and stays below the paper's. That fits what
# we saw above: more images cannot help much when a network fails to fit those it has. The same
# architecture does pass the paper's accuracy when it is [trained in another way](methods.ipynb), so the
# limit seems to lie in the optimisation, and not in the size of the network.
#
# > **Take-away.** Algorithm 1, run as printed and at full size, learns the digits and gives a family
# > that is almost everywhere consistent, in our one run at about the rate that the paper reports for
# > its training set. Reversing the schedule of $\sigma$ fits the training images better, but leaves
# > more images inconsistent, and its gain on the test images is within the spread of the seeds.
# > Neither reading reaches the paper's accuracy, or its test set without one inconsistent image. We
# > do not know what the authors ran: in small trials, the details that they leave open changed the
# > error by a factor of two. Which images are inconsistent depends much on the seed.
#
# ## Remaking the runs
#
# These commands made the printed reading's runs, in the CPU time shown. The three pairs train side by
# side, so on two idle cores the wait is about half of it.

# %% tags=["hide-input"]
for run in runs.values():
    minutes = run.record["cpu_seconds"] / 60
    print(f"{run.record['command']:<42}{minutes:5.1f} CPU minutes")
print("Measured on", printed.record["hardware"])

# %% [markdown]
# The [MNIST notebook](mnist.ipynb) does the same work under papermill, on a GPU if there is one. These
# commands made the chosen reading's runs. Put a folder's name for `DIR`; if a run is interrupted, the
# same command resumes it. Leave out `-r sigmas 4,2,1` for the printed reading, and add
# `-p subsample 400` for a small run.

# %% tags=["hide-input"]
for run in chosen:
    wall = run.record["seconds"] / 60
    cpu = run.record["cpu_seconds"] / 60
    print(run.record["command"])
    print(f"    {wall:.0f} minutes, {cpu:.0f} CPU minutes", end="")
    print(" on", run.record["hardware"])

# %% [markdown]
# On a CPU, both ways compute the network's gradient with a C source that they compile at the start.
# Without a compiler they say so and use torch, which is
# [over ten times slower](../book/speed.md#a-step-of-algorithm-1). Rounding differs between
# processors, and thousands of steps can magnify it, so expect slightly different labels. The jobs
# `choose`, `schedules` and `finalists` of `benchmarks/algorithm1.py` repeat the comparisons of
# readings.
#
# ## Exercises
#
# > **Exercise 1.** The paper gives an inconsistent image no label. What is the printed reading's test
# > accuracy if every inconsistent image counts as wrong, and if they are simply left out?

# %% [markdown] tags=["solution"]
# **Solution.** Let $c$ of the $n$ images be consistent, and $a$ of those be labelled correctly. Counting
# the rest as wrong gives $a/n$, and leaving them out gives $a/c$. Our best guess lies at or above the
# first. The paper had no inconsistent test image, so for it $c=n$ and all three are the same number.

# %% tags=["solution"]
a, c = counts["printed"]["test"][CONSISTENT]
guessed = outcomes(printed)[1].mean()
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
