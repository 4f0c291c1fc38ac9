# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does training find the true ratio?
#
# The theory says that a Bayes classifier switches its label at the density ratio. A trained network
# also switches somewhere. **Is it the right place?** On images nobody can say, because nobody knows
# the density of handwritten sevens. So before we turn to images, we try several ways of training a
# tiny network on a toy problem whose answer we know. The toy shows what a training method needs in
# order to work. It does not show how a method fares on a larger network.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - state the paper's training algorithm, and three alternatives;
# > - score a training method by where its labels switch, which accuracy cannot do;
# > - say why a learning rate need not carry over from one network to another.

# %% tags=["parameters"]
seed = 0  # seeds the live run, and is the first of a full sweep's eight seeds; any whole number from 0
per_class = 1000  # samples a class in the live run, 300 to 1,000,000,000
sweep = "stored"  # "stored" reads the shipped sweep; "full" runs it again, in about six minutes
out = None  # a folder in which to save the sweep, as truth.npz

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.colors import ListedColormap
from scipy.special import expit, logit
from torch import nn

from companion.grid import uniform_grid
from companion.mnist.data import load_test
from companion.parameters import (
    check_parameters,
    choice,
    integer,
    optional_path,
)
from companion.plots import COLORS, show, use_style
from companion.training import toy, toy_study
from companion.training.losses import class_weights, homotopy_loss
from companion.training.paper import paper_network
from companion.training.schedule import LEARNING_RATE, STEPS, printed_schedule

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(300, 1_000_000_000),
    sweep=choice("stored", "full"),
    out=optional_path,
)
use_style()

# %% [markdown]
# ## A problem with a known answer
#
# Class 1 is the normal distribution $N(-1,1)$ and class 2 is $N(1,1)$. Their density ratio is
#
# $$
# R_{12}(r) = \frac{e^{-(r-1)^2/2}}{e^{-(r+1)^2/2}} = e^{2r},
# $$
#
# and so the true switch point is
#
# $$
# q^\star_{12}(r) = \frac{R_{12}}{1+R_{12}} = \frac{1}{1+e^{-2r}}.
# $$
#
# We record $r$ to the nearest 0.05, between $-4$ and $4$, and allow for that rounding in the truth.
# Any training set is then a table of 161 frequencies for each class. A million samples are as cheap
# to train on as ten, and we can even train on *unlimited* data, by using the exact probabilities.
#
# The model is a network with eight tanh units and two logits. As before, their difference is the
# margin $v$, and the label is 1 where the margin is positive. In this chapter $q$ is the prevalence
# of class 1. A training method must make one network for each $q$ on a grid. Class switching then
# gives an interval for the switch point at each $r$. We define the method's **error** as the
# distance from that interval's middle to the true switch point, averaged over an even mixture of
# the two classes.
#
# Two reference values show what a good and a bad error look like.

# %%
grid = uniform_grid(99)
runs = toy.Runs([seed], per_class)
perfect = toy.exact_margins(grid)  # (run, prevalence, measurement)
constant = perfect[:, [49] * 99]  # the classifier for q = 0.5, at every q
floor = toy.errors(perfect, grid)[0].item()
baseline = toy.errors(constant, grid)[0].item()
print(f"Error with the Bayes classifier for each q: {floor:.3f}")
print(f"Error with that for q = 0.5 at every q:     {baseline:.3f}")


# %% [markdown]
# The first is the least possible error, and is binning error alone. The second is the error of a
# family that ignores the prevalence, and so never switches, although its one classifier is as
# accurate as any can be.
#
# ## Four training methods
#
# The paper trains with the [homotopy loss](losses.ipynb#the-homotopy-loss), Eq. 45e, a smoothed
# count of weighted mistakes that sharpens as its parameter $\sigma$ falls. It goes up the grid one
# prevalence at a time, and starts each network from the one before, which is called a *warm start*.
#
# > **Algorithm 1 (Training a pair's family).** Here "descend" means 15 gradient steps on the whole
# > training set, with the learning rate 0.01, from the current weights.
# >
# > 1. Start from random weights.
# > 2. Descend on the homotopy loss at $q=0.01$ and $\sigma=1$, plus the ordinary cross-entropy.
# > 3. The loop. For $q=0.01,0.02,\dots,0.99$ in turn: descend on the homotopy loss at $\sigma=2$,
# >    then at $\sigma=4$, and keep a copy of the network as the classifier for $q$.
#
# `companion.training.schedule.printed_schedule` lists these stages. Notice that $\sigma$ rises,
# although the loss is justified by its limit as $\sigma$ falls
# ([errata](errata.ipynb#clarification-algorithm-1)). The paper leaves two details open that matter
# here. We take the cross-entropy as a mean over the samples (Eq. 50), and on the toy we use no
# momentum. Our full-size run on the digits does use momentum, so the two are different readings of
# the algorithm. We try momentum on the toy too, [below](#one-change-at-a-time).

# %% tags=["hide-input"]
stages = list(printed_schedule(grid))
assert [stage.sigma for stage in stages] == [1] + [2, 4] * 99
assert [stage.q for stage in stages if stage.final] == grid.tolist()
print(f"There are {len(stages)} stages, and {STEPS * len(stages):,} steps.")


# %% [markdown]
# The paper gives these settings for its own convolutional network. We copy them to the toy
# unchanged, and call that the **printed** method. We compare it with three others, which use the
# same network, initial weights and data.
#
# - The **repaired** method keeps the paper's kind of loss, with settings that suit the toy. It
#   first fits the network by cross-entropy at $q=1/2$. Every $q$ restarts from that fit, and
#   descends on the corrected homotopy loss at $\sigma=1,\frac12,\frac14$, taking 30 steps at each,
#   with the learning rate 0.1 and the momentum 0.9.
# - **Weighted cross-entropy** restarts from the same fit, and minimises Eq. 50 at each $q$.
# - The **logit shift** makes only that one fit, and adds $\log\frac{q}{1-q}$ to its margin.
#
# We chose the settings of these three on the toy itself, with seeds 100 to 102, which the stored
# results do not use. So the comparison favours them. Here is one run of each. We also run the
# printed method at the learning rate 10, for a later section.

# %% tags=["hide-input", "nbval-ignore-output"]
rates = [LEARNING_RATE, 10]
both_rates = replace(toy_study.PRINTED, learning_rate=rates)
by_rate = both_rates(toy.Runs([seed] * 2, per_class), grid)
margins = {"as printed": by_rate[:1]}
for name in "repaired", "weighted cross-entropy", "logit shift":
    margins[name] = toy_study.RULES[name](runs, grid)

live = pd.Series(dtype=float)
for name, family in margins.items():
    live[name] = toy.errors(family, grid)[0].item()
assert live.drop("as printed").max() < baseline / 2


# %% tags=["hide-input", "nbval-ignore-output"]
def draw_labels(panels, height):
    """Colour every (r, q) by its label, under the true switch point."""
    shape = (len(panels) // 2, 2)
    size = (6, height)
    fig, axes = plt.subplots(*shape, figsize=size, sharex=True, sharey=True)
    look = {"cmap": ListedColormap(COLORS[:2]), "vmin": 0, "vmax": 1}
    look |= {"alpha": 0.55, "origin": "lower", "aspect": "auto"}
    look |= {"extent": (-4.025, 4.025, 0.005, 0.995)}
    for ax, (title, found) in zip(axes.flat, panels.items(), strict=True):
        ax.imshow(found[0] <= 0, interpolation="nearest", **look)
        ax.plot(toy.READINGS, toy.TRUTH, "k--", linewidth=1.2)
        ax.set(xlabel="measurement $r$", ylabel="prevalence $q$")
        ax.set(title=title, ylim=(0, 1))
        ax.label_outer()
    keys = [plt.Rectangle((0, 0), 1, 1, fc=c, alpha=0.55) for c in COLORS[:2]]
    names = ["labelled 1", "labelled 2", "true switch point"]
    fig.legend([*keys, *ax.lines], names, loc="outside lower center", ncols=3)
    return fig


show(
    draw_labels(margins, 5),
    "Labels by measurement and prevalence. Three methods switch along the "
    "true S-shaped curve. With the printed settings the border misses it.",
)
for name, error in live.items():
    print(f"Error ({name}): {error:.3f}")


# %% [markdown]
# > **Figure (Where the toy's labels switch).** Each row of a panel is one network, and each column
# > is one point's sequence of labels. A method succeeds if the colours meet along the dashed curve.
#
# Where a column is all one colour the label never switches, and the ratio is reported as nearly 0
# or nearly infinite. On the toy, the printed method leaves many columns like that.
#
# ## Against sample size and grid
#
# One run may be luck, so we repeat every setting with eight seeds. That takes too long for a build
# of this book, so **the results are stored** in the package, and analysed here. The next cell
# checks that they agree with the run above, and prints the command that makes them again.

# %% tags=["hide-input", "nbval-ignore-output"]
if sweep == "full":
    command = "papermill notebooks/truth.ipynb out.ipynb -p sweep full"
    command += f" -p seed {seed} -p out companion/stored"
    study = toy_study.run(range(seed, seed + 8), command)
else:
    study = toy_study.load()
if out:
    study.save(out / "truth.npz")


def errors(experiment, by):
    """An experiment's errors, with a column for each method."""
    rows = study.table[study.table["experiment"] == experiment]
    return rows.pivot_table("error", by, "rule", sort=False)


by_size = errors("size", ["size", "seed"])[live.index]
if per_class == 1000 and seed in study.about["seeds"]:
    assert np.allclose(by_size.loc[1000, seed], live, atol=0.005)
print(study.about["command"].replace(" -p seed", " \\\n  -p seed"))
print(f"It took {study.about['cpu_seconds']} CPU seconds", end=" ")
print(f"on {study.about['hardware']}.")


# %% tags=["hide-input"]
def draw_errors(ax, table, colours):
    """Draw each column's mean, in a band from its best seed to its worst."""
    for name, colour, marker in zip(table, colours, "osD^", strict=False):
        error = table[name].dropna().groupby(level=0)
        mean = error.mean()
        low = error.min()
        high = error.max()
        ax.plot(mean, marker=marker, markersize=4, color=colour, label=name)
        ax.fill_between(mean.index, low, high, color=colour, alpha=0.12)
    ax.set(xscale="log", yscale="log")
    ticks = [0.003, 0.01, 0.03, 0.1, 0.3]
    ax.set_yticks(ticks, labels=ticks)
    ax.tick_params(which="minor", bottom=False, labelleft=False)


fig, (left, right) = plt.subplots(1, 2, figsize=(6, 4.2), sharey=True)
colours = [COLORS[i] for i in (0, 3, 1, 2)]
by_grid = errors("grid", ["grid", "seed"])[live.index]
draw_errors(left, by_size.rename({np.inf: 1e5}), colours)
draw_errors(right, by_grid, colours)
sizes = by_grid.index.unique("grid")
grids = map(uniform_grid, sizes)
floors = [toy.errors(toy.exact_margins(q), q)[0].item() for q in grids]
left.axhline(floor, color="k", linestyle=":")
right.plot(sizes, floors, "k:", label="Bayes classifiers")
left.set_xticks([100, 1000, 1e4, 1e5], ["100", "1,000", "10,000", "∞"])
right.set_xticks(sizes, sizes)
left.set(xlabel="samples in each class", title="99 prevalences")
right.set(xlabel="prevalences on the grid", title="1,000 samples a class")
left.set_ylabel("error in the switch point")
keys = right.get_legend_handles_labels()
fig.legend(*keys, loc="outside lower center", ncols=2)
show(fig, "For three methods, error falls with more data and a finer grid.")
print(f"Each method has {len(by_size)} runs on the left", end=" ")
print(f"and {len(by_grid)} on the right.")


# %% [markdown]
# > **Figure (Error against data and grid).** Results on the toy. The lines are means over the
# > seeds, and the bands run from the best seed to the worst.

# %% tags=["hide-input"]
means = by_size.groupby("size").mean().loc[[100, 1000, np.inf]]
sound = means.drop(columns="as printed")
assert (sound.diff().dropna() < 0).all(axis=None)
assert (sound.loc[np.inf] < 2 * floor).all()
assert means["as printed"].min() > 10 * floor

means.index = pd.Index(["100", "1,000", "unlimited"], name="Samples a class")
means.T.rename_axis(None).round(3)

# %% [markdown]
# > **Table (Error against data).** The mean error in the switch point, on the toy, with 99
# > prevalences.
#
# Three methods behave as an estimator should. Their error falls with more data until only binning
# error is left, and falls with a finer grid until only sampling error is left. The two
# cross-entropy methods need the least data, and the logit shift needs only a single fit. With
# unlimited data the repaired homotopy is as good as any, so here **the paper's idea works**:
# minimising a smoothed count of mistakes finds the true ratio.
#
# The error of the printed method responds to neither more data nor a finer grid.
#
# ## One change at a time
#
# Why do the printed settings not suit the toy? Unlimited data does not help, so the cause is not
# sampling. The same network does well under other methods, so it is not the model. That leaves the
# optimisation, which we study by *ablation*: we change one setting at a time, keep the seed, and
# compare. Of the changes that we tried, only a much larger learning rate removes most of the error.
# Momentum helps, but only as far as the error of a family that never switches.
#
# <!-- site-only -->
#
# First we ask whether the loop does anything. We switch it off, so that the network from step 2
# serves at every $q$.

# %%
changes = errors("change", "seed")
with_loop = changes["none"]
no_loop = changes["loop switched off"]
helped = (with_loop < no_loop).sum()
assert helped >= 6
print(f"Mean error without the loop: {no_loop.mean():.3f}")
print(f"Mean error with the loop:    {with_loop.mean():.3f}")
print(f"The loop helps with {helped} of the 8 seeds.")


# %% [markdown]
# So the loop moves the network the right way, but not far. We try five changes that might take it
# further.
#
# 1. The printed loss has an [extra term](losses.ipynb#erratum-eq-45e), which we can leave out.
# 2. We can let $\sigma$ fall through $1,\frac12,\frac14$, instead of rising.
# 3. The first stage is brief, and is at an extreme prevalence. We can start instead from a full
#    cross-entropy fit at $q=1/2$.
# 4. We can add the momentum 0.9, as we do on the digits.
# 5. We can raise the loop's learning rate from 0.01 to 10.

# %%
titles = {
    "none": "No change",
    "corrected loss": "1. Corrected loss",
    "sigma 1, 1/2, 1/4": "2. Falling sigma",
    "balanced start": "3. Balanced start",
    "momentum 0.9": "4. Momentum",
    "step 10": "5. Learning rate 10",
}
tried = changes[list(titles)].rename(columns=titles)
assert (tried.idxmin(axis=1) == "5. Learning rate 10").mean() > 0.5
assert (tried.mean() < baseline / 2).tolist() == [False] * 5 + [True]


def summarise(table):
    summary = table.agg(["mean", "min", "max"]).T.rename_axis(None)
    return summary.set_axis(["Mean", "Best", "Worst"], axis=1).round(3)


summarise(tried)


# %% [markdown]
# > **Table (Five changes to the printed method).** The toy's error over eight seeds, with one
# > change in each row.
#
# The first two changes make little difference. The third removes the dependence on the initial
# weights, and leaves about the error of the family that ignores the prevalence: the network starts
# well, and then hardly moves. Momentum ends at about the same error. Only the fifth change removes
# most of it, so on this network the steps are too short. Here is this chapter's own run again, with
# nothing changed but the loop's learning rate.

# %% tags=["hide-input", "nbval-ignore-output"]
panels = {f"learning rate {x:g}": by_rate[[i]] for i, x in enumerate(rates)}
show(
    draw_labels(panels, 3.1),
    "With the larger learning rate, the border follows the true curve.",
)
slow, fast = toy.errors(by_rate, grid)[0]
assert fast < min(slow, baseline / 2)
print(f"The error falls from {slow:.3f} to {fast:.3f}.")


# %% [markdown]
# > **Figure (Algorithm 1 at two learning rates).** Results on the toy, with the printed loss and
# > the printed $\sigma$.
#
# ### Which repairs matter?
#
# The repaired method changes several settings at once. To see which of them matter, we undo them
# one at a time.

# %%
titles = {
    "none": "All repairs",
    "printed loss": "Printed loss",
    "sigma 1, 2, 4": "Rising sigma",
    "no restart": "No restarts",
    "paper's descent": "Printed steps",
}
undone = errors("relapse", "seed")[list(titles)].rename(columns=titles)
assert (undone.idxmax(axis=1) == "Printed steps").all()
summarise(undone)


# %% [markdown]
# > **Table (Undoing the repairs).** The toy's error over eight seeds. The printed steps are 15 at
# > the learning rate 0.01, without momentum.
#
# Again the length of the descent matters most, and restarting from a balanced fit comes a distant
# second. Once the steps are long enough, the printed loss does nearly as well as the corrected one,
# and the order of the values of $\sigma$ makes no difference that eight seeds can detect.
#
# ## How far can a step move a network?
#
# That the learning rate is too small for the toy does not mean that it is too small for the paper's
# network. Its effect depends on the slope of the loss, and on the network. Let $\theta$ be the
# network's weights, and $\nabla v$ the gradient of a point's margin with respect to them. Let $G$
# be the greatest length of $\nabla v$ over the points, which says how strongly the margins respond
# to the weights. A step with the learning rate $\eta$, and no momentum, adds
# $-\eta\,\nabla\mathcal L_\sigma$ to $\theta$.
#
# > **Beyond the paper (How far a step can move).** For two classes, the slope of one sample's
# > homotopy loss with respect to its margin is at most $1/(16\sigma^3)$. So, to first order, one
# > step moves any margin by at most
# >
# > $$
# > \frac{\eta}{16\sigma^3}\times G^2 .
# > $$
#
# *Proof.* A sample's loss is a chain of four functions of its margin. The first is the difference
# between the two softmax outputs, $\tanh(v/2)$, whose slope is at most $1/2$. Three smoothed steps
# follow, $h$, $g$ and $g$, each with a slope of at most $1/(2\sigma)$. By the chain rule the slopes
# multiply:
#
# $$
# \frac12\times\Big(\frac1{2\sigma}\Big)^3 = \frac1{16\sigma^3}.
# $$
#
# A sample's gradient is that slope times its $\nabla v$. The loss $\mathcal L_\sigma$ is a weighted
# mean over the samples, so its gradient has a length of at most $G/(16\sigma^3)$. The step is
# $\eta$ times as long. To first order, a margin changes by the dot product of its own $\nabla v$
# with the step, which brings the second factor $G$. $\square$
#
# The first factor of the bound depends only on the settings, and the second on the network. At
# random initial weights, $G^2$ is far larger for the paper's network than for the toy's, so the
# same settings can act very differently on the two. This is a rough guide and not an explanation of
# our results: the bound is of first order, $G$ changes during training, and momentum of 0.9 can
# lengthen the steps tenfold.
#
# <!-- site-only -->
#
# To put numbers to it, let $B$ be the sum of the first factor over all the steps of the loop. If
# $G$ stayed as it starts, the loop would move a margin by at most $B\,G^2$, to first order. We can
# compare that with the distance that the margin ought to move. The ideal margin is the posterior
# log odds, $\log\frac{q}{1-q}-\log R_{12}$, which rises by $2\log 99$ as $q$ crosses the grid.


# %%
def summed_bound(method, rate):
    """B, the sum over the loop's steps of rate / (16 sigma^3)."""
    slopes = [1 / (16 * sigma**3) for sigma in method.sigmas]
    return len(grid) * STEPS * rate * sum(slopes)


B = summed_bound(toy_study.PRINTED, LEARNING_RATE)
needed = 2 * np.log(99)
print(f"With the printed settings, B = {B:.2f}.")
print(f"The ideal margin rises by {needed:.1f}.")


# %% [markdown]
# We measure $G^2$ at random initial weights, for a network like the toy's and for
# [our reading of the paper's](mnist.ipynb#figure-4), on images of the digits 2 and 7. We also take
# one step, to check the bound.


# %% tags=["nbval-ignore-output"]
def response(network, X, y, sigma=2):
    """Return G squared, and check the bound on one gradient step."""
    weights = list(network.parameters())

    def margin(inputs):
        return -network(inputs).diff().flatten()

    G2 = 0
    for x in X:
        gradient = torch.autograd.grad(margin(x[None]), weights)
        G2 = max(G2, sum((part**2).sum().item() for part in gradient))

    before = margin(X).detach()
    shares = class_weights(y, torch.tensor([0.99, 0.01]))
    loss = homotopy_loss(network(X), y, shares, sigma, printed=True)
    steps = torch.autograd.grad(loss, weights)
    for part, step in zip(weights, steps, strict=True):
        part.data -= LEARNING_RATE * step
    moved = (margin(X) - before).abs().max().item()
    bound = LEARNING_RATE * G2 / (16 * sigma**3)
    assert bound / 100 < moved <= bound
    return G2


torch.manual_seed(seed)
small = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 2))
readings = torch.linspace(-4, 4, 33)[:, None]
small_G2 = response(small, readings, (readings[:, 0] > 0).long())

digits = load_test()
sample = digits[np.isin(digits.classes, [2, 7])][:32]
images = torch.tensor(sample.pixels)[:, None] / 255
large = paper_network(torch.device("cpu"))
large_G2 = response(large, images, torch.tensor(sample.classes == 7).long())

assert B * small_G2 < needed < B * large_G2
G2 = pd.Series({"The toy's network": small_G2, "The paper's": large_G2})
pd.DataFrame({"G squared": G2, "B times G squared": B * G2}).round(1)


# %% [markdown]
# > **Table (The same steps in two networks).** The last column is the first-order bound on how far
# > the printed loop moves a margin, if $G$ stays as it starts.
#
# For the toy the bound is less than the distance needed, and for the paper's network it is more.
# That agrees with the toy's failure, and suggests that the same steps may be long enough for the
# paper's network, which an upper bound cannot promise.
#
# If the bound were a good guide, then on one network different schedules of $\sigma$ would succeed
# at different learning rates, but at about the same $B$. We can test that.

# %% tags=["hide-input"]
by_schedule = errors("rate", ["rate", "seed"])
columns = []
for name, method in toy_study.SCHEDULES.items():
    swept = by_schedule.index.unique("rate")
    bounds = {rate: summed_bound(method, rate) for rate in swept}
    columns.append(by_schedule[[name]].rename(bounds, level="rate"))
by_bound = pd.concat(columns)

fig, (left, right) = plt.subplots(1, 2, figsize=(6, 3.8), sharey=True)
for ax, table in (left, by_schedule), (right, by_bound):
    draw_errors(ax, table.rename(columns=r"$\sigma$ = {}".format), colours)
    ax.set_ylim(0.015, 0.6)
left.axvline(0.01, color="k", linestyle=":", label="the printed setting")
right.axvline(B, color="k", linestyle=":")
left.set(xlabel="learning rate", ylabel="error in the switch point")
right.set(xlabel="summed bound $B$")
keys = left.get_legend_handles_labels()
fig.legend(*keys, loc="outside lower center", ncols=2)
show(fig, "Error against learning rate is a valley. Against B, two agree.")

means_by_rate = by_schedule.groupby("rate").mean()
for name, rate in means_by_rate.idxmin().items():
    least = means_by_rate[name][rate]
    print(f"Sigma {name}: least error {least:.3f}, at learning rate {rate:g}")


# %% [markdown]
# > **Figure (Error against the summed bound).** Results on the toy, for three schedules of
# > $\sigma$: as printed, reversed, and falling below 1.
#
# For the printed and the reversed schedules the prediction holds, since on the right their curves
# nearly coincide. Steps that are too long are harmful too.
#
# For the schedule $1,\frac12,\frac14$ the prediction fails. That schedule is poor at every learning
# rate, so on the toy lowering $\sigma$ is no cure by itself. A likely reason is in the
# [picture of the loss](losses.ipynb#figure-the-homotopy-loss). A sharp loss is steep at the
# boundary, but nearly flat at a sample that is confidently wrong. Starting at $q=0.01$ makes most
# of class 1 confidently wrong, and the later stages must then undo that.
#
# ## What the toy cannot tell us
#
# The toy does not say whether Algorithm 1 works on the paper's network, with or without momentum.
# [Does it reproduce?](reproduce.ipynb) runs it there, at full size. The toy is also kind to the
# logit shift, because a small network fits a linear log ratio without becoming overconfident. The
# [digits](methods.ipynb) are a harder test, and Exercise 3 shows what can go wrong.
#
# > **Take-away.** Accuracy cannot tell you whether a family switches in the right place, so try a
# > training method where the truth is known. On the toy, the homotopy loss finds the true ratio
# > once its steps are long enough, and cross-entropy finds it with less data. How long is long
# > enough depends on the network, so neither settings nor conclusions carry over from one network
# > to another.
#
# ## Exercises
#
# > **Exercise 1.** Would a family that never switches be noticed by someone who measured only
# > accuracy? Take the best single classifier and use it at every $q$. Compare its accuracy on an
# > even mixture, and its error in the switch point, with those of the logit shift.

# %% [markdown] tags=["solution"]
# **Solution.** It would not. Accuracy on an even mixture tests the network for $q=1/2$, which is
# one row of the picture of labels. The switch points depend on all the rows. The constant family
# has the Bayes classifier in that row, so nothing beats it on accuracy, and yet it reports every
# ratio as nearly 0 or nearly infinite. We expect the two families to agree closely in accuracy, and
# to differ several times over in error.


# %% tags=["solution", "nbval-ignore-output"]
def accuracy(family):
    says_1 = family[0, 49] > 0
    P1, P2 = toy.PROBABILITIES
    return (P1 @ says_1 + P2 @ ~says_1) / 2


shifted = margins["logit shift"]
assert abs(accuracy(constant) - accuracy(shifted)) < 0.01
assert baseline > 3 * live["logit shift"]
for name, family in {"Constant": constant, "Logit shift": shifted}.items():
    error = toy.errors(family, grid)[0].item()
    print(f"{name}: accuracy {accuracy(family):.3f}, error {error:.3f}")

# %% [markdown]
# > **Exercise 2.** Suppose that the homotopy reached its goal, and found the threshold with the
# > fewest weighted mistakes on the training set at each $q$. Find those thresholds by brute force,
# > for the sweep's seeds and 1,000 samples a class. Would that beat cross-entropy on the toy?

# %% [markdown] tags=["solution"]
# **Solution.** Let $f_1$ and $f_2$ be the two classes' frequencies at a value of $r$. Labelling it
# 1 instead of 2 saves $q f_1-(1-q)f_2$ in weighted mistakes. Add up these savings from the left,
# and put the threshold where the running total is greatest.
#
# The result does not beat cross-entropy. The count of mistakes depends only on the few samples near
# the threshold, so it is noisy, whereas cross-entropy fits one smooth curve to all the samples.
# This gap is sampling error, and no optimiser would close it.

# %% tags=["solution"]
frequencies = toy.Runs(study.about["seeds"], 1000).frequencies
q = grid[:, None]
saved = q * frequencies[:, :1] - (1 - q) * frequencies[:, 1:]
running_total = saved.cumsum(axis=-1).round(9)
threshold = running_total.argmax(axis=-1, keepdims=True)
thresholded = threshold + 0.5 - np.arange(161)
counted = toy.errors(thresholded, grid)[0].mean()
smooth = means["weighted cross-entropy"]["1,000"]
assert smooth < counted < baseline / 2
print(f"Error with the fewest mistakes:    {counted:.3f}")
print(f"Error with weighted cross-entropy: {smooth:.3f}")

# %% [markdown]
# > **Exercise 3.** An overconfident network has margins three times too large. Its labels at
# > $q=1/2$ are still right. Where does the logit shift then put the switch point? What would happen
# > to networks that were trained at each $q$, and were each overconfident in the same way?

# %% [markdown] tags=["solution"]
# **Solution.** The ideal margin at $q=1/2$ is $-2r$, so the overconfident one is $-6r$. The shift
# adds $\log\frac q{1-q}$, and the sum changes sign at
#
# $$
# q = \frac1{1+e^{-6r}} .
# $$
#
# So it reports the cube of the true ratio. Networks trained at each $q$ are unharmed: tripling a
# margin does not change its sign, and switching reads only signs. That is the case for training at
# every $q$, when a model's confidence cannot be trusted. We check the formula against class
# switching.

# %% tags=["solution"]
overconfident = 3 * perfect[:, [49]] + logit(grid)[:, None]
found, _ = toy.switch_points(overconfident, grid)
assert np.allclose(found[0], expit(6 * toy.READINGS), atol=0.006)
error = toy.errors(overconfident, grid)[0].item()
print(f"The error rises from {floor:.3f} to {error:.3f}.")

# %% [markdown]
# ## Further reading
#
# Section 5.2.1 of [the paper](../book/bibliography.md#patrone-2025) gives Algorithm 1, with
# references on homotopy methods. [Langford and Zadrozny](../book/bibliography.md#langford-2005)
# test the same method, from reweighted classifiers to probabilities, with several learning
# algorithms. [Elkan](../book/bibliography.md#elkan-2001) argues that reweighting has little effect
# on some standard learners, and recommends adjusting one fit, as the logit shift does.
