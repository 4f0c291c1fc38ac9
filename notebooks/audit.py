# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # An audit, step by step
#
# You have a table with a row for each sample, some measurements, and a column
# that says what each sample really was. **How far can you trust a classifier
# built from it, where should its cut-off go, and what will it say about next
# week's samples?** This chapter runs the code of `companion audit` on an
# example whose truth we know, shows its report, and checks the report's main
# numbers by hand. A laboratory says *call* for what we have called a label,
# and we follow it here.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - read an audit's report, and say what its verdict does not promise;
# > - choose a cut-off for a given specificity, and estimate its rates;
# > - say when a call is in doubt, and when no call can be made;
# > - estimate a new batch's prevalence, where counting its calls goes wrong.
#
# [The manual](../book/audit.md) describes the command. To run this chapter on
# your own table, [set its parameters](../book/rerun.md), which are the
# command's options.

# %% tags=["parameters", "hide-input"]
file = None  # a CSV, TSV or xlsx table; None audits an example
label = "cultivar"  # the column with the true class
out = None  # a folder for the report and its tables; None keeps nothing
apply = None  # a table of new samples, to classify and estimate
prevalence = None  # the population, written as for the command
positive = None  # the class to detect; the example takes "third"
specificity = None  # the cut-off's specificity, between 0 and 1
sensitivity = None  # the cut-off's sensitivity, between 0 and 1
save = None  # a file to store the fitted rule in
group = None  # a column whose rows are held out together
by = None  # a column to split the results by, such as the site
weights = None  # a column of survey weights
model = "logistic"  # logistic, forest, boosting, svm, or MODULE:NAME
columns = None  # use only these columns, separated by commas
ignore = None  # leave these columns out, separated by commas
keep = None  # copy these columns to the output, separated by commas
where = None  # use only the rows with COLUMN=A,B, or a list of such
merge = None  # join labels as NEW=OLD1,OLD2, or a list of such
drop_label = None  # a label whose rows are left out, or a list of them
missing = None  # a text that marks a lost reading, or a list of them
above = None  # a text that marks a reading above the range, or a list
below = None  # a text that marks a reading below the range, or a list
decimal = None  # point or comma, if the file leaves it open
separator = None  # comma, semicolon, tab, bar or space, if it is not found
encoding = None  # the text encoding, if it is not found
sheet = None  # the worksheet of file
apply_sheet = None  # the worksheet of apply
seed = 0  # decides the folds (0 or more)
jobs = 1  # cores to use, from 1 to 1024, or -1 for all

# %% tags=["hide-input"]
import html
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import display
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

from companion.audit import apply_rule, audit_file
from companion.audit.figures import prevalence_figure, roc_figure
from companion.parameters import (
    check_parameters,
    integer,
    optional,
    optional_path,
)
from companion.plots import show, use_style

names = optional(lambda v: [*map(str, v)] if isinstance(v, list) else str(v))
rules = {
    **dict.fromkeys(["apply", "save"], optional_path),
    **dict.fromkeys(["positive", "specificity", "sensitivity"], optional(str)),
    **dict.fromkeys(["group", "by", "weights", "decimal"], optional(str)),
    **dict.fromkeys(["separator", "encoding"], optional(str)),
    **dict.fromkeys(["sheet", "apply_sheet"], optional(str)),
    **dict.fromkeys(["columns", "ignore", "keep"], names),
    **dict.fromkeys(["missing", "above", "below"], names),
    **dict.fromkeys(["where", "merge", "drop_label"], names),
    "prevalence": optional(lambda value: value),
    "model": str,
}
check_parameters(
    globals(),
    file=optional_path,
    out=optional_path,
    label=str,
    seed=integer(0),
    jobs=integer(-1, 1024),
    **rules,
)
options = {name: globals()[name] for name in [*rules, "seed", "jobs"]}
use_style()

# %% [markdown]
# ## A table as people save it
#
# The example is a cellar that must tell three cultivars of wine apart, and
# above all must detect the third. We simulate its wines, so that we can draw
# more of them and learn the truth. The logarithms of three measurements are
# Gaussian in each class, with the means and covariances of the real wines that
# ship with scikit-learn (Forina and others).
#
# We save 200 wines of each cultivar as a European spreadsheet would, with a
# title, semicolons and decimal commas. One class is typed in capitals, one
# cell is empty, and one value is below a detection limit. A second file holds
# a new batch whose classes are withheld. Of those wines, 70% are of the third
# cultivar.

# %% tags=["hide-input"]
real = load_wine(as_frame=True).frame
logs = np.log(real[["alcohol", "malic_acid", "alcalinity_of_ash"]])
rng = np.random.default_rng(0)


def wines(**counts):
    parts = []
    for j, (name, count) in enumerate(counts.items()):
        own = logs[real.target == j]
        drawn = rng.multivariate_normal(
            own.mean(), own.cov(), count, method="cholesky"
        )
        part = pd.DataFrame(np.exp(drawn).round(2), columns=logs.columns)
        parts.append(part.assign(cultivar=name))
    table = pd.concat(parts).sample(frac=1, random_state=rng)
    return table.reset_index(drop=True).rename_axis("sample_id")


# The example's files go to a scratch folder.
example = file is None
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
if example:
    typed = wines(first=200, second=200, third=200).astype(str)
    typed.iloc[0, 3] = typed.iloc[0, 3].upper()
    typed.iloc[1, 0] = ""
    typed.iloc[2, 1] = "<0.75"
    text = typed.to_csv(sep=";", lineterminator="\n").replace(".", ",")
    text = "Cellar analysis\n\n" + text
    file = folder / "wine.csv"
    file.write_text(text, encoding="utf-8-sig")
    batch = wines(first=150, second=150, third=700)
    batch.drop(columns="cultivar").to_csv(folder / "batch.csv")
    print(*text.splitlines()[:6], sep="\n")

# The text's checks hold for the example with no option changed.
as_told = example and model == "logistic"
as_told &= all(options[name] is None for name in rules if name != "model")
results = (out or folder / "results").absolute()
if as_told:
    options |= {"positive": "third", "specificity": 0.95}
    options |= {"apply": folder / "batch.csv", "save": folder / "wine.rule"}

# %% [markdown]
# ## The report
#
# A model that is tested on the rows it learnt from can score well by
# remembering them. So the audit deals the rows into five *folds*, and each
# fold is classified by a model fitted on the other four (cross-validation).
# Even the medians that fill empty cells, and the choice of a log scale, come
# from those four. One call to `companion.audit.audit_file` does all of this,
# and writes a report that starts with a verdict.

# %%
summary = audit_file(file, label, results, **options)
classes = summary["classes"]
point = summary["operating_point"]
print(textwrap.fill(summary["verdict"]["headline"], 79))

# %% tags=["hide-input"]
page = (results / "report.html").read_text("utf-8")
page = page.replace('href="#', 'href="about:srcdoc#')
frame = (
    '<iframe class="companion-report" title="The audit\'s report" '
    'style="width: 100%; height: 44rem; border: 1px solid #888" '
    f'srcdoc="{html.escape(page)}"></iframe>'
)
headline = summary["verdict"]["headline"]
display({"text/html": frame, "text/plain": headline}, raw=True)

# %% [markdown]
# > **Figure (The report).** The file `report.html` as the audit wrote it.
#
# The first screen holds the verdict and four rates. The **sensitivity**
# $\mathrm{Se}$ is the share of a class that is found. The **specificity**
# $\mathrm{Sp}$ is the share of the rest that is not mistaken for it. The
# positive and negative **predictive values**, PPV and NPV, say how often a
# positive or a negative call is right.
#
# The report also notes how the file was read, and a misread table makes every
# number meaningless. A green verdict says only that no check found a fault in
# *these* rows. The audit cannot know whether they resemble the samples that
# you will meet.
#
# ## Where the cut-off goes
#
# Each row gets a **score**: the base-10 logarithm of its density ratio
# (likelihood ratio), for the class that we seek against the rest. By the
# [Neyman-Pearson
# lemma](partitions.ipynb#the-same-family-as-a-laboratory-sees-it), a cut-off
# on the true ratio finds more cases than any other rule of the same
# specificity. Moving the cut-off traces the **ROC curve** (receiver operating
# characteristic).

# %% tags=["hide-input"]
if point:
    show(roc_figure(point), "ROC curves of the model and of one column.")
    single = point["best_single"]
    print(f"Area under the curve: {point['auc']['value']:.2f}")
    print(
        f"The same for {single['column']} alone: {single['auc']['value']:.2f}"
    )
else:
    print("Set the parameter positive to see a ROC curve.")

# %% [markdown]
# > **Figure (ROC curve).** Sensitivity against false positives, for the model
# > and for the best single measurement. The cross marks the cut-off, with its
# > 95% intervals. The horizontal axis is stretched near zero.
#
# A cut-off that is chosen to pass $k$ of $n$ negative rows passes $k/n$ of
# them by construction, so that share is no evidence. What will it do on new
# ones? Put the cut-off at the $k$-th lowest of the $n$ scores, and draw one
# more negative row.
#
# 1. The $n+1$ scores come from one distribution, so the new one is equally
#    likely to take any of the $n+1$ ranks.
# 2. It falls below the cut-off if it takes one of the first $k$ ranks.
# 3. So the specificity to expect is
#
# $$
# \mathrm{Sp} = \frac{k}{n+1}.
# $$
#
# The audit takes the least $k$ for which this reaches your target, and
# reports this share. To aim at 99% therefore takes at least 99 negative rows.
# The model and its cut-off are stored together as a *rule*. Since our wines
# are simulated, we can test it: `companion.audit.apply_rule` classifies 15,000
# new ones without fitting anything.

# %% tags=["hide-input"]
table = None
if as_told:
    rule = folder / "wine.rule"
    fresh = wines(first=5000, second=5000, third=5000)
    fresh.to_csv(folder / "many.csv")
    many = apply_rule(rule, folder / "many.csv", folder / "many")
    keys = ["sensitivity", "specificity"]
    table = pd.DataFrame([point["cutoffs"][0][key] for key in keys], keys)
    table.columns = ["reported", "from", "to"]
    table["new wines"] = [many["applied"][key][2]["value"] for key in keys]
    assert table["new wines"].between(table["from"] - 0.02, table["to"]).all()
    display(table.round(2))

# %% [markdown]
# > **Table (The cut-off on new wines).** The rates that the audit reported,
# > with their 95% intervals, and those that the rule then reached.
#
# ## Rows in doubt
#
# So far the audit has followed the textbooks. Its next question is the
# paper's. It fits a separate model to each pair of classes $j$ and $k$, which
# gives the ratio of their densities, $R_{jk}=P_k/P_j$. If the ratios come from
# any densities at all, they obey $R_{12}\,R_{23} = R_{13}$, but nothing in the
# separate fits forces them to. Each ratio is widened by its sampling error, as
# in [the chapter on sure loss](sure_loss.ipynb), and each row then gets the
# first of these statuses that applies to it.
#
# - **No result.** A reading is missing, and some value that it could have had
#   would change the call.
# - **Inconsistent.** No densities fit all the row's widened ratios
#   ([Definition 14](feasible.ipynb#definition-14)), so its probabilities
#   are only a compromise.
# - **Undecided.** The row's density ratio is within a factor of two of the
#   cut-off. Without a cut-off, its call is in doubt when sampling error could
#   put another class first; [the manual](../book/audit.md#statuses) has the
#   exact condition.
# - **Decided.** None of these applies.
#
# On a new plate, a sample whose wells disagree gets no result either. And if
# the whole plate looks unlike the audited file, as it would in another unit,
# none of its rows is decided.

# %% tags=["hide-input"]
rows = pd.read_csv(
    results / "rows.csv",
    dtype={"label": str, "predicted": str},
    keep_default_na=False,
)
rows = rows[rows.status != "no result"]
right = (rows.label == rows.predicted).groupby(rows.status.to_numpy())
table = pd.DataFrame({"rows": right.size(), "share right": right.mean()})
if as_told:
    decided, undecided = table["share right"][["decided", "undecided"]]
    assert decided > undecided + 0.1
table.round(2)

# %% [markdown]
# > **Table (Calls by status).** How often the held-out calls of each status
# > were right. Rows without a result have no call, and are left out.
#
# The undecided rows are the ones to measure again. To have few inconsistent
# rows is no merit in itself. With two classes there is a single ratio, which
# has nothing to contradict, and a model fitted to few rows passes because its
# ratios are too uncertain to contradict anything.
#
# ## A reading that is not there
#
# It is tempting to fill an empty cell with a typical value and carry on. But
# the readings that get lost are often the extreme ones, such as a well that is
# too bright to read, and a typical value turns those into confident negatives.
# So the rule tries the whole audited range in the empty cell, and gives a
# result only if all the values agree on it.
#
# <!-- site-only -->
#
# Let us lose the highest tenth of the malic acid readings of our new wines.
# The third cultivar has the most of that acid. We classify the wines once with
# the median written into the gaps, and once with the gaps left empty.

# %%
if as_told:
    acid = fresh.malic_acid
    lost = acid > acid.quantile(0.9)
    ways = {
        "nothing lost": acid,
        "median written in": acid.mask(lost, acid.median()),
        "cells left empty": acid.mask(lost),
    }
    counts = {}
    for way, column in ways.items():
        fresh.assign(malic_acid=column).to_csv(folder / "gaps.csv")
        apply_rule(rule, folder / "gaps.csv", folder / "gaps")
        calls = pd.read_csv(folder / "gaps" / "applied.csv")
        third = calls[lost.to_numpy() & (calls.label == "third")]
        missed = (third.result == "negative") & (third.status == "decided")
        counts[way] = {
            "decided and wrong": missed.mean(),
            "no result": (third.status == "no result").mean(),
        }
    table = pd.DataFrame(counts).T
    whole, filled, empty = table["decided and wrong"]
    assert empty <= whole < filled / 3
    display(table.round(2))

# %% [markdown]
# > **Table (Lost readings).** What becomes of the wines of the third cultivar
# > whose reading was lost, as shares of those wines.
#
# With the median written in, many of them are declared negative without any
# sign of doubt. With the cells left empty, they are listed for a repeat. The
# cost is that some of these repeats will only confirm the likelier answer.
#
# ## Another population
#
# The mix of classes in a table usually reflects how it was collected. Let the
# class that we seek have the prevalence $\chi$ where the classifier is used.
# True positive calls then make up a share $\chi\,\mathrm{Se}$ of the rows,
# and false ones a share $(1-\chi)(1-\mathrm{Sp})$. Together they are the
# share $c$ of positive calls, and the PPV is the true part of it:
#
# $$
# \begin{aligned}
# c &= \chi\,\mathrm{Se} + (1-\chi)(1-\mathrm{Sp}), \\
# \mathrm{PPV} &= \chi\,\mathrm{Se} / c.
# \end{aligned}
# $$
#
# As $\chi$ falls, the false positives of a fixed cut-off outnumber the true
# ones. This is why the audit gives each result its predictive value, with the
# prevalence that the value assumes. The formula also shows why counting
# calls does not measure a prevalence: $c$ is not $\chi$. The audit estimates
# it instead, on the assumption that **only the prevalence has changed**.
# [The next chapter](diagnostic.ipynb) derives that estimate.
#
# <!-- site-only -->
#
# The audit draws this for each class. A cut-off keeps its sensitivity in every
# population, and only the predictive values move. Without a cut-off, each row
# is called its most probable class anew. A rare class is then called less
# readily, which protects the PPV at the cost of sensitivity.

# %% tags=["hide-input"]
j = int(np.argmin(summary["class_counts"]))
j = classes.index(point["positive"]) if point else j
curve = summary["against_prevalence"][j]
figure = prevalence_figure(curve, summary["prevalence"][j])
show(figure, "Predictive values, sensitivity and accuracy against prevalence.")
for entry in curve:
    if entry["prevalence"] in (0.05, 0.5):
        share = entry["prevalence"]
        ppv = entry["ppv"]["value"]
        found = "never called" if ppv is None else f"{ppv:.0%}"
        print(f"PPV at a prevalence of {share:.0%}: {found}")

# %% [markdown]
# > **Figure (Rates against prevalence).** The rates of the class that we seek.
# > The vertical line marks the prevalence of the audit, at which the report's
# > first table gives them. Shading shows the 95% intervals, and a line fades
# > where the table has too few rows to pin it down.
#
# For a new batch, the audit asks which mixture of the known classes best
# explains the samples. It also tests whether any mixture does, and gives no
# estimate if none does. It says so when the files are too small for that test.

# %%
new = summary["applied"]
if new and new["prevalence_estimate"]:
    table = pd.DataFrame(new["prevalence_interval"], classes, ["from", "to"])
    table.insert(0, "estimate", new["prevalence_estimate"])
    table.insert(0, "calls", np.divide(new["call_counts"], new["rows"]))
    if as_told:
        table.insert(0, "truth", batch.cultivar.value_counts(normalize=True))
        error = table.sub(table.truth, axis=0).abs().loc["third"]
        assert error.estimate < error.calls / 2
    display(table.round(2))
else:
    print("There is no estimate. It needs apply, and a file without a doubt.")

# %% [markdown]
# > **Table (Counting against estimating).** Each class's share of the new
# > batch: the share of calls, and the estimate with its 95% interval. In the
# > example, counting misses the third cultivar's true 70% by far, since the
# > cut-off was set to be strict. The estimate allows for that.
#
# ## Using the results
#
# > **Take-away.** Read the notes, then the sensitivity and specificity with
# > their intervals, then the predictive values at *your* prevalence. Lock the
# > rule before you use it, leave a lost reading empty, and estimate a
# > prevalence rather than count it.
#
# ## Exercises
#
# > **Exercise 1.** "Unseen" rows may be less new than they look. Give 150
# > wines classes at random, measure each wine four times with a little noise,
# > and audit a nearest-neighbour classifier. What accuracy do you get without
# > the column that names the wines, and with it?

# %% [markdown] tags=["solution"]
# **Solution.** A held-out row has a near twin among the training rows, and the
# model copies the twin's class, so it scores almost perfectly on classes that
# mean nothing. The verdict can only warn of the twins. Given the names, the
# audit holds all the rows of a wine out together, and the accuracy falls to
# that of guessing. The option `group` does the same for any column.

# %% tags=["solution"]
once = wines(first=150).assign(cultivar=rng.choice(["heads", "tails"], 150))
repeats = once.loc[once.index.repeat(4)].copy()
repeats["alcohol"] += rng.normal(0, 0.01, len(repeats))
repeats.to_csv(folder / "unnamed.csv", index=False)
repeats.to_csv(folder / "named.csv")
nearest = KNeighborsClassifier(1)
leaky = audit_file(folder / "unnamed.csv", "cultivar", folder, model=nearest)
sound = audit_file(folder / "named.csv", "cultivar", folder, model=nearest)
assert leaky["accuracy"] > 0.95 and sound["accuracy"] < 0.65
assert leaky["warnings"] and sound["group"] == "sample_id"
print(f"Accuracy with rows held out: {leaky['accuracy']:.0%}")
print(f"Accuracy with whole wines held out: {sound['accuracy']:.0%}")

# %% [markdown]
# > **Exercise 2.** A test finds 95% of the cases, and had no false positive
# > among 100 healthy samples. What can you promise about its PPV where one
# > person in a thousand is a case?

# %% [markdown] tags=["solution"]
# **Solution.** We can promise very little. At a specificity $\mathrm{Sp}$, the
# chance of no false positive in 100 is $\mathrm{Sp}^{100}$. That is 5% when
# $\mathrm{Sp} = 0.05^{1/100}$, so we cannot rule this value out. Put it into
# the formula for the PPV with $\chi = 0.001$, and nearly all the positive
# calls are false.

# %% tags=["solution"]
false_rate = 1 - 0.05 ** (1 / 100)
worst = 0.001 * 0.95 / (0.001 * 0.95 + 0.999 * false_rate)
assert worst < 0.05
print(f"The false positive rate may be as high as {false_rate:.1%}.")
print(f"The PPV may be as low as {worst:.0%}.")

# %% [markdown]
# ## Further reading
#
# [Neyman and Pearson](../book/bibliography.md#neyman-1933) show why the best
# cut-off is one on the density ratio. [Saerens, Latinne and
# Decaestecker](../book/bibliography.md#saerens-2002) adjust a classifier's
# probabilities to a new prevalence, which they estimate from the new rows.
