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

# %% tags=["parameters"]
digits = "1,2,7"  # two or more digits, separated by commas
method = "heads"  # heads, held-out, printed, repaired or joint
seed = 0  # seeds the weights, the batches and the distortions
device = "auto"  # auto, cpu, cuda or mps
grid = "paper"  # paper (0.01 to 0.99) or log-odds (0.0001 to 0.9999)
subsample = None  # train on only the first so many images of each digit
unseen = 2000  # how many test images of the other digits to label too
mnist_dir = None  # a folder of the four IDX files, gzipped or not
out = None  # a folder for checkpoints and labels.npz

# %%
import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.stats import binom

from companion import RatioBounds
from companion.grid import pairs
from companion.metrics import reliability, scorecard
from companion.mnist import figures, tables
from companion.mnist.experiment import load_images, pick_device, train
from companion.mnist.runs import RULES, Settings
from companion.parameters import check_parameters, optional_path
from companion.plots import COLORS, plot_feasible, plot_reliability, show, use_style
from companion.training.networks import paper_network, trunk_network

check_parameters(
    globals(),
    **RULES,
    device=lambda name: pick_device(name).type,
    mnist_dir=optional_path,
    out=optional_path,
)
settings = Settings(digits, method, seed, grid, subsample, unseen)
data = load_images(settings, mnist_dir)
use_style()

# %% [markdown]
# ## The experiment
#
# A measurement $r$ is now a grey image of 28 by 28 pixels, and the classes are digits. The paper
# picks 1, 2 and 7, which hurried writers make alike. The images are from MNIST, by LeCun, Cortes
# and Burges.

# %% tags=["hide-input"]
first = np.concatenate([np.flatnonzero(data.train.classes == j)[:10] for j in range(len(digits))])
fig = figures.gallery(data.train.pixels[first], [""] * len(first))
show(fig, "The first ten training images of each digit.")
print(f"{len(data.train):,} training and {len(data.test):,} test images of the digits {digits}")

# %% [markdown]
# We cannot collect new handwriting for each prevalence, and need not. If class $k$ has $s_k$
# training images, giving each the weight $q_k/s_k$ makes the training set *count* as a population
# with prevalence $q$. For each pair of digits and each $q$ on the grid we minimise the
# [weighted cross-entropy](losses.ipynb)
#
# $$
# -\sum_k \frac{q_k}{s_k} \sum_{i \in \text{class } k} \log S_k(r_i), \tag{50}
# $$
#
# where $S$ is the network's softmax output. Then we keep only the label, and throw $S$ away.
#
# > **Figure 4.** Above, the paper's network, with our choice of channels and dense layer. Below,
# > this notebook's default: a trunk for each pair, and a linear head for each prevalence. Each
# > convolution is followed by a normalisation and a rectifier.


# %% tags=["hide-input"]
def stages(network, names):
    """Name each block of a network, and find its output shape by running an image through."""
    x, shapes = torch.zeros(1, 1, 28, 28), [(1, 28, 28)]
    for layer in network.eval():
        x = layer(x)
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            shapes.append(tuple(x.shape[1:]))
    return list(zip(["image", *names], shapes, strict=True))


theirs, ours = paper_network(torch.device("cpu")), trunk_network(2, torch.device("cpu"))
fig, (above, below) = plt.subplots(2, figsize=(7, 4.2))
blocks = stages(theirs, ["conv. 5 × 5"] * 3 + ["dense, softmax"])
figures.draw_layers(above, blocks, "The paper: all weights change with the prevalence")
blocks = stages(ours, ["conv. 5 × 5", "conv. 3 × 3", "conv. 3 × 3", "features", "head"])
figures.draw_layers(below, blocks, "The default here: only the head changes with the prevalence")
show(fig, "Two networks. The paper's keeps the image size; ours shrinks it to a few features.")
print("Weights:", *(f"{sum(p.numel() for p in net.parameters()):,}" for net in (theirs, ours)))

# %% [markdown]
# **This is not the paper's [Algorithm 1](truth.ipynb#algorithm-1).** That algorithm retrains every
# weight at every prevalence, in one long chain of full-batch steps on a smoothed 0-1 loss. It takes
# hours on a laptop, and [misses the true switch points](truth.ipynb) where we can check them. Our
# default differs in four ways.
#
# 1. A pair's trunk is trained once, at equal prevalences, and then frozen. Only the heads see $q$.
# 2. The loss is weighted cross-entropy, not the homotopy loss.
# 3. Each head is fitted to convergence with a small ridge penalty, and is not tied to its
#    neighbours.
# 4. The network is strided, and trains on minibatches of slightly distorted images.
#
# What matters for the test is kept: **the pairs know nothing of each other.** Each has its own
# images, its own random start and its own trunk. Nothing pushes their ratios to multiply correctly,
# so if they do, that is a finding. Set `method` to run Algorithm 1 itself, or one of
# [the other methods](methods.ipynb).

# %% tags=["nbval-ignore-output"]
run = train(settings, device, mnist_dir, out)
print("Trained in {seconds:.0f} s on {device} ({hardware}).".format(**run.record))

# %% [markdown]
# > **Table 1.** The images of each digit, and its prevalence $\chi$ in each set
# > (`companion.mnist.tables.table_1`).

# %%
table_1 = tables.table_1(run)
as_in_paper = sorted(digits) == [1, 2, 7] and subsample is None and mnist_dir is None
if as_in_paper:
    assert (table_1[["train", "test"]].values == table_1.filter(like="paper").values).all()
table_1

# %% [markdown]
# ## From labels to verdicts
#
# From here on the networks are gone. All we hold is an array of labels, and it goes through the same
# two steps as [the Gaussians](gaussians.ipynb) did: switches to intervals, and intervals to a
# verdict by [Definition 14](feasible.ipynb#definition-14).

# %% tags=["nbval-ignore-output"]
bounds = {
    split: RatioBounds.from_labels(run.labels[split], run.grid) for split in ("train", "test")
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
# because its wavering labels would give [intervals too wide to disagree](feasible.ipynb).
#
# Most images are so plain that their label never switches. One digit beats each of the others at
# every prevalence, and that is consistent at once. The test has teeth only where there is doubt. Here
# are two doubtful images, with their labels and the geometry of their verdicts.
#
# > **Figure 5.** Two of an image's intervals make a box. The third allows only the band in which the
# > product of the first two has the right size: hyperbolas, drawn straight by the logarithmic axes.
# > The image is consistent if box and band overlap, and the overlap is its feasible set.

# %% tags=["hide-input", "nbval-ignore-output"]
if len(digits) >= 3:
    three = bounds["train"].restrict([0, 1, 2])
    extremity = np.minimum(three.upper, 1e6).sum(axis=(1, 2))
    fig, axes = plt.subplots(2, 3, figsize=(7, 5), width_ratios=[1, 2.4, 2.6])
    for (picture, strips, box), verdict in zip(axes, (True, False), strict=True):
        candidates = np.flatnonzero(three.consistent == verdict)
        if not len(candidates):
            for ax in (picture, strips, box):
                ax.set_axis_off()
            continue
        i = candidates[extremity[candidates].argmin()]
        picture.imshow(data.train.pixels[i], cmap="gray_r")
        picture.set_axis_off()
        picture.set(title="Consistent" if verdict else "Inconsistent")
        for row, pair in enumerate(pairs(3)):
            said = run.labels["train"][pairs(len(digits)).index(pair), i]
            strips.scatter(
                run.grid, -row + 0 * run.grid, c=[COLORS[j] for j in said], marker="|", s=250
            )
        strips.set_yticks([0, -1, -2], [f"{digits[j]} or {digits[k]}" for j, k in pairs(3)])
        strips.set(ylim=(-2.6, 0.6), xlabel="prevalence of the first digit")
        plot_feasible(three, i, box, digits[:3])
        print(three.reason(i, digits[:3]))
    keys = [plt.Rectangle((0, 0), 1, 1, color=COLORS[j]) for j in range(3)]
    fig.legend(keys, [f"labelled {d}" for d in digits[:3]], loc="outside upper center", ncols=3)
    fig.legend(*axes[0, 2].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    show(fig, "A consistent and an inconsistent image, each with its labels and its feasible box.")
else:
    print("Two classes have only one ratio, and nothing for it to contradict.")

# %% [markdown]
# ## Does the confidence mean anything?
#
# At a consistent point the ratios give $Z(r) = 1-u(r)$, the probability that the Bayes label is
# right. As in the paper, we average it over the corners of the feasible set
# (`companion.RatioBounds.vertex_mean`). If $Z$ deserves its name, then of the images with $Z$ near
# 0.8, about four in five should be labelled correctly.
#
# > **Table 2.** Accuracy by stated confidence, for the training images and then the test images
# > (`companion.mnist.tables.table_2`). The paper gives an inconsistent image no label, and so counts
# > it wrong; we give it a best guess. The paper's top row is found by subtraction.

# %% tags=["nbval-ignore-output"]
table_2 = {
    split: tables.table_2(
        bounds[split], run.classes[split], chi[split], split if as_in_paper else None
    )
    for split in bounds
}
table_2["train"].rename_axis(columns="Training")

# %% tags=["nbval-ignore-output"]
for table in table_2.values():
    assert table.samples.iloc[:-2].sum() == table.samples["All"]  # the rows leave no image out
table_2["test"].rename_axis(columns="Test")

# %% tags=["hide-input", "nbval-ignore-output"]
posterior = {split: bounds[split].posterior(chi[split]) for split in bounds}
right = {split: posterior[split].argmax(axis=1) == run.classes[split] for split in bounds}
z = {split: tables.pointwise_accuracy(bounds[split], chi[split]) for split in bounds}
fig, ax = plt.subplots(figsize=(5.5, 4))
for split in bounds:
    plot_reliability(reliability(z[split], right[split]), ax, f"{split} images")
ax.set(xlim=(0.35, 1.02), ylim=(-0.02, 1.02), xlabel="stated confidence $Z$")
ax.legend(loc="lower right")
show(fig, "Accuracy against stated confidence, with wide intervals in every bin but the top one.")

kept = bounds["test"].consistent
fewest, most = (u[kept].sum() for u in bounds["test"].uncertainty_bounds(chi["test"]))
print(f"Among consistent test images the ratios predict {fewest:.1f} to {most:.1f} errors.")
print(f"There are {(~right['test'][kept]).sum()}.")

# %% [markdown]
# Points on the diagonal are calibrated. The intervals are the lesson here: so few images are in
# doubt that the middle bins can hide a large error either way, and the top bin says only that the
# ratios are beyond the grid. [The next chapter](methods.ipynb) puts the question more sharply. The
# paper's own table needs the same care.
#
# > **Erratum (Table 2).** The column "% Correct" holds fractions, and the row $Z \ge 0.98$, with
# > nearly all the images, is left out. The test bin from 0.9 to 0.98 has 43 of 56 correct, too few
# > for a calibrated model. The table also has 95 inconsistent training images and no inconsistent
# > test image, a gap too large for chance that the text does not explain.

# %%
printed = {split: tables.paper_table_2(split) for split in bounds}
for split, rows in printed.items():
    print(f"Missing {split} row: {rows[7][0]:,} correct of {rows[7][1]:,}")
by_luck = binom.cdf(*printed["test"][6], 0.9)
print(f"Chance of so few correct in the bin, even if Z were only 0.9: {by_luck:.4f}")
rate = printed["train"][0][1] / printed["train"][-1][1]
none = binom.pmf(0, printed["test"][-1][1], rate)
print(f"Chance of no inconsistent test image, at the training rate: {none:.0e}")
assert by_luck < 0.01 and none < 1e-6

# %% [markdown]
# ## The images behind the numbers
#
# > **Figure 6.** Training images at which the classifiers contradict each other, under their true
# > digits (the first sixty, if there are more).


# %% tags=["hide-input", "nbval-ignore-output"]
def show_images(rows, alt):
    captions = [
        f"{digits[data.train.classes[i]]}"
        + ("" if np.isnan(z["train"][i]) else f": {z['train'][i]:.2f}")
        for i in rows
    ]
    show(figures.gallery(data.train.pixels[rows], captions), alt)


flagged = np.flatnonzero(~bounds["train"].consistent)
show_images(flagged[:60], "The inconsistent training images, many of them oddly written.")
print(f"{len(flagged)} of {len(data.train):,} training images are inconsistent.")

# %% [markdown]
# > **Figure 7.** The consistent training images with the highest uncertainty, under their true digit
# > and $Z$.

# %% tags=["hide-input", "nbval-ignore-output"]
doubtful = np.argsort(z["train"])[: min(20, bounds["train"].consistent.sum())]
show_images(doubtful, "Twenty ambiguous digits.")
print(f"{right['train'][doubtful].sum()} of these {len(doubtful)} are labelled correctly.")

# %% [markdown]
# > **Figure 8.** A random draw from the training images in the top row of confidence.

# %% tags=["hide-input", "nbval-ignore-output"]
sure = np.flatnonzero(z["train"] >= min(0.98, np.nanmax(z["train"])))
drawn = np.random.default_rng(seed).permutation(sure)[:20]
show_images(drawn, "Twenty clearly written digits.")
print(f"{right['train'][drawn].sum()} of these {len(drawn)} are labelled correctly.")

# %% [markdown]
# Figures 6 and 7 show different things. In Figure 7 the classifiers agree that the image is
# ambiguous, which is a statement about handwriting. In Figure 6 they agree on nothing, which is a
# statement about the classifiers. You can probably read many of those images without trouble.
#
# > **Take-away.** Networks trained apart on each pair mostly do behave as if there were densities
# > behind them, and class switching finds the few images at which they do not. Much of that
# > agreement is cheap, since plain images pass with open intervals. Consistency is necessary for a
# > confidence to mean something, and calibration is a further question.
#
# ## Exercises
#
# > **Exercise 1.** How cheap is the agreement? Set aside the test images at which one digit
# > beats every other at every prevalence. What share of the rest is inconsistent?

# %% tags=["solution", "nbval-ignore-output"]
# A class stands alone if every interval lets each rival have zero density against it.
test = bounds["test"]
plain = ((test.lower == 0).sum(axis=2) == len(digits) - 1).any(axis=1)
assert test.consistent[plain].all()
print(f"{plain.sum():,} images pass because one class stands alone.")
print(f"Of the other {(~plain).sum()}, {(~test.consistent).sum()} are inconsistent.")

# %% [markdown]
# > **Exercise 2.** The first digit becomes rare, at one image in fifty. Relabel the test images for
# > that population without retraining, and compare the two rules by their error in it.

# %% tags=["solution", "nbval-ignore-output"]
# The ratios belong to the images and stay as they are. Only chi changes, in Bayes' rule and in the
# weight that each class's errors carry. With so few errors, luck can favour either rule.
rare = np.r_[0.02, np.full(len(digits) - 1, 0.98 / (len(digits) - 1))]
weights = (rare / chi["test"])[data.test.classes]
said = {
    "old": test.posterior(chi["test"]).argmax(axis=1),
    "new": test.posterior(rare).argmax(axis=1),
}
for name, labels in said.items():
    error = np.average(labels != data.test.classes, weights=weights)
    print(f"{name} prevalence: error {error:.3%}; {(labels == 0).sum()} are called {digits[0]}")

# %% [markdown]
# > **Exercise 3.** Keep only every tenth prevalence of the grid. Can the number of inconsistent images
# > go up? What is lost?

# %% tags=["solution", "nbval-ignore-output"]
# Not among monotone images: their coarse intervals contain the fine ones, and widening never breaks
# consistency. A better score was bought with vaguer ratios, so always report the width.
coarse = RatioBounds.from_labels(run.labels["test"][:, :, 9::10], run.grid[9::10])
assert coarse.consistent[test.consistent & test.monotone].all()
for name, found in {"fine": test, "coarse": coarse}.items():
    print(
        f"{name:>6}: {(~found.consistent).sum()} inconsistent, mean width {found.width.mean():.3f}"
    )
