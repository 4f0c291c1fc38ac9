# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How inconsistent, and is it chance?
#
# [Definition 14](feasible.ipynb#definition-14) answers yes or no. It gives the same "no" to ratios
# that miss each other narrowly and to ratios that are absurd, and it says "no" more often on a
# finer grid. A user wants to know two more things. **How much does a contradiction matter? And
# could it be due to the chance of a small training set?** Neither question is in the paper. We
# answer the first with a betting argument, and the second with a statistical test.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - turn an inconsistent classifier's odds into bets that win whatever the class;
# > - compute the sure loss, and say why it is zero exactly at consistent points;
# > - explain how those bets are related to Lindley's lemma;
# > - widen the ratios by their sampling error, so that consistency becomes a statistical test;
# > - name the faults that neither the sure loss nor the test can see.

# %% tags=["parameters"]
seed = 0  # seeds the simulated data; any whole number from 0
resamples = 20  # refits that measure the sampling error, 20 to 200
repeats = 2  # training sets behind each row of the comparison, 2 to 50

# %%
import itertools
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linprog
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from companion import RatioBounds, SwitchingClassifier
from companion.parameters import check_parameters, integer
from companion.plots import plot_inconsistent, show, use_style

check_parameters(
    globals(),
    seed=integer(0),
    resamples=integer(20, 200),
    repeats=integer(2, 50),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A Dutch book
#
# Take one sample and three equally common classes. One pairwise classifier says that class 2 is
# twice as likely as class 1. Another says that class 3 is twice as likely as class 2, and the last
# that class 1 is twice as likely as class 3. Each statement is sensible alone, but together they
# form a cycle.
#
# Suppose that the classifiers must accept bets at the odds that they state. A **bet on $j$ against
# $k$** pays 1 if the class is $j$, and nothing if it is $k$. If the class is neither, the bet is
# *called off*, and its price is refunded. Its fair price is the probability of $j$, given that the
# class is $j$ or $k$. So a bet on 1 against 2 costs $1/3$, and so do those on 2 against 3 and on 3
# against 1. A gambler buys a third of each.


# %%
def gains(j, k, price, K):
    """The buyer's gain under each class, from a bet on j against k."""
    gain = np.zeros(K)
    gain[j] = 1 - price
    gain[k] = -price
    return gain


book = pd.DataFrame(columns=["Class is 1", "Class is 2", "Class is 3"])
for j, k in [(0, 1), (1, 2), (2, 0)]:
    book.loc[f"On {j + 1} against {k + 1}"] = gains(j, k, price=1 / 3, K=3) / 3
book.loc["Total"] = book.sum()
assert np.allclose(book.loc["Total"], 1 / 9)
book.round(3)


# %% [markdown]
# > **Table (A Dutch book).** The gambler's gain from a third of each bet. In every column one bet
# > wins $2/9$, one loses $1/9$, and one is called off.
#
# She gains $1/9$ whatever the class, although she knows nothing about the sample. Such a set of
# bets is a **Dutch book**. [De Finetti](../book/bibliography.md#finetti-1937) founded probability
# on the requirement that prices allow none, which he called *coherence*. We shall use the size of
# her gain to say how bad a contradiction is.
#
# ## From intervals to prices
#
# Class switching gives intervals, $\ell_{jk} \le R_{jk} \le h_{jk}$, for the density ratios
# $R_{jk} = P_k/P_j$, so we must first say what price an interval sets. Let $\chi_j > 0$ be the
# prevalence of class $j$, and $p_j$ its posterior probability, which is proportional to
# $\chi_j P_j$. Given that the class is $j$ or $k$, the probability of $k$ is
#
# $$
# \begin{aligned}
# \frac{p_k}{p_j + p_k} &= \frac{\chi_k P_k}{\chi_j P_j + \chi_k P_k} \\
# &= \frac{\chi_k R_{jk}}{\chi_j + \chi_k R_{jk}} \\
# &\ge \frac{\chi_k \ell_{jk}}{\chi_j + \chi_k \ell_{jk}} .
# \end{aligned}
# $$
#
# The first line is Bayes' rule, the second divides by $P_j$, and the third holds because the
# fraction rises with $R_{jk}$. Call the last fraction $a_{jk}$. According to the pair's classifier,
# $j$ then has a probability of at most $1 - a_{jk}$ within the pair, so it is content to sell a bet
# on $j$ against $k$ at that price. As in Definition 14, the classifier gets the benefit of the
# doubt: it sells at the highest price that its interval allows.
#
# The gambler picks **stakes** $s_{jk} \ge 0$, the amounts that she buys of each bet, with a total
# of at most 1. The classifier's **sure loss** is the most that she can be certain to gain.
# Measuring incoherence by a certain loss for each unit staked is the idea of
# [Schervish, Seidenfeld and Kadane](../book/bibliography.md#schervish-2002).
#
# Her problem is a linear program. She chooses the stakes and a number $e$, and maximises $e$
# subject to her gain being at least $e$ under each of the $K$ classes.


# %%
def best_bets(lower, chi):
    """The sure loss at one point, from its K x K lower bounds."""
    K = len(chi)
    bets = []
    for j, k in itertools.permutations(range(K), 2):
        price = chi[j] / (chi[j] + chi[k] * lower[j, k])
        bets.append(gains(j, k, price, K))

    # The unknowns are the stakes, and then e. linprog minimises.
    minus_e = np.append(np.zeros(len(bets)), -1)
    e_less_gain = np.column_stack([-np.transpose(bets), np.ones(K)])
    total_stake = np.append(np.ones(len(bets)), 0)
    constraints = np.vstack([e_less_gain, total_stake])
    limits = np.append(np.zeros(K), 1)
    return -linprog(minus_e, A_ub=constraints, b_ub=limits).fun


even = np.full(3, 1 / 3)
cycle = RatioBounds.from_log_ratios(np.log([[2], [1 / 2], [2]]))
assert np.isclose(best_bets(cycle.lower[0], even), 1 / 9)
print(f"The sure loss of the cycle is {best_bets(cycle.lower[0], even):.3f}.")


# %% [markdown]
# So a third of each bet was the best choice. The same number can be found without searching over
# stakes. If the classes had the probabilities $p$, a bet on $j$ against $k$ would win $a_{jk}$ with
# the probability $p_j$, and lose $1 - a_{jk}$ with the probability $p_k$. Its expected gain would
# be
#
# $$
# g_{jk}(p) = a_{jk}\, p_j - (1 - a_{jk})\, p_k .
# $$
#
# > **Beyond the paper (The sure loss).** With the minimum over all probability vectors $p$, the
# > sure loss is
# >
# > $$
# > \min_p \, \max\Bigl(0,\ \max_{j \ne k} g_{jk}(p)\Bigr) .
# > $$
# >
# > If every prevalence is positive, it is zero exactly at the consistent points.
#
# *Proof.* An average over the classes is never less than its smallest term. So the gambler's gain
# under her worst class equals her expected gain under her worst probability vector $p$, which gives
# the first line:
#
# $$
# \begin{aligned}
# \text{sure loss} &= \max_s \min_p \sum_{j \ne k} s_{jk}\, g_{jk}(p) \\
# &= \min_p \max_s \sum_{j \ne k} s_{jk}\, g_{jk}(p) .
# \end{aligned}
# $$
#
# The second line is the minimax theorem, which applies because the sum is linear in $s$ and in $p$.
# Against a known $p$ she stakes everything on the bet with the largest expected gain, or buys
# nothing if no bet gains. That is the formula.
#
# It is zero exactly when some $p$ has $g_{jk}(p) \le 0$ for every pair. Put $P_j = p_j/\chi_j$.
# These three inequalities then say the same thing:
#
# $$
# \begin{aligned}
# a_{jk}\, p_j &\le (1 - a_{jk})\, p_k , \\
# \chi_k \ell_{jk}\, p_j &\le \chi_j\, p_k , \\
# \ell_{jk} P_j &\le P_k .
# \end{aligned}
# $$
#
# The second is the first times $\chi_j + \chi_k \ell_{jk}$, and the third is the second over
# $\chi_j \chi_k$. (If $\ell_{jk}$ is infinite, then $a_{jk} = 1$, and each is read as $P_j = 0$.)
# The third says that some densities, not all zero, fit every interval, which is consistency.
# $\square$
#
# The formula also says what the number means. It is in units of probability, and it is the least
# $e$ for which some posterior $p$ gives no bet an expected gain above $e$.
# `companion.RatioBounds.sure_loss` computes it for many points at once. We check it against the
# gambler's linear program on random intervals for five classes, and let
# `companion.RatioBounds.winning_bets` spell out the bets on our cycle.

# %%
centres = rng.normal(0, 0.6, (60, 5, 5))
noisy = RatioBounds(np.exp(centres - 0.5), np.exp(centres + 0.5))
chi = np.array([0.1, 0.15, 0.2, 0.25, 0.3])
by_program = np.array([best_bets(lower, chi) for lower in noisy.lower])
assert np.allclose(noisy.sure_loss(chi), by_program, atol=1e-7)
assert ((by_program < 1e-9) == noisy.consistent).all()
assert noisy.consistent.any() and not noisy.consistent.all()

words = cycle.winning_bets(0, even, names=["1", "2", "3"])
print(textwrap.fill(words, 60))


# %% [markdown]
# ### A contradiction among unlikely classes costs little
#
# A pair's classifier has seen only its own two classes. On a sample of some other class its answer
# is nearly spurious, and such answers seldom agree. Unless the other pairs rule both its classes
# out, that can make the point inconsistent. But the gambler must gain *whatever* the class, and if
# the class is outside the cycle, all her bets on the cycle are called off. To see the effect, add a
# fourth class, and let its pairs say that it is from 1 to infinitely many times as dense as the
# others.

# %%
factors = np.array([1, 10, 100, 1000, np.inf])
# The pairs are in the order 12, 13, 14, 23, 24, 34.
ratios = np.transpose([[2, 1 / 2, f, 2, f, f] for f in factors])
four = RatioBounds.from_log_ratios(np.log(ratios))
losses = four.sure_loss(np.full(4, 1 / 4))
assert four.consistent.tolist() == [False, False, False, False, True]
assert (np.diff(losses) < 0).all() and losses[-1] == 0
names = ["1", "10", "100", "1,000", "infinite"]
pd.DataFrame(
    {"Consistent": four.consistent, "Sure loss": losses.round(4)},
    index=pd.Index(names, name="Ratio of class 4"),
)


# %% [markdown]
# > **Table (The same cycle, less and less likely to matter).** The point stays inconsistent until
# > the three classes of the cycle are absent altogether. The sure loss falls gradually as they
# > become unlikely.
#
# The last row shows how consistency differs from de Finetti's coherence. The point is consistent,
# and yet the gambler's three bets still gain $1/9$ under classes 1, 2 and 3, and are called off
# under class 4. She cannot lose, but she is not sure to gain. Coherence for called-off bets forbids
# this too, because it disregards the outcomes in which every bet is called off. Consistency asks
# less: it rules out only a *uniform* sure loss, one that occurs under every class. That is
# deliberate, since [Definition 11](consistency.ipynb#definition-11) leaves the ratios among absent
# classes free.
#
# ## The same argument as Lindley's
#
# Nobody bets with a classifier. But classifiers are trained and judged by a loss, and that comes to
# the same thing. Let a pair's classifier give a score $x$ to the event "$j$ and not $k$". Put
# $E = 1$ if the class is $j$, and $E = 0$ if it is $k$. The classifier has the penalty $f(x, E)$,
# or none if the class is neither. Write $f'$ for the derivative in $x$. By
# [Lindley's lemma](links.ipynb#lindleys-lemma), the score stands for the probability
#
# $$
# \begin{aligned}
# b &= f'(x, 0) / c , \\
# \text{where } c &= f'(x, 0) - f'(x, 1) .
# \end{aligned}
# $$
#
# A larger $x$ means more belief in $j$, so it is penalised more if $E = 0$ and less if $E = 1$.
# Hence $c > 0$. Solve for the two derivatives:
#
# $$
# \begin{aligned}
# f'(x, 0) &= c\, b , \\
# f'(x, 1) &= c\, b - c , \\
# \text{so } f'(x, E) &= -c\, (E - b) .
# \end{aligned}
# $$
#
# Now $E - b$ is the gain from a bet on $j$ against $k$ that was bought at the price $b$. So raising
# $x$ by a small step $\delta$ lowers the penalty by what a stake of $c\,\delta$ on that bet would
# gain. In other words, *changing a score is equivalent to placing a bet at Lindley's probability*.
#
# Suppose that these prices allow a Dutch book, and let $s$ be the gambler's best stakes. Raise each
# pair's $x$ by $\varepsilon s / c$, for a small $\varepsilon$. To first order, the total penalty
# then falls by at least $\varepsilon$ times the sure loss, whatever the class. We try this on the
# cycle, with scores from 0 to 10 and the fourth power of the error as the penalty.


# %%
def penalty(x):
    """The total under each class, where x[j] scores j against the next."""
    as_first_of_pair = (10 - x) ** 4
    as_second_of_pair = np.roll(x, 1) ** 4
    return as_first_of_pair + as_second_of_pair


x = np.full(3, 10 / (1 + 2 ** (1 / 3)))
c = 4 * x**3 + 4 * (10 - x) ** 3
assert np.allclose(4 * x**3 / c, 1 / 3)

epsilon = 0.01
stakes = np.full(3, 1 / 3)
saved = (penalty(x) - penalty(x + epsilon * stakes / c)) / epsilon
assert np.allclose(saved, cycle.sure_loss(even)[0], rtol=1e-3)
print(f"A score of {x[0]:.2f} stands for the probability 1/3.")
print("Penalty saved for each unit of epsilon, by class:", saved.round(3))


# %% [markdown]
# Scores that allow a Dutch book are *inadmissible*: other scores have a lower penalty under every
# class, and we can find them without knowing the class of any sample. Lindley's lemma turns each
# pair's score into a probability. The paper's self-consistency is the further condition that those
# probabilities come from one distribution over all the classes. (It exempts a pair whose classes
# both have the probability zero.)
#
# ## Is it chance?
#
# Each pair is fitted to its own finite sample, so even a right model's ratios never multiply
# exactly. The intervals from a grid allow for binning error, but not for this sampling error. To
# allow for it we need to measure it, and to check the result we need a case whose truth we know.
#
# As in the [last chapter](coupling.ipynb#the-experiment), we fit a logistic regression to each pair
# of normal classes, here three classes in the plane. The model is *right* if the classes have equal
# covariances, and *wrong* if they do not.

# %%
means = [[0, 0], [2, 0], [1, 1.7]]
variances = {
    "right": [[1, 1], [1, 1], [1, 1]],
    "wrong": [[3, 0.2], [0.2, 3], [1, 1]],
}


def draw(case, n):
    """Draw n samples a class, with their classes and true posteriors."""
    laws = list(map(stats.multivariate_normal, means, variances[case]))
    X = np.vstack([law.rvs(n, random_state=rng) for law in laws])
    truth = softmax([law.logpdf(X) for law in laws], axis=0).T
    return X, np.repeat([0, 1, 2], n), truth


# %% [markdown]
# The **standard error** of a log ratio is its standard deviation over training sets. We have only
# one training set, so we *resample* it: we fit again to random halves, and see how far the answer
# moves.
#
# Halves are the right size, for this reason. Let $\sigma^2$ be the variance of the fit to all the
# samples. To a first approximation, that fit is the mean of two independent fits $u$ and $v$ to the
# halves, each of which has the variance $2\sigma^2$. The difference between a half and the whole is
# then
#
# $$
# \begin{aligned}
# u - \frac{u + v}{2} &= \frac{u - v}{2} , \\
# \operatorname{Var} \frac{u - v}{2} &= \frac{2\sigma^2 + 2\sigma^2}{4} = \sigma^2 .
# \end{aligned}
# $$
#
# So a fit to a half differs from the fit to the whole by as much as the latter varies between
# training sets. Here we can check that, since we can draw new training sets at will.


# %%
def log_ratio(X, y, point):
    """log R_12 at a point, from equally many samples of classes 1 and 2."""
    pair = LogisticRegression().fit(X[y < 2], y[y < 2])
    return pair.decision_function(point)[0]


def half(y):
    """The positions of a random half of each class's samples."""
    rows = [rng.permutation(np.flatnonzero(y == k)) for k in range(3)]
    return np.concatenate([part[: len(part) // 2] for part in rows])


point = np.array([[1.5, 0.5]])
X, y, _ = draw("right", 300)
halves = [half(y) for _ in range(100)]
by_halves = np.std([log_ratio(X[rows], y[rows], point) for rows in halves])
fresh = [draw("right", 300)[:2] for _ in range(100)]
by_new_sets = np.std([log_ratio(*data, point) for data in fresh])
assert 2 / 3 < by_halves / by_new_sets < 3 / 2
print(f"Standard error from halves of one training set: {by_halves:.2f}")
print(f"Standard error from new training sets:          {by_new_sets:.2f}")


# %% [markdown]
# The package's estimator, `companion.SwitchingClassifier`, fits a model to each pair, and does this
# resampling if it is given `resamples`. Its method `ratio_bounds(X, confidence=0.95)` then gives
# intervals that extend a few standard errors to either side of each log ratio. It takes more than
# the familiar two, because the standard error is itself estimated, and because a posterior rests on
# several ratios at once.

# %% tags=["nbval-ignore-output"]
model = SwitchingClassifier(resamples=resamples, random_state=seed).fit(X, y)
bounds = model.ratio_bounds(point, confidence=0.95)
low = np.log(bounds.lower[0, 0, 1])
high = np.log(bounds.upper[0, 0, 1])
errors = (high - low) / 2 / by_new_sets
assert 1.2 < errors < 5
true = 2 * point[0, 0] - 2  # log R_12, for these means
print(f"The true log R_12 is {true:.2f}.")
print(f"Its interval is {low:.2f} to {high:.2f},", end=" ")
print(f"or {errors:.1f} standard errors each way.")


# %% [markdown]
# If the true ratios lie in their intervals, then the true densities fit them all, and the point is
# consistent. So an inconsistent point means that some interval has missed, and with a right model
# that is rare. Consistency has thus become a **statistical test**, whose null hypothesis is that
# the pairs are right at this point but for sampling error. We say that the test *flags* the points
# that it finds inconsistent.
#
# We now compare these intervals with those from the grid, on new samples. We also measure their
# *coverage*: how often the bounds on the posteriors hold the true ones, to within 0.005. A flagged
# point has no bounds, and counts as not covered.


# %% tags=["hide-input", "nbval-ignore-output"]
def judge(bounds, truth):
    low, high = bounds.posterior_bounds(even)
    holds = (low - 0.005 <= truth) & (truth <= high + 0.005)
    return {
        "Flagged": 1 - bounds.consistent.mean(),
        "Sure loss": bounds.sure_loss(even).mean(),
        "Coverage": holds.all(axis=1).mean(),
        "Width": np.nanmean(high - low),
    }


records = []
for name, n in itertools.product(variances, [100, 1000]):
    for _ in range(repeats):
        X, y, _ = draw(name, n)
        model = SwitchingClassifier(resamples=resamples, random_state=seed)
        model.fit(X, y)
        X_new, _, truth = draw(name, 500)
        for kind, level in [("grid", None), ("95%", 0.95)]:
            bounds = model.ratio_bounds(X_new, confidence=level)
            case = {"Intervals": kind, "Model": name, "Samples": n}
            records.append(case | judge(bounds, truth))

table = pd.DataFrame(records).groupby(list(case), sort=False).mean()
table = table.loc[["grid", "95%"]]
grid = table.loc["grid"]
test = table.loc["95%"]
assert test.loc["right", "Flagged"].mean() < 0.1
assert test.loc[("wrong", 1000), "Flagged"] > 0.15
assert test.loc["right", "Coverage"].mean() > 0.7
assert (
    grid.loc[("right", 100), "Coverage"] < test.loc[("right", 100), "Coverage"]
)
assert test.loc[("right", 1000), "Width"] < test.loc[("right", 100), "Width"]
table.round({"Flagged": 2, "Sure loss": 4, "Coverage": 2, "Width": 2})

# %% [markdown]
# > **Table (Intervals from the grid and from resampling).** The share of new points that are
# > flagged, their mean sure loss, the coverage, and the mean width of the bounds on a posterior.
# > "Samples" is the number of training samples of each class.
#
# The grid's intervals do not narrow as samples are added, and on a small training set they often
# miss the truth. The 95% intervals are wide when the samples are few, and narrow as more are added.
# They seldom flag the right model, and with enough samples they do flag the wrong one. These rates
# come from only a few training sets, and the [manual](../book/evidence.md#how-often-the-range-holds) has them from many
# more.
#
# To see where the wrong model fails, `companion.plots.plot_inconsistent` draws the points that the
# test flags.

# %% tags=["hide-input", "nbval-ignore-output"]
fig, ax = plt.subplots(figsize=(6, 4.4))
plot_inconsistent(bounds, X_new, even, ax)
show(
    fig,
    "New points of three normal classes in the plane. Consistent ones are "
    "grey, and inconsistent ones are coloured by their sure loss.",
)
losses = bounds.sure_loss(even)
print(f"The test flags {(losses > 0).sum()} of {len(losses)} points,", end=" ")
print(f"and {(losses > 0.01).sum()} have a sure loss over 0.01.")


# %% [markdown]
# > **Figure (Where the wrong model contradicts itself).** New points under the last of the wrong
# > models, with 95% intervals from 1,000 training samples a class. The colour is the part of the
# > sure loss that sampling error does not explain. It is greatest where the classes overlap, and
# > fades where one class dominates.
#
# The two tools are best used together. The test says whether a contradiction is real, and the sure
# loss says whether it is large. No model of real data is exactly right, so with enough samples the
# test will flag many points whose sure loss is too small to matter.
#
# ## What neither can see
#
# Both tools compare the classifier with itself, and never with the true class of a new sample. So
# both miss any error on which the pairs agree. The extreme case is one model for all the classes.
# Its ratios come from one set of probabilities, so they multiply exactly, however wrong they are.
# And even with separate pairs, a point that passes the test need not have the right posterior.

# %% tags=["nbval-ignore-output"]
single = LogisticRegression().fit(X, y)
agreeing = RatioBounds.from_log_densities(single.predict_log_proba(X_new))
error = np.abs(single.predict_proba(X_new) - truth).max(axis=1)
assert not agreeing.sure_loss(even).any() and error.mean() > 0.1
print("One model for all the classes has no sure loss, yet its worst")
print(f"posterior at a point is off by {error.mean():.2f} on average.")

passed = judge(bounds[bounds.consistent], truth[bounds.consistent])
assert passed["Coverage"] < 0.7
print("Where the wrong pairwise model passes the test,", end=" ")
print(f"its coverage is {passed['Coverage']:.0%}.")


# %% [markdown]
# In all, there are four cases in which finding no contradiction means little.
#
# - **The model is wrong.** Resampling shows how far a fit moves, and not how far it is from the
#   truth. The 95% holds only for a right model, and passing the test does not show that the model
#   is right. Check the probabilities against true classes, as the
#   [chapter on methods](methods.ipynb) does.
# - **There are two classes, or one joint model.** No cycle can then arise, so nothing is ever
#   flagged.
# - **There are too few data.** Wide intervals fit almost anything, so report their width beside the
#   result.
# - **The densities have changed.** A new instrument or population can leave the ratios consistent
#   and wrong. The [mixture check](../book/prevalence.md) looks for that.
#
# > **Take-away.** An inconsistent classifier states odds that lose money whatever the class, and
# > the sure loss says how much. Widening the ratios by their sampling error removes the
# > contradictions that chance explains. What is left is evidence that the model is wrong, but
# > finding nothing is no proof that it is right.
#
# ## Exercises
#
# > **Exercise 1.** In the cycle of three equally common classes, let each be $t \ge 1$ times as
# > likely as the one before. Find the sure loss. How large can it be?

# %% [markdown] tags=["solution"]
# **Solution.** Each bet costs $1/(1+t)$. Whatever the class, one bet wins $t/(1+t)$, one loses
# $1/(1+t)$ and one is called off. With a third of each, the gambler gains
#
# $$
# \frac{1}{3} \cdot \frac{t - 1}{t + 1} .
# $$
#
# She can do no better. At $p = (1/3, 1/3, 1/3)$ that is the expected gain of each of these bets,
# and the three opposite bets lose, so the minimum over $p$ is no larger. As $t$ grows the loss
# rises to $1/3$.

# %% tags=["solution"]
t = np.array([1, 2, 10, 1e6])
losses = RatioBounds.from_log_ratios(np.log([t, 1 / t, t])).sure_loss(even)
assert np.allclose(losses, (t - 1) / (t + 1) / 3)
print("Sure losses at t = 1, 2, 10 and a million:", losses.round(3))

# %% [markdown]
# > **Exercise 2.** In the cycle with $t = 2$, each log ratio has the standard error $\sigma$, and
# > we widen it by $2\sigma$ on either side. For which $\sigma$ is the point still flagged?

# %% [markdown] tags=["solution"]
# **Solution.** Round the cycle, each lower bound falls from 2 to $2 e^{-2\sigma}$. The prices
# depend only on those bounds, so this is the cycle of the last exercise with $t = 2 e^{-2\sigma}$.
# It has a sure loss while $t > 1$, that is, for $\sigma < (\log 2)/2$, which is about 0.35. Beyond
# that, equal densities fit all three intervals.

# %% tags=["solution"]
sigmas = np.array([0, 0.2, 0.34, 0.35])
factor = np.exp(2 * sigmas)[:, None, None]
widened = RatioBounds(cycle.lower / factor, cycle.upper * factor)
assert widened.consistent.tolist() == [False, False, False, True]
for sigma, loss in zip(sigmas, widened.sure_loss(even), strict=True):
    print(f"At sigma = {sigma:.2f}, the sure loss is {loss:.3f}.")


# %% [markdown]
# > **Exercise 3.** Whether a point is consistent does not depend on the prevalence. Does its sure
# > loss? Make class 3 of the cycle rarer and rarer.

# %% [markdown] tags=["solution"]
# **Solution.** It does. Choose $p$ to agree with the pairs $(1, 2)$ and $(2, 3)$. Then only the
# bets between classes 1 and 3 can gain. As $\chi_3$ falls, $p_3$ and $a_{13}$ both fall in
# proportion to it, and so do the expected gains of those bets. The sure loss is no larger than they
# are, so it vanishes with $\chi_3$. The contradiction is still there, but it concerns a class that
# hardly occurs. If that rare class is the one you care about, compute the sure loss at equal
# prevalences too.

# %% tags=["solution"]
losses = []
for rare in [1 / 3, 0.01, 0.001]:
    common = (1 - rare) / 2
    losses.append(cycle.sure_loss([common, common, rare])[0])
    print(f"At chi_3 = {rare:.3f}, the sure loss is {losses[-1]:.4f}.")
assert np.isclose(losses[1] / losses[2], 10, rtol=0.1)

# %% [markdown]
# ## Further reading
#
# [De Finetti](../book/bibliography.md#finetti-1937) founded probability on coherent prices, and
# [Schervish, Seidenfeld and Kadane](../book/bibliography.md#schervish-2002) measure how far prices
# fall short of it. [Reid's note](../book/bibliography.md#reid-2011) is the shortest way into
# [Lindley's lemma](../book/bibliography.md#lindley-1982).
