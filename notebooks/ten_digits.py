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
# With three classes there is one way for the ratios to disagree. With ten there are 45 pairs, each
# trained by itself, and a contradiction along any cycle of them might spoil a point. **Does anything
# stay consistent, and could we get by with checking three classes at a time?**
#
# **This chapter reads stored runs**, and analyses their labels live. They were made with the defaults
# of [the MNIST notebook](mnist.ipynb), with nothing tuned for these digits. The commands are below,
# and need `mnist_dir` or a download.

# %% tags=["parameters"]
seed = 0  # seeds the choice of subsets of digits
subsets = 8  # subsets drawn for each number of classes

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from companion.mnist.comparison import summarise
from companion.mnist.data import load_test
from companion.mnist.figures import gallery
from companion.mnist.runs import stored_runs
from companion.parameters import check_parameters, integer
from companion.plots import show, use_style

check_parameters(globals(), seed=integer(0), subsets=integer(1, 100))
use_style()

# %%
runs = stored_runs("heads-0") | stored_runs("hard-*") | stored_runs("ten-digits")
for run in runs.values():
    print(f"{run.record['seconds'] / 60:5.1f} min: {run.record['command']}")

# %% [markdown]
# ## Harder digits, and all of them
#
# The digits 3, 5 and 8 share their curves, and 4, 7 and 9 share their stems. Here are those two sets
# beside the paper's, and then all ten, scored on all their test images.

# %%
scores = {"".join(map(str, run.settings.digits)): summarise([run]) for run in runs.values()}
pd.DataFrame(scores).drop("seeds").rename_axis(columns="digits")

# %% [markdown]
# Accuracy holds up, and nearly every image is still consistent, despite all the cycles.
# To see why, look at what the 45
# classifiers say about one ordinary image and one that was flagged.

# %% tags=["hide-input"]
ten, test = runs["ten-digits"], load_test()
bounds, chi = ten.bounds(), ten.prevalence()
assert (ten.classes["test"] == test.classes).all()
flagged = np.flatnonzero(~bounds.consistent)

fig, axes = plt.subplots(2, 2, figsize=(6.5, 5.6), width_ratios=[1, 3])
for (picture, matrix), i in zip(axes, [bounds.consistent.argmax(), flagged[0]], strict=True):
    picture.imshow(test.pixels[i], cmap="gray_r")
    picture.set_axis_off()
    picture.set(title="Consistent" if bounds.consistent[i] else "Inconsistent")
    switch = 1 - (1 / (1 + bounds.lower[i]) + 1 / (1 + bounds.upper[i])) / 2
    shades = matrix.imshow(switch, vmin=0, vmax=1)
    matrix.set(xticks=range(10), yticks=range(10), xlabel="digit $k$", ylabel="digit $j$")
fig.colorbar(shades, ax=axes[:, 1], label=r"switch point $q^\star_{jk}$ (dark: $j$ beats $k$)")
show(fig, "Two matrices of switch points. The consistent one has a row that is dark throughout.")
print(bounds.reason(flagged[0]))

# %% [markdown]
# The ordinary image has one dark row: its digit beats each rival at every prevalence. The labels then
# allow all the rivals to have zero density. In the words of
# [Definition 11](consistency.ipynb#definition-11), $W$ holds a single class and the other nine are in
# $V$.
#
# The rest of that matrix is a patchwork. The classifier for 3 against 5 has never seen this digit,
# and its answer is a [spurious extension](multiclass.ipynb#definition-8), a ratio $0/0$. Definition 11
# asks nothing of the ratios within $V$, and rightly.
#
# ## What a check of triples would say
#
# It is tempting to test $R_{jk}R_{km}=R_{jm}$ on every triple, and pass a point if they all pass. In
# principle that can [err both ways](feasible.ipynb#beyond-the-paper-triples-do-not-suffice). It can
# miss a contradiction that needs four classes to show. And it can condemn a point for a quarrel among
# three classes that are all absent. Which happens in practice?

# %%
by_triples = bounds.triples_consistent()
missed, condemned = by_triples & ~bounds.consistent, ~by_triples & bounds.consistent
print(f"Triples would pass {missed.sum()} of the {len(flagged)} inconsistent images,")
print(f"and condemn {condemned.sum():,} of the {bounds.consistent.sum():,} consistent ones.")
assert condemned.sum() > bounds.consistent.sum() / 2

# %% [markdown]
# The first error is the subtle one, and the second is the one that matters. Among so many triples of
# spurious answers, some are all but sure to clash. Because the pairs were trained apart, we can watch
# this grow: any subset of the digits is a family in its own right.

# %% tags=["hide-input"]
rng, rates = np.random.default_rng(seed), {}
for size in range(3, 11):
    chosen = rng.permutation(list(combinations(range(10), size)))[:subsets]
    parts = [
        bounds[np.flatnonzero(np.isin(test.classes, some))[:1000]].restrict(some) for some in chosen
    ]
    rates[size] = np.mean(
        [[~part.consistent, ~part.triples_consistent()] for part in parts], axis=(0, 2)
    )
rates = 100 * pd.DataFrame(rates, index=["exact verdict", "check of triples"]).T
fig, ax = plt.subplots(figsize=(6, 3.4))
for column, marker in zip(rates, "os", strict=True):
    ax.plot(rates[column], marker=marker, label=column)
ax.set(xlabel="number of digits", ylabel="test images flagged, %")
ax.legend()
show(
    fig,
    "As digits are added, the check of triples flags nearly everything and the exact verdict little.",
)
assert rates.loc[3].nunique() == 1  # with three classes they are the same test
print("At five digits they flag {:.1f}% and {:.1f}%.".format(*rates.loc[5]))

# %% [markdown]
# ## The images that are really inconsistent
#
# Each is shown under its true digit, with our best guess after the arrow where that is wrong.

# %% tags=["hide-input"]
guess = bounds.posterior(chi).argmax(axis=1)
wrong = guess != test.classes
captions = [f"{test.classes[i]}" + (f" → {guess[i]}" if wrong[i] else "") for i in flagged[:40]]
show(gallery(test.pixels[flagged[:40]], captions), "Forty inconsistent test images of all digits.")
print(f"Wrong: {wrong[flagged].mean():.1%} of the inconsistent images,", end=" ")
print(f"and {wrong[bounds.consistent].mean():.2%} of the others.")

# %% [markdown]
# > **Take-away.** With many classes, most pairs are asked about an image that belongs to neither, and
# > talk nonsense. The paper's set $V$ of absent classes, which looks like a technicality at three
# > classes, is what keeps the test usable at ten. Use the exact verdict: it is also less work than
# > going through the triples.
#
# ## Exercises
#
# > **Exercise 1.** How large is $W^*$, the set of classes that can have positive density, at a typical
# > test image?

# %% tags=["solution"]
# Size 0 means inconsistent. A class stays in W* only if no chain leads from it to a contradiction,
# and the patchwork among the losers rules most of them out.
sizes = pd.Series(bounds.support.sum(axis=1)).value_counts().sort_index()
assert sizes[0] == len(flagged)
print("Images by the size of W*:", sizes.to_dict())

# %% [markdown]
# > **Exercise 2.** Does adding classes only ever add contradictions? Look for images that are
# > inconsistent among 4, 7 and 9 alone, and consistent among all ten.

# %% tags=["solution"]
# There are many, and nearly all show other digits. Once the true class is on offer, the three that
# quarrelled can all be absent. So inconsistency can be a sign of a class that the model lacks.
rescued = ~bounds.restrict([4, 7, 9]).consistent & bounds.consistent
strangers = ~np.isin(test.classes, [4, 7, 9])
assert strangers[rescued].mean() > 0.9
print(f"{rescued.sum():,} images, of which {(rescued & strangers).sum():,} show another digit.")
