# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Handwritten digits
#
# Nobody can write down the density of handwritten sevens. **Do networks trained on them still
# behave as if there were one?**
#
# This is the paper's main experiment, run afresh. We train a family of classifiers for each pair of
# digits, read the density ratios from where their labels switch, and see whether the ratios agree.
# Every result below comes from the training in this notebook, so yours will differ a little.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - make one training set count as a population of any prevalence, by weighting it;
# > - go from a network's labels to a test of consistency at each image;
# > - read the paper's Table 2, and say what its bins can and cannot show.

# %% tags=["parameters"]
digits = "1,2,7"  # two or more digits from 0 to 9, separated by commas
method = "heads"  # heads, held-out, printed, repaired or joint
seed = 0  # seeds the training; any whole number from 0
device = "auto"  # auto, cpu, cuda or mps
grid = "paper"  # paper (0.01 to 0.99) or log-odds (0.0001 to 0.9999)
subsample = None  # train on the first so many images of each digit, 12 or more
unseen = 2000  # test images of the other digits to label too, 0 or more
mnist_dir = None  # a folder of the four IDX files, gzipped or not
out = None  # a folder for checkpoints and labels.npz
momentum = 0.0  # for printed: the momentum of its steps, 0 to 0.999
normalisation = "image"  # for printed and repaired: image or batch
channels = 4  # for printed and repaired: in each layer, 1 to 256
weights = "uniform"  # for printed and repaired: uniform or glorot at first
sigmas = "1,2,4"  # for printed: two or more scales of Eq. 45, as in 1,1/2,1/4
initial_steps = 15  # for printed: steps of its first minimisation, 1 or more
learning_rate = None  # a positive number; None is 0.01, as in the paper
batch_size = None  # images in a step, 2 or more; None is 128, for printed all
n_jobs = None  # pairs to train at once, 1 or more; None fills the cores

# %%
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import torch

from companion import RatioBounds
from companion.grid import pairs
from companion.metrics import reliability, scorecard
from companion.mnist import figures, tables
from companion.mnist.experiment import load_images, pick_device, train
from companion.mnist.readings import reproduction
from companion.mnist.settings import RULES, Settings
from companion.parameters import (
    check_parameters,
    integer,
    optional,
    optional_path,
)
from companion.plots import (
    COLORS,
    plot_feasible,
    plot_reliability,
    show,
    use_style,
)
from companion.training.networks import trunk_network
from companion.training.paper import paper_network

check_parameters(
    globals(),
    **RULES,
    device=lambda name: name if name == "auto" else str(pick_device(name)),
    n_jobs=optional(integer(1)),
    mnist_dir=optional_path,
    out=optional_path,
)
settings = Settings(**{name: globals()[name] for name in RULES})
data = load_images(settings, mnist_dir)
use_style()

# %% [markdown]
# ## The experiment
#
# A measurement $r$ is now a grey image of 28 by 28 pixels, and the classes are digits. The paper
# picks 1, 2 and 7, which hurried writers make alike. The images are from MNIST, by LeCun, Cortes
# and Burges.

# %% tags=["hide-input"]
first = np.concatenate(
    [np.flatnonzero(data.train.classes == j)[:10] for j in range(len(digits))]
)
fig = figures.gallery(data.train.pixels[first], [""] * len(first))
show(fig, "The first ten training images of each digit.")
print(f"{len(data.train):,} training and {len(data.test):,} test images")

# %% [markdown]
# > **Figure (The images).** The first ten training images of each digit.
#
# We cannot collect new handwriting for each prevalence, and need not. If class $k$ has $s_k$
# training images, giving each the weight $q_k/s_k$ makes the training set *count* as a population
# with prevalence $q$. For each pair of digits and each $q$ on the grid we minimise a loss with those
# weights, by default the weighted cross-entropy of Eq. 50.
#
# The trained network ends in a softmax, whose output $S_j(r,q)$ is a score for class $j$. The
# classifier says the class with the highest score:
#
# $$
# \hat C(r,q) = \operatorname*{argmax}_j S_j(r,q). \tag{43}
# $$
#
# We keep only that label, and throw the scores away.


# %% tags=["hide-input"]
def stages(network, names):
    """Name each block, and find its shape by running an image through."""
    x = torch.zeros(1, 1, 28, 28)
    shapes = [(1, 28, 28)]
    for layer in network.eval():
        x = layer(x)
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            shapes.append(tuple(x.shape[1:]))
    return list(zip(["image", *names], shapes, strict=True))


cpu = torch.device("cpu")
theirs = paper_network(cpu, channels)
ours = trunk_network(2, cpu)
fig, (above, below) = plt.subplots(2, figsize=(6.5, 4.2))
blocks = stages(theirs, ["conv. 5 × 5"] * 3 + ["dense, softmax"])
figures.draw_layers(
    above, blocks, "The paper: all weights follow the prevalence"
)
blocks = stages(
    ours, ["conv. 5 × 5", "conv. 3 × 3", "conv. 3 × 3", "features", "head"]
)
figures.draw_layers(
    below, blocks, "The default here: only the head follows it"
)
show(fig, "The paper's network keeps the image's size; ours shrinks it.")
for name, network in {"The paper's network": theirs, "Ours": ours}.items():
    count = sum(weight.numel() for weight in network.parameters())
    print(f"{name} has {count:,} weights.")

# %% [markdown]
# > **Figure 4 (The networks).** Above, the paper's network, with our choice of channels and dense
# > layer. Below, this notebook's default: a trunk for each pair, and a linear head for each
# > prevalence. Each convolution is followed by a normalisation and a rectifier.
#
# **The default is not the paper's [Algorithm 1](truth.ipynb#algorithm-1).** That algorithm retrains
# every weight at every prevalence, in one long chain of full-batch steps on a smoothed 0-1 loss. It
# is too slow to run each time this book is built, so it has a chapter of its own,
# [Does it reproduce?](reproduce.ipynb)
#
# We call a network without its last layer a *trunk*, and a last layer a *head*. Our default takes
# about a minute, and differs from Algorithm 1 in four ways.
#
# 1. A pair's trunk is trained once, at equal prevalences, and then frozen. Only the heads see $q$.
# 2. The loss is weighted cross-entropy, not the homotopy loss.
# 3. Each head is fitted to convergence with a small ridge penalty, and is not tied to its
#    neighbours.
# 4. The network is strided, and trains on minibatches of slightly distorted images.
#
# What matters for the test is kept: **the pairs are trained independently.** Each has its own
# images, its own initial weights and its own trunk. Nothing pushes their ratios to multiply correctly,
# so if they do, that is a finding.
#
# The parameter `method` selects one of [the other methods](methods.ipynb). To run Algorithm 1 itself,
# set it to `printed`, and **also set `momentum` to 0.9, `normalisation` to `batch` and
# `initial_steps` to 150.** The paper leaves the first two open. Their defaults are the plainest
# choices, but they [train worse](reproduce.ipynb#what-the-paper-leaves-open), and about ten times
# more slowly on a CPU. The third lengthens the first minimisation beyond the paper's 15 steps, which
# is what it takes to reach the paper's accuracy. You can also vary `sigmas` and `learning_rate`, and a
# `batch_size` makes the algorithm a quick stand-in for itself.

# %% tags=["nbval-ignore-output"]
plainest = (Settings.momentum, Settings.normalisation)
if method == "printed" and (momentum, normalisation) == plainest:
    print("This reading of Algorithm 1 did badly on validation images.")
    print("The one that reproduces the paper's accuracy:")
    print(reproduction().command())

run = train(settings, device, mnist_dir, out, n_jobs=n_jobs)
print(
    "Trained in {seconds:.0f} s on {device} ({hardware}).".format(**run.record)
)

# %%
table_1 = tables.table_1(run)
as_in_paper = (
    sorted(digits) == [1, 2, 7] and subsample is None and mnist_dir is None
)
if as_in_paper:
    assert (
        table_1[["train", "test"]].values
        == table_1.filter(like="paper").values
    ).all()
table_1.rename(columns=lambda name: name.replace("train", "training"))

# %% [markdown]
# > **Table 1 (The data).** The images of each digit, and its share of each set, which is the
# > prevalence $\chi$ (`companion.mnist.tables.table_1`).
#
# ## From labels to the consistency test
#
# From here on the networks are gone. All we hold is an array of labels, and it goes through the same
# two steps as [the Gaussians](gaussians.ipynb) did: each switch point gives an interval for a
# density ratio, and the intervals are tested against each other by [Definition 14](feasible.ipynb#definition-14).

# %% tags=["nbval-ignore-output"]
bounds = {
    split: RatioBounds.from_labels(run.labels[split], run.grid)
    for split in ("train", "test")
}
chi = {split: run.prevalence(split) for split in bounds}

score = scorecard(bounds["test"], data.test.classes, chi["test"])
print(f"Of all {len(data.test):,} test images:")
for name in ("accuracy", "inconsistent", "non-monotone"):
    print(f"{name:>14} {score[name]:7.2%}")
print(f"Mean width of an interval, as a prevalence: {score['width']:.4f}")
if as_in_paper and (method, grid) == ("heads", "paper"):
    # Training differs between machines, so these leave room.
    assert score["accuracy"] > 0.994 and score["inconsistent"] < 0.008
    assert score["non-monotone"] < 0.025

# %% [markdown]
# Read those four numbers together. A family that answered at random would also be consistent,
# because its non-monotone labels would give [intervals too wide to disagree](feasible.ipynb).
#
# Most images are so plain that their label never switches. One digit wins each of its pairwise
# comparisons at every prevalence, and such an image is always consistent.
# Only a doubtful image can fail the test. Here
# are two doubtful images, one that passes and one that fails, with their labels and their intervals.


# %% tags=["hide-input", "nbval-ignore-output"]
def box_share(three):
    """Roughly, the share of its plot's width or height that each box fills."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log([three.lower, three.upper])
        across = logs[..., 0, 1]
        up = logs[..., 1, 2]
        band = logs[..., 0, 2]
        shares = []
        for side, other in [(across, up), (up, across)]:
            ends = np.ma.masked_invalid([*side, *(band - other[::-1])])
            low = ends.min(axis=0).filled(0) - 0.5
            high = ends.max(axis=0).filled(0) + 0.5
            shares.append(np.ptp(side.clip(low, high), axis=0) / (high - low))
    return np.min(shares, axis=0)


def draw_example(three, i, picture, strips, box):
    picture.imshow(data.train.pixels[i], cmap="gray_r")
    picture.set_axis_off()
    picture.set(title="Consistent" if three.consistent[i] else "Inconsistent")
    for row, pair in enumerate(pairs(3)):
        said = run.labels["train"][pairs(len(digits)).index(pair), i]
        colours = [COLORS[j] for j in said]
        strips.scatter(
            run.grid, 0 * run.grid - row, 200, colours, marker="|", lw=2
        )
    names = [f"{digits[j]} or {digits[k]}" for j, k in pairs(3)]
    strips.set_yticks([0, -1, -2], names)
    strips.set(ylim=(-2.6, 0.6), xlabel="first digit's prevalence")
    plot_feasible(three, i, box, digits[:3])
    side = "Left" if three.consistent[i] else "Right"
    reason = f"{side} image. {three.reason(i, digits[:3])}"
    print(textwrap.fill(reason, 79), end="\n\n")


if len(digits) >= 3:
    three = bounds["train"].restrict([0, 1, 2])
    switches = (three.lower > 0) & (three.upper < np.inf)
    share = box_share(three)
    legible = share.round(9) + (share > 0.08) * switches.sum(axis=(1, 2))
    fig, axes = plt.subplots(
        3, 2, figsize=(5.8, 6.6), height_ratios=[1, 1, 2.4]
    )
    for column, passes in zip(axes.T, (True, False), strict=True):
        candidates = np.flatnonzero(three.consistent == passes)
        if len(candidates):
            draw_example(
                three, candidates[legible[candidates].argmax()], *column
            )
        else:
            for ax in column:
                ax.set_axis_off()
    keys = [plt.Rectangle((0, 0), 1, 1, color=COLORS[j]) for j in range(3)]
    said = [f"labelled {digit}" for digit in digits[:3]]
    fig.legend(keys, said, loc="outside upper center", ncols=3)
    regions = axes[2, 0].get_legend_handles_labels()
    fig.legend(*regions, loc="outside lower center", ncols=2)
    show(fig, "Two images, each with its labels, its box and its band.")
else:
    print("Two classes have only one ratio, and nothing for it to contradict.")

# %% [markdown]
# > **Figure 5 (The feasible set).** Under each image are its labels at every prevalence. Two of the
# > resulting intervals make a box. The third allows only the band in which the product of the first
# > two has the right size: hyperbolas, drawn straight by the logarithmic axes. The image is
# > consistent if box and band overlap, and the overlap is its feasible set. An interval with an open
# > end runs off the plot.
#
# ## Does the confidence mean anything?
#
# At a consistent point the ratios give the confidence $Z(r) = 1-u(r)$, the probability that the Bayes label is
# right. As in the paper, we average it over the vertices of the feasible set
# (`companion.RatioBounds.vertex_mean`). If $Z$ deserves its name, then of the images with $Z$ near
# 0.8, about four in five should be labelled correctly.

# %% tags=["nbval-ignore-output"]
table_2 = {
    split: tables.table_2(
        bounds[split],
        run.classes[split],
        chi[split],
        split if as_in_paper else None,
    )
    for split in bounds
}
table_2["train"].rename_axis(columns="Training")

# %% [markdown]
# > **Table 2 (Accuracy by confidence).** The training images, by the confidence that their ratios
# > state (`companion.mnist.tables.table_2`). The paper gives an inconsistent image no label, and so
# > counts it wrong; we give it a best guess. Its row $Z \ge 0.98$ is found by subtraction, and its
# > percentages from its counts ([errata](errata.ipynb#typo-table-2)).

# %% tags=["nbval-ignore-output"]
table_2["test"].rename_axis(columns="Test")

# %% [markdown]
# > **Table (The same for the test images).** The second half of the paper's Table 2.
#
# **Does this reproduce the paper's table?** In outline yes, and row by row no. With the default
# settings, as in the paper, over 99% of the consistent images are labelled correctly, under 1% of
# all images are inconsistent, and nearly all have $Z\ge0.98$. The smaller counts differ, as they must for
# another network trained in another way. [Does it reproduce?](reproduce.ipynb) makes the comparison
# with the paper's own algorithm.


# %% tags=["nbval-ignore-output"]
def outline(rows):
    """Percentages from the ten rows of (correct, samples) of a Table 2."""
    correct, samples = np.transpose(rows)
    accuracy = correct[-2] / samples[-2]
    inconsistent = samples[0] / samples[-1]
    confident = samples[-3] / samples[-1]
    return 100 * np.array([accuracy, inconsistent, confident])


if as_in_paper:
    for split, table in table_2.items():
        here = outline(table[["correct", "samples"]].values)
        there = outline(tables.paper_table_2(split))
        print(f"{split + ' images':<34}  here   paper")
        names = [
            "correct, of the consistent ones",
            "inconsistent, of all",
            "Z of 0.98 or more, of all",
        ]
        for name, a, b in zip(names, here, there, strict=True):
            print(f"  {name:<32}{a:5.1f}%  {b:5.1f}%")
        if (method, grid) == ("heads", "paper"):
            assert (np.abs(here - there) < [1, 1, 5]).all()

# %% tags=["hide-input", "nbval-ignore-output"]
right = {
    split: tables.best_guess(bounds[split], chi[split]) == run.classes[split]
    for split in bounds
}
z = {
    split: tables.pointwise_accuracy(bounds[split], chi[split])
    for split in bounds
}
fig, ax = plt.subplots(figsize=(5.5, 4))
for split in bounds:
    plot_reliability(
        reliability(z[split], right[split]), ax, f"{split} images"
    )
ax.set(xlim=(0.35, 1.02), ylim=(-0.02, 1.02), xlabel="stated confidence $Z$")
ax.legend(loc="lower right")
show(fig, "Accuracy against stated confidence, with 95% intervals.")

kept = bounds["test"].consistent
fewest, most = (
    u[kept].sum() for u in bounds["test"].uncertainty_bounds(chi["test"])
)
print("Errors among the consistent test images:")
print(f"{fewest:.1f} to {most:.1f} predicted by the ratios")
print(f"{(~right['test'][kept]).sum()} observed")

# %% [markdown]
# > **Figure (Reliability).** The bins of Table 2, with 95% intervals. Points on the diagonal are
# > calibrated.
#
# The intervals are wide. So few images are in doubt that the middle bins can hide a large
# error either way, and the bin $Z\ge0.98$ says little more than that the ratios are beyond the grid.
# [The methods chapter](methods.ipynb) puts the question more sharply. The paper is careful too: it
# says that its model appears to be calibrated, and may overstate its accuracy slightly.
#
# ## The images behind the numbers


# %% tags=["hide-input", "nbval-ignore-output"]
def show_images(rows, alt):
    captions = [
        f"{digits[data.train.classes[i]]}"
        + ("" if np.isnan(z["train"][i]) else f": {z['train'][i]:.2f}")
        for i in rows
    ]
    show(figures.gallery(data.train.pixels[rows], captions, 8), alt)


flagged = np.flatnonzero(~bounds["train"].consistent)
show_images(flagged[:40], "Inconsistent training images, many oddly written.")
print(f"{len(flagged)} of {len(data.train):,} are inconsistent.")

# %% [markdown]
# > **Figure 6 (Inconsistent images).** Training images at which the classifiers contradict each
# > other, under their true digits (the first forty, if there are more).

# %% tags=["hide-input", "nbval-ignore-output"]
least_first = np.argsort(z["train"].round(9), kind="stable")
doubtful = least_first[: min(16, bounds["train"].consistent.sum())]
show_images(doubtful, "Sixteen ambiguous digits.")
print(f"{right['train'][doubtful].sum()} of {len(doubtful)} are correct.")

# %% [markdown]
# > **Figure 7 (Uncertain images).** The consistent training images with the highest uncertainty,
# > under their true digit and $Z$.

# %% tags=["hide-input", "nbval-ignore-output"]
sure = np.flatnonzero(z["train"] >= min(0.98, np.nanmax(z["train"])))
drawn = np.random.default_rng(seed).permutation(sure)[:16]
show_images(drawn, "Sixteen clearly written digits.")
print(f"{right['train'][drawn].sum()} of {len(drawn)} are correct.")

# %% [markdown]
# > **Figure 8 (Confident images).** A random draw from the training images with $Z\ge0.98$.
#
# Figures 6 and 7 show different things. In Figure 7 the classifiers agree that the image is
# ambiguous, which is a statement about handwriting. In Figure 6 their ratios cannot all be right,
# which is a statement about the classifiers. You can probably read many of those images without
# trouble.
#
# > **Take-away.** Networks trained apart on each pair mostly do behave as if there were densities
# > behind them, and class switching finds the few images at which they do not. Much of that
# > agreement says little, since a clear image has its ratios in the end bins, where almost anything
# > is consistent. Consistency is necessary for a
# > confidence to mean something, and calibration is a further question.
#
# ## Exercises
#
# > **Exercise 1.** How many images really take the test? Set aside the test images at which one digit
# > wins against every other at every prevalence. What share of the rest is inconsistent?

# %% [markdown] tags=["solution"]
# **Solution.** If digit $j$ wins against $k$ at every prevalence, then the interval for $P_k/P_j$
# starts at 0. If that holds for every other digit $k$, we may give all of them zero density. That choice
# satisfies every interval that involves $j$, and the others no longer matter, so the image is
# consistent whatever they say. Only the remaining images really take the test, and far more of them
# fail than the overall rate suggests.

# %% tags=["solution", "nbval-ignore-output"]
test = bounds["test"]
plain = ((test.lower == 0).sum(axis=2) == len(digits) - 1).any(axis=1)
assert test.consistent[plain].all()
print(f"{plain.sum():,} images pass because one class stands alone.")
print(f"{(~test.consistent).sum()} of the other {(~plain).sum()} fail.")

# %% [markdown]
# > **Exercise 2.** The first digit becomes rare, at one image in fifty. Relabel the test images for
# > that population without retraining, and compare the two rules by their error in it.

# %% [markdown] tags=["solution"]
# **Solution.** The ratios belong to the images, and stay as they are. Only the prevalence $\chi$
# changes, and it enters twice. In Bayes' rule it makes the rare digit need more evidence. In the
# error, an image of class $k$ now counts in proportion to its new $\chi_k$ over its old one. The new
# rule is the better on average, but with so few errors luck can favour either.

# %% tags=["solution", "nbval-ignore-output"]
rare = np.r_[0.02, np.full(len(digits) - 1, 0.98 / (len(digits) - 1))]
counts_as = (rare / chi["test"])[data.test.classes]
said = {
    "old": test.posterior(chi["test"]).argmax(axis=1),
    "new": test.posterior(rare).argmax(axis=1),
}
for name, labels in said.items():
    error = np.average(labels != data.test.classes, weights=counts_as)
    calls = f"{(labels == 0).sum()} are called {digits[0]}"
    print(f"{name} prevalence: error {error:.3%}; {calls}")

# %% [markdown]
# > **Exercise 3.** Keep only every tenth prevalence of the grid. Can the number of inconsistent images
# > go up? What is lost?

# %% [markdown] tags=["solution"]
# **Solution.** It cannot go up among images whose labels switch once. Their coarse intervals contain the fine
# ones, so any ratios that agreed before are still allowed. The count can only fall, and the better
# score comes with wider intervals. That is why the width belongs beside it.

# %% tags=["solution", "nbval-ignore-output"]
coarse = RatioBounds.from_labels(
    run.labels["test"][:, :, 9::10], run.grid[9::10]
)
assert coarse.consistent[test.consistent & test.monotone].all()
for name, found in {"fine": test, "coarse": coarse}.items():
    count = (~found.consistent).sum()
    width = found.width.mean()
    print(f"{name:>6}: {count} inconsistent, mean width {width:.3f}")

# %% [markdown]
# ## Further reading
#
# The experiment is Section 5.2 of [the paper](../book/bibliography.md#patrone-2025).
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) also get probabilities from
# classifiers trained at many weights, and
# [Hastie and Tibshirani](../book/bibliography.md#hastie-1998) combine pairwise estimates that
# disagree. [Train your own network](own_network.ipynb) repeats the steps on other data.
