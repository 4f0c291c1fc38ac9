# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does a language model obey the law of total probability?
#
# The black box that most of us have to hand is a language model. It needs no
# training: we name two classes, and it picks one. The paper's method asks two
# things of such a system. Its label must move with the prevalence, and the
# ratios from different pairs must multiply. **Does a language model do
# either?** We put the question to three small ones. They ignore a
# prevalence that is stated, one of them partly follows one that is shown, and
# their pairs do not multiply. That says nothing of large models.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - test whether a prompt can set a model's prevalence;
# > - tell contradictions between pairs from a taste for the first option;
# > - judge whether asking about pairs is worth its cost, on your own model.

# %% tags=["parameters"]
model = None  # your own model: a name on the Hugging Face hub, or a folder; None uses stored answers
texts = None  # for your model, a CSV file with the columns text and label; None uses our queries
per_class = 40  # for your model, the most test texts to take from each class (6 to 10,000)
device = "auto"  # for your model: auto, cpu, cuda or mps

# %%
import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logit
from scipy.stats import rankdata, sem

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.language import collect, read_texts, stored_answers
from companion.metrics import most_probable
from companion.parameters import (
    check_parameters,
    choice,
    integer,
    optional,
    optional_path,
)
from companion.plots import show, use_style
from companion.theory import pairwise_posterior, total_probability_defect

check_parameters(
    globals(),
    model=optional(str),
    texts=optional_path,
    per_class=integer(6, 10_000),
    device=choice("auto", "cpu", "cuda", "mps"),
)
if texts and not model:
    raise ValueError("Name a model too: the stored answers are to our texts.")
use_style()

# %% [markdown]
# ## The questions
#
# The texts are short queries to a virtual assistant, which crowd workers wrote
# for [Larson and others](../book/bibliography.md#larson-2019). There are four
# classes, in two close couples: banking and credit cards, travel and driving.
# The models are flan-t5-small, flan-t5-base and SmolLM2-135M-Instruct.
#
# Each query is put to a model with every pair of classes in both orders, and
# four more times with all the classes on offer. We let it write nothing.
# We read its probability for the first token of each class's name, and the
# likelier option is its label. These probabilities are more than a black box
# would give, and they let us see responses too weak to change a label.
#
# `benchmarks/language_models.py` collected the answers, and stored them with
# each prompt and each model's revision. All else is computed here.

# %% tags=["hide-input"]
if model:
    runs = [collect(model, read_texts(texts), device, test=per_class)]
    print("The tables are your model's. The prose is about our three.")
else:
    runs = stored_answers()
runs = {run.record["model"].split("/")[-1]: run for run in runs}
tests = {name: run.plain("test") for name, run in runs.items()}

any_run = next(iter(runs.values()))
K = len(any_run.record["classes"])
even = np.full(K, 1 / K)
for split in ("validation", "test"):
    print(len(any_run.plain(split).truth), split, "texts")
asked = any_run.table
for wording, prompts in asked.groupby("wording", sort=False)["prompt"]:
    print(f"\nThe wording '{wording}':\n{prompts.iloc[0]}")

# %% [markdown]
# The wording matters, so to compare pairs we give each model the one that it
# answers best on the validation queries. The trials of the prevalence use all
# three. In every table, the number after ± is one standard error.


# %% tags=["hide-input"]
def mean(values, form=".2f"):
    return f"{np.mean(values):{form}} ± {sem(values):{form.lstrip('+')}}"


def percent(values):
    return mean(100 * np.asarray(values), ".0f")


def table(measure):
    columns = {name: measure(name) for name in runs}
    return pd.DataFrame(columns).rename(columns=short)


def short(name):
    return name.removesuffix("-135M-Instruct")


def preliminaries(name):
    record = runs[name].record
    rows = {
        f"'{wording}', % right": f"{100 * share:.0f}"
        for wording, share in record["validation_accuracy"].items()
    }
    rows["Chosen"] = record["wording"]
    j, k = np.nonzero(1 - np.eye(K))
    said = tests[name].said[:, j, k]
    neither = (said != j) & (said != k)
    rows["% that name neither"] = percent(neither.mean(axis=1))
    return rows


table(preliminaries)

# %% [markdown]
# > **Table (Three wordings).** How often the likeliest option is right, in the
# > validation questions that offer the true class; guessing would get 40%.
# > The last row is the share
# > of test questions on a pair to which the model, left free, would begin
# > with neither option.
#
# These are weak classifiers, and the best wording differs between them. Left
# free, they often name neither option, and SmolLM2 nearly never names one. So
# what follows concerns a *forced* choice.
#
# ## Does the label move with the prevalence?
#
# Let the first option have the prevalence $q$ and the density $P_1$, and the
# second $1 - q$ and $P_2$. By Bayes' rule, the log odds of the first are
#
# $$
# \log\frac{p_1}{p_2} = \log\frac{q}{1-q} + \log\frac{P_1}{P_2}.
# $$
#
# The last term belongs to the query. So if we change only $q$, the model's log
# odds should rise against those of the prevalence with a **slope of 1**.
#
# A prompt can give the prevalence in two ways. It can *state* it, as in "10%
# of queries are about banking and 90% about travel". Or it can *show* it, by
# six labelled examples of which one, three or five are of the first class.
# A *trial* takes one wording, one ordered pair, its own examples, and a fresh
# test query from each of the two classes. Trials are our independent units.


# %% tags=["hide-input"]
def response(name):
    rows = {}
    for part in ("stated", "shown"):
        shares, log_odds = runs[name].shifted(part)
        slopes = np.polyfit(logit(shares), log_odds.mean(axis=1).T, 1)[0]
        at_least, at_most = log_odds[..., 0] > 0, log_odds[..., -1] > 0
        forwards = (at_most & ~at_least).mean(axis=1)
        backwards = (at_least & ~at_most).mean(axis=1)
        rows[f"{part.title()}: slope"] = mean(slopes)
        rows[f"{part.title()}: % right way"] = percent(forwards)
        rows[f"{part.title()}: % wrong way"] = percent(backwards)
    return rows


print(len(any_run.shifted("stated")[1]), "trials")
table(response)

# %% [markdown]
# > **Table (The response to the prevalence).** The slope, and the shares of
# > queries whose label switches between the least prevalence and the greatest.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(5.6, 3.4), sharey=True)
for ax, part in zip(axes, ("stated", "shown"), strict=True):
    for (name, run), marker in zip(runs.items(), "os^", strict=False):
        shares, log_odds = run.shifted(part)
        change = (log_odds - log_odds[..., shares == 0.5]).mean(axis=1)
        x, y = logit(shares), change.mean(axis=0)
        ax.errorbar(x, y, sem(change), marker=marker, ms=4, label=short(name))
    ax.plot(x, x, "k--", lw=1, label="Bayes' rule")
    ax.set_xticks(x, [f"{100 * q:.0f}" for q in shares])
    ax.set(title=part.title(), xlabel="Prevalence (%)", ylim=(-2.5, 2.5))
axes[0].set_ylabel("Change in log odds")
legend = axes[0].get_legend_handles_labels()
fig.legend(*legend, loc="outside lower center", ncols=2)
show(fig, "Each model's log odds against the prevalence, beside Bayes' rule.")

# %% [markdown]
# > **Figure (Telling and showing).** The mean change in the first option's log
# > odds from its value at 50%, with one standard error. The prevalence is on a
# > scale of log odds.
#
# **Telling them the prevalence does nothing.** Every slope is zero within
# its error, and the few labels that switch go the wrong way about as often as
# the right one. **Showing it does a little.** SmolLM2 moves about half as far
# as it should if the examples' share were the prevalence. That is not far from
# reasonable, since six examples leave the prevalence in doubt (Exercise 3). The
# slopes of the other two are small, and about two standard errors from zero at
# most. Class switching needs each label to turn at the right prevalence, and
# here few turn at all.
#
# A label that holds out against stated odds of 99 to 1 would, if we believed
# it, be at least 99% sure. `companion.RatioBounds.from_labels` looks for signs
# that the labels follow the prevalence at all before it believes that. It needs
# 20 queries or more to tell.

# %% tags=["hide-input"]
for name, run in runs.items():
    shares, log_odds = run.shifted("stated")
    labels = np.where(log_odds > 0, 0, 1).reshape(-1, len(shares))
    with warnings.catch_warnings(record=True, action="always") as caught:
        bounds = RatioBounds.from_labels({(0, 1): labels}, shares)
    posterior = bounds.posterior([0.5, 0.5])
    right = most_probable(posterior) == np.resize([0, 1], len(labels))
    sure = 1 - bounds.uncertainty_bounds([0.5, 0.5])[1]
    print(f"{short(name)}: {right.mean():.0%} right,", end=" ")
    print(f"claims {sure.mean():.0%} or more", "(warned)" * bool(caught))

# %% [markdown]
# It finds none, warns, and claims no confidence beyond an even chance. Taken at
# face value, the same labels would have claimed near certainty at an accuracy
# of about two in three, or less.
#
# ## Do the pairs multiply?
#
# Since our prompts hardly set the prevalence, we set it ourselves, by taking a
# model's log odds of $k$ against $j$ as $\log R_{jk}$. True ratios obey
# Eq. 26, so for any three classes the *discrepancy*
#
# $$
# d = \log R_{ij} + \log R_{jk} - \log R_{ik}
# $$
#
# is zero. Where it is not, the posteriors of Eq. 21 add up to less than 1, and
# the [law of total probability](consistency.ipynb#the-law-of-total-probability)
# fails. A liking for some class's name does no harm here, since it cancels.
#
# A liking for whichever option comes first does harm. Call the mean of the two
# orders' log ratios $m$, and half their difference $h$, so that one order
# gives $m + h$ and the other $m - h$. If we pick each pair's order by a coin,
# the cross terms average to zero, and
#
# $$
# \mathrm{E}[d^2] = d_m^2 + h_{ij}^2 + h_{jk}^2 + h_{ik}^2,
# $$
#
# where $d_m$ is the discrepancy of the means. This splits the fault into a part
# that is only the order, and a part that is not.

# %%
first, second = np.triu_indices(K, 1)


def by_order(gap):
    forth, back = gap, -gap.swapaxes(1, 2)
    return (forth + back) / 2, (forth - back) / 2


# %% tags=["hide-input"]
def order_share(m, h):
    a, b, c = np.array(list(combinations(range(K), 3))).T
    rest = ((m[:, a, b] + m[:, b, c] - m[:, a, c]) ** 2).sum(axis=1)
    order = (h[:, a, b] ** 2 + h[:, b, c] ** 2 + h[:, a, c] ** 2).sum(axis=1)
    whole = order + rest
    share = order.sum() / whole.sum()
    # The standard error of a ratio of two means, by the delta method.
    return percent(share + (order - share * whole) / whole.mean())


def contradictions(log_R):
    by_pair = log_R[:, first, second].T
    winners = np.where(by_pair > 0, second[:, None], first[:, None])
    judged = RatioBounds.from_labels(winners, [0.5])
    binned = RatioBounds.from_log_ratios(by_pair, uniform_grid())
    missing = total_probability_defect(log_R, even, log=True)
    return {
        "% with a circle": percent(~judged.consistent),
        "% inconsistent": percent(~binned.consistent),
        "% of probability lost": mean(100 * missing, ".1f"),
    }


def multiplying(name):
    m, h = by_order(tests[name].gap)
    coins = np.triu(np.random.default_rng(0).choice([-1, 1], h.shape))
    one_order = m + h * coins - (h * coins).swapaxes(1, 2)
    flips = (np.abs(h) > np.abs(m))[:, first, second]
    rows = {"% of labels that flip": percent(flips.mean(axis=1))}
    rows["% of d² from the order"] = order_share(m, h)
    for orders, log_R in {"One order": one_order, "Both": m}.items():
        for key, value in contradictions(log_R).items():
            rows[f"{orders}: {key}"] = value
    return rows


table(multiplying)

# %% [markdown]
# > **Table (Contradictions on the test queries).** A label flips if it changes
# > with the order. A query has a circle if its labels alone go round, as in A
# > over B over C over A. Inconsistency is judged on the paper's grid of 99
# > prevalences. The probability lost is 1 minus the sum in Eq. 25.
#
# The pairs do not multiply, and for two different reasons.
#
# - **SmolLM2 mostly answers by position.** Swapping the options flips about
#   half of its labels, and the order accounts for nearly all of the
#   discrepancy. Asking in both orders removes almost every circle.
# - **The flan-t5 models hardly mind the order** in this wording. Most of their
#   discrepancy is left when both orders are averaged, so it lies in what they
#   make of the pairs.
#
# Even with both orders, from nearly half to nearly all of the queries are
# inconsistent. But the grid is fine, and the contradictions are mostly small:
# on average they lose at most a few percent of the probability. The verdict
# says that a contradiction exists, and not that it matters.
#
# ## Are the pairs worth asking?
#
# Twelve questions on pairs might still give a better answer than one question
# with all the classes. We [couple](coupling.ipynb) the pairs by Eq. 21, and
# rescale the result to sum to 1. As a control we also average the four
# questions with all the classes, which evens out the order and uses no pairs.
#
# Each method is scored as it stands, and after recalibration. That multiplies
# its log probabilities by one factor and adds a constant for each class, all
# fitted on the validation queries.


# %%
def methods(answers):
    m, _ = by_order(answers.gap)
    coupled = np.log(pairwise_posterior(m, even, log=True))
    return {
        "One question": answers.together,
        "Averaged": answers.together.mean(axis=1, keepdims=True),
        "Pairs": coupled[:, None],
    }


# %% tags=["hide-input"]
def log_loss(scores, truth):
    log_p = log_softmax(scores, axis=-1)
    return -log_p[np.arange(len(truth)), :, truth].mean(axis=1)


def recalibration(scores, truth):
    def penalised(x):
        loss = log_loss(np.exp(x[0]) * scores + x[1:], truth)
        return loss.sum() + (x**2).sum() / 50  # a weak prior keeps x finite

    x = minimize(penalised, np.zeros(K + 1), jac="3-point").x
    return lambda new: np.exp(x[0]) * new + x[1:]


def scored(name, recalibrated):
    validation, truth = runs[name].plain("validation"), tests[name].truth
    right, loss = {}, {}
    for method, scores in methods(tests[name]).items():
        if recalibrated:
            fit = recalibration(methods(validation)[method], validation.truth)
            scores = fit(scores)
        chosen = scores.round(9).argmax(axis=-1)
        right[method] = 100 * (chosen == truth[:, None]).mean(axis=1)
        loss[method] = log_loss(scores, truth)

    rows = {}
    kinds = [("% right", right, ".0f"), ("Log loss", loss, ".2f")]
    for kind, found, form in kinds:
        rows[f"{kind}: one question"] = mean(found["One question"], form)
        for method in ("Averaged", "Pairs"):
            gain = found[method] - found["One question"]
            rows[f"{kind}: {method.lower()}"] = mean(gain, "+" + form)
    return rows


table(lambda name: scored(name, recalibrated=False))

# %% [markdown]
# > **Table (Before recalibration).** The rows with a sign are differences from
# > one question, query by query. A lower log loss is better.

# %% tags=["hide-input"]
table(lambda name: scored(name, recalibrated=True))

# %% [markdown]
# > **Table (After recalibration).** The same. The standard errors leave out the
# > chance in the choice of validation queries.
#
# **For accuracy, the pairs were not worth their cost.** They give the flan-t5
# models no gain. They do help SmolLM2, but so does the control, by as much or
# more, with a third as many questions. That gain comes from evening out the
# order. The one result in their favour is flan-t5-base's log loss, which is
# lower with pairs, and by much less once both methods are recalibrated.
#
# Recalibration itself does far more for the flan-t5 models than any way of
# asking. Compare the first rows of the two tables.

# %% tags=["hide-input"]
# The findings of this chapter, as checks on the stored answers.
if not model:
    moves = table(response).map(lambda cell: float(cell.split()[0]))
    assert (moves.loc["Stated: slope"].abs() < 0.05).all()
    assert (moves.loc["Shown: slope"] < 0.7).all()
    pairs = table(multiplying).map(lambda cell: float(cell.split()[0]))
    assert (pairs.loc["Both: % inconsistent"] > 40).all()
    assert (pairs.loc["Both: % of probability lost"] < 3).all()
    for name in runs:
        right = scored(name, recalibrated=True)
        gains = [right[f"% right: {way}"] for way in ("pairs", "averaged")]
        by_pairs, by_control = (float(gain.split()[0]) for gain in gains)
        assert by_pairs <= by_control

# %% [markdown]
# ## Try your own model
#
# Install `transformers`, and name any causal or encoder-decoder model. It runs
# on a GPU if you have one, and an interrupted run resumes.
#
# ```bash
# pip install "transformers>=5.27"
# papermill language_model.ipynb out.ipynb \
#     -p model google/flan-t5-small -p texts mine.csv
# ```
#
# The file needs the columns `text` and `label`, with three or more classes and
# at least 12 texts in each. The labels are shown to the model as the options,
# so make them plain words that begin differently. If your model gives only
# text, as many services do, log its answers and follow
# [the recipe for hard labels](hard_labels.ipynb).
#
# > **Take-away.** These three small models ignore a prevalence that the prompt
# > states, and only one clearly follows one that it shows. Their pairs contradict
# > each other, which can be seen without any true class. Before you trust a
# > model's probabilities, ask in more than one order, and recalibrate on a
# > few labelled texts.
#
# ## Exercises
#
# > **Exercise 1.** We tested each model in one wording. On the validation
# > queries, how much of the discrepancy is due to the order in each of the
# > three?

# %% [markdown] tags=["solution"]
# **Solution.** It depends on the wording as much as on the model. In two of
# the three, the order makes most of flan-t5-small's discrepancy too. So a
# finding about one prompt is not a finding about the model.

# %% tags=["solution"]
for name, run in runs.items():
    print(short(name))
    for wording in run.record["validation_accuracy"]:
        m, h = by_order(run.plain("validation", wording).gap)
        print(f"  {wording}: {order_share(m, h)}%")

# %% [markdown]
# > **Exercise 2.** A contradiction can be seen without the true class. Does the
# > [sure loss](sure_loss.ipynb) point to the queries that the pairs get wrong?
# > Compare it with low confidence.

# %% [markdown] tags=["solution"]
# **Solution.** We rank the queries by each sign, and find the chance that a
# wrong one ranks above a right one. This is the area under the ROC curve, and
# is 0.5 for a useless sign. Resampling the queries gives its standard error.
# The sure loss is a little better than guessing, and for each model low
# confidence is better still, as it was [on the digits](methods.ipynb).


# %% tags=["solution"]
def area(sign, wrong):
    ranks = rankdata(sign.round(9))
    return 0.5 + (ranks[wrong].mean() - ranks[~wrong].mean()) / len(sign)


rng = np.random.default_rng(0)
for name, answers in tests.items():
    m, _ = by_order(answers.gap)
    bounds = RatioBounds.from_log_ratios(m[:, first, second].T)
    posterior = bounds.posterior(even)
    wrong = most_probable(posterior) != answers.truth
    if min(wrong.sum(), (~wrong).sum()) < 10:
        print(short(name), "has too few wrong labels, or right, to tell.")
        continue
    signs = {
        "sure loss": bounds.sure_loss(even),
        "low confidence": 1 - posterior.max(axis=1),
    }
    draws = rng.integers(len(wrong), size=(200, len(wrong)))
    print(short(name))
    for kind, sign in signs.items():
        error = np.std([area(sign[rows], wrong[rows]) for rows in draws])
        print(f"  {kind}: {area(sign, wrong):.2f} ± {error:.2f}")

# %% [markdown]
# > **Exercise 3.** Six examples do not fix a prevalence. What slope should a
# > perfect Bayesian show, who at first thinks every prevalence equally likely?

# %% [markdown] tags=["solution"]
# **Solution.** After $k$ examples of the first class among $n$, the chance that
# the next is of that class is $(k+1)/(n+2)$, by Laplace's rule of succession.
# Those odds are nearer to even than the examples' own, so the slope is below 1.
# SmolLM2's is about two standard errors short of it.

# %% tags=["solution"]
k = np.array([1, 3, 5])
slope = np.polyfit(logit(k / 6), logit((k + 1) / 8), 1)[0]
print(f"A perfect Bayesian's slope: {slope:.2f}")

# %% [markdown]
# ## Further reading
#
# [Zhao and others](../book/bibliography.md#zhao-2021) show that a language
# model's answers lean on the format of its prompt, and on the choice and order
# of the examples. They correct for that with a constant for each answer.
# [Saaty](../book/bibliography.md#saaty-1977) tests whether people's judgements
# of pairs multiply.
