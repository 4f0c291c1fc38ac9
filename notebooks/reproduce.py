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
# **Its accuracy does, once one number is changed.** Run as its text says, with our guesses at the
# details that it leaves open, the paper's [Algorithm 1](truth.ipynb#algorithm-1) falls about a point
# short of the paper's accuracy. The cause is its first minimisation, which stops after 15 steps, when
# the network is still wrong on images that the rest of the algorithm can hardly reach. Of four lengths
# that we tried on validation images, 150 steps came closest to the paper, and it gives the paper's
# accuracy on the test images too. That departs from the paper's text, we do not know what its authors
# ran, and some rows of its [Table 2](mnist.ipynb#table-2) still differ.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - say what it takes to get the paper's results on digits, and which of them we do not get;
# > - work out how hard the homotopy loss pushes on an image that is wrong;
# > - say what retraining at each prevalence adds to one network with a moving threshold.
#
# The runs take from minutes to an hour, so this chapter reads their stored labels and analyses them
# live.

# %% tags=["parameters"]
seed = 0  # seeds the draw of confident images; any whole number from 0

# %%
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from scipy.stats import binomtest, fisher_exact

from companion import RatioBounds
from companion.grid import pairs
from companion.metrics import scorecard
from companion.mnist import readings, tables
from companion.mnist.comparison import first_gaps
from companion.mnist.experiment import load_images
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.training.losses import cross_entropy, homotopy_loss
from companion.training.schedule import printed_schedule

check_parameters(globals(), seed=integer(0))
use_style()

printed = stored_runs("paper-full")["paper-full"]
full = stored_runs("reproduction-?")
quick = stored_runs("stand-in-?")
reversed_sigma = list(stored_runs("chosen-?").values())
splits = {"train": "training", "test": "test"}


def outline(run, split):
    return tables.outline(tables.table_2_of(run, split))


# %% [markdown]
# ## What the paper leaves open
#
# The paper gives the loss, the values 1, 2, 4 of $\sigma$, the grid, the learning rate of 0.01, and
# 15 full-batch steps for each minimisation. It does not give the momentum, the initial weights, the
# number of channels, or what its normalisation layers average over.
#
# A failure under one careless guess would say nothing about the paper. So we compared eight
# combinations on validation images, which come from the training set and are not trained on. The best
# has momentum 0.9, torch's initial weights and normalisation over the batch, with four channels. We
# call it *the printed reading*, since it keeps all that the paper prints. At full size it gives this.

# %% tags=["hide-input"]
assert printed.settings == readings.printed_reading()
for split, name in splits.items():
    ours = outline(printed, split)["correct"]
    theirs = tables.paper_outline(split)["correct"]
    print(f"Consistent {name} images right: {ours:.2%} (paper: {theirs:.2%})")
    assert ours < theirs - 0.009

# %% [markdown]
# It is as poor on the images that it trained on as on new ones. So the networks do not overfit: they
# fail to fit. We changed one thing at a time, including
# [the rising $\sigma$](errata.ipynb#clarification-algorithm-1), which could be a slip of notation.

# %% tags=["hide-input"]
details = {
    (t.normalisation, t.weights, t.momentum): t.error
    for t in readings.details_trials()
}
schedules = {
    t.sigmas: 1 - t.accuracy for t in readings.schedule_trials() if t.momentum
}
trials = json.loads(readings.WIDTHS_FILE.read_text())["trials"]
first = (
    pd.DataFrame(trials).groupby(["channels", "initial_steps"]).error.mean()
)
usual = details["batch", "uniform", 0.9]
changes = {
    "A: normalise each image": (usual, details["image", "uniform", 0.9]),
    "A: Glorot's weights": (usual, details["batch", "glorot", 0.9]),
    "A: no momentum": (usual, details["batch", "uniform", 0.0]),
    "B: σ = 4, 2, 1": (schedules[1, 2, 4], schedules[4, 2, 1]),
    "B: σ = 1, ½, ¼": (schedules[1, 2, 4], schedules[1, 0.5, 0.25]),
    "C: 20 channels": (first[4, 15], first[20, 15]),
    "C: 150 first steps": (first[4, 15], first[4, 150]),
}
errors = pd.DataFrame(changes, ["error before, %", "error after, %"]).T
*others, longer = errors.iloc[:, 1] / errors.iloc[:, 0]
assert longer < 0.4 and min(others) > 0.6
(100 * errors).round(2)

# %% [markdown]
# > **Table (One change at a time).** Errors on validation images, in three small trials. A is Eq. 44
# > averaged over the grid, for 2 against 7, with 150 training images of each. B counts the consistent
# > images of all three digits, with 300 of each. C is the network for 2 against 7 after its first
# > minimisation, with 1,000 of each. C is a mean of three seeds, and the others have one.
#
# Only the last change removes most of the error. Five times the channels remove about a third, and
# with one seed nearly as much as the longer start. We did not run that at full size, so a wider network
# may need fewer steps. Reversing $\sigma$ we did run at full size, with three seeds. It is about as
# accurate, within the luck of the seed, and leaves more images inconsistent.

# %% tags=["hide-input"]
means = pd.DataFrame(outline(run, "test") for run in reversed_sigma).mean()
for name, shares in [
    ("1, 2, 4", outline(printed, "test")),
    ("4, 2, 1", means),
]:
    print(f"σ = {name}: {shares['correct']:.2%} of the consistent", end=" ")
    print(f"test images right, {shares['inconsistent']:.2%} inconsistent")
assert means["correct"] < 0.99

# %% [markdown]
# ## The first minimisation is too short
#
# To try several lengths we need a cheaper run. Our **stand-in** takes each step on 192 random images,
# or 768 in the first minimisation, in place of all of them. We held out 1,000 training images of each
# digit for validation, and trained on the rest.

# %% tags=["hide-input"]
sweep = readings.length_trials()
length = readings.reproduction().initial_steps
fig, axes = plt.subplots(2, figsize=(5.5, 5.4), sharex=True)
titles = {"correct": "consistent images right, %"}
titles["inconsistent"] = "inconsistent images, %"
named = {"train": "training", "test": "validation"}
for ax, share in zip(axes, titles, strict=True):
    for color, (split, name) in zip(COLORS, named.items(), strict=False):
        own = sweep[sweep.split == split].set_index("initial_steps")[share]
        ax.plot(100 * own, ".", color=color, alpha=0.5)
        ax.plot(100 * own.groupby(level=0).mean(), color=color, label=name)
        level = 100 * tables.paper_outline(split)[share]
        ax.axhline(
            level, color=color, ls="--", label=f"paper, {splits[split]}"
        )
    ax.set(xscale="log", ylabel=titles[share])
ticks = sweep.initial_steps.unique()
ax.set_xticks(ticks, ticks)
ax.minorticks_off()
ax.set(xlabel="steps in the first minimisation")
axes[0].legend(loc="lower right", ncols=2)
show(fig, "Accuracy rises, and inconsistency falls, with the first steps.")
validation = sweep[sweep.split == "test"].groupby("initial_steps").correct
for steps, share in validation.mean().items():
    print(f"{steps:3} steps: {share:.2%} of the consistent validation images")
print(f"Closest to the paper's two accuracies: {length} steps.")

# %% [markdown]
# > **Figure (The length of the first minimisation).** Each dot is one seed of the stand-in, and a
# > solid line joins their means. The dashed lines are the paper's values. The training figures are
# > from 2,000 images of each digit.
#
# We take the length whose two accuracies are together closest to the paper's. The test images played
# no part in that choice, and we have looked at them for no other length but the paper's own.
#
# ## Why the later steps do not mend it
#
# After the first minimisation come 99 prevalences with 30 steps each. Why do those 2,970 steps not
# finish what 15 began? Only the first minimisation has the cross-entropy. The rest descend Eq. 45e
# alone, so let us see how hard each loss pushes on one image.
#
# Let the *margin* $m$ be the logit of the image's own digit less that of the other, so the image is
# wrong if $m<0$. The softmax gives its own digit $S=1/(1+e^{-m})$, and $dS/dm=S(1-S)$.
#
# - The cross-entropy is $-\log S$. Its slope has the size $1-S$, which is **at least $1/2$** at every
#   wrong image.
# - Eq. 45e applies three smooth steps, one after the other, to the difference of the two outputs,
#   $2S-1$. That difference has the slope $2S(1-S)$. Each smooth step is half a hyperbolic tangent of
#   its argument over $\sigma$, so its slope is at most $1/(2\sigma)$.
#
# By the chain rule, the slope of the image's term $\ell$ in Eq. 45e is bounded by their product:
#
# $$
# \left|\frac{d\ell}{dm}\right| \le \frac{2S(1-S)}{(2\sigma)^3} \le \frac{1}{16\sigma^3}.
# $$
#
# That is **at most $1/128$** for $\sigma=2$, and $1/1024$ for $\sigma=4$. It is smaller still where
# the network is sure of its wrong label, since $S(1-S)$ falls like $e^{-|m|}$.


# %% tags=["hide-input"]
def slopes(margins, sigma=None):
    """Of Eq. 45e at each margin, or without a sigma of the cross-entropy."""
    m = torch.tensor(margins, requires_grad=True)
    logits = torch.stack([0 * m, m], dim=1)
    own = torch.ones(len(m), dtype=torch.long)
    if sigma is None:
        loss = cross_entropy(logits, own, own)
    else:
        loss = homotopy_loss(logits, own, own, sigma, printed=True)
    return torch.autograd.grad(loss, m)[0].abs().numpy()


truth = printed.classes["train"]
gaps = first_gaps("paper-full", "train")
margins = []
wrong_at_half = []
for pair, (j, k) in enumerate(pairs(3)):
    own = np.isin(truth, [j, k])
    margins.append(np.where(truth == k, gaps[pair], -gaps[pair])[own])
    wrong_at_half.append((printed.labels["train"][pair, :, 49] != truth)[own])
margins = np.concatenate(margins)
wrong_at_half = np.concatenate(wrong_at_half)
wrong = margins[margins < 0]

fig, ax = plt.subplots(figsize=(5.5, 3.6))
losses = {"cross-entropy": None, "Eq. 45e, σ = 2": 2, "Eq. 45e, σ = 4": 4}
for color, (name, sigma) in zip(COLORS, losses.items(), strict=False):
    ax.plot(wrong, slopes(wrong, sigma), ".", ms=4, color=color, label=name)
    assert sigma is None or slopes(wrong, sigma).max() <= 1 / (16 * sigma**3)
ax.set(
    yscale="log", xlabel="margin after 15 steps", ylabel="size of the slope"
)
ax.legend(loc="lower right", markerscale=3)
show(fig, "On wrong images Eq. 45e has a tiny part of cross-entropy's slope.")

_, *later = printed_schedule(printed.grid)
push = sum(stage.steps * slopes(wrong, stage.sigma) for stage in later)
worth = np.median(push / slopes(wrong))
print(
    f"{len(wrong)} margins are negative, with median {np.median(wrong):.1f}."
)
print(
    f"There the {sum(stage.steps for stage in later):,} later steps", end=" "
)
print(f"add up to {worth:.0f} steps of cross-entropy.")
still = wrong_at_half[margins < 0].mean()
inherited = (margins < 0)[wrong_at_half].mean()
print(f"{still:.0%} of them are still wrong at q = 1/2,")
print(f"where they are {inherited:.0%} of all the errors.")
assert worth < 15 and still > 0.5 and inherited > 0.5

# %% [markdown]
# > **Figure (The push on wrong images).** Each training image that one of the printed reading's three
# > networks gets wrong after its first minimisation has a dot for each loss.
#
# At the median wrong image, all the later steps together push less than the first 15 did. That sum
# holds the margin fixed, so it is a rough guide, but the labels bear it out: most errors of the family
# are those of its first networks. The algorithm keeps what its first minimisation gives it.
#
# ## The paper's numbers beside ours
#
# We now train on all the images with 150 first steps, and count as the paper does: intervals from the
# switches, the test of Definition 14, and the confidence $Z$ as a mean over the vertices of the
# feasible set.

# %% tags=["hide-input"]
groups = {"15 steps": [printed], "150 steps": list(full.values())}
groups["150, stand-in"] = list(quick.values())
shares = {"correct": "right", "inconsistent": "inconsistent"}
shares["confident"] = "Z ≥ 0.98"
main = {}
for split, name in splits.items():
    found = {"paper": tables.paper_outline(split)}
    for group, runs in groups.items():
        found[group] = pd.DataFrame(outline(run, split) for run in runs).mean()
    for share, title in shares.items():
        main[f"{name}: {title}"] = {key: found[key][share] for key in found}
main = pd.DataFrame(main).T
assert main["150 steps"]["test: right"] >= 0.9915
assert main["150 steps"]["training: right"] >= 0.995
assert main["150 steps"]["training: inconsistent"] <= 0.009
assert (main["150 steps"] - main["paper"]).filter(like="right").min() > -0.002
shown = main.map("{:.2%}".format)
shown.loc["seeds"] = ["–", *(str(len(runs)) for runs in groups.values())]
shown

# %% [markdown]
# > **Table (The main results).** The share of the consistent images that are right, and the shares of
# > all images that are inconsistent, and that are confident. Where there are several seeds, the mean.
#
# With 150 steps, both accuracies are within a fifth of a point of the paper's. The stand-in
# tracks the full batches closely. Here it is beside the full run that has its seed.

# %% tags=["hide-input"]
run = full["reproduction-0"]
twins = run, quick["stand-in-0"]
guesses = [tables.best_guess(one.bounds(), one.prevalence()) for one in twins]
gaps = [
    np.subtract(*(list(outline(one, split).values()) for one in twins))
    for split in splits
]
apart = np.abs(gaps).max()
assert apart < 0.002
print(f"They label {np.mean(np.equal(*guesses)):.2%} of the test images alike")
print(f"and differ in the six shares by at most {100 * apart:.2f} points.")


# %% [markdown]
# Which rows of Table 2 still differ? Two runs never give equal counts. So for each row of our seed 0
# we ask how often two samples from one population would differ as much, by Fisher's exact test, and
# list the rows where that is under 1 time in 100. This is only a rough screen. Both runs label
# the same images, it seldom finds a difference among few, and it knows nothing of the luck of the seed.


# %% tags=["hide-input"]
def differs(a, n, b, m):
    """Whether a of n and b of m are unlikely to come from one rate."""
    return fisher_exact([[a, n - a], [b, m - b]]).pvalue < 0.01


assert differs(95, 1000, 20, 1000) and not differs(95, 1000, 90, 1000)
for split, name in splits.items():
    ours = tables.table_2_of(run, split)
    total = ours.samples["All"]
    theirs = tables.paper_table_2(split)
    for row, (right, images) in zip(ours.index[:-1], theirs, strict=False):
        my_right, my_images = ours.correct[row], ours.samples[row]
        if row != "All consistent" and differs(
            images, total, my_images, total
        ):
            print(f"{name}, {row}: {my_images:,} images (paper: {images:,})")
        if row != "Inconsistent" and differs(
            right, images, my_right, my_images
        ):
            mistakes = my_images - my_right
            print(f"{name}, {row}: {mistakes} wrong (paper: {images - right})")
flagged = [int((~one.bounds().consistent).sum()) for one in full.values()]
print(f"Inconsistent test images, by seed: {flagged} (paper: 0)")
assert min(flagged) > 0

# %% [markdown]
# - **Inconsistency.** We have far fewer inconsistent training images than the paper. Yet it has no
#   inconsistent test image beside its 95 training ones, and we have some in every run.
# - **Confidence.** We are sure of more images. The paper has many just below $Z=0.98$, and ours are
#   spread more evenly.
# - **Confident errors.** The paper has no wrong test image with $Z\ge0.98$, and we do.
#
# On the shares of training images that are inconsistent and that are confident, it is our run with
# 15 steps that lies closer to the paper. So no length gives the whole table, and we do not claim to
# have found what the authors ran.
#
# <!-- site-only -->

# %% tags=["hide-input"]
columns = {"15 steps": printed, "150 steps": run}
halves = {
    name: tables.beside_the_paper(columns, split).rename(
        f"{name}: {{}}".format
    )
    for split, name in splits.items()
}
pd.concat(halves.values())

# %% [markdown]
# > **Table (Every row of Table 2).** Correct labels, of the images in each row. We label an
# > inconsistent image by our best guess, and the paper gives it no label. Its row $Z\ge0.98$ follows
# > from its totals.
#
# ## What do the 2,970 steps add?
#
# If the family keeps what its first networks learnt, why retrain at each prevalence at all? A network
# that minimises the cross-entropy already estimates a density ratio: the gap between its two logits is
# $\log R_{jk}$ plus the log of the ratio $s_k/s_j$ of its training counts. So we can get a whole family
# from the three first networks by moving a threshold, with no further training. They are not ideal for
# it: they stopped early, and their loss also holds Eq. 45e at $q=0.01$, which tilts them a little
# towards each pair's second digit. Networks trained for the purpose might do better.


# %%
def by_threshold(name, run, split):
    """The bounds that the run's first networks give on the run's grid."""
    counts = np.bincount(run.classes["train"])
    labels = []
    for gaps, (j, k) in zip(first_gaps(name, split), pairs(3), strict=True):
        log_ratio = gaps - np.log(counts[k] / counts[j])
        labels.append(np.where(log_ratio[:, None] > logit(run.grid), k, j))
    return RatioBounds.from_labels(labels, run.grid)


# %% tags=["hide-input"]
def scores(bounds, run):
    truth, chi = run.classes["test"], run.prevalence()
    card = scorecard(bounds, truth, chi)
    confidence = bounds.posterior(chi).max(axis=1)
    is_closed = (bounds.lower > 0) & (bounds.upper < np.inf)
    return {
        "errors": (tables.best_guess(bounds, chi) != truth).sum(),
        "errors that it expects": (1 - confidence).sum(),
        "inconsistent images": (~bounds.consistent).sum(),
        "images that switch": np.triu(is_closed, 1).any(axis=(1, 2)).sum(),
        "non-monotone images": (~bounds.monotone).sum(),
        "log loss": card["log loss"],
        "calibration error, %": 100 * card["calibration error"],
    }


rows = {}
compared = {"15 steps": {"paper-full": printed}, "150 steps": full}
for group, runs in compared.items():
    ways = {"family": [], "threshold": []}
    for name, one in runs.items():
        ways["family"].append(scores(one.bounds(), one))
        ways["threshold"].append(scores(by_threshold(name, one, "test"), one))
    for way, cards in ways.items():
        rows[f"{group}: {way}"] = pd.DataFrame(cards).mean()
added = pd.DataFrame(rows)
family, threshold = added["150 steps: family"], added["150 steps: threshold"]
assert threshold["errors"] - family["errors"] < 8
assert threshold["inconsistent images"] > 5 * family["inconsistent images"]
assert threshold["images that switch"] > 1.5 * family["images that switch"]
assert threshold["calibration error, %"] > family["calibration error, %"]
assert threshold["log loss"] < family["log loss"]
shown = added.map("{:,.0f}".format)
for score, form in {"log loss": ".3f", "calibration error, %": ".1f"}.items():
    shown.loc[score] = [format(value, form) for value in added.loc[score]]
shown

# %% [markdown]
# > **Table (The family and its first networks).** Scores on all the test images, as
# > [the next chapter](methods.ipynb#the-scores) defines them, and as means over the seeds. An
# > inconsistent image counts by our best guess. A family expects as many errors as its values of $1-Z$
# > add up to. An image switches if some pair's ratio is bounded on both sides.

# %% tags=["hide-input"]
truth, chi = run.classes["test"], run.prevalence()
family_right = tables.best_guess(run.bounds(), chi) == truth
moved = by_threshold("reproduction-0", run, "test")
threshold_right = tables.best_guess(moved, chi) == truth
mended = int((family_right & ~threshold_right).sum())
spoilt = int((~family_right & threshold_right).sum())
p_value = binomtest(mended, mended + spoilt).pvalue
print(f"With seed 0, the chain mends {mended} test images", end=" ")
print(f"and spoils {spoilt} (p = {p_value:.2f}).")

# %% [markdown]
# **Accuracy: little.** After a short first minimisation the chain mends a fifth of the errors. After
# a long one the difference is a few images, which is within chance.
#
# **Consistency: much, at a price.** The first networks contradict each other on many times as many
# images as the family does. But the family also says less. Its labels switch on far fewer images, and
# some switch back. A label that never switches bounds its ratio on one side only, and one that
# switches back bounds it loosely. Such bounds seldom contradict each other.
#
# **Calibration: mixed.** After 150 steps both expect more errors than they make, in part because the
# paper's grid cannot show a confidence much above 0.99. The family comes nearer, and has the lower
# calibration error. But its log loss is no better than the threshold's, which costs a twentieth as much.
#
# ## Are the same images inconsistent under every seed?
#
# The paper suggests that the test finds data that a network cannot analyse. If that lay in the image
# alone, every seed would flag the same ones. If it were luck alone, the seeds would flag images
# independently. Our three seeds with 15 first steps and $\sigma$ reversed flag enough images to tell.

# %% tags=["hide-input"]
flags = np.array([~one.bounds("train").consistent for one in reversed_sigma])
once, twice, always = np.bincount(flags.sum(axis=0))[1:]
by_chance = flags.shape[1] * flags.mean(axis=1).prod()
print(f"Training images flagged once: {once}, twice: {twice}, ", end="")
print(f"three times: {always}.")
print(f"Independent seeds would flag {by_chance:.2f} three times.")
assert once > twice + always and always > 10 * by_chance

# %% [markdown]
# Most flagged images are flagged by one seed alone, yet far more than chance would give are flagged by
# all. So some images are prone to inconsistency, and the initial weights decide which of them show it.
# That is a finding about these runs. Under `heads`, and among the test images, most flagged images
# [are flagged again](methods.ipynb#exercise-1) under another seed.
#
# ## The paper's pictures beside ours
#
# The paper's Figures 6 to 8 show training images that are inconsistent, uncertain and confident. It
# finds that many of its inconsistent images resemble none of the digits. Of ten of ours, a language model
# judged most to be legible.
#
# <!-- site-only -->
#
# Judge them for yourself. We worked from the paper's text and captions; open
# [the paper](https://arxiv.org/abs/2507.21670) to see its pictures.

# %% tags=["hide-input"]
images = load_images(run.settings).train
z = tables.pointwise_accuracy(run.bounds("train"), run.prevalence("train"))
draw = np.random.default_rng(seed).permutation(np.flatnonzero(z >= 0.98))
rows = np.r_[
    np.flatnonzero(~run.bounds("train").consistent)[:10],
    np.argsort(z.round(9), kind="stable")[:10],
    draw[:10],
]
captions = [str(run.settings.digits[j]) for j in images.classes[rows]]
fig = gallery(images.pixels[rows], captions)
show(fig, "A row each of inconsistent, uncertain and confident digits.")
print(f"Z is at most {z[rows[10:20]].max():.2f} in the middle row.")

# %% [markdown]
# > **Figure (Our Figures 6 to 8).** Training images of the run with 150 first steps, under their true
# > digits. From the top: the first ten that are inconsistent, the ten most uncertain, and a random draw
# > from those with $Z\ge0.98$.
#
# ## Remaking the runs
#
# In a clone, `make reproduce` runs the stand-in and `make reproduce-full` the algorithm itself. Each
# shows its progress, uses a GPU if there is one, resumes if it is interrupted, and prints our Table 2
# beside the paper's. The three pairs train side by side, so on two idle cores the wait is little more
# than half of the CPU time.

# %% tags=["hide-input"]
for name, runs in [("reproduce", quick), ("reproduce-full", full)]:
    records = [one.record for one in runs.values()]
    minutes = np.mean([record["cpu_seconds"] for record in records]) / 60
    print(
        f"make {name}: {minutes:.1f} CPU minutes on {records[0]['hardware']}"
    )

# %% [markdown]
# A CPU needs GCC or Clang for that, and is [over ten times slower](../book/speed.md#a-step-of-algorithm-1)
# without. Rounding differs between processors, and thousands of steps can magnify it, so expect slightly
# different labels. To vary the algorithm, use the parameters of [the MNIST notebook](mnist.ipynb), or
# [the plain loop](own_network.ipynb#algorithm-1-as-a-plain-loop). `benchmarks/algorithm1.py` repeats
# the trials on validation images.
#
# > **Take-away.** Our reading of Algorithm 1 reaches the paper's accuracy once its first minimisation
# > is ten times as long as stated. That minimisation decides the errors, since the homotopy loss has almost no slope
# > at a wrong image. The later steps leave fewer images inconsistent, and hardly any more
# > right. The paper's counts of inconsistent and confident images we could not match as well.
#
# ## Exercises
#
# > **Exercise 1.** How small must $\sigma$ be before the bound on the slope of Eq. 45e reaches the
# > cross-entropy's $1/2$? Would that $\sigma$ reach the images that are wrong?

# %% [markdown] tags=["solution"]
# **Solution.** The bound $1/(16\sigma^3)$ is $1/2$ at $\sigma=1/2$. But it is only a bound, and even on the
# boundary the slope is under half of it. Further out $S(1-S)$ falls, and the sharper steps are flat.
# So the median wrong image is still pushed far less than the cross-entropy would push it.

# %% tags=["solution"]
for sigma in (0.5, None):
    name = "cross-entropy" if sigma is None else f"Eq. 45e at σ = {sigma}"
    print(f"{name}: median slope {np.median(slopes(wrong, sigma)):.3f}")
on_the_boundary = slopes([0.0], 0.5)[0]
print(f"Eq. 45e at σ = 0.5, on the boundary: {on_the_boundary:.2f}")
assert on_the_boundary < 1 / 4
assert np.median(slopes(wrong, 0.5)) < np.median(slopes(wrong)) / 10

# %% [markdown]
# > **Exercise 2.** Apply the same test to the paper itself. Are its 95 inconsistent training images and
# > its 0 inconsistent test images likely to come from one rate?

# %% [markdown] tags=["solution"]
# **Solution.** If the test images were flagged at the training rate, we would expect the number of test
# images times that rate. A count with such a mean is almost never zero, so the two rates differ. The
# networks saw one set and not the other, which could matter, though we would expect it to work the
# other way. The paper does not discuss the gap, and we cannot explain it.

# %% tags=["solution"]
_, flagged = tables.paper_table_2("train")[0]
_, flagged_in_test = tables.paper_table_2("test")[0]
trained, tested = (len(run.classes[split]) for split in splits)
print(f"Expected among the test images: {tested * flagged / trained:.0f}")
assert differs(flagged, trained, flagged_in_test, tested)

# %% [markdown]
# ## Further reading
#
# Section 5.2 of [the paper](../book/bibliography.md#patrone-2025) describes the experiment.
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) also estimate probabilities from a
# family of binary classifiers, and bound the error of the estimate by the classifiers' own.
