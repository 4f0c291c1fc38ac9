# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Train your own network
#
# Class switching does not depend on the digits. It needs only a network that can be trained again
# with its classes weighted differently. **If we give it a new network and a new kind of
# measurement, do the switch points land where they should?** We simulate the measurements, so that
# we know their densities and can check the answer.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - train a family of classifiers from any torch network, and read its density ratios;
# > - measure how far its switch points are from the truth;
# > - start from a pretrained network without losing what it has learnt.

# %% tags=["parameters"]
per_class = 3000  # training traces of each class, 100 to 100,000
points = 49  # prevalences in the grid, 9 to 999
steps = 500  # batches in each pair's balanced fit, 50 to 100,000
seed = 0  # seeds the traces and the training; any whole number from 0
device = "auto"  # auto, cpu, cuda or mps

# %%
import copy
import json
import tempfile
from importlib.resources import files

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import nn

from companion import RatioBounds
from companion.grid import pairs, uniform_grid
from companion.metrics import scorecard
from companion.parameters import check_parameters, choice, integer
from companion.plots import COLORS, show, use_style
from companion.training import Family, fit_family
from companion.training.schedule import printed_schedule

check_parameters(
    globals(),
    per_class=integer(100, 100_000),
    points=integer(9, 999),
    steps=integer(50, 100_000),
    seed=integer(0),
    device=choice("auto", "cpu", "cuda", "mps"),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Traces with known densities
#
# A measurement $r$ is a trace of 32 readings, as from a spectrometer. Class $k$ has a mean trace
# $\mu_k$ with one peak, which comes early, in the middle or late. Each reading has independent
# Gaussian noise of variance 1, so the density of class $k$ is
#
# $$
# P_k(r) = c\, e^{-|r-\mu_k|^2/2},
# $$
#
# with the same constant $c$ for every class. The true switch point of a pair
# ([Definition 6](switching.ipynb#definition-6)) is therefore known at every trace:
#
# $$
# q^\star_{jk}(r) = \frac{P_k(r)}{P_j(r)+P_k(r)}.
# $$

# %%
names = np.array(["early", "late", "middle"])
position = np.arange(32)
peaks = np.array([[10], [21], [15]])
means = np.exp(-(((position - peaks) / 3) ** 2) / 2)


def simulate(count):
    """Traces of shape (n, 1, 32), and the index of each one's class."""
    classes = np.arange(3 * count) % 3
    return rng.normal(means[classes])[:, None], classes


X, y = simulate(per_class)
X_test, y_test = simulate(1000)
log_density = -((X_test - means) ** 2).sum(axis=2) / 2

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, figsize=(5.5, 4), sharex=True, sharey=True)
for ax, k in zip(axes, np.argsort(means.argmax(axis=1)), strict=True):
    ax.plot(X[k, 0], color="0.6", lw=1)
    ax.plot(means[k], color=COLORS[k], lw=2.5)
    ax.set(ylabel=names[k])
axes[-1].set(xlabel="position in the trace")
show(fig, "Three mean traces, each with a peak that its noise nearly hides.")
bayes_accuracy = (log_density.argmax(axis=1) == y_test).mean()
print(f"The Bayes classifier's test accuracy is {bayes_accuracy:.1%}.")

# %% [markdown]
# > **Figure (Traces).** The mean trace of each class is drawn in colour, and one of its noisy traces
# > in grey. The noise is as large as the peak, so even the Bayes classifier is often wrong.
#
# ## From a network to ratios
#
# The function `fit_family` takes a function that makes a network, and not the network itself. Every
# pair of classes needs a fresh copy, because pairs that shared their weights could not be tested
# against each other. Our function is told how many outputs to give. They must be logits, and
# not the outputs of a softmax. The rows may be a table in its own units, which `fit_family`
# standardises. Rows of another shape, like these traces, must be of a size near 1.


# %%
def make_network(n_outputs):
    return nn.Sequential(
        nn.Conv1d(1, 4, kernel_size=7, stride=2, padding=3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(4 * 16, 8),
        nn.ReLU(),
        nn.Linear(8, n_outputs),
    )


# %% [markdown]
# We try two of [the methods](methods.ipynb). Both begin with a *balanced fit*, which trains each
# pair's network by cross-entropy at equal prevalences. At each prevalence of the grid, `heads` then
# refits only the last layer, while `repaired` adjusts every weight on the homotopy loss.

# %%
grid = uniform_grid(points)
options = {"grid": grid, "steps": steps, "seed": seed, "device": device}
bounds = {}
for method in ["heads", "repaired"]:
    family = fit_family(
        make_network, X, names[y], method=method, progress=False, **options
    )
    bounds[method] = family.ratio_bounds(X_test)
print("The classes, in sorted order:", *family.classes)

# %% [markdown]
# Each result is a `RatioBounds`, so all the earlier chapters apply to it. An interval for a pair's
# density ratio $R$ is also an interval for its switch point $R/(1+R)$. We take the middle of that
# interval, and compare it with the true switch point at the test traces of the pair's two classes.


# %% tags=["hide-input", "nbval-ignore-output"]
def switch_points(found):
    """The middle of each pair's interval, at the traces of its classes."""
    middles = []
    for j, k in pairs(3):
        own = np.isin(y_test, [j, k])
        ratios = np.array([found.lower[own, j, k], found.upper[own, j, k]])
        middles.append((1 - 1 / (1 + ratios)).mean(axis=0))
    return np.concatenate(middles)


truth = switch_points(RatioBounds.from_log_densities(log_density))
fig, axes = plt.subplots(1, 2, figsize=(5.5, 3), sharey=True)
for ax, (method, found) in zip(axes, bounds.items(), strict=True):
    ax.plot(truth, switch_points(found), ".", ms=2, alpha=0.3)
    ax.axline((0, 0), slope=1, color="k", lw=1)
    ax.set(title=method, xlabel="true switch point", aspect="equal")
axes[0].set(ylabel="switch point found")
show(fig, "For both methods the switch points scatter about the true ones.")

# %% [markdown]
# > **Figure (Switch points).** Each dot is one test trace and one pair of classes. A perfect family
# > would lie on the diagonal. The dots form rows because the grid has finitely many prevalences.

# %% tags=["hide-input", "nbval-ignore-output"]
even = np.full(3, 1 / 3)
exact = RatioBounds.from_log_densities(log_density, grid)
large_enough = per_class >= 3000 and points >= 49 and steps >= 500
errors = {}
columns = {}
for name, found in {"Bayes": exact, **bounds}.items():
    score = scorecard(found, y_test, even)
    errors[name] = np.abs(switch_points(found) - truth).mean()
    columns[name] = {
        "mean error of the switch point": f"{errors[name]:.3f}",
        "accuracy": f"{score['accuracy']:.1%}",
        "inconsistent": f"{score['inconsistent']:.1%}",
        "mean sure loss": f"{score['sure loss']:.4f}",
    }
    if large_enough:
        assert errors[name] < 0.05
        assert score["accuracy"] > bayes_accuracy - 0.02
pd.DataFrame(columns)

# %% [markdown]
# > **Table (Against the truth).** The scores are on the test traces. The first column holds the
# > exact Bayes classifiers at the same prevalences, so its only error is the binning error.
#
# With the default settings, both methods find the switch point to within 0.05 on average, and come
# within two percentage points of the Bayes classifier's accuracy. Yet many traces are inconsistent.
# The three pairs make their errors separately, and a small error is enough to carry one ratio out
# of a narrow interval. The small [sure loss](sure_loss.ipynb) shows that these contradictions are
# slight.
#
# This is an easy problem, because its log ratios are linear in the readings. A network that cannot
# represent the ratios of your classes, or that has too few samples to learn them, will be further off.
# On real data the truth is unknown and no such table can be made, so check the calibration of the
# posterior on held-out samples.
#
# ## Start from a pretrained network
#
# The default learning rate suits a small network with random weights. Steps of that size can
# overwrite what a pretrained trunk has learnt, so pass the `learning_rate` at which you would
# fine-tune it, and compare a few rates on validation data.
#
# Suppose that `trunk` is a module that turns each image into 256 features. The recipe has four steps.
#
# 1. Give each pair its own copy of the trunk, with a new linear head.
# 2. Lower the learning rate. The weight decay, and the later steps of `repaired`, shrink with it.
# 3. Set `steps` and `batch_size` as you would for fine-tuning. A short fit is usually enough.
# 4. Prefer `heads`, which keeps one trunk for each pair. The method `repaired` keeps one for every
#    prevalence as well, which for a large network takes gigabytes.
#
# ```python
# def make_network(n_outputs):
#     head = nn.Linear(256, n_outputs)
#     return nn.Sequential(copy.deepcopy(trunk), head)
#
# family = fit_family(
#     make_network, X, y, method="heads",
#     learning_rate=1e-3, batch_size=32, steps=60,
#     augment=distort,  # from companion.training.fitting
#     standardise=False,  # the trunk knows the scale of its rows
# )
# ```
#
# The script `benchmarks/pretrained.py` tries this recipe on the first three stages of a ResNet-18
# that was trained on ImageNet. It needs a download, so we read its stored results.

# %% tags=["hide-input"]
stored = files("companion") / "stored" / "pretrained.json"
trial = json.loads(stored.read_text())
accuracies = trial["test accuracy"]
for method in ["heads", "repaired"]:
    for baseline in ["frozen features", "fine-tuned"]:
        lost = np.mean(accuracies[baseline]) - np.mean(accuracies[method])
        assert lost < 0.01
summary = {
    name: {"mean": np.mean(found), "lowest": min(found), "highest": max(found)}
    for name, found in accuracies.items()
}
pd.DataFrame(summary).T.map("{:.1%}".format)

# %% [markdown]
# > **Table (A pretrained trunk).** The test accuracy on the digits 2 and 7 at equal prevalences,
# > over three seeds, after training on 100 images of each. The first two rows are the ordinary ways
# > to use the trunk: a logistic regression on its frozen features, which has no seed, and
# > fine-tuning with the same number of steps. The learning rates were chosen on validation images,
# > except in the last row.
#
# With the recipe, neither family's mean is as much as a percentage point behind either baseline.
# The last row shows that the default rate does no harm here either. The digits are so easy that a
# network can learn them afresh from these few images, so do not expect the same of a harder task.
# This is one trunk on one task, and it tests the accuracy and not the switch points.
#
# ## Save the family, and use it again
#
# The call `family.save(path)` writes every classifier to one file, and
# `Family.load(path, make_network)` gives the same labels from it.
#
# The file holds the weights but no code, so opening it cannot run anything. That is why `load`
# needs your function again. It refuses a function whose network has other layers, or gives other
# outputs from the saved weights.

# %%
with tempfile.TemporaryDirectory() as folder:
    path = f"{folder}/traces.npz"
    family.save(path)
    loaded = Family.load(path, make_network, device=device, progress=False)
labels = loaded.labels(X_test[:100])
assert (labels == family.labels(X_test[:100])).all()
print("The labels have the shape (pairs, traces, prevalences) =", labels.shape)

# %% [markdown]
# Two things can differ between the training data and new data without your noticing.
#
# - **The order of the columns.** A family that was trained on a data frame picks the columns of a
#   new frame by name, and refuses rows that lack one. An array has no names, so if you train on one,
#   later columns must be in the same order.
# - **The coding of the classes.** Each label is an index into `family.classes`, and so is each
#   column of a posterior. Thus `family.classes[labels]` gives the names, and
#   `scorecard(..., names=family.classes)` takes the true classes in your own coding.
#
# ## Algorithm 1 as a plain loop
#
# The paper's own method, [Algorithm 1](truth.ipynb#algorithm-1), is short enough to write out in
# torch. Doing so lets us check that the package's method `printed` is that algorithm, and gives you
# a loop in which to try another optimiser or another loss.
#
# We first need the homotopy loss of Eq. 45e. Let $S_m$ be the softmax output for class $m$. The loss
# of a trace of class $k$ is built in four steps.
#
# 1. For each class $m$, take the difference $S_k - S_m$, which is negative if class $m$ has a
#    larger output than the true class.
# 2. Apply a smooth step $h$, which gives about 1 for a negative difference and about 0 for a
#    positive one.
# 3. Apply a second smooth step $g$ to each result, add them over $m$, and apply $g$ again.
# 4. Average over the traces of class $k$, and weight that average by the prevalence of the class.
#
# Both smooth steps have the width $\sigma$.


# %%
def smoothed_error(logits, classes, q, sigma):
    def h(x):
        return (1 - torch.tanh(x / sigma)) / 2

    def g(x):
        return (1 + torch.tanh((x - 0.5) / sigma)) / 2

    total = 0
    for k, prevalence in enumerate([q, 1 - q]):
        S = logits[classes == k].softmax(dim=1)
        differences = S[:, [k]] - S
        total = total + prevalence * g(g(h(differences)).sum(dim=1)).mean()
    return total


# %% [markdown]
# One network passes through all the prevalences in turn, and `printed_schedule` lists its
# minimisations. Each takes 15 gradient steps with the learning rate 0.01 on the whole training set.
# The first has $\sigma=1$, and adds the cross-entropy to the loss. After it, each prevalence gets one
# minimisation with $\sigma=2$ and one with $\sigma=4$, and the network then labels the new traces.
# The paper does not say whether its steps have momentum. Ours do.


# %%
def descent(weights):
    return torch.optim.SGD(weights, lr=0.01, momentum=0.9)


def paper_loss(logits, classes, stage):
    loss = smoothed_error(logits, classes, stage.q, stage.sigma)
    if stage.with_cross_entropy:
        loss = loss + nn.functional.cross_entropy(logits, classes)
    return loss


def algorithm_1(
    network, X, classes, stages, X_new, optimiser=descent, loss=paper_loss
):
    labels = []
    for stage in stages:
        fresh = optimiser(network.parameters())  # momentum starts from rest
        for _ in range(stage.steps):
            fresh.zero_grad()
            loss(network(X), classes, stage).backward()
            fresh.step()
        if stage.final:
            labels.append(network(X_new).argmax(dim=1))
    return torch.stack(labels, dim=1).numpy()


# %% [markdown]
# We give this loop and the package the same initial weights and a few traces of two classes, and
# lengthen the first minimisation in both, as [the digits need](reproduce.ipynb). Then we
# compare every label of every test trace.

# %% tags=["nbval-ignore-output"]
torch.manual_seed(seed)
start = make_network(2)
coarse = uniform_grid(9)
few = np.flatnonzero(y < 2)[:200]
X_few = torch.tensor(X[few]).float()
y_few = torch.tensor(y[few])
X_new = torch.tensor(X_test).float()

stages = list(printed_schedule(coarse, initial_steps=50))
by_hand = algorithm_1(copy.deepcopy(start), X_few, y_few, stages, X_new)
printed = fit_family(
    lambda n_outputs: copy.deepcopy(start),
    X_few,
    y_few,
    method="printed",
    grid=coarse,
    momentum=0.9,
    initial_steps=50,
    device="cpu",
    progress=False,
)
by_package = printed.labels(X_new)[0]
differing = (by_hand != by_package).sum()
switching = (by_hand.min(axis=1) < by_hand.max(axis=1)).sum()
print(f"{differing} of {by_hand.size:,} labels differ.")
print(f"{switching} of {len(X_new):,} traces switch along the grid.")
assert differing <= 5

# %% [markdown]
# The check allows five labels to differ through rounding. To see that it could have failed, we let
# $\sigma$ fall from 4 to 1 in the loop. A smaller $\sigma$ makes each smooth step steeper, so the
# same 15 steps move the network by a different amount, and many labels change.

# %% tags=["nbval-ignore-output"]
reverse = printed_schedule(coarse, sigmas=(4, 2, 1), initial_steps=50)
falling = algorithm_1(copy.deepcopy(start), X_few, y_few, reverse, X_new)
differing = (falling != by_package).sum()
print(f"With sigma falling, {differing:,} labels differ.")
assert differing > 50

# %% [markdown]
# To vary the algorithm, pass another `optimiser`, such as `torch.optim.Adam`, or another `loss`. One
# change is tempting and wrong: **the cross-entropy term is not weighted by $q$.** The paper writes it
# $\mathcal E_\chi$, at the prevalence $\chi$ of the training set, so every trace counts the same. The
# first stage has $q=0.01$ on the paper's grid. Weighted by that, the term would all but ignore the
# first class, in the only stage that can teach the network much.


# %% tags=["nbval-ignore-output"]
def weighted_loss(logits, classes, stage):
    loss = smoothed_error(logits, classes, stage.q, stage.sigma)
    if stage.with_cross_entropy:
        each = nn.functional.cross_entropy(logits, classes, reduction="none")
        loss = loss + stage.q * each[classes == 0].mean()
        loss = loss + (1 - stage.q) * each[classes == 1].mean()
    return loss


stages = list(printed_schedule([0.01, 0.25, 0.5], initial_steps=50))
own = y_test < 2
right = {}
for name, loss in {
    "unweighted": paper_loss,
    "weighted": weighted_loss,
}.items():
    network = copy.deepcopy(start)
    labels = algorithm_1(network, X_few, y_few, stages, X_new, loss=loss)
    right[name] = (labels[own, -1] == y_test[own]).mean()
    print(f"{name:>10}: {right[name]:.0%} right at equal prevalences")
assert right["weighted"] < right["unweighted"] - 0.1

# %% [markdown]
# To this loop the package adds only bookkeeping. It splits a large batch into chunks that give the same
# gradient, saves its work at each prevalence, and trains the pairs side by side.
# [The manual](../book/rerun.md#your-own-network) lists those options. How well the algorithm does on
# the paper's digits is the subject of [Does it reproduce?](reproduce.ipynb)
#
# ## Summary
#
# > **Take-away.** Give `fit_family` a function that makes your network. It returns labels on a grid
# > of prevalences, and from them bounds on the density ratios. Try your network first on a simulated
# > problem where the truth is known, because accuracy alone does not show that the switch points
# > are right.
#
# ## Exercises
#
# > **Exercise 1.** Train `heads` on a tenth of the traces. Which grows by the larger factor: the
# > share of wrong labels, or the error of the switch points?

# %% [markdown] tags=["solution"]
# **Solution.** The error of the switch points grows more. Most wrong labels come from the overlap
# of the classes, and the Bayes classifier makes them too, so a slightly misplaced boundary adds only
# a few. The error of the switch points has no such floor apart from the binning error, and so it
# shows the lack of data much sooner.

# %% tags=["solution", "nbval-ignore-output"]
tenth = slice(len(y) // 10)
small = fit_family(
    make_network, X[tenth], y[tenth], method="heads", progress=False, **options
).ratio_bounds(X_test)
wrong = 1 - scorecard(small, y_test, even)["accuracy"]
wrong_before = 1 - scorecard(bounds["heads"], y_test, even)["accuracy"]
error = np.abs(switch_points(small) - truth).mean()
print(f"Wrong labels: from {wrong_before:.1%} to {wrong:.1%}.")
print(f"Error of the switch point: from {errors['heads']:.3f} to {error:.3f}.")
if large_enough:
    assert error / errors["heads"] > wrong / wrong_before

# %% [markdown]
# > **Exercise 2.** Suppose that the network ended in a softmax, and that its outputs were taken for
# > logits. Which switch points could a balanced fit then express? See what `fit_family` does.

# %% [markdown] tags=["solution"]
# **Solution.** The difference of two logits serves as the log ratio. Two probabilities differ by at
# most 1, so the log ratio would lie between $-1$ and $1$, and the switch point between $1/(1+e)$ and
# $e/(1+e)$. The labels at equal prevalences could still be good, so accuracy would not reveal the
# fault. That is why `fit_family` refuses such a network.

# %% tags=["solution"]
print(f"The switch points would lie from {expit(-1):.2f} to {expit(1):.2f}.")
try:
    fit_family(lambda n: make_network(n).append(nn.Softmax(dim=1)), X, y)
except ValueError as error:
    print(error)

# %% [markdown]
# ## Further reading
#
# Algorithm 1 is in Section 5.2.1 of [the paper](../book/bibliography.md#patrone-2025).
# [Langford and Zadrozny](../book/bibliography.md#langford-2005) estimate probabilities in the same
# way, from any classifier that accepts weights. For a model that is already trained, or is not a
# network, use [the estimator](../book/estimator.md).
