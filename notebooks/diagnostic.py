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
# A diagnostic test is usually built where the disease is common, because that
# is where the samples are. Then someone proposes to screen the public with it.
# **What does a positive result mean there, and can the test itself tell us how
# rare the disease is?** We have seen that a classifier learns density ratios.
# Those belong to the assay, and a prevalence turns them into probabilities.
# This chapter follows one real data set from the clinic to a screening
# population, with a tool that you can use on your own data:
# `companion.SwitchingClassifier`.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - carry a test's probabilities to a population with another prevalence;
# > - say how far a small training set leaves those probabilities in doubt;
# > - estimate an unknown prevalence from unlabelled samples, with an interval;
# > - recognise when that estimate must not be trusted.

# %% tags=["parameters"]
seed = 0  # seeds the split, the folds and the simulated surveys (0 or more)
screening = 0.01  # the share of ill people in screening (0.001 to 0.03)
survey_size = 2000  # samples in each simulated survey (500 to 20,000)

# %% tags=["hide-input"]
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
    globals(),
    seed=integer(0),
    screening=number(0.001, 0.03),
    survey_size=integer(500, 20_000),
)
use_style()
warnings.simplefilter("ignore", PrevalenceWarning)  # we print them ourselves

# %% [markdown]
# ## A test built in the clinic
#
# The Wisconsin diagnostic breast cancer data, by Wolberg, Street and
# Mangasarian, ships with scikit-learn. Each row describes the cell nuclei in a
# needle sample from a breast mass, and is known to be benign or malignant. We
# keep the ten averages, such as the nuclei's mean radius and texture. Nobody
# screens with a needle, so the screening population below is a thought
# experiment, but its arithmetic is that of any test.

# %%
data = load_breast_cancer(as_frame=True)
wisconsin = data.data.filter(regex="^mean")
X = wisconsin
y = data.target_names[data.target]

# %% [markdown]
# From here on the rarest class is called "ill" (class 2), and the rest
# "healthy" (class 1). We put half of the rows aside for testing, and fit a
# model to the others.

# %%
disease = pd.Series(y).value_counts().idxmin()
status = np.where(np.asarray(y) == disease, "ill", "healthy")
own_data = not wisconsin.equals(X)
X_train, X_test, y_train, y_test = train_test_split(
    np.asarray(X, dtype=float),
    status,
    test_size=0.5,
    stratify=status,
    random_state=seed,
)
ill = y_test == "ill"

model = SwitchingClassifier(resamples=40, random_state=seed)
clinic = model.fit(X_train, y_train).prevalence_[1]
print(f"{len(y_train)} training rows, {clinic:.0%} of them {disease}")
print(f"Accuracy on the other {len(ill)}: {model.score(X_test, y_test):.0%}")

# %% [markdown]
# Behind that one call, a logistic regression was fitted five times, each time
# without a fifth of the rows (*cross-fitting*). Its scores on the rows left
# out were then matched to log density ratios (*recalibration*). Any other
# classifier could have stood in its place. The model was also refitted to 40
# random halves of the rows (*resamples*), which will give us its sampling
# error.
#
# Before we carry these probabilities to another population, we should see
# whether they hold in the clinic. A row's *confidence* is the probability
# given to its label. Among the test rows with a confidence of about 80%, about
# 80% should be right.

# %% tags=["hide-input"]
confidence = model.predict_proba(X_test).max(axis=1)
correct = model.predict(X_test) == y_test
error = np.sqrt((confidence * (1 - confidence)).sum()) / len(correct)
assert own_data or abs(correct.mean() - confidence.mean()) < 5 * error

bins = reliability(confidence, correct, [0.5, 0.7, 0.9, 0.99, 1])
bins.index = ["50 to 70%", "70 to 90%", "90 to 99%", "99% or more"]
headings = {
    "count": "rows",
    "confidence": "mean confidence",
    "accuracy": "share right",
    "low": "at least",
    "high": "at most",
}
bins[list(headings)].rename(columns=headings).round(2)

# %% [markdown]
# > **Table (Reliability in the clinic).** The test rows by their confidence.
# > The last two columns are a 95% interval for the share that is right.
#
# The intervals are wide where it matters most, because a few hundred rows hold
# only a handful of doubtful cases.
#
# ## Each sample has a switch point
#
# What the model has learnt about a sample $r$ is the ratio of its densities,
# $R_{12}(r)=P_2(r)/P_1(r)$, also called the likelihood ratio. Take a
# population in which the healthy have the prevalence $q$. By Bayes' rule, the
# odds of the posteriors $p_2$ (ill) and $p_1$ (healthy) are
#
# $$
# \frac{p_2}{p_1} = \frac{(1-q)\,P_2}{q\,P_1} = \frac{1-q}{q}\,R_{12}.
# $$
#
# As in [Definition 6](switching.ipynb#definition-6), the label switches where
# these odds are 1, at $q^\star_{12}=R_{12}/(1+R_{12})$. This switch point is a
# prevalence of *healthy* people: below it the sample is called ill, and above
# it healthy. Here are four samples from the test set. Along the horizontal
# axis their measurements stay the same, and only the population that they come
# from changes.

# %% tags=["hide-input"]
switch = model.predict_proba(X_test, [0.5, 0.5])[:, 1]
log_ratio = logit(switch.clip(1e-12, 1 - 1e-12))
distances = np.abs(log_ratio[:, None] - [6, 3.5, 1, -2])
chosen = distances.round(9).argmin(axis=0)
for i in chosen:
    below, above = expit(log_ratio[i] + np.array([-0.01, 0.01]))
    assert model.predict(X_test[[i]], [below, 1 - below]) == "ill"
    assert model.predict(X_test[[i]], [above, 1 - above]) == "healthy"
print(
    "Switch points of A to D:", ", ".join(f"{switch[i]:.1%}" for i in chosen)
)

# %% tags=["hide-input"]
shares = expit(np.linspace(-3, 7.5, 50))
curves = [model.predict_proba(X_test[chosen], [q, 1 - q]) for q in shares]

fig, ax = plt.subplots()
for n, i in enumerate(chosen):
    label = f"{'ABCD'[n]}: $R_{{12}}$ = {np.exp(log_ratio[i]):.3g}"
    chance = np.array(curves)[:, n, 1]
    ax.plot(shares, chance, color=COLORS[2 + n], label=label)
    ax.plot(switch[i], 0.5, "o", color=COLORS[2 + n])
for share, name in [(screening, "screening"), (clinic, "clinic")]:
    ax.axvline(1 - share, color="0.6", linestyle=":")
    ax.text(1 - share, 1.04, name, ha="center", va="bottom")
ax.set(xscale="logit", xlim=shares[[0, -1]], ylim=(-0.03, 1.03))
ticks = [0.1, 0.5, 0.9, 0.99, 0.999]
ax.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
ax.minorticks_off()
ax.set_xlabel("share of the population that is healthy, $q$")
ax.set_ylabel("chance of being ill")
fig.legend(loc="outside lower center", ncols=4, columnspacing=1)
show(fig, "Four S-shaped curves that fall as the healthy share rises.")

# %% [markdown]
# > **Figure (Four switch points).** The chance that each of four samples is
# > ill, against the healthy share of the population that it comes from. The
# > dots are the switch points.
#
# A sample whose dot lies between the dotted lines is called ill in the clinic
# and healthy in screening, and each label is the best one where it is made.
#
# Another training set would have drawn other curves. The resamples
# [measure by how much](sure_loss.ipynb), and `assess` gives each probability
# with a range for that sampling error.

# %%
population = {"healthy": 1 - screening, "ill": screening}
found = model.assess(X_test[chosen], population, confidence=0.95)
columns = {
    "chance of being ill": found.probabilities[:, 1],
    "at least": found.low[:, 1],
    "at most": found.high[:, 1],
}
assert own_data or (found.high - found.low).max() > 0.2
pd.DataFrame(columns, list("ABCD")).round(3)

# %% [markdown]
# > **Table (The four samples in screening).** Each sample's chance of being
# > ill at the screening prevalence, with its 95% range.
#
# It takes a large ratio to outweigh so low a prevalence, and large ratios are
# the ones that a few hundred rows measure worst.
#
# ### The same switch points from labels alone
#
# We found the switch points by moving a threshold on a score. The paper asks
# for less: we retrain at each prevalence, and watch only the label. That works
# even for a support vector machine, whose hinge loss
# [gives no probabilities at all](links.ipynb), and it puts the samples in
# nearly the same order.
#
# <!-- site-only -->
#
# To see this, we compare the ranks that the two methods give the test rows.

# %%
svm = make_pipeline(StandardScaler(), SVC())
grid = log_odds_grid(17, 4)
by_labels = SwitchingClassifier(
    svm, method="refit", grid=grid, cv=None, resamples=0
)
by_labels.fit(X_train, y_train)

agreement, _ = spearmanr(by_labels.predict_proba(X_test)[:, 1], log_ratio)
non_monotone = ~by_labels.ratio_bounds(X_test).monotone
assert own_data or agreement > 0.8
print(f"Rank correlation of the two methods: {agreement:.2f}")
print(f"Labels that switch more than once: {non_monotone.mean():.0%}")

# %% [markdown]
# With two classes there is one ratio and nothing for it to contradict, so a
# label that switches more than once is the only fault that the labels can
# show. With three classes, `ratio_bounds` also checks that the [ratios agree
# around each cycle](consistency.ipynb); Exercise 3 tries it.
#
# ## The same test where the disease is rare
#
# *Sensitivity* is the share of ill samples that a rule catches, and
# *specificity* the share of healthy ones that it clears. They depend on the
# densities and the rule alone, so we can measure them on the test rows and
# carry them to any population. The meaning of a positive result does change.
# Write $\chi=1-q$ for the prevalence of the ill, which earlier chapters would
# call $\chi_2$. The true and the false positives make up these shares of the
# population:
#
# $$
# \begin{aligned}
# T &= \chi\cdot\text{sensitivity}, \\
# F &= (1-\chi)(1-\text{specificity}).
# \end{aligned}
# $$
#
# So a positive result is true with the chance $T/(T+F)$, its *positive
# predictive value*. Take 10,000 people from the screening population, and
# compare two rules: the clinic's, unchanged, and the one that is told the new
# prevalence.
#
# The two rates come from only a few hundred test rows, so each has a 95%
# interval. We get a cautious interval for the predictive value by putting both
# rates at their lower ends, and then both at their upper ends.


# %%
def outcomes(positive, chi, people=10_000):
    """What calls on the test rows come to where a share chi is ill."""
    caught = people * chi * positive[ill].mean()
    alarms = people * (1 - chi) * positive[~ill].mean()
    missed = people * chi - caught
    return {"caught": caught, "missed": missed, "false positives": alarms}


def predictive_value(positive, chi):
    """The chance that a positive result is true, and its interval."""
    found = positive[ill]
    cleared = ~positive[~ill]
    sensitivity = np.r_[found.mean(), wilson_interval(found.sum(), len(found))]
    specificity = np.r_[
        cleared.mean(), wilson_interval(cleared.sum(), len(cleared))
    ]
    true = chi * sensitivity
    false = (1 - chi) * (1 - specificity)
    return true / (true + false)


rules = {
    "the clinic's rule": model.predict(X_test) == "ill",
    "told the prevalence": model.predict(X_test, population) == "ill",
}
table = pd.DataFrame([outcomes(r, screening) for r in rules.values()], rules)
errors = table["missed"] + table["false positives"]
assert own_data or errors.iloc[1] < errors.iloc[0]
values = [predictive_value(rule, screening) for rule in rules.values()]
values = pd.DataFrame(
    values, rules, ["predictive value", "at least", "at most"]
)
assert own_data or values["at least"].iloc[1] < 0.5
table.map("{:.0f}".format).join(values.map("{:.2f}".format)).T

# %% [markdown]
# > **Table (Ten thousand people screened).** What each rule does at the
# > screening prevalence, if it keeps the rates that it had on the test rows.
# > The last two rows are the interval of the predictive value.
#
# Under the clinic's rule, most positive results are false positives. When it
# is told the prevalence, the model makes far fewer errors, but it does so by
# missing more of the cancers. The Bayes classifier counts both mistakes alike,
# which no screening programme would do. Exercise 1 gives a miss a higher cost.
#
# The second rule's predictive value looks excellent, but its interval shows
# how little we know. Its false positives rest on the few healthy test rows
# that were called ill, perhaps on none, and each such row stands for dozens of
# people. The data cannot rule out that most of its positive results are false.

# %% tags=["hide-input"]
alarms = rules["told the prevalence"][~ill]
rates = np.array(wilson_interval(alarms.sum(), len(alarms)))
low, high = np.abs(10_000 * (1 - screening) * rates)
print(f"{alarms.sum()} of {len(alarms)} healthy test rows were called ill.")
print(f"That allows {low:.0f} to {high:.0f} false positives in 10,000.")

# %% [markdown]
# It takes thousands of healthy controls to vouch for a test where one person
# in a hundred is ill, and no method can do without them.
#
# ## When nobody knows the prevalence
#
# So far we were told $\chi$. In a new population it is the very thing that we
# want to know, and the share of positive results is a poor guess, since it
# counts the false positives too. Finding it from unlabelled samples is known
# as *quantification*.
#
# Suppose that only the prevalence has changed (label
# shift). Then the new samples have the density $(1-\chi)P_1+\chi P_2$. Take
# any score $g(r)$, with the mean $M_j$ in class $j$ and the mean $\bar g$ in
# the new population. Then
#
# $$
# \begin{aligned}
# \bar g &= (1-\chi)\,M_1+\chi\,M_2, \\
# \bar g - M_1 &= \chi\,(M_2-M_1), \\
# \chi &= \frac{\bar g - M_1}{M_2 - M_1}.
# \end{aligned}
# $$
#
# `estimate_prevalence` builds on this. It takes a posterior for $g$, and
# measures $M_1$ and $M_2$ on the rows left out during the fit. All three means
# are uncertain, and its interval counts all three.
#
# We simulate surveys by drawing from the test rows. That uses each row many
# times, like a donor who keeps coming back, and we pass `groups` so that the
# interval allows for it.

# %%
rng = np.random.default_rng(seed)


def survey(chi, size=survey_size):
    """Test rows, drawn with replacement so that a share chi is ill."""
    chances = np.where(ill, chi / ill.sum(), (1 - chi) / (~ill).sum())
    return rng.choice(len(ill), size, p=chances)


surveys = []
for chi in (screening, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95):
    rows = survey(chi)
    result = model.estimate_prevalence(X_test[rows], groups=rows)
    positives = rules["the clinic's rule"][rows].mean()
    surveys.append([chi, positives, result.estimate[1], *result.interval[1]])
truth, positives, estimate, low, high = np.transpose(surveys)
held = (low <= truth) & (truth <= high)
assert own_data or held.sum() >= len(held) - 2
headings = ["true share", "positives", "estimate", "at least", "at most"]
pd.DataFrame(surveys, columns=headings).set_index("true share").round(3)

# %% [markdown]
# > **Table (Seven surveys).** The share that is ill, the share that the
# > clinic's rule calls positive, and the estimate with its 95% interval.

# %% tags=["hide-input"]
fig, ax = plt.subplots()
ax.axhline(0, color="0.6", linestyle="--", linewidth=1)
ax.errorbar(
    truth,
    estimate - truth,
    [estimate - low, high - estimate],
    fmt="o",
    capsize=3,
    color=COLORS[2],
    label="estimate, with its 95% interval",
)
ax.plot(truth, positives - truth, "x:", color="k", label="share of positives")
ax.set(xlabel=r"true share that is ill, $\chi$", ylabel="guess minus truth")
fig.legend(loc="outside upper center", ncols=2)
show(fig, "The errors of two guesses, against the true prevalence.")
print(f"Intervals that hold the truth: {held.sum()} of {len(held)}")

# %% [markdown]
# > **Figure (Two guesses at the prevalence).** The error of each guess in the
# > seven surveys. An interval holds the truth if it meets the dashed line.
#
# The share of positives leans towards the middle: too high where the disease
# is rare, and too low where it is common. The estimate corrects for that, at
# the price of some noise of its own.
#
# The first row of the table needs care. Its interval has a useful upper end,
# but it starts at or near zero. A training set of this size can show that the
# disease is rare, but not how rare, so one should always quote the interval.
#
# ## When more than the prevalence has changed
#
# Everything above assumed that $P_1$ and $P_2$ stay the same. Now suppose
# that the screening lab's instrument is out of adjustment, and reads every
# measurement off by 40% of the gap from the healthy mean to the ill one.

# %%
rows = survey(screening)
gap = X_test[ill].mean(axis=0) - X_test[~ill].mean(axis=0)
sound = model.estimate_prevalence(X_test[rows], groups=rows)
drifted = model.estimate_prevalence(X_test[rows] + 0.4 * gap, groups=rows)

for name, result in {"as trained": sound, "drifted": drifted}.items():
    check = "passes" if result.mixture_p_value >= 0.01 else "fails"
    share = result.estimate[1]
    print(f"{name}: {share:.0%} are estimated ill; the mixture check {check}")
assert own_data or drifted.mixture_p_value < 0.01
assert own_data or drifted.estimate[1] > sound.estimate[1] + 0.05

# %% [markdown]
# The estimate reports an epidemic. But no mixture of the two training classes
# has scores spread like these, with so many of them between the two classes.
# `estimate_prevalence` tests for that, and warns. This *mixture check* can
# only refute. A fault that made some healthy samples look exactly like ill
# ones would pass, as it would pass any check without labels.
#
# The formula for $\chi$ has one more weak spot: it divides by $M_2-M_1$. A
# test that cannot tell the classes apart says nothing about their shares,
# however many people take it. We can make such a test by shuffling the labels.

# %%
useless = SwitchingClassifier(resamples=0, random_state=seed)
useless.fit(X_train, rng.permutation(y_train))
result = useless.estimate_prevalence(X_test)
assert own_data or np.ptp(result.interval[1]) > 0.9
print("Interval for the share that is ill:", result.interval[1].round(2))
print(*(text for text in result.warnings if "apart" in text))

# %% [markdown]
# ## Your own assay
#
# Replace `X` and `y` above by a table of numbers without gaps and a label for
# each row, and run the chapter again. Set `disease` if your rarest class is
# not the one to screen for. The figures and tables are then about your data;
# the prose is still about ours, and its checks are skipped. The
# [manual](../book/estimator.md) covers other models, repeat donors, survey
# weights and models that are already trained. If your data is a spreadsheet,
# [`companion audit`](audit.ipynb) does it all and writes a report.
#
# > **Take-away.** A probability is a density ratio and a prevalence put
# > together, and only the ratio belongs to the test. Carry the ratio to the
# > new population, estimate the prevalence there, and check that the new data
# > is a mixture of what you trained on. Where the disease is rare, the number
# > of healthy controls limits what you can claim.
#
# ## Exercises
#
# > **Exercise 1.** Suppose that a missed cancer is 20 times as bad as a false
# > positive. Show that the rule of least cost is the Bayes classifier at
# > another prevalence, and find what it does in screening.

# %% [markdown] tags=["solution"]
# **Solution.** Calling a sample healthy costs $20\,p_2$ on average, and
# calling it ill costs $p_1$. So we should say "ill" when
#
# $$
# \begin{aligned}
# 20\,p_2 &> p_1, \\
# 20\,\chi P_2 &> (1-\chi)\,P_1, \\
# \frac{20\,\chi}{1-\chi}\,R_{12} &> 1.
# \end{aligned}
# $$
#
# That is the Bayes classifier of a population whose odds of illness are 20
# times as high. It lies between the two rules of the text, in cases caught and
# in false positives, as long as those odds stay below the clinic's.

# %% tags=["solution"]
as_if = expit(logit(screening) + np.log(20))
positive = model.predict(X_test, [1 - as_if, as_if]) == "ill"
p = model.predict_proba(X_test, population)
assert np.array_equal(positive, 20 * p[:, 1] > p[:, 0])
print(f"As if {as_if:.0%} were ill, among 10,000 people:")
for name, count in outcomes(positive, screening).items():
    print(f"{count:6.0f} {name}")

# %% [markdown]
# > **Exercise 2.** Does a survey a hundred times as large give an interval a
# > tenth as wide? Leave out `groups`, as if every row were a new person.

# %% [markdown] tags=["solution"]
# **Solution.** It does not. The estimate rests on three means. A larger survey
# shrinks the error of $\bar g$ as one over the square root of its size, but
# $M_1$ and $M_2$ come from the training rows, and their errors remain. The
# width levels off at what they allow, and only more labelled samples can lower
# it further.

# %% tags=["solution"]
widths = {}
for size in (300, 3000, 30_000):
    result = model.estimate_prevalence(X_test[survey(0.2, size)])
    widths[size] = np.ptp(result.interval[1])
    print(f"{size:6} people: the interval is {widths[size]:.2f} wide")
assert own_data or widths[300] / 4 < widths[30_000] < widths[300]

# %% [markdown]
# > **Exercise 3.** scikit-learn's wine data has three classes. Fit half of it,
# > count the inconsistent rows in the other half, and ask for one's reason. Is
# > the label in doubt there? How many of the flags are more than chance?

# %% [markdown] tags=["solution"]
# **Solution.** Mostly the label is not in doubt. A wine that is plainly of one
# class is like nothing that the other two classes' model has seen, so their
# ratio is spurious, and the flag concerns the small probabilities. With some
# thirty wines a class, the ratios are also far less sure than the grid's steps
# suggest. Once `confidence` widens them by their sampling error, no flag is
# left: these rows cannot show that the model is wrong.

# %% tags=["solution"]
wines, growers = load_wine(return_X_y=True)
three = SwitchingClassifier(resamples=20, random_state=0)
three.fit(wines[::2], growers[::2])
found = three.assess(wines[1::2], confidence=0.95)
flagged = np.flatnonzero(~found.grid_bounds.consistent)
right = found.probabilities.argmax(axis=1) == growers[1::2]
assert right[flagged].mean() > 0.5 and found.bounds.consistent.all()
print(f"{len(flagged)} of {len(right)} rows are inconsistent on the grid")
print(f"{right[flagged].sum()} of those are labelled correctly")
print(found.grid_bounds.reason(flagged[0], names=["1", "2", "3"]))

# %% [markdown]
# ## Further reading
#
# [Saerens, Latinne and Decaestecker](../book/bibliography.md#saerens-2002)
# adjust a classifier's probabilities to a new prevalence, and estimate that
# prevalence. [Elkan](../book/bibliography.md#elkan-2001) ties prevalences to
# costs, as Exercise 1 does. [Rogan and
# Gladen](../book/bibliography.md#rogan-1978) correct the share of positive
# results by the same formula, with a call as the score. Matching mean
# probabilities is the method of [Bella and
# others](../book/bibliography.md#bella-2010), and our recalibration extends
# [Platt's](../book/bibliography.md#platt-1999).
