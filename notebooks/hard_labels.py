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
# [Table 2](mnist.ipynb#table-2)?** This page is the recipe. Download it, give
# it your own answers in step 1, and run the rest unchanged.
#
# For probabilities, the system must meet one condition: you can train or set
# it for two classes at a time, at a prevalence of your choice. Class weights
# or resampling will do that. A label that cannot switch measures no ratio,
# and then this page gives only the accuracy and the contradictions. If the
# system also gives a score,
# [recalibrating that](right_tool.ipynb#what-to-use) may serve you better.

# %% tags=["parameters"]
log = None  # a CSV file of your system's answers, as in step 1; None uses a stand-in
seed = 0  # seeds the stand-in for your system (0 or more)

# %%
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from companion import RatioBounds
from companion.grid import log_odds_grid
from companion.metrics import true_classes, wilson_interval
from companion.mnist.tables import best_guess, table_2
from companion.parameters import check_parameters, integer, optional_path

check_parameters(globals(), log=optional_path, seed=integer(0))

# %% [markdown]
# ## Step 1: collect the answers
#
# Choose an order for the classes, and a rising grid of prevalences. For each
# pair of classes, set the system to the pair's **first** class at each
# prevalence, and have it label **every** test row. We need four things:
#
# | Name | Shape | Holds |
# |---|---|---|
# | `names` | (classes,) | The classes, in your order |
# | `grid` | (prevalences,) | Rising numbers between 0 and 1 |
# | `answers[first, second]` | (rows, prevalences) | The names that the system gave; `None` for no answer, and `"tie"` if it calls the two exactly as likely |
# | `truth` | (rows,) | The true class of each test row |
#
# Here a small model stands in for your system. Replace this cell with your
# own, or use a file as below.

# %%
names = ["healthy", "viral", "bacterial"]
grid = log_odds_grid(15, 5)  # from 0.007 to 0.993

rng = np.random.default_rng(seed)
centres = {"healthy": [0, 0], "viral": [3, 0], "bacterial": [1.5, 2.5]}


def measure(classes):
    return rng.normal([centres[name] for name in classes])


truth = np.repeat(names, [1000, 600, 400])
rows = measure(truth)

answers = {}
for first, second in combinations(names, 2):
    is_second = np.repeat([False, True], 100)
    training = measure(np.where(is_second, second, first))
    columns = []
    for q in grid:
        system = QuadraticDiscriminantAnalysis(priors=[q, 1 - q])
        says_second = system.fit(training, is_second).predict(rows)
        columns.append(np.where(says_second, second, first))
    answers[first, second] = np.column_stack(columns)

# %% [markdown]
# Your answers need not be so tidy.
#
# | You have | Do this | How it is read |
# |---|---|---|
# | Repeats of a question | Put them on a third axis | The majority decides. An even split is no answer. |
# | The options in both orders | Add `answers[second, first]`, where the grid is the prevalence of `second` | They vote as repeats do. |
# | One answer for each pair, as from a judge | Use `grid = [0.5]` | A circle, such as A over B over C over A, is inconsistent. Count those: single answers state no odds, so their sure loss is about 0. |
# | A price on every answer | Use `answers = bisect_labels(ask, rows, names, grid)`, from `companion.grid` | `companion.grid.bisect_labels` asks 4 questions in place of 15. It assumes that each label switches only once, so try the whole grid on some rows first. |
#
# ### From a file
#
# If you logged the answers, save them as a CSV file with these columns and a
# line for each question, in any order. The prevalence is that of `first`.
#
# ```text
# item,truth,first,second,prevalence,answer
# S1,viral,healthy,viral,0.5,Viral.
# S1,viral,healthy,viral,0.9,healthy
# S1,viral,viral,bacterial,0.5,I cannot say
# ```
#
# Then set `log` at the top of this page, or run
#
# ```bash
# papermill hard_labels.ipynb out.ipynb -p log answers.csv
# ```
#
# The next cell reads the file. It ignores case, and spaces and punctuation
# around an answer. Anything else but one of the two options, or `tie`, counts
# as no answer, and the commonest such answers are listed.

# %% tags=["hide-input"]
COLUMNS = ["item", "truth", "first", "second", "prevalence", "answer"]


def read_log(path):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.strip().lower())
    if not set(COLUMNS) <= set(table):
        raise ValueError(f"{path} needs {COLUMNS}, but has {list(table)}")
    table = table[COLUMNS].map(str.strip)
    table["prevalence"] = table["prevalence"].astype(float).round(13)
    if (table.groupby("item")["truth"].nunique() > 1).any():
        raise ValueError("An item has two true classes. Are the names unique?")
    return table


def bare(words):
    return words.str.strip(" .!\"'*`").str.casefold()


def understood(table):
    said = bare(table["answer"])
    meant = pd.Series("", table.index).mask(said == "tie", "tie")
    for option in (table["first"], table["second"]):
        meant = meant.mask(said == bare(option), option)
    others = table["answer"][meant == ""]
    print(f"No answer to {len(others)} of {len(table)} questions.")
    print("The commonest:", others.value_counts().head().to_dict())
    return meant


if log:
    table = read_log(log)
    table["answer"] = understood(table)
    table["row"], items = pd.factorize(table["item"])
    table["column"], grid = pd.factorize(table["prevalence"], sort=True)
    question = ["first", "second", "row", "column"]
    table["repeat"] = table.groupby(question).cumcount()

    names = list(pd.unique(table[["first", "second"]].to_numpy().ravel()))
    truth = table.groupby("row")["truth"].first()
    shape = (len(items), len(grid), table["repeat"].max() + 1)
    answers = {}
    for pair, asked in table.groupby(["first", "second"]):
        place = (asked["row"], asked["column"], asked["repeat"])
        answers[pair] = np.full(shape, None)
        answers[pair][place] = asked["answer"]

# %% [markdown]
# ## Step 2: turn them into ratios
#
# `companion.RatioBounds.from_labels` brackets each ratio by the prevalences
# at which its label switches. We look at two shares before we trust anything
# else.

# %%
tie = None if "tie" in list(names) else "tie"
bounds = RatioBounds.from_labels(answers, grid, names=names, tie=tie)

print(f"{len(bounds)} rows and {bounds.n_classes} classes")
print(f"Rows on which every label is monotone: {bounds.monotone.mean():.0%}")
print(f"Rows that are consistent: {bounds.consistent.mean():.0%}")
if bounds.n_classes == 2:
    print("Two classes are always consistent, so that tests nothing.")

# %% [markdown]
# The first share should be high. If it is not, or there was a warning, see
# the traps below.
#
# ## Step 3: make the table
#
# The confidence $Z$ is the probability that a row's label is right, and it
# depends on the prevalence. To check it against these rows, use theirs. If no
# switch was seen, nothing has measured $Z$, and we leave its lines out.

# %%
classes = true_classes(bounds, truth, names)
prevalence = np.bincount(classes, minlength=len(names)) / len(classes)
result = table_2(bounds, truth, prevalence, names=names)

closed = (bounds.lower > 0) & (bounds.upper < np.inf)
switched = np.triu(closed, 1).any(axis=(1, 2)) & bounds.consistent
measured = len(grid) > 1 and switched.any()
if not measured:
    print("No label was seen to switch, so there is no confidence Z.")
    result = result.loc[["Inconsistent", "All consistent", "All"]]
result

# %% [markdown]
# > **Table (Your Table 2).** The test rows by the confidence $Z$ that their
# > ratios state. An inconsistent row has no $Z$, and is counted by a best
# > guess.
#
# In each line of the table, the interval for the share of correct labels
# should meet the range of $Z$. Here is the same check on all those lines at
# once. A system that heeds the prevalence too little fails it.

# %%
label = best_guess(bounds, prevalence)
low, high = bounds.posterior_bounds(prevalence)
has_z = np.flatnonzero(~np.isnan(low[:, 0]))
if measured and len(has_z):
    least = low[has_z, label[has_z]].mean()
    most = high[has_z, label[has_z]].mean()
    hits = np.sum(label[has_z] == classes[has_z])
    below, above = wilson_interval(hits, len(has_z))
    print(f"The ratios promise {least:.1%} to {most:.1%} correct labels.")
    print(f"The test rows show {below:.1%} to {above:.1%}.")
    if above < least:
        print("The system is too sure of itself. Do not use its Z.")
    elif below > most:
        print("The system is right more often than its Z says.")
    else:
        print("The two agree.")

# %% [markdown]
# For single rows, `bounds.posterior_bounds` gives the probabilities at any
# prevalence, `bounds.sure_loss` says how large a contradiction is, and
# `bounds.reason` says what it is. A consistent row may still have the wrong
# probabilities.
#
# ## The traps
#
# | Trap | What you see | What to do |
# |---|---|---|
# | The grid counts the pair's *second* class | A warning. Labels switch the wrong way, and nearly every row passes as consistent. | Reverse each pair's columns, and use `1 - grid[::-1]`. In a file, give 1 minus each prevalence. |
# | The system ignores the prevalence, balances its classes itself, or fits every training row whatever its weight | A warning that the labels do not follow the prevalence, and no $Z$ | Turn the balancing off, or regularise the model. |
# | The system is so good that no label switches | The same, since its labels are the same | Widen the grid, or add harder rows. |
# | The classes got the weights $q$ and $1-q$, though they differ in size | No warning, but the share of correct labels does not match $Z$ | Divide each class's weight by its number of training rows, as in Eq. 44. |
# | A pair labelled only the rows of its own two classes | An error about the shape or, with gaps, no contradictions and too good a table | Ask it about every row. Which questions were asked must not give the true class away. |
# | The test rows were trained on | The shares of correct labels are too high | Keep the test rows, and their donors, out of training. |
# | The grid is too narrow | Clear rows get too low a $Z$ | Extend it well past your rarest prevalence. |
# | The grid is fine | Many rows are inconsistent, by very little | Read the [sure loss](sure_loss.ipynb), and compare shares only on one grid. |
# | There are two classes, or one model with a moving threshold | No row is ever inconsistent | Nothing was tested. Rely on the shares of correct labels. |
#
# To estimate a prevalence from hard labels, pass them to
# [the estimator](../book/estimator.md#a-model-that-is-already-trained).
