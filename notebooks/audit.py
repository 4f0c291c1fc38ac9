# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Audit a spreadsheet
#
# You have a table with a row for each sample, some measurements, and a column that says what each
# sample really was. **How far can you trust a classifier built from it, and on which rows?**
#
# One accuracy figure does not answer that. This chapter puts four questions to a table: is the
# classifier right, does it know when it is right, do its answers fit together, and what happens in
# another population? It runs the same code as `companion audit`, so it doubles as a guide to that
# command's report. To put the questions to your own table, give it as a parameter:
#
# ```bash
# papermill notebooks/audit.ipynb mine.ipynb -r file assay.xlsx -r label status -r out results
# ```
#
# [The manual](../book/audit.md) describes the options and the files that can be read.

# %% tags=["parameters"]
file = None  # a CSV, TSV or xlsx table; None audits an example
label = "cultivar"  # the column with the true class
out = None  # a folder for report.html, rows.csv and summary.json; None keeps nothing
apply = None  # a table of new samples, to classify and to estimate the prevalence of
prevalence = None  # the population to make calls for, written as for the command
group = None  # a column whose rows are held out together, such as the donor
model = "logistic"  # logistic, forest, boosting, svm, or MODULE:NAME
columns = None  # use only these columns, separated by commas
ignore = None  # leave these columns out, separated by commas
missing = None  # a value that means an empty cell, or a list of them
decimal = None  # point or comma, if the file leaves it open
encoding = None  # the text encoding, if the guess is wrong
sheet = None  # the worksheet of file
apply_sheet = None  # the worksheet of apply
seed = 0  # decides the folds
jobs = 1  # cores to use, or -1 for all

# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

from companion.audit import audit_file
from companion.audit.figures import prevalence_figure, reliability_figure
from companion.parameters import check_parameters, integer, optional, optional_path
from companion.plots import show, use_style

names = optional(lambda value: list(map(str, value)) if isinstance(value, list) else str(value))
check_parameters(
    globals(),
    **dict.fromkeys(["file", "out", "apply"], optional_path),
    **dict.fromkeys(["group", "decimal", "encoding", "sheet", "apply_sheet"], optional(str)),
    **dict.fromkeys(["columns", "ignore", "missing"], names),
    label=str,
    model=str,
    prevalence=optional(lambda value: value),
    seed=integer(0),
    jobs=integer(-1, 1024),
)
use_style()

# %% [markdown]
# ## A table as people save it
#
# The example is the wine data that ships with scikit-learn (Forina and others): Italian wines
# from three cultivars. With all thirteen measurements the task is too easy to be instructive, so we
# keep three. We set a few wines aside as "new samples", most of them from one cultivar.
#
# The rest we save as a European spreadsheet would, with a title, semicolons and decimal commas. One
# label is typed in capitals, one cell is empty, and one value is below a detection limit.

# %%
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
wine = load_wine(as_frame=True).frame
wine["cultivar"] = wine["target"].map({0: "first", 1: "second", 2: "third"})
wine = wine[["cultivar", "alcohol", "malic_acid", "flavanoids"]].rename_axis("sample_id")

if file is None:
    shuffled = wine.sample(frac=1, random_state=0)
    quota = shuffled.cultivar.map({"first": 6, "second": 28, "third": 6})
    is_new = shuffled.groupby("cultivar").cumcount() < quota
    typed = shuffled[~is_new].sort_index().astype(str)
    typed.iloc[0, 0], typed.iloc[1, 1], typed.iloc[2, 2] = "FIRST ", "", "<0.75"
    text = "Cellar analysis\n\n" + typed.to_csv(sep=";", lineterminator="\n").replace(".", ",")
    file = folder / "wine.csv"
    file.write_text(text, encoding="utf-8-sig")
    if apply is None:
        apply = folder / "new.csv"
        shuffled[is_new].to_csv(apply)
    print(*text.splitlines()[:7], sep="\n")

# %% [markdown]
# One call to `companion.audit.audit_file` reads the table, fits the models and writes the report.
# Read its notes before anything else. They list whatever was skipped, merged or filled in, and a
# misread table makes every later number meaningless.

# %%
results = out or folder / "results"
summary = audit_file(
    file, label, results, apply=apply, prevalence=prevalence, group=group, model=model,
    columns=columns, ignore=ignore, missing=missing, decimal=decimal, encoding=encoding,
    sheet=sheet, apply_sheet=apply_sheet, seed=seed, jobs=jobs,
)  # fmt: skip
classes = summary["classes"]
for note in summary["notes"] + summary["warnings"]:
    print("-", note)

# %% [markdown]
# ## Is it right?
#
# A model that is tested on the rows it learnt from can score well by remembering them. So the rows
# are dealt into five folds, and each fold is classified by a model fitted on the other four. Even
# the medians that fill empty cells come from those four. Every number below is therefore about
# samples that the model had not seen, and we can recount it from `rows.csv`.

# %%
rows = pd.read_csv(
    results / "rows.csv", dtype={"label": str, "predicted": str}, keep_default_na=False
)
assert np.isclose((rows.label == rows.predicted).mean(), summary["accuracy"])
print(summary["verdict"]["headline"])
pd.DataFrame(summary["confusion"], classes, [f"called {name}" for name in classes])

# %% [markdown]
# ## Does it know when it is right?
#
# Each call comes with a confidence: the posterior probability of the class that was called. That
# is a promise we can check. Among the calls made with 80% confidence, about 80% should be right.
# Points below the dashed line mean overconfidence, the dangerous direction. Mind the 95% intervals,
# though. A small table can expose a gross fault, but it cannot certify a fine calibration.

# %% tags=["hide-input"]
bins = summary["reliability"]
show(reliability_figure(bins), "The share of right calls against the stated confidence.")
pd.DataFrame(
    [(b["rows"], b["confidence"], b["accuracy"]["value"], b["finding"]) for b in bins],
    index=[f"{b['from']:.0%} to {b['to']:.0%}" for b in bins],
    columns=["rows", "stated", "right", "finding"],
).round(2)

# %% [markdown]
# ## Do its answers fit together?
#
# So far any textbook would have done the same. This question is the paper's. The audit fits a
# separate model to each pair of classes, and finds the prevalence at which that model's label for a
# row would switch. That brackets the row's density ratio $R_{jk}=P_k/P_j$. If the ratios come from
# any densities at all, they obey
#
# $$
# R_{12}\,R_{23} = R_{13},
# $$
#
# and nothing in the separate fits forces them to. Each row therefore gets one of three statuses.
#
# - **Inconsistent:** no densities fit all its brackets
#   ([Definition 11](consistency.ipynb#definition-11)). Its probabilities are only a compromise.
# - **Undecided:** some densities fit, but they do not agree on which class is the most probable.
# - **Decided:** all that fit give the same call. It can still be wrong.

# %%
assert (rows.status == "inconsistent").sum() == summary["inconsistent"]
for status in ["inconsistent", "undecided"]:
    for row in rows[rows.status == status].head(2).itertuples():
        print(f"Row {row.row} is {status}. {row.reason}")
right = (rows.label == rows.predicted).groupby(rows.status)
pd.DataFrame({"rows": right.size(), "right": right.mean()}).round(2)

# %% [markdown]
# An inconsistent row need not be a wrong one. Often the call is plain, and the contradiction comes
# from a pair's model being asked about a sample that resembles neither of its two classes.
#
# Nor is a low count a merit by itself. With two classes there is a single ratio, which has nothing
# to contradict, so every row passes. And a classifier that tosses a coin passes too, because its
# labels waver and its brackets grow wide enough to fit anything. Always read the count beside the
# brackets' width (0 is exact, 1 says nothing), the share of wavering rows, and the accuracy.

# %%
together = ["inconsistent_rate", "mean_width", "non_monotone_rate", "accuracy"]
pd.DataFrame({summary["model"]: {key: summary[key] for key in together}}).round(2)

# %% [markdown]
# ## What happens in another population?
#
# The mix of classes in a table usually reflects how it was collected. If a class has prevalence
# $\chi$ where the classifier is used, a call of that class is right with probability
#
# $$
# \mathrm{PPV} = \frac{\chi\,\mathrm{Se}}{\chi\,\mathrm{Se} + (1-\chi)(1-\mathrm{Sp})},
# $$
#
# its positive predictive value. Here the sensitivity $\mathrm{Se}$ is the share of the class that is
# found, and the specificity $\mathrm{Sp}$ is the share of the rest that is not mistaken for it. As
# $\chi$ falls, the false calls swamp the true ones. Density ratios let us answer by calling the
# class less readily. That protects the PPV, and the sensitivity pays for it.
#
# The figure follows the table's rarest class, with the calls made anew at each prevalence. NPV is
# the same idea for ruling the class out. A line fades where the table has too few rows to pin it
# down: to show that false calls are rarer than one in a thousand takes thousands of rows.

# %% tags=["hide-input"]
j = int(np.argmin(summary["class_counts"]))
curve = summary["against_prevalence"][j]
figure = prevalence_figure(curve, summary["prevalence"][j])
figure.set_size_inches(6, 3.5)
show(figure, "Predictive values, sensitivity and accuracy against the rarest class's prevalence.")
print(f"The class is {classes[j]!r}.")
points = [point for point in curve if point["prevalence"] in (0.01, 0.1, 0.5)]
pd.DataFrame(
    {
        "sensitivity": [point["sensitivity"]["value"] for point in points],
        "PPV from": [point["ppv"]["low"] for point in points],
        "PPV to": [point["ppv"]["high"] for point in points],
        "PPV, calls unchanged": [point["ppv_unadjusted"]["value"] for point in points],
    },
    index=[f"at {point['prevalence']:.0%}" for point in points],
    dtype=float,
).round(2)

# %% [markdown]
# Often the prevalence is the very thing we want to know. Counting the calls on new samples gives a
# biased answer, since mistakes leak out of the common classes and into the rare ones. The audit asks
# instead which mixture of the known classes best explains the new samples, and warns if none does.
# The example's new wines kept their labels, which are used only to show the truth beside the answer.

# %%
new = summary["applied"]
if new is None:
    print("Set the parameter apply to estimate the prevalence in a new file.")
else:
    estimate = pd.DataFrame(new["prevalence_interval"], classes, ["low", "high"])
    estimate.insert(0, "estimate", new["prevalence_estimate"])
    if sum(new["class_counts"]):
        estimate["truth"] = np.divide(new["class_counts"], sum(new["class_counts"]))
    assert np.isclose(estimate.estimate.sum(), 1)
    print(estimate.round(2), *new["warnings"], sep="\n")

# %% [markdown]
# > **Take-away.** Read the notes, then the accuracy, then whether the confidence can be believed.
# > Consistency adds a test that needs no true labels and points at single rows, but passing it
# > proves little. Before using a call, ask what the prevalence is where you will use it.
#
# ## Exercises
#
# > **Exercise 1.** "Unseen" rows may be less new than they look. Give the wines labels at random,
# > measure each wine four times with a little noise, and audit a nearest-neighbour classifier. What
# > accuracy do you get, and which option repairs it?

# %% tags=["solution"]
# A held-out row has a near twin among the training rows, and the model copies the twin's label.
# Holding out whole wines brings the accuracy back to that of guessing.
rng = np.random.default_rng(0)
repeats = wine.drop(columns="cultivar").assign(coin=rng.choice(["heads", "tails"], len(wine)))
repeats = repeats.loc[repeats.index.repeat(4)]
repeats["alcohol"] += rng.normal(0, 0.01, len(repeats))
repeats.to_csv(folder / "repeats.csv")
leaky, sound = (
    audit_file(folder / "repeats.csv", "coin", folder, model=KNeighborsClassifier(1), group=by)
    for by in (None, "sample_id")
)
assert leaky["accuracy"] > 0.95 and sound["accuracy"] < 0.65
print(f"By row: {leaky['accuracy']:.0%}. By wine: {sound['accuracy']:.0%}.")
print(sound["verdict"]["headline"])

# %% [markdown]
# > **Exercise 2.** A test finds 95% of the cases, and made no false call among 100 healthy samples.
# > What can you promise about its PPV where one person in a thousand is a case?

# %% tags=["solution"]
# Very little. No false call in 100 is still plausible (a chance of 5%) at a rate of about 3%,
# and at that rate nearly all the positive calls are false.
false_rate = 1 - 0.05 ** (1 / 100)
worst = 0.001 * 0.95 / (0.001 * 0.95 + 0.999 * false_rate)
assert worst < 0.05
print(f"The false-call rate may be {false_rate:.1%}, so the PPV lies between {worst:.0%} and 100%.")

# %% tags=["remove-cell"]
scratch.cleanup()
