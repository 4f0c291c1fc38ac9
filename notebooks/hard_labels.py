# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From hard labels to Table 2
#
# You have a system of your own that answers with the name of a class, and
# with nothing else. **How do you get from its answers to the paper's
# [Table 2](mnist.ipynb#table-2)?** This page is the recipe. Download it, put
# your own data in step 1, and run the rest unchanged.
#
# The system must meet one condition: you can train or set it for two classes
# at a time, at a prevalence of your choice. Class weights or resampling will
# do that. One fixed label for each row is not enough, since a label that
# cannot switch measures no ratio. If the system also gives a score,
# [recalibrating that](right_tool.ipynb#what-to-use) may serve you better.

# %% tags=["parameters"]
seed = 0  # seeds the stand-in for your system (0 or more)

# %%
import warnings
from itertools import combinations

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from companion import RatioBounds
from companion.grid import log_odds_grid
from companion.mnist.tables import table_2
from companion.parameters import check_parameters, integer

check_parameters(globals(), seed=integer(0))

# %% [markdown]
# ## Step 1: collect the answers
#
# Choose an order for the classes, and a rising grid of prevalences. For each
# pair of classes, train the system with the pair's **first** class at each
# prevalence, and have it label **every** test row. We need four things, of
# which the last three are NumPy arrays:
#
# | Name | Shape | Holds |
# |---|---|---|
# | `names` | (classes,) | The classes, in your order |
# | `grid` | (prevalences,) | Rising numbers between 0 and 1 |
# | `answers` | (pairs, rows, prevalences) | The names that the system gave |
# | `truth` | (rows,) | The true class of each test row |
#
# With the classes A, B and C, the pairs come in the order AB, AC, BC. Here a
# small model stands in for your system.

# %%
names = ["healthy", "viral", "bacterial"]
grid = log_odds_grid(15, 5)  # from 0.007 to 0.993

rng = np.random.default_rng(seed)
centres = {"healthy": [0, 0], "viral": [3, 0], "bacterial": [1.5, 2.5]}


def measure(classes):
    return rng.normal([centres[name] for name in classes])


truth = np.repeat(names, [1000, 600, 400])
rows = measure(truth)

answers = []
for first, second in combinations(names, 2):
    is_second = np.repeat([False, True], 100)
    training = measure(np.where(is_second, second, first))
    columns = []
    for q in grid:
        system = QuadraticDiscriminantAnalysis(priors=[q, 1 - q])
        says_second = system.fit(training, is_second).predict(rows)
        columns.append(np.where(says_second, second, first))
    answers.append(np.column_stack(columns))
answers = np.array(answers)
print("Shape of the answers:", answers.shape)

# %% [markdown]
# ## Step 2: turn them into ratios
#
# `companion.RatioBounds.from_labels` knows a class by its place in `names`.
# An answer that is not among the names becomes $-1$ here, and is refused
# there. Then we look at two shares before we trust anything else.

# %%
labels = np.full(answers.shape, -1)
for place, name in enumerate(names):
    labels[answers == name] = place
bounds = RatioBounds.from_labels(labels, grid)

switching = (labels[:, :, 0] != labels[:, :, -1]).any(axis=0)
print(f"Rows on which some label switches: {switching.mean():.0%}")
print(f"Rows on which every label is monotone: {bounds.monotone.mean():.0%}")

# %% [markdown]
# The first share should include at least the rows that are hard to classify,
# and the second should be high. If not, see the traps below.
#
# ## Step 3: make the table
#
# The confidence $Z$ is the probability that a row's label is right, and it
# depends on the prevalence. To check it against these rows, use theirs.

# %%
prevalence = [np.mean(truth == name) for name in names]
table_2(bounds, truth, prevalence, names=names)

# %% [markdown]
# > **Table (Your Table 2).** The test rows by the confidence $Z$ that their
# > ratios state. An inconsistent row has no $Z$, and is counted by a best
# > guess.
#
# In each line of the table, the interval for the share of correct labels
# should meet the range of $Z$. For single rows, `bounds.posterior_bounds`
# gives the probabilities at any prevalence, `bounds.sure_loss` says how large
# a contradiction is, and `bounds.reason` says what it is. A consistent row
# may still have the wrong probabilities.
#
# ## The traps
#
# | Trap | What you see | What to do |
# |---|---|---|
# | The grid counts the pair's *second* class | A warning. Labels switch the wrong way, and nearly every row passes as consistent. | Reverse the last axis, and use `1 - grid[::-1]`. |
# | The classes got the weights $q$ and $1-q$, though they differ in size | No warning, but the share of correct labels does not match $Z$ | Divide each class's weight by its number of training rows, as in Eq. 44. |
# | The pairs are in another order | An error that names the pair | Order them as `combinations(names, 2)` does. |
# | A pair labelled only the rows of its own two classes | An error about the shape, or about the gaps | Ask it about every row. Those answers are what the test compares. |
# | The system balances its classes itself, or fits every training row whatever its weight | Hardly any label switches, and nearly every $Z$ is high | Turn the balancing off, or regularise the model. |
# | The test rows were trained on | The shares of correct labels are too high | Keep the test rows, and their donors, out of training. |
# | The grid is too narrow | Clear rows get too low a $Z$ | Extend it well past your rarest prevalence. |
# | The grid is fine | Many rows are inconsistent, by very little | Read the [sure loss](sure_loss.ipynb), and compare shares only on one grid. |
# | There are two classes, or one model with a moving threshold | No row is ever inconsistent | Nothing was tested. Rely on the shares of correct labels. |
#
# <!-- site-only -->
#
# The first trap is the easiest to fall into, so here it is on purpose. It
# makes each interval so wide that nothing can contradict it.

# %%
with warnings.catch_warnings(action="ignore"):
    backwards = RatioBounds.from_labels(labels[:, :, ::-1], grid)
assert backwards.consistent.mean() > bounds.consistent.mean()
for name, found in {"Right way": bounds, "Backwards": backwards}.items():
    print(f"{name}: {found.consistent.mean():.0%} consistent,", end=" ")
    print(f"{found.monotone.mean():.0%} monotone")

# %% [markdown]
# To estimate a prevalence from hard labels, pass them to
# [the estimator](../book/estimator.md#a-model-that-is-already-trained).
