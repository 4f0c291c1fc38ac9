# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From the clinic to the street
#
# A diagnostic test is usually built where the disease is common, because that is where the samples
# are. Then someone proposes to screen the public with it. **What does a positive result mean
# there, and can the test itself tell us how rare the disease is?**
#
# The book has given us what we need. A classifier knows density ratios, those belong to the assay,
# and a prevalence turns them into probabilities. This last chapter takes one real data set the
# whole way, with a tool that you can point at your own: `companion.SwitchingClassifier`.

# %% tags=["parameters"]
seed = 0  # seeds the split, the folds and the simulated surveys
screening = 0.01  # the share of malignant samples in the screening population
survey_size = 2000  # samples in each simulated survey

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import spearmanr
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from companion import SwitchingClassifier
from companion.grid import log_odds_grid
from companion.metrics import reliability, wilson_interval
from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, use_style
from companion.prevalence import PrevalenceWarning

check_parameters(
    globals(), seed=integer(0), screening=number(0.001, 0.03), survey_size=integer(500, 20_000)
)
use_style()
warnings.simplefilter("ignore", PrevalenceWarning)  # we print them ourselves

# %% [markdown]
# ## A test built in the clinic
#
# The Wisconsin diagnostic breast cancer data, by Wolberg, Street and Mangasarian, ships with
# scikit-learn. Each row describes the cell nuclei in a needle sample from a breast mass, and is
# labelled benign (class 1) or malignant (class 2). We keep the ten averages, such as the nuclei's
# mean radius and texture, and put half of the rows aside. Nobody screens with a needle, so the
# screening population below is a thought experiment, but its arithmetic is that of any test.

# %%
data = load_breast_cancer(as_frame=True)
X, y = data.data.filter(regex="^mean"), data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(
    X, y, test_size=0.5, stratify=y, random_state=seed
)
ill = y_test == "malignant"

model = SwitchingClassifier(random_state=seed).fit(X_train, y_train)
clinic = model.prevalence_[1]
print(f"{len(y_train)} training rows, {clinic:.0%} of them malignant")
print(f"accuracy on the other {len(y_test)}: {model.score(X_test, y_test):.0%}")

# %% [markdown]
# Behind that one call, a logistic regression was fitted five times, each time without a fifth of
# the rows. Its scores on the rows left out were then matched to log density ratios. Any other
# classifier could have stood in its place.
#
# Before we carry these probabilities anywhere, we should see whether they hold at home. Among the
# test rows that were given a confidence of about 80%, about 80% should be right.

# %%
confidence = model.predict_proba(X_test).max(axis=1)
correct = model.predict(X_test) == y_test
standard_error = np.sqrt((confidence * (1 - confidence)).sum()) / len(correct)
assert abs(correct.mean() - confidence.mean()) < 5 * standard_error
table = reliability(confidence, correct, [0.5, 0.7, 0.9, 0.99, 1])
table.drop(columns="correct").round(2)

# %% [markdown]
# The columns `low` and `high` are a 95% interval for the accuracy. They are wide where it matters
# most: a few hundred rows hold only a handful of doubtful cases.
#
# ## Each sample has a switch point
#
# What the model has learnt about a sample $r$ is the ratio $R_{12}(r)=P_2(r)/P_1(r)$. In a
# population where a share $\chi$ is malignant, Bayes' rule multiplies the odds by it:
#
# $$
# \frac{p_2}{1-p_2} = R_{12}(r)\,\frac{\chi}{1-\chi}.
# $$
#
# So the label switches to "malignant" once $\chi$ passes $1/(1+R_{12})$. Here are four samples
# from the test set. Nothing about them changes along the horizontal axis except their neighbours.

# %% tags=["hide-input"]
log_ratio = logit(model.predict_proba(X_test, [0.5, 0.5])[:, 1].clip(1e-12, 1 - 1e-12))
chosen = [np.abs(log_ratio - target).argmin() for target in (6, 3.5, 1, -2)]
shares = expit(np.linspace(-7.5, 3, 50))
curves = np.array([model.predict_proba(X_test.iloc[chosen], [1 - s, s])[:, 1] for s in shares])

fig, ax = plt.subplots()
for i, curve, color in zip(chosen, curves.T, COLORS[2:], strict=False):
    ax.plot(shares, curve, color=color, label=f"$R_{{12}}$ = {np.exp(log_ratio[i]):.3g}")
    ax.plot(expit(-log_ratio[i]), 0.5, "o", color=color)
for share, name in [(screening, "screening"), (clinic, "clinic")]:
    ax.axvline(share, color="0.6", linestyle=":")
    ax.text(share, 1.04, name, ha="center", va="bottom")
ax.set(xscale="logit", xlim=shares[[0, -1]], ylim=(-0.03, 1.03))
ax.set_xticks([0.001, 0.01, 0.1, 0.5, 0.9], ["0.1%", "1%", "10%", "50%", "90%"])
ax.set(xlabel=r"share of the population that is malignant, $\chi$", ylabel="chance of malignancy")
fig.legend(loc="outside right center")
show(
    fig, "Four S-shaped curves of the chance of malignancy against prevalence, one for each sample."
)
print("switch points:", ", ".join(f"{expit(-log_ratio[i]):.1%}" for i in chosen))

# %% [markdown]
# The dots are the switch points. A sample whose dot lies between the dotted lines is called
# malignant in the clinic and benign in screening, and both calls are right.
#
# We found these by moving a threshold on a score. The paper asks for less: retrain at each
# prevalence, and watch the label. That works for a support vector machine, whose hinge loss
# [gives no probabilities at all](links.ipynb). If both models see the same densities, the two
# routes should put the samples in the same order.

# %%
svm = make_pipeline(StandardScaler(), SVC())
grid = log_odds_grid(17, 4)
by_labels = SwitchingClassifier(svm, method="refit", grid=grid, cv=None).fit(X_train, y_train)

agreement = spearmanr(by_labels.predict_proba(X_test)[:, 1], log_ratio).statistic
wavering = ~by_labels.ratio_bounds(X_test).monotone
assert agreement > 0.8
print(f"rank correlation of the two routes: {agreement:.2f}")
print(f"samples whose label switches more than once: {wavering.mean():.0%}")

# %% [markdown]
# With two classes there is one ratio and nothing for it to contradict, so a label that wavers is
# the only inconsistency that can show. With three, `ratio_bounds` also checks that the
# [ratios agree around each cycle](consistency.ipynb); Exercise 3 tries it.
#
# ## The same test where the disease is rare
#
# Sensitivity is the share of malignant samples that a rule catches, and specificity the share of
# benign ones that it clears. They depend on the densities and the rule alone, so we can measure
# them on the test rows and carry them to any population. What a positive result means does not
# carry. Its chance of being true, the positive predictive value, is
#
# $$
# \text{PPV} = \frac{\chi\cdot\text{sensitivity}}
# {\chi\cdot\text{sensitivity} + (1-\chi)(1-\text{specificity})}.
# $$
#
# Take 10,000 people from the screening population, and compare two rules: the clinic's, unchanged,
# and the one that is told the new prevalence.


# %%
def outcomes(positive, chi, people=10_000):
    """What a rule's calls on the test rows come to where a share chi is malignant."""
    caught = people * chi * positive[ill].mean()
    alarms = people * (1 - chi) * positive[~ill].mean()
    missed = people * chi - caught
    return {"caught": caught, "missed": missed, "false alarms": alarms, "errors": missed + alarms}


street = {"benign": 1 - screening, "malignant": screening}
rules = {
    "the clinic's rule": model.predict(X_test) == "malignant",
    "told the prevalence": model.predict(X_test, prevalence=street) == "malignant",
}
table = pd.DataFrame({name: outcomes(rule, screening) for name, rule in rules.items()}).T
assert table.errors["told the prevalence"] < table.errors["the clinic's rule"]
table.round().astype(int).assign(
    PPV=(table.caught / (table.caught + table["false alarms"])).round(2)
)

# %% [markdown]
# The clinic's rule drowns its true cases in false alarms. Told the prevalence, the model makes far
# fewer errors, but look at how: it misses more of the cancers. The Bayes rule counts both mistakes
# alike, and no screening programme would. Exercise 1 puts a price on a miss.
#
# There is a second caution. The false alarms of the second row rest on the few benign test rows
# that were called malignant, perhaps on none, and each of those stands for dozens of people.

# %%
alarms = rules["told the prevalence"][~ill]
low, high = 10_000 * (1 - screening) * np.array(wilson_interval(alarms.sum(), len(alarms)))
print(f"{alarms.sum()} of {len(alarms)} benign test rows were called malignant")
print(f"95% interval for the false alarms among 10,000 people: {abs(low):.0f} to {high:.0f}")

# %% [markdown]
# To vouch for a test where one person in a hundred is ill takes thousands of healthy controls. No
# method can do without them.
#
# ## When nobody knows the prevalence
#
# So far we were told $\chi$. In a new population it is the very thing that we want to know, and the
# share of positive results is a poor guess, since it counts the false alarms too.
#
# There is a better one. If only the prevalence has changed, the new samples have the density
# $(1-\chi)P_1+\chi P_2$. The mean of any score $g(r)$ over them is then
# $(1-\chi)M_1+\chi M_2$, where $M_j$ is its mean in class $j$, and so
#
# $$
# \chi = \frac{\bar g - M_1}{M_2 - M_1}.
# $$
#
# `estimate_prevalence` takes the posterior for $g$, and measures $M_1$ and $M_2$ on the rows left
# out during the fit. All three means are uncertain, and its interval counts all three.
#
# We simulate surveys by drawing from the test rows. That uses each row many times, like a donor who
# keeps coming back, and `groups` says so.

# %%
rng = np.random.default_rng(seed)


def survey(chi, size=survey_size):
    """Test rows, drawn with replacement so that a share chi is malignant."""
    return rng.choice(len(ill), size, p=np.where(ill, chi / ill.sum(), (1 - chi) / (~ill).sum()))


found = []
for chi in (screening, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95):
    rows = survey(chi)
    result = model.estimate_prevalence(X_test.iloc[rows], groups=rows)
    positives = rules["the clinic's rule"][rows].mean()
    found.append([chi, positives, result.estimate[1], *result.interval[1]])
found = pd.DataFrame(found, columns=["truth", "positives", "estimate", "low", "high"])
assert found.truth.between(found.low, found.high).sum() >= len(found) - 2
found.round(3)

# %% tags=["hide-input"]
fig, ax = plt.subplots()
ax.axhline(0, color="0.6", linestyle="--", linewidth=1)
reach = [found.estimate - found.low, found.high - found.estimate]
ax.errorbar(
    found.truth, found.estimate - found.truth, reach, fmt="o", capsize=3, color=COLORS[2],
    label="estimate, with its 95% interval",
)  # fmt: skip
ax.plot(found.truth, found.positives - found.truth, "x:", color="k", label="share of positives")
ax.set(xlabel=r"true share that is malignant, $\chi$", ylabel="guess minus truth")
fig.legend(loc="outside upper center", ncols=2)
show(fig, "The error of the estimate and of the share of positives, against the true prevalence.")
print(f"intervals that hold the truth: {found.truth.between(found.low, found.high).sum()} of 7")

# %% [markdown]
# The share of positives leans towards the middle: too high where the disease is rare, and too low
# where it is common. The estimate corrects for that, at the price of some noise of its own.
#
# Read the first row of the table with care. Its interval gives a useful ceiling, but it starts at
# or near zero. A training set of this size can show that the disease is rare, and not how rare.
# For the same reason the estimate keeps a little away from zero, so quote the interval.
#
# ## When more than the prevalence has changed
#
# Everything above assumed that $P_1$ and $P_2$ travel with the test. Suppose that the screening
# lab's microscope is out of adjustment, and makes every length 25% too large.

# %%
rows = survey(screening)
magnified = X_test.iloc[rows].copy()
magnified[["mean radius", "mean perimeter"]] *= 1.25
magnified["mean area"] *= 1.25**2

checks = {}
for name, sample in {"as trained": X_test.iloc[rows], "magnified": magnified}.items():
    checks[name] = model.estimate_prevalence(sample, groups=rows)
    p_value = checks[name].mixture_p_value
    verdict = "passes" if p_value >= 0.01 else "fails"
    print(f"{name}: estimate {checks[name].estimate[1]:.0%}, and the mixture check {verdict}")
assert checks["magnified"].mixture_p_value < 0.01
assert checks["magnified"].estimate[1] > checks["as trained"].estimate[1] + 0.05

# %% [markdown]
# The estimate reports an epidemic. But no blend of the two training classes has scores spread like
# these, with so many in the no man's land between them, and `estimate_prevalence` checks for that
# and warns. The check can only refute. A fault that made some benign samples look exactly like
# malignant ones would pass, as it would pass any check without labels.
#
# The formula for $\chi$ has one more weak spot: it divides by $M_2-M_1$. A test that can't tell the
# classes apart says nothing about their shares, however many people take it. We can make such a
# test by shuffling the labels.

# %%
useless = SwitchingClassifier(random_state=seed).fit(X_train, rng.permutation(y_train))
result = useless.estimate_prevalence(X_test)
assert np.ptp(result.interval[1]) > 0.9
print("interval:", result.interval[1].round(2))
print(*(text for text in result.warnings if "apart" in text))

# %% [markdown]
# ## Your own assay
#
# Replace `X` and `y` above, and this chapter is about your data. The
# [manual](../book/estimator.md) covers other models, repeat donors and saved scores. If your data
# is a spreadsheet, [`companion audit`](audit.ipynb) does it all and writes a report.
#
# > **Take-away.** A probability is a density ratio and a prevalence put together, and only the
# > ratio belongs to the test. Carry the ratio to the new population, estimate the prevalence there,
# > and check that the new data is a mixture of what you trained on. Where the disease is rare, the
# > number of healthy controls limits what you can claim.
#
# ## Exercises
#
# > **Exercise 1.** Suppose that a missed cancer is 20 times as bad as a false alarm. Show that the
# > rule of least cost is the Bayes rule at another prevalence, and find what it does in screening.

# %% tags=["solution"]
# Say "malignant" when 20 chi P_2 > (1 - chi) P_1. That is the Bayes rule at 20 times the odds.
as_if = expit(logit(screening) + np.log(20))
positive = model.predict(X_test, [1 - as_if, as_if]) == "malignant"
p = model.predict_proba(X_test, street)
assert np.array_equal(positive, 20 * p[:, 1] > p[:, 0])
pd.DataFrame([outcomes(positive, screening)], [f"as if {as_if:.0%}"]).round().astype(int)

# %% [markdown]
# > **Exercise 2.** Does a survey a hundred times as large give an interval a tenth as wide? Leave
# > out `groups`, as if every row were a new person.

# %% tags=["solution"]
# No. The error of the survey's mean vanishes, and the errors of M_1 and M_2 remain.
widths = {
    size: np.ptp(model.estimate_prevalence(X_test.iloc[survey(0.2, size)]).interval[1])
    for size in (300, 3000, 30_000)
}
assert widths[300] / 4 < widths[30_000] < widths[300]
pd.Series(widths, name="width").rename_axis("survey size").round(2).to_frame()

# %% [markdown]
# > **Exercise 3.** scikit-learn's wine data has three classes. Fit half of it, count the
# > inconsistent rows in the other half, and ask for one's reason. Is the label in doubt there?

# %% tags=["solution"]
# Often it is not. A wine that is plainly of one class is like nothing that the other two classes'
# model has seen, so their ratio is a guess. The flag is about the small probabilities.
wines, growers = load_wine(return_X_y=True)
three = SwitchingClassifier(random_state=0).fit(wines[::2], growers[::2])
bounds = three.ratio_bounds(wines[1::2])
flagged = np.flatnonzero(~bounds.consistent)
right = three.predict(wines[1::2][flagged]) == growers[1::2][flagged]
print(f"{len(flagged)} of {len(bounds)} rows are inconsistent; {right.sum()} of those are right")
print(bounds.reason(flagged[0], names=["1", "2", "3"]))
