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
# The theory promises that a Bayes classifier switches its label at the density ratio. A trained
# network also switches somewhere. **Is it the right place?**
#
# On images nobody can say, because nobody knows the density of handwritten sevens. A method can
# score well there and still switch in quite the wrong places, since accuracy tests only one member
# of the family. So before we turn to images, we try five ways of training on a problem whose answer
# we know. One of them is the paper's. It misses, and most of this chapter is spent finding out why.

# %% tags=["parameters"]
seed = 0  # seeds the live run, and is the first of a full sweep's eight seeds
per_class = 1000  # training samples in each class, in the live run
sweep = "stored"  # "stored" reads the shipped sweep; "full" runs it again, in about six minutes
out = None  # a folder in which to save the sweep, as truth.npz

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.colors import ListedColormap
from scipy.special import logit

from companion.grid import uniform_grid
from companion.parameters import check_parameters, choice, integer, optional_path
from companion.plots import COLORS, show, use_style
from companion.training import toy, toy_study
from companion.training.losses import homotopy_loss
from companion.training.schedule import LEARNING_RATE, STEPS, printed_schedule

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(300, 10**9),
    sweep=choice("stored", "full"),
    out=optional_path,
)
use_style()

# %% [markdown]
# ## A problem with a known answer
#
# Class 1 is $N(-1,1)$ and class 2 is $N(1,1)$. Then $R_{12}(r)=e^{2r}$, and the switch point is
#
# $$
# q^\star_{12}(r) = \frac{1}{1+e^{-2r}}.
# $$
#
# Our instrument reports $r$ to the nearest 0.05, between $-4$ and $4$. That costs almost nothing
# (and the truth we compare with allows for it), but it turns any training set into a table of 161
# frequencies for each class. A million samples are then as cheap as ten, and we can even train on
# *unlimited* data, by using the exact probabilities.
#
# The model is a network with eight tanh units and two logits. Their difference is the **margin**
# $v$, and the label is 1 where the margin is positive. A training rule must make one network for
# each prevalence $q$ of class 1 on a grid. Class switching then gives an interval for the switch
# point at each $r$. The rule's **error** is the distance from that interval's middle to the truth,
# averaged over an even mix of the two classes.

# %%
grid = uniform_grid(99)
runs = toy.Runs([seed], per_class)
perfect = toy.exact_margins(grid)
floor = toy.errors(perfect, grid)[0].item()
blind = toy.errors(perfect[:, [49] * 99], grid)[0].item()  # the network for q = 0.5, at every q
print(f"The Bayes classifiers err by {floor:.3f}, which is the grid's share.")
print(f"One Bayes classifier that ignores the prevalence errs by {blind:.3f}.")

# %% [markdown]
# Keep those two numbers in mind. The first is the best that can be done. The second is what we get
# from a perfectly accurate classifier that has learnt nothing about switching.
#
# ## Five rules
#
# The paper trains with the [homotopy loss](losses.ipynb), a smoothed count of weighted mistakes
# that sharpens as its parameter $\sigma$ falls. It walks up the grid, and starts each network from
# the one before.
#
# > **Algorithm 1 (Training a pair's family).** Here "descend" means 15 full-batch gradient steps
# > with the learning rate 0.01, from the current weights.
# >
# > 1. Start from random weights.
# > 2. Descend on the homotopy loss at $q=0.01$ and $\sigma=1$, plus the ordinary cross-entropy.
# > 3. For $q=0.01,0.02,\dots,0.99$ in turn: descend on the homotopy loss at $\sigma=2$, then at
# >    $\sigma=4$, and keep a copy of the network as the classifier for $q$.
#
# `companion.training.schedule.printed_schedule` lists these stages, here and for the digits. The
# paper leaves two things open that matter here. We use no momentum, and take the cross-entropy as a
# mean over the samples (Eq. 50).

# %%
stages = list(printed_schedule(grid))
assert [stage.sigma for stage in stages] == [1] + [2, 4] * 99
assert [stage.q for stage in stages if stage.final] == grid.tolist()
pd.DataFrame(stages[:5]).drop(columns="position")

# %% [markdown]
# Against it we set four other rules, with the same network, first weights and data.
#
# - **Sigma reversed** is Algorithm 1 with $\sigma=4,2,1$.
# - **Repaired** first fits the network by cross-entropy at $q=1/2$. Every $q$ restarts from that
#   fit, and descends on the corrected homotopy loss at $\sigma=1,\frac12,\frac14$. It takes 30
#   steps of 0.1 at each, with momentum 0.9.
# - **Weighted cross-entropy** restarts from the same fit, and minimises Eq. 50 at each $q$.
# - **Logit shift** makes only that one fit, and adds $\log\frac{q}{1-q}$ to its margin.
#
# We chose the settings of the last three on seeds 100 to 102, which the stored results do not use.
# Here is one live run of each. The printed rule runs at two more learning rates too, for later.

# %% tags=["nbval-ignore-output"]
rates = [LEARNING_RATE, 1, 100]
by_rate = replace(toy_study.PRINTED, learning_rate=rates)(toy.Runs([seed] * 3, per_class), grid)
margins = {
    name: by_rate[:1] if name == "as printed" else rule(runs, grid)
    for name, rule in toy_study.RULES.items()
}
live = pd.DataFrame(
    {name: np.ravel(toy.errors(found, grid)) for name, found in margins.items()},
    index=["error", "non-monotone"],
).T
assert live["error"]["as printed"] > 2 * live["error"]["logit shift"]
live.round(3)


# %% tags=["hide-input", "nbval-ignore-output"]
def draw_labels(panels, shape, size):
    """For each family of margins, colour every (r, q) by its label, under the true switch."""
    fig, axes = plt.subplots(*shape, figsize=size, sharex=True, sharey=True)
    for ax, (title, found) in zip(axes.flat, panels.items(), strict=True):
        colours = {"cmap": ListedColormap(COLORS[:2]), "vmin": 0, "vmax": 1, "alpha": 0.55}
        box = {"extent": (-4.025, 4.025, 0.005, 0.995), "origin": "lower", "aspect": "auto"}
        ax.imshow(found[0] <= 0, interpolation="nearest", **colours, **box)
        ax.plot(toy.READINGS, toy.TRUTH, "k--", linewidth=1.2)
        ax.set(title=title, xlabel="measurement $r$", ylabel="prevalence $q$", ylim=(0, 1))
        ax.label_outer()
    keys = [plt.Rectangle((0, 0), 1, 1, color=colour, alpha=0.55) for colour in COLORS[:2]]
    names = ["labelled 1", "labelled 2", "true switch point"]
    fig.legend([*keys, *ax.lines], names, loc="outside lower center", ncols=3)
    return fig


show(
    draw_labels({"the Bayes classifiers": perfect, **margins}, (2, 3), (7, 4.9)),
    "Labels by measurement and prevalence for each rule. The repaired and cross-entropy rules "
    "switch along the true S-shaped curve; Algorithm 1, as printed or reversed, does not.",
)
print(f"Errors run from {live['error'].min():.3f} to {live['error'].max():.3f}.")

# %% [markdown]
# Each row of a panel is one network, and each column is one point's sequence of labels. A rule
# succeeds if the colours meet along the dashed curve. Where a column is all one colour the label
# never switches, and the ratio is reported as nearly 0 or nearly infinite.
#
# ## Against sample size and grid
#
# One run may be luck. The full sweep repeats every setting with eight seeds, which takes too long
# for a build of this book, so **its results are stored** in the package, and analysed here. The
# record says how to make them again.

# %% tags=["nbval-ignore-output"]
if sweep == "full":
    command = "papermill notebooks/truth.ipynb out.ipynb -p sweep full"
    command += f" -p seed {seed} -p out companion/stored"
    study = toy_study.run(range(seed, seed + 8), command)
else:
    study = toy_study.load()
if out:
    study.save(out / "truth.npz")
for key, value in study.about.items():
    print(f"{key}: {value}")


# %% tags=["hide-input"]
def results(experiment):
    """The runs of one experiment."""
    return study.table[study.table["experiment"] == experiment]


def draw_errors(ax, rows, x, colours):
    """Draw each rule's mean error against `x`, in a band from its best seed to its worst."""
    groups = rows.groupby("rule", sort=False)
    for (name, group), colour, marker in zip(groups, colours, "osD^v", strict=False):
        error = group.groupby(x)["error"]
        ax.plot(error.mean(), marker=marker, markersize=4, color=colour, label=name)
        ax.fill_between(error.mean().index, error.min(), error.max(), color=colour, alpha=0.12)
    ax.set(xscale="log", yscale="log")
    ax.set_yticks(ticks := [0.003, 0.01, 0.03, 0.1, 0.3], labels=ticks)
    ax.tick_params(which="minor", bottom=False, labelleft=False)


fig, (left, right) = plt.subplots(1, 2, figsize=(7, 4.2), sharey=True)
rule_colours = [COLORS[i] for i in (0, 4, 3, 1, 2)]
draw_errors(left, results("size").replace({"size": {np.inf: 1e5}}), "size", rule_colours)
draw_errors(right, results("grid"), "grid", rule_colours)
grids = results("grid")["grid"].unique()
floors = [toy.errors(toy.exact_margins(q), q)[0].item() for q in map(uniform_grid, grids)]
left.axhline(floor, color="k", linestyle=":")
right.plot(grids, floors, "k:", label="the grid's share")
left.set_xticks([30, 100, 1000, 1e4, 1e5], labels=["30", "100", "1,000", "10,000", "∞"])
right.set_xticks(grids, labels=grids)
left.set(xlabel="samples in each class", ylabel="error in the switch point", title="99 prevalences")
right.set(xlabel="prevalences on the grid", title="1,000 samples in each class")
fig.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(fig, "Error falls with more data and a finer grid for three rules, but not for Algorithm 1.")

by_size = results("size").pivot_table("error", "rule", "size", sort=False)
by_size.rename(columns="{:g}".format).rename_axis(index=None, columns="samples").round(3)

# %% [markdown]
# The lines and the table give the mean over the seeds, and the bands run from the best seed to the
# worst. Here is the setting that the two panels share, with the share of points whose label
# switches more than once. A stored number deserves suspicion, so we also compare it with the live
# run.

# %%
usual = results("size").query("size == 1000")
summary = usual.groupby("rule", sort=False).agg(
    error=("error", "mean"), spread=("error", "std"), non_monotone=("non_monotone", "mean")
)
assert summary["error"].min() < 0.02
if per_class == 1000 and seed in study.about["seeds"]:
    stored = usual[usual["seed"] == seed].set_index("rule")["error"]
    assert (abs(stored - live["error"]) < 0.005).all()
summary.rename_axis(None).round(3)

# %% [markdown]
# Three rules behave as an estimator should. Their error falls with more data until it meets the
# grid's share, and falls with a finer grid until it meets the sampling error. The two cross-entropy
# rules need the least data, and the logit shift gets there with a single fit. With unlimited data
# the repaired homotopy is as good as any, so the paper's idea is sound.
#
# Algorithm 1 responds to neither. On average it does worse than the classifier that ignores the
# prevalence, and reversing $\sigma$ helps little.
#
# ## Why Algorithm 1 misses
#
# Unlimited data does not help, so the trouble is not sampling. The same network does well under
# other rules, so it is not the model. That leaves the optimisation, and several suspects: the extra
# term in the printed loss, the rising $\sigma$, the short descents, and the start at $q=0.01$,
# where calling everything class 2 is nearly optimal and might saturate the softmax for good.
#
# An ablation questions them one at a time. Each row changes the printed algorithm only as it says.
# A "step" is the learning rate in the loop, and the saturated start minimises the homotopy loss
# alone at $q=0.01$.


# %%
def ablation(experiment):
    """The mean error of each variant, and the range over the seeds."""
    error = results(experiment).groupby("rule", sort=False)["error"]
    return error.agg(["mean", "min", "max"]).rename_axis("change")


changes = ablation("change")
assert changes["mean"]["none"] > 0.5 * changes["mean"]["loop switched off"]
assert changes["mean"][["step 10", "step 10, saturated start"]].max() < changes["mean"]["none"] / 3
changes.round(3)

# %% [markdown]
# Look at the second row first. *Deleting the loop altogether* changes the error by less than the
# seeds do. The result is mostly whatever the first 15 steps left behind, which is why it depends so
# much on the random weights. A converged, balanced start removes that scatter, and leaves us with
# the classifier that ignores the prevalence. Correcting the loss does almost nothing.
# Momentum, which lengthens the steps, goes part of the way.
#
# One change removes most of the error: a step a thousand times larger. It works even from a start
# that we saturated on purpose, so saturation is not the main cause. The network is simply not being moved,
# and a short calculation says why.
#
# > **Beyond the paper (How far the loop can move).** For two classes, the slope of one sample's homotopy
# > loss with respect to its margin is at most $1/(16\sigma^3)$. So to first order, a gradient step
# > of size $\eta$ moves any margin by at most $\eta\,G^2/(16\sigma^3)$, where $G$ bounds the length
# > of the margin's gradient with respect to the weights.
#
# *Proof.* The loss is a chain of four functions. The margin sets the difference of the two softmax
# outputs, $\tanh(v/2)$, whose slope is at most $1/2$. Three smoothed steps follow, each with a
# slope of at most $1/(2\sigma)$. Multiply. The samples' weights sum to 1, so a step moves the
# network's weights by at most $\eta\,G/(16\sigma^3)$, and a margin by $G$ times that. $\square$
#
# Call the sum of $\eta/(16\sigma^3)$ over all the steps of the loop its **reach**. Now compare it
# with the journey. A calibrated margin is $\log\frac{q}{1-q}-\log R_{12}$, which climbs by
# $2\log 99$ as $q$ crosses the grid.
#
# > **Erratum (Algorithm 1).** The schedule $\sigma=1,2,4$ moves away from the limit $\sigma\to0$
# > that justifies the loss, and at $\sigma=4$ a sample's loss can only range from 0.5603 to 0.5641,
# > so that the stated steps barely move a small network. A falling $\sigma$ may have been intended,
# > though that alone does not recover a known ratio; the momentum, the channel counts and the dense
# > layer, which a repeat of the experiment needs, are not given.

# %%
margin = torch.linspace(-20, 20, 4001, dtype=torch.float64, requires_grad=True)
logits = torch.stack([margin, torch.zeros_like(margin)], dim=-1)[:, None]
rows = {}
for sigma in 0.25, 0.5, 1, 2, 4:
    loss = homotopy_loss(logits, torch.tensor([0]), torch.ones(1), sigma, printed=True)
    slope = -torch.autograd.grad(loss.sum(), margin, retain_graph=True)[0].numpy()
    bound, at_minus_4 = 1 / (16 * sigma**3), slope[1600]
    assert slope.max() <= bound
    rows[sigma] = loss.min().item(), loss.max().item(), slope.max(), bound, at_minus_4
assert np.round(rows[4][:2], 4).tolist() == [0.5603, 0.5641]
columns = ["least loss", "greatest loss", "steepest slope", "bound", "slope at v = -4"]
pd.DataFrame(rows, index=columns).T.rename_axis("sigma").round(5)


# %%
def reach(rule, rate):
    """The sum of rate / (16 sigma^3) over every step of the loop."""
    return len(grid) * STEPS * rate * sum(1 / (16 * sigma**3) for sigma in rule.sigmas)


moved = np.abs(by_rate[0, -1] - by_rate[0, 0]).max()
assert moved < np.log(99)
print(f"Reach of the printed loop: {reach(toy_study.PRINTED, LEARNING_RATE):.2f}")
print(f"A calibrated margin climbs by {2 * np.log(99):.1f}.")
print(f"In the live run, the margin that moved most moved by {moved:.1f}.")

# %% [markdown]
# If that is the cause, it makes a prediction. Different schedules of $\sigma$ should fail or succeed
# at different learning rates, but at about the *same reach*.

# %% tags=["hide-input"]
swept = results("rate").copy()
swept["reach"] = [reach(toy_study.SCHEDULES[row.rule], row.rate) for row in swept.itertuples()]
fig, (left, right) = plt.subplots(1, 2, figsize=(7, 3.7), sharey=True)
for ax, x in (left, "rate"), (right, "reach"):
    draw_errors(ax, swept, x, rule_colours)
    ax.set_ylim(0.015, 0.6)
left.axvline(LEARNING_RATE, color="k", linestyle=":", label="the paper's rate")
left.set(xlabel="learning rate in the loop", ylabel="error in the switch point")
right.set(xlabel="reach")
handles, names = left.get_legend_handles_labels()
names[:3] = [rf"$\sigma$ = {name}" for name in names[:3]]
fig.legend(handles, names, loc="outside lower center", ncols=4)
show(fig, "Error against learning rate is a valley for each schedule; against reach they line up.")

by_schedule = swept.pivot_table("error", "rule", "rate", sort=False)
by_schedule.rename(columns="{:g}".format).rename_axis(index="sigma").round(3)

# %% [markdown]
# For the printed and the reversed schedules the prediction holds: on the right their curves nearly
# coincide, and the paper's setting is far up the left side of the valley. Too much reach is harmful
# too.
#
# The falling schedule $1,\frac12,\frac14$ does not follow them, and is poor at every rate, so
# **lowering $\sigma$ is no cure by itself**. Reach is only an upper bound. The last column of the
# table of slopes suggests why this schedule falls short of it: a sharp loss is steep at the
# boundary, but hardly pulls on a sample that is confidently wrong. A walk that starts at $q=0.01$
# makes most of class 1 confidently wrong, and must then win it back.
#
# Here is the live run of the printed algorithm again, with nothing changed but the learning rate in
# its loop. As the rate grows, the border catches up with the truth.

# %% tags=["hide-input", "nbval-ignore-output"]
panels = {f"learning rate {rate:g}": by_rate[[i]] for i, rate in enumerate(rates)}
show(
    draw_labels(panels, (1, 3), (7, 3)),
    "Algorithm 1 at three learning rates: the larger the rate, the nearer the border is to the truth.",
)
print("Errors:", toy.errors(by_rate, grid)[0].round(3))

# %% [markdown]
# ## Which repairs matter?
#
# The repaired rule changes several things at once. Let us take them back, one at a time. The
# "paper's descent" is 15 steps of 0.01, without momentum.

# %%
ablation("relapse").round(3)

# %% [markdown]
# Again it is the length of the descent that matters most. Restarting from a balanced fit comes
# second. Once the steps are long enough, the printed loss does nearly as well as the corrected one,
# and the order of the sigmas makes no difference that eight seeds can detect.
#
# Two cautions before we carry this to images. The factor $G$ can be far larger in a wide
# convolutional network than in our eight units, and the same learning rate then moves it further.
# We have shown that
# the recipe does not transfer to an easy problem, not that the paper's own networks failed to move.
# And this problem is kind to the logit shift, because a small network fits a straight log ratio
# without becoming overconfident. The [digits](methods.ipynb) are a harder test, and Exercise 3
# shows what can go wrong.
#
# > **Take-away.** Accuracy cannot tell you whether a family switches in the right place, so try a
# > training rule where the truth is known. Here Algorithm 1 misses because its steps are too short
# > for so flat a loss. Longer steps and a restart at each prevalence repair it, and weighted
# > cross-entropy does better still, with less data.
#
# ## Exercises
#
# > **Exercise 1.** Would Algorithm 1's poor showing be noticed by someone who measured only
# > accuracy? Take the best single classifier and use it at every $q$. Compare its accuracy on an
# > even mix, and its error in the switch point, with those of the logit shift.


# %% tags=["solution", "nbval-ignore-output"]
# It would not. Accuracy at one prevalence tests one row of the picture, and the switch points
# depend on all the rows. The frozen family is as accurate as any, and its ratios are useless.
def accuracy(family):
    says_1 = family[0, 49] > 0
    return (toy.PROBABILITIES[0] @ says_1 + toy.PROBABILITIES[1] @ ~says_1) / 2


frozen, shifted = perfect[:, [49] * 99], margins["logit shift"]
assert accuracy(frozen) >= accuracy(shifted) - 1e-9 and blind > 3 * live["error"]["logit shift"]
for name, family in {"frozen": frozen, "logit shift": shifted}.items():
    print(f"{name}: accuracy {accuracy(family):.3f}, error {toy.errors(family, grid)[0][0]:.3f}")

# %% [markdown]
# > **Exercise 2.** Suppose that the homotopy reached its goal, and found the threshold with the
# > fewest weighted mistakes on the training set at each $q$. Find those thresholds by brute force,
# > for the sweep's seeds and 1,000 samples a class. Would that beat cross-entropy?

# %% tags=["solution"]
# No. A count of mistakes is steered only by the few samples near the threshold, so it is noisy.
# Cross-entropy lets every sample vote on one smooth curve. This gap is not an optimisation error.
first, second = toy.Runs(study.about["seeds"], 1000).frequencies.transpose(1, 0, 2)
q = grid[:, None]
gain = q * first[:, None] - (1 - q) * second[:, None]  # from labelling a reading 1 instead of 2
last = gain.cumsum(axis=-1).round(9).argmax(axis=-1, keepdims=True)  # the last reading labelled 1
counted = toy.errors(last + 0.5 - np.arange(161), grid)[0].mean()
assert counted > summary["error"]["weighted cross-entropy"]
print(f"Fewest mistakes: {counted:.3f}")
print(f"Weighted cross-entropy: {summary['error']['weighted cross-entropy']:.3f}")

# %% [markdown]
# > **Exercise 3.** An overconfident network has margins three times too large. Its labels at
# > $q=1/2$ are still right. What does that do to the logit shift? What would it do to networks that
# > were trained at each $q$, and were each overconfident in the same way?

# %% tags=["solution"]
# The shift trusts the size of the margin, so it is misled. Switching reads only signs, so it is not.
# That is the case for training at every q, when a model's confidence cannot be trusted.
one_fit = toy.errors(3 * perfect[:, [49]] + logit(grid)[:, None], grid)[0].item()
many_fits = toy.errors(3 * perfect, grid)[0].item()
assert many_fits == floor and one_fit > 20 * floor
print(f"Logit shift: {one_fit:.3f}. A network for each q: {many_fits:.3f}.")
