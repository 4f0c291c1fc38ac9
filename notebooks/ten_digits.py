# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Past three classes
#
# With three classes there is one cycle along which the ratios can disagree. With ten classes there
# are 45 pairs, each trained by itself, and a contradiction along any cycle of them might make a
# point inconsistent. **Does any image stay consistent, and would it be enough to check three
# classes at a time?**
#
# > **Goals.** After this chapter you will be able to:
# >
# > - read the matrix of all pairwise comparisons on one image;
# > - explain why most pairs may give spurious answers about an image that is still consistent;
# > - say why a check of all triples is the wrong test for many classes.
#
# This chapter analyses the labels of stored runs. They were made with the defaults of
# [the MNIST notebook](mnist.ipynb), with nothing tuned for these digits. The commands below remake
# them, given `mnist_dir` or a download.

# %% tags=["parameters"]
seed = 0  # seeds the choice of subsets of digits; any whole number from 0
subsets = 8  # subsets drawn for each number of classes, 1 to 100

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from companion.mnist.comparison import summarise
from companion.mnist.data import load_test
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style

check_parameters(globals(), seed=integer(0), subsets=integer(1, 100))
use_style()


# %% tags=["hide-input"]
names = {
    "1, 2, 7": "heads-0",
    "3, 5, 8": "hard-358",
    "4, 7, 9": "hard-479",
    "all ten": "ten-digits",
}
runs = {title: stored_runs(name)[name] for title, name in names.items()}
for run in runs.values():
    print(run.settings.command())

# %% [markdown]
# ## Harder digits, and all of them
#
# The digits 3, 5 and 8 have similar curves, and 4, 7 and 9 have similar stems, so they ought to be
# harder to tell apart than the paper's 1, 2 and 7. The table compares those three sets, and then
# all ten digits.

# %% tags=["hide-input"]
scores = pd.DataFrame({name: summarise([run]) for name, run in runs.items()})
scores.drop("seeds").rename_axis(columns="Digits")

# %% [markdown]
# > **Table (Scores by set of digits).** One run of each, scored on all its test images. The rows
# > are explained [with the training methods](methods.ipynb#the-scores).
#
# The accuracy hardly falls, and with ten digits nearly every image is still consistent, despite all
# the cycles. To see why, we look at what the 45 pairs say about one ordinary image, and about the
# image with the largest [sure loss](sure_loss.ipynb).
#
# For a given image, each pair $(j,k)$ does one of three things.
#
# 1. It says $j$ at every prevalence of the grid. The lower bound on $R_{jk}=P_k/P_j$ is then 0, so
#    the labels allow class $k$ to be absent. We say that $j$ *always wins* against $k$.
# 2. It says $k$ at every prevalence, which is the same with the roles exchanged.
# 3. Its label switches. The ratio then has a positive and finite interval, so if either class is
#    present, the other must be too.

# %% tags=["hide-input"]
ten = runs["all ten"]
test = load_test()
bounds = ten.bounds()
chi = ten.prevalence()
assert (ten.classes["test"] == test.classes).all()
flagged = np.flatnonzero(~bounds.consistent)
losses = bounds[flagged].sure_loss(chi).round(9)
flagged = flagged[np.argsort(-losses, kind="stable")]
ordinary = bounds.consistent.argmax()
worst = flagged[0]

shades = ListedColormap([COLORS[1], COLORS[4], "0.88"])
fig, axes = plt.subplots(2, 2, figsize=(6, 4.7), height_ratios=[1, 3.4])
for (picture, matrix), i in zip(axes.T, [ordinary, worst], strict=True):
    picture.imshow(test.pixels[i], cmap="gray_r")
    picture.set_axis_off()
    picture.set(title="Consistent" if bounds.consistent[i] else "Inconsistent")
    wins = bounds[i].lower[0] == 0
    answers = np.ma.array(1 - wins + wins.T, mask=np.eye(10))
    matrix.imshow(answers, cmap=shades, vmin=0, vmax=2)
    for j in np.flatnonzero(wins.sum(axis=1) == 9):
        row = plt.Rectangle((-0.5, j - 0.5), 10, 1, fill=False, lw=3)
        matrix.add_patch(row).set_clip_on(False)
    matrix.set(xticks=range(10), yticks=range(10), xlabel="other digit $k$")
axes[1, 0].set_ylabel("digit $j$")
keys = [plt.Rectangle((0, 0), 1, 1, color=color) for color in shades.colors]
words = ["always $j$", "the label switches", "always $k$"]
fig.legend(keys, words, loc="outside lower center", ncols=3)
show(
    fig,
    "Two matrices of pairwise comparisons. Only the first has a row in "
    "which one digit always wins.",
)
most = [(bounds[i].lower[0] == 0).sum(axis=1).max() for i in (ordinary, worst)]
assert most[0] == 9 > most[1]
print(f"On the left, one digit always wins against all {most[0]} others.")
print(f"On the right, none always wins against more than {most[1]}.")


# %% [markdown]
# > **Figure (The answers of the 45 pairs).** Row $j$ shows the comparison of the digit $j$ with
# > each other digit $k$. For the ordinary image one digit always wins, and its row is outlined. The
# > inconsistent image has no such row.
#
# For the ordinary image, the true digit always wins against every other. The labels therefore allow
# the other nine digits to be absent. In the terms of
# [Definition 11](consistency.ipynb#definition-11), $W$ can hold that one class, with the other nine
# in $V$.
#
# The rest of that matrix is arbitrary. The classifier for 3 against 5, say, has never seen this
# digit, so its answer is a [spurious extension](multiclass.ipynb#definition-8) of a ratio $0/0$.
# Definition 11 asks nothing of the ratios within $V$, and here we see why that is right.
#
# For the second image, no digit can be the only one present. Whichever digit we suppose to be
# present, some pair forces another digit to be present too, and so on until the chain reaches a
# contradiction. The bets that give the sure loss show which pairs matter most.

# %%
print(bounds.winning_bets(worst, chi))


# %% [markdown]
# ## What a check of triples would say
#
# It is tempting to test $R_{jk}R_{km}=R_{jm}$ on every triple, and to accept a point if they all
# pass. We saw that in principle this check can
# [err in both directions](feasible.ipynb#beyond-the-paper-triples-do-not-suffice). It can miss a
# contradiction that needs four classes to show. It can also reject a point because of a
# contradiction among three classes that are all absent. We can now count how often each happens in
# practice.

# %%
by_triples = bounds.triples_consistent()
missed = by_triples & ~bounds.consistent
rejected = ~by_triples & bounds.consistent
assert rejected.sum() > bounds.consistent.sum() / 2
print(
    f"The check misses {missed.sum()} of {len(flagged)} inconsistent images."
)
print(f"It rejects {rejected.sum():,} of {bounds.consistent.sum():,}", end=" ")
print("consistent ones.")


# %% [markdown]
# Only the second error occurs here, and it makes the check useless. Among so many triples of
# spurious answers, some are almost sure to contradict each other. Because the pairs were trained
# separately, any subset of the digits is a family in its own right, so we can watch this error grow
# with the number of classes.

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
rates = {}
for size in range(3, 11):
    flags = []
    for some in rng.permutation(list(combinations(range(10), size)))[:subsets]:
        own = np.flatnonzero(np.isin(test.classes, some))[:1000]
        part = bounds[own].restrict(some)
        flags.append([~part.consistent, ~part.triples_consistent()])
    rates[size] = 100 * np.mean(flags, axis=(0, 2))
rates = pd.DataFrame(rates, index=["exact test", "check of triples"]).T
fig, ax = plt.subplots(figsize=(5.5, 3.4))
for column, marker in zip(rates, "os", strict=True):
    ax.plot(rates[column], marker=marker, label=column)
ax.set(xlabel="number of digits", ylabel="test images flagged, %")
ax.legend()
show(fig, "As digits are added, only the check of triples flags nearly all.")
assert rates.loc[3].nunique() == 1
exact, triples = rates.loc[5]
print(f"With five digits, the exact test flags {exact:.1f}% of the images,")
print(f"and the check of triples flags {triples:.1f}%.")

# %% [markdown]
# > **Figure (Flags against the number of classes).** Means over random subsets of the digits, each
# > scored on a thousand of its own test images. With three classes the two tests are the same.
#
# ## The images that are really inconsistent
#
# The exact test flags few images, and the best guess is wrong far more often on those than on the
# others. The figure shows the most inconsistent ones.

# %% tags=["hide-input"]
guess = bounds.posterior(chi).argmax(axis=1)
wrong = guess != test.classes
captions = [
    f"{test.classes[i]}" + (f"→{guess[i]}" if wrong[i] else "")
    for i in flagged[:40]
]
fig = gallery(test.pixels[flagged[:40]], captions)
show(fig, "Forty inconsistent test images of all digits.")
print(f"Wrong labels among inconsistent images: {wrong[flagged].mean():.1%}")
among_others = wrong[bounds.consistent].mean()
print(f"Wrong labels among consistent images:   {among_others:.2%}")


# %% [markdown]
# > **Figure (The largest sure losses).** The forty test images with the largest sure loss, largest
# > first. Each stands under its true digit, with our best guess after the arrow where that is
# > wrong.
#
# > **Take-away.** With many classes, most pairs are asked about an image that belongs to neither of
# > their classes, and their answers are spurious. The paper's set $V$ of absent classes looks like
# > a technicality with three classes, but it is what keeps the test usable with ten. Use the exact
# > test, and not a check of triples.
#
# ## Exercises
#
# > **Exercise 1.** How large is $W^*$, the set of classes that can have positive density, at a
# > typical test image?

# %% [markdown] tags=["solution"]
# **Solution.** A class is in $W^*$ only if no chain of lower bounds runs from it to a
# contradiction. For an ordinary image, the true digit starts no chain, since all its lower bounds
# are 0, so it is in $W^*$. Every other digit is chained to others by spurious answers. Those
# usually hold a contradiction somewhere, which rules the digit out. So we expect small sets. An
# empty set means that the image is inconsistent.

# %% tags=["solution"]
sizes = bounds.support.sum(axis=1)
assert sizes.mean() < 5
print(f"W* is empty for {np.mean(sizes == 0):.1%} of the images,")
print(f"holds one class for {np.mean(sizes == 1):.1%},")
print(f"and holds more than three for {np.mean(sizes > 3):.1%}.")


# %% [markdown]
# > **Exercise 2.** Does adding classes only ever add contradictions? Look for images that are
# > inconsistent among 4, 7 and 9 alone, and consistent among all ten.

# %% [markdown] tags=["solution"]
# **Solution.** It does not. Among three classes at least one must be present, so a contradictory
# cycle through all three makes the point inconsistent. If we add a fourth class that always wins
# against them, the three can be absent together, and their cycle no longer matters. That is just
# what happens when the image shows the fourth class. So we expect many such images, nearly all of
# other digits. Inconsistency can thus be a sign of a class that the model lacks.

# %% tags=["solution"]
resolved = ~bounds.restrict([4, 7, 9]).consistent & bounds.consistent
other_digit = ~np.isin(test.classes, [4, 7, 9])
assert other_digit[resolved].mean() > 0.9
print(f"{resolved.sum():,} images become consistent among all ten digits,")
print(f"and {(resolved & other_digit).sum():,} of them show another digit.")

# %% [markdown]
# ## Further reading
#
# Training a classifier for each pair is known as *one-versus-one* classification.
# [Hastie and Tibshirani](../book/bibliography.md#hastie-1998) and
# [Wu, Lin and Weng](../book/bibliography.md#wu-2004) turn its answers into one set of probabilities
# whether or not they agree; [the chapter on coupling](coupling.ipynb) compares their methods.
