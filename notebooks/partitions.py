# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Classifiers as nested sets
#
# A blood test was tuned in a clinic where half the patients are ill. It is about to be used on the
# general public, where one person in a hundred is. Some results that used to mean "ill" should now
# mean "healthy". **Could any result move the other way?** For the best possible classifier the
# answer is no, and the rest of this book rests on that small fact. To say precisely what it means,
# we must first ask what a classifier is.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - explain why the paper gives a classifier a second input, the prevalence;
# > - move between a classifier and the sets into which it cuts the space;
# > - derive the Bayes classifier, and find it on an ROC curve;
# > - prove that its sets are nested, and test any family of classifiers for the same.

# %% tags=["parameters"]
seed = 0  # seeds the random samples (0 or more)
separation = 1.5  # distance between the means of the classes (0.5 to 3)
spread = 0.6  # standard deviation of class 2; class 1 has 1 (0.3 to 1.5)

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy import stats

from companion import RatioBounds
from companion.grid import bayes_labels, uniform_grid
from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, use_style

check_parameters(
    globals(),
    seed=integer(0),
    separation=number(0.5, 3),
    spread=number(0.3, 1.5),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## What is a classifier?
#
# Picture a population of individuals. Each individual $\omega$ has a true class $C(\omega)$, one of
# $1, \dots, K$, which we cannot see. Each also gives a measurement $r(\omega)$, which we can. The
# set of possible measurements is $\Gamma$.
#
# The population's **test prevalence** is the list $\chi = (\chi_1, \dots, \chi_K)$ of its class
# shares. Shares are never negative and add up to 1. The set of all such lists $q$ is the
# **simplex**, which is a line segment for two classes and a triangle for three:
#
# $$
# \mathrm X^K = \Big\{ q : q_k \ge 0,\ \sum_k q_k = 1 \Big\}. \tag{2}
# $$
#
# Members of class $j$ produce measurements with the density $P_j(r)$. Weight each class by its
# prevalence and add, and we have the density of the whole population's measurements, called the
# **mixture**:
#
# $$
# Q(r; \chi) = \sum_j \chi_j P_j(r). \tag{9}
# $$
#
# Moving a test from the clinic to the public changes $\chi$ and, we assume, leaves the $P_j$ alone.
# What should a classifier be, if it is to stand for these probabilities? The paper's Section 2.1
# considers three answers.
#
# **First answer: a deterministic rule.** In a textbook, a classifier $\hat C$ is a function that
# gives each measurement a label:
#
# $$
# \hat C : \Gamma \to \{1, \dots, K\}. \tag{3}
# $$
#
# We would like the label to be the true class, for every individual:
#
# $$
# \hat C(r(\omega)) = C(\omega). \tag{4}
# $$
#
# Such a *gold standard* exists when no two classes can produce the same measurement. But where
# classes overlap, two people with the same $r$ may be in different classes. A function gives both
# the same label, so it is wrong about one of them, and it has no way to say how often that happens.
#
# **Second answer: a randomised rule.** Give the classifier a random input $\varsigma$, and ask that
# it name each class $j$ exactly as often as that class occurs at $r$. That frequency is the
# posterior $p_j(r)$ of Eq. 1:
#
# $$
# \Pr\big[\hat C(r, \varsigma) = j\big] = p_j(r). \tag{5}
# $$
#
# A model that outputs the probabilities themselves, as a network trained by cross-entropy does, has
# the same aim. This does express the overlap. But the posterior depends on $\chi$, so Eq. 5 can
# hold in one population and fail in the next.
#
# A simulation shows both answers failing. Class 1 is the healthy and class 2 the ill, each with a
# normal density on the real line. We make both rules ideal for the clinic, and then use them in
# both places.

# %%
classes = [stats.norm(0, 1), stats.norm(separation, spread)]


def densities(r):
    return np.column_stack([c.pdf(r) for c in classes])


shares = {}
for place, prevalence in {"Clinic": 0.5, "Public": 0.01}.items():
    ill = rng.random(100_000) < prevalence
    measured = rng.normal(ill * separation, np.where(ill, spread, 1))
    P1, P2 = densities(measured).T
    deterministic = P2 > P1
    randomised = rng.random(len(ill)) < P2 / (P1 + P2)
    shares[place] = {
        "Mislabelled by the deterministic rule": (deterministic != ill).mean(),
        "Truly ill": ill.mean(),
        "Called ill by the randomised rule": randomised.mean(),
    }
shares = pd.DataFrame(shares)

wrong, truly_ill, called_ill = shares.to_numpy()
assert (wrong > 0).all()  # Eq. 4 fails in both places
assert abs(called_ill[0] - truly_ill[0]) < 0.01  # Eq. 5 holds in the clinic
assert called_ill[1] > 1.2 * truly_ill[1]  # and fails in the public
shares.round(3)


# %% [markdown]
# > **Table (Two kinds of classifier in two populations).** Shares of 100,000 simulated people in
# > each place. Both classifiers were made for the clinic.
#
# The deterministic rule makes mistakes even in the clinic, so Eq. 4 fails. The randomised rule
# calls the right share of people ill in the clinic, and far too many among the public, so Eq. 5
# holds in one population only.
#
# **The paper's answer: a family of rules.** What the second answer lacked was the prevalence, so
# make the prevalence an input:
#
# $$
# \hat C : \Gamma \times \mathrm X^K \to \{1, \dots, K\}. \tag{6}
# $$
#
# Now $\hat C(r, q)$ is the label of $r$ in a population with the prevalence $q$. We write $q$ and
# not $\chi$ because it is a variable that we are free to choose, whatever population is in front of
# us. The paper calls it the **affine prevalence**. In practice it is the list of *class weights*
# used in training, and changing it means training again. Every member of the family is
# deterministic, and yet we shall find that together they hold the probabilities.
#
# > **Remark 1 (Two things called a classifier).** The paper uses the word both for one rule, as in
# > Eq. 3, and for a whole family of rules, as in Eq. 6. The arguments tell you which is meant.
#
# ## One picture, read two ways
#
# With two classes, one number fixes the prevalence. Write $\alpha$ for the prevalence of class 1,
# so that $q = (\alpha, 1 - \alpha)$. For each $\alpha$, give each $r$ the class that contributes
# more to the mixture.

# %%
r = np.linspace(-3, 5, 401)
P = densities(r)
grid = uniform_grid(99)  # 0.01, 0.02, ..., 0.99

labels = np.empty((len(r), len(grid)), dtype=int)
for g, q in enumerate(grid):
    labels[:, g] = np.where(q * P[:, 0] >= (1 - q) * P[:, 1], 0, 1)


# %% tags=["hide-input"]
def draw_labels(ax, table):
    look = {"cmap": ListedColormap(COLORS[:2]), "vmin": 0, "vmax": 1}
    ax.pcolormesh(r, grid, table.T, alpha=0.45, rasterized=True, **look)
    ax.set(xlabel="measurement $r$", ylim=(0, 1))
    ax.set_ylabel(r"prevalence $\alpha$ of class 1")
    keys = [Patch(color=color, alpha=0.45) for color in COLORS[:2]]
    names = ["labelled 1", "labelled 2"]
    ax.figure.legend(keys, names, loc="outside lower center", ncols=2)


fig, (top, bottom) = plt.subplots(
    2, 1, figsize=(5.4, 5), sharex=True, height_ratios=[1, 2]
)
for j, style in enumerate(["-", "--"]):
    top.plot(r, P[:, j], style, color=COLORS[j], label=f"$P_{j + 1}$")
top.set(ylabel="density")
top.legend()
draw_labels(bottom, labels)
bottom.axhline(0.5, color="black", linestyle="--", linewidth=1)
between = (r > -1) & (r < separation + 0.5)
point = r[between][abs(np.log(P[between, 1] / P[between, 0])).argmin()]
bottom.axvline(point, color="black", linestyle=":", linewidth=1.5)
bottom.text(-2.9, 0.52, "one population")
bottom.text(point - 0.08, 0.92, "one point", ha="right")
show(
    fig,
    "Above, two normal densities. Below, the label of each "
    "measurement at each prevalence: the region of class 2 shrinks as "
    "class 1 becomes commoner.",
)
for g in [9, 49, 89]:
    share = labels[:, g].mean()
    print(f"At alpha = {grid[g]:.1f}, {share:.0%} of the range is labelled 2.")


# %% [markdown]
# > **Figure (A family of classifiers).** Above, the two densities. Below, the label $\hat C(r, q)$
# > of every measurement at every prevalence.
#
# Read the lower panel *across*, along the dashed line, and you see one ordinary classifier: it cuts
# the line into a part labelled 1 and a part labelled 2. Read it *upwards*, along the dotted line,
# and you see what happens to one point as class 1 becomes common: it is labelled 2 for a while, and
# then 1 for good. We take the two readings in turn.
#
# ## Reading across: a classifier is a partition
#
# A **partition** of $\Gamma$ is a list of sets that do not overlap and that together fill it. We
# also need the *indicator* $\mathbb{I}[\cdot]$, which is 1 if the condition in its brackets holds,
# and 0 otherwise.
#
# > **Definition 3 (Classifiers and partitions).** A classifier $\hat C$ induces the partition of
# > $\Gamma$ into the sets
# >
# > $$
# > D_j = \{ r : \hat C(r) = j \}. \tag{10}
# > $$
# >
# > In the other direction, a partition $U = \{D_1, \dots, D_K\}$ induces the classifier
# >
# > $$
# > \hat C(r) = \sum_{j=1}^K j \, \mathbb{I}[r \in D_j]. \tag{11}
# > $$
# >
# > *We write out the sum over $j$, which the paper omits ([errata](errata.ipynb#typo-eq-11)).*
#
# The $D_j$ are usually called *decision regions*. In Eq. 11 the point lies in just one of them, so
# just one term survives, and that term is the label.
#
# > **Remark 2 (The same object twice).** Nothing is lost in either direction, so the paper writes
# > $U \cong \hat C$ and calls both a classifier. A family of classifiers is, in the same way, a
# > partition $U(q)$ that depends on $q$.
#
# Sets are useful because they have probabilities. A member of class $j$ is labelled correctly when
# its measurement falls in $D_j$, which happens with the probability $\int_{D_j} P_j$. Weighting
# each class by its prevalence gives the error rate in a population with the prevalence $q$:
#
# $$
# 1 - \sum_j q_j \int_{D_j} P_j(r) \, dr .
# $$
#
# Let us try this at $q = (0.7, 0.3)$, on a partition that someone might choose by eye: class 2 gets
# the interval from $0.5$ to $2.5$, and class 1 the rest. We find its error rate from the sets. Then
# we turn the sets into a rule by Eq. 11, and count that rule's mistakes on simulated people.

# %%
in_D2 = [c.cdf(2.5) - c.cdf(0.5) for c in classes]
from_sets = 1 - (0.7 * (1 - in_D2[0]) + 0.3 * in_D2[1])

true_class = rng.choice([1, 2], size=200_000, p=[0.7, 0.3])
ill = true_class == 2
measured = rng.normal(ill * separation, np.where(ill, spread, 1))
D = {1: abs(measured - 1.5) > 1, 2: abs(measured - 1.5) <= 1}
label = sum(j * D[j] for j in D)  # Eq. 11
by_counting = (label != true_class).mean()

assert abs(by_counting - from_sets) < 0.005
print(f"Error rate from the sets:        {from_sets:.3f}")
print(f"Error rate by counting mistakes: {by_counting:.3f}")


# %% [markdown]
# ## The best partition
#
# To make the error rate small we must make $\sum_j q_j \int_{D_j} P_j$ large. Each point $r$ goes
# to exactly one set, and if it goes to $D_j$ it adds the joint density $q_j P_j(r)$ to the total.
# The choice at one point does not limit the choice at any other. The total is therefore largest
# when every point goes to the class with the largest joint density.
#
# A star marks whatever belongs to this best classifier, and $\{ q_1 P_1 > q_2 P_2 \}$ is short for
# the set of points $r$ at which that inequality holds.
#
# > **Definition 4 (Bayes classifier).** For two classes, the Bayes classifier at the prevalence $q$
# > is the partition
# >
# > $$
# > \begin{aligned}
# > D_1^\star(q) = {} & \{ q_1 P_1 > q_2 P_2 \} \\
# > & \cup B_1^\star(q),
# > \end{aligned} \tag{12a}
# > $$
# >
# > $$
# > \begin{aligned}
# > D_2^\star(q) = {} & \{ q_1 P_1 < q_2 P_2 \} \\
# > & \cup B_2^\star(q),
# > \end{aligned} \tag{12b}
# > $$
# >
# > where $B_1^\star$ and $B_2^\star$ share out, in any way, the *boundary set* of tied points
# >
# > $$
# > B^\star(q) = \{ q_1 P_1 = q_2 P_2 \}. \tag{12c}
# > $$
#
# This is the rule that we drew, and `companion.grid.bayes_labels` computes it. To check
# independently that it is the best, we cut the line into 12 cells, list all $2^{12}$ ways to label
# them, and search for the best.

# %%
assert np.array_equal(bayes_labels(np.log(P), grid)[0], labels)

cuts = np.r_[-np.inf, np.linspace(-1.9, 3.2, 11), np.inf]
# The probability of each cell in each class, kept clear of log(0).
mass = np.column_stack([np.diff(c.cdf(cuts)) for c in classes])
mass = np.maximum(mass, 1e-300)
# One row for each partition, with a 1 for each cell that is labelled 2.
every_partition = np.array(list(itertools.product([0, 1], repeat=12)))


def error_rate(partition, q):
    missed_1 = partition @ mass[:, 0]
    missed_2 = (1 - partition) @ mass[:, 1]
    return q * missed_1 + (1 - q) * missed_2


for q in [0.1, 0.5, 0.9]:
    bayes = bayes_labels(np.log(mass), [q])[0, :, 0]
    error = error_rate(bayes, q)
    assert np.isclose(error, error_rate(every_partition, q).min())
    print(f"alpha = {q}: best labels {bayes + 1}, error rate {error:.3f}")

# %% [markdown]
# > **Remark 3 (Strong and weak optimality).** Definition 4 makes the best choice *at every point*.
# > Call that a strong Bayes classifier. Having the lowest error *rate* is weaker, since labels can
# > be changed on a set of probability zero at no cost. The theory assumes the strong form, which
# > training does not guarantee. Classifiers that differ only in how they break ties count as the
# > same.
#
# The difference matters because we are going to ask questions about single points, and a single
# point has probability zero. Below we flip the Bayes labels for $\alpha = 1/2$ on a shrinking
# interval round $r = 0$. The extra error rate is the integral, over that interval, of the larger
# joint density less the smaller. It soon becomes negligible, and yet the person whose measurement
# is 0 gets the worse label however short the interval is.

# %%
for width in [1, 0.1, 0.001]:
    inside, step = np.linspace(-width / 2, width / 2, 1001, retstep=True)
    joint = densities(inside) / 2
    extra = (joint.max(axis=1) - joint.min(axis=1)).sum() * step
    assert 0 < extra < width / 2
    print(f"Flipping a width of {width} adds {extra:.4f} to the error rate.")

at_zero = densities([0])[0] / densities([0]).sum()
print(f"Chance of error at r = 0, Bayes label:   {at_zero.min():.3f}")
print(f"Chance of error at r = 0, flipped label: {at_zero.max():.3f}")

# %% [markdown]
# ## The same family, as a laboratory sees it
#
# A laboratory calls class 2 "positive", and describes a test by two numbers that do not involve the
# prevalence:
#
# - the *sensitivity* $t = \int_{D_2} P_2$, the share of the ill who test positive;
# - the *false positive rate* $f = \int_{D_2} P_1$, the share of the healthy who test positive. This
#   is 1 minus the *specificity*.
#
# In these terms the error rate is $\alpha f + (1 - \alpha)(1 - t)$. Let the Bayes classifier for
# some $\alpha$ strictly between 0 and 1 have the rates $f^\star$ and $t^\star$. Any other test errs
# at least as often, so
#
# $$
# \begin{aligned}
# & \alpha f^\star + (1 - \alpha)(1 - t^\star) \\
# & \quad \le \alpha f + (1 - \alpha)(1 - t).
# \end{aligned}
# $$
#
# Collect the sensitivities on the left:
#
# $$
# (1 - \alpha)(t - t^\star) \le \alpha \, (f - f^\star).
# $$
#
# If the other test has no more false positives, the right side is at most 0, and so
# $t \le t^\star$. *No test is more sensitive than a Bayes classifier without having more false
# positives.* This is the **Neyman-Pearson lemma**, and the sets $D_2^\star$ are its most powerful
# tests. As $\alpha$ varies, the points $(f^\star, t^\star)$ trace the best possible **ROC curve**
# (receiver operating characteristic). We check the lemma against all our partitions.

# %%
false_positives, sensitivity = (every_partition @ mass).T
family = bayes_labels(np.log(mass), uniform_grid(999))[0].T
roc = np.unique(family @ mass, axis=0)  # the two rates of each member

for f_star, t_star in roc:
    assert sensitivity[false_positives <= f_star].max() <= t_star + 1e-12

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(4.6, 4.8))
ax.scatter(false_positives, sensitivity, s=3, c="0.7", label="any partition")
ax.plot(*roc.T, "o-", color=COLORS[1], label="Bayes classifiers")
ax.set(xlabel="false positive rate $f$", ylabel="sensitivity $t$")
ax.set_aspect("equal")
fig.legend(loc="outside lower center", ncols=2)
show(
    fig,
    "A cloud of grey points in the unit square. The Bayes classifiers form "
    "its upper left boundary.",
)
print(f"{len(roc)} of the {len(every_partition)} partitions are on the curve.")

# %% [markdown]
# > **Figure (The ROC curve).** Every way to label the 12 cells, placed by its two rates. The Bayes
# > classifiers lie on the upper left boundary. Raising $\alpha$ moves along that boundary towards
# > the origin.
#
# ## Reading upwards: monotone classifiers
#
# As $\alpha$ rises, the label of a point goes from 2 to 1 and never returns. Regarded as a number,
# the label never rises.
#
# With more than two classes we ask the same of two classes at a time. Give class $j$ the prevalence
# $\alpha$, class $k$ the prevalence $1 - \alpha$, and the others zero. As $\alpha$ runs from 0 to
# 1, these prevalences form the **edge** $(j, k)$ of the simplex.
#
# > **Definition 1 (Monotone classifier).** A classifier $\hat C(r, q)$ is monotone if every pair
# > $j < k$ has a non-empty set $\Gamma_{jk}$ of points whose label never rises as $\alpha$ rises
# > along the edge $(j, k)$, and these sets together cover $\Gamma$. The argument $q$ is then called
# > an *affine prevalence*.
#
# With two classes there is one pair, so $\Gamma_{12} = \Gamma$ and the condition holds everywhere.
# With more, the sets $\Gamma_{jk}$ leave some freedom on purpose: where neither $j$ nor $k$ ever
# occurs, nothing is demanded of their edge. We return to that with
# [Definition 7](multiclass.ipynb#definition-7), which also says that the label on an edge is $j$ or
# $k$.
#
# Here is the definition as code, beside `companion.RatioBounds.monotone`, on four sequences of
# labels.


# %%
def is_monotone(table):
    """For each point: does its label never rise along the last axis?"""
    return (np.diff(table, axis=-1) <= 0).all(axis=-1)


runs = np.array([[2, 2, 1, 1], [2, 2, 2, 2], [2, 1, 2, 1], [1, 1, 2, 2]])
packaged = RatioBounds.from_labels({(0, 1): runs - 1}, uniform_grid(4))
assert packaged.monotone.tolist() == [True, True, False, False]
assert np.array_equal(packaged.monotone, is_monotone(runs))
for run, monotone in zip(runs, packaged.monotone, strict=True):
    print(run, "is monotone" if monotone else "is not monotone")


# %% [markdown]
# The last sequence switches only once, but the wrong way: it turns to class 2 as class 2 becomes
# rarer.
#
# Monotonicity is a statement about single points, but it can be restated in terms of the sets. Take
# two prevalences $q$ and $q'$, with class 1 commoner in the second.
#
# > **Lemma 1 (Monotone means nested).** A two-class classifier is monotone if and only if, whenever
# > $q_1 < q_1'$,
# >
# > $$
# > D_1(q) \subseteq D_1(q'), \tag{13a}
# > $$
# >
# > $$
# > D_2(q) \supseteq D_2(q'). \tag{13b}
# > $$
#
# *Proof.* We show that the two conditions fail together.
#
# 1. With two labels, the only way to rise is to go from 1 to 2.
# 2. So monotonicity fails exactly when some $r$ has the label 1 at some $q$, and the label 2 at a
#    later $q'$.
# 3. In terms of sets, that says that $r$ is in $D_1(q)$ and not in $D_1(q')$, which is exactly a
#    failure of Eq. 13a.
# 4. Each $D_2$ is the complement of $D_1$, and taking complements reverses an inclusion. So Eq. 13b
#    says the same as Eq. 13a. $\square$
#
# On three points and four prevalences there are only $2^{12}$ classifiers, so we can try them all.
# By the lemma, `companion.RatioBounds.monotone` is a test of nesting as well.


# %% tags=["hide-input"]
def is_nested(table):
    D1 = [set(np.flatnonzero(column == 0)) for column in table.T]
    return all(a <= b for a, b in itertools.combinations(D1, 2))


tables = every_partition.reshape(-1, 3, 4)  # (classifier, point, prevalence)
packaged = RatioBounds.from_labels(
    {(0, 1): tables.reshape(-1, 4)}, uniform_grid(4), check_switching=False
)
monotone = packaged.monotone.reshape(-1, 3).all(axis=1)
assert np.array_equal(monotone, [is_nested(table) for table in tables])
print(f"Of {len(tables)} classifiers, {monotone.sum()} are monotone.")
print("Exactly those have nested sets.")

# %% [markdown]
# > **Corollary 1 (Bayes classifiers are monotone).** A strong Bayes classifier is monotone.
#
# *Proof.* Fix a point that one of the two classes can produce, so that $P_1 + P_2 > 0$. Let
# $\Delta$ be the joint density of class 1 there, less that of class 2:
#
# $$
# \begin{aligned}
# \Delta &= \alpha P_1 - (1 - \alpha) P_2 \\
# &= \alpha \, (P_1 + P_2) - P_2 .
# \end{aligned}
# $$
#
# This is a straight line in $\alpha$, with a positive slope. So $\Delta$ is first negative, then
# zero at a single $\alpha$, and then positive. The label is first 2, then either, and then 1. It
# never rises, however the tie is broken. With more classes the same argument holds on each edge
# $(j, k)$, with ties going to $j$ or $k$, and $\Gamma_{jk}$ is the set where $P_j + P_k > 0$.
# $\square$
#
# That answers the opening question. The proof did not assume that the densities are smooth or
# normal, or even that $r$ is a number. So we test `companion.grid.bayes_labels` on irregular random
# densities that are zero in places.

# %%
ragged = rng.lognormal(size=(500, 2)) * (rng.random((500, 2)) < 0.8)
ragged = ragged[ragged.any(axis=1)]  # some class must occur at each point
with np.errstate(divide="ignore"):
    table = bayes_labels(np.log(ragged), grid)[0]

joint = ragged[:, None, :] * np.column_stack([grid, 1 - grid])
assert np.array_equal(table, joint.argmax(axis=-1))
assert is_monotone(table).all()
print(f"The label is monotone at all {len(table)} points.")

# %% [markdown]
# ## What breaks without Bayes
#
# A trained classifier only approximates the Bayes classifier, and if we train afresh for each
# $\alpha$, each one errs in its own way. Here we draw 30 new points of each class for every
# $\alpha$, and fit two normal densities to them. Each horizontal slice of the picture is a sensible
# classifier by itself.


# %%
def fitted_log_densities():
    samples = [rng.normal(c.mean(), c.std(), size=30) for c in classes]
    fits = [stats.norm.logpdf(r, s.mean(), s.std()) for s in samples]
    return np.column_stack(fits)


trained = np.hstack(
    [bayes_labels(fitted_log_densities(), [q])[0] for q in grid]
)
assert not is_monotone(trained).all()
assert (trained == labels).mean() > 0.5

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.4, 3.4))
draw_labels(ax, trained)
ax.contour(r, grid, labels.T, levels=[0.5], colors="black", linewidths=1)
show(
    fig,
    "The region of class 2 again, now with frayed sides that cross the "
    "smooth Bayes boundary.",
)
print(f"Labels that agree with Bayes: {(trained == labels).mean():.0%}")
print(f"Non-monotone points:          {1 - is_monotone(trained).mean():.0%}")


# %% [markdown]
# > **Figure (A non-monotone family).** The labels from a fresh fit at each prevalence, with the
# > Bayes boundary in black.
#
# Most labels are right, yet the border is ragged, and a point near it changes its label several
# times. By Corollary 1, no pair of densities has these as its Bayes classifiers. We could tell that
# from the labels alone, without knowing the truth, which makes monotonicity the first of this
# book's tests.
#
# > **Take-away.** A single rule cannot stand for probabilities, and a single posterior suits only
# > one population. A classifier that takes the prevalence as an input is a family of partitions.
# > For the Bayes classifier those partitions are nested, so each point changes its label at most
# > once as the prevalence rises. The [next chapter](switching.ipynb) shows that the prevalence at
# > which it changes gives the density ratio.
#
# ## Exercises
#
# > **Exercise 1.** The non-monotone family came from a fresh sample at each $\alpha$. Fit the two
# > normal densities once, to one small sample, and use them at every $\alpha$. Is the result
# > monotone? Is it the Bayes classifier?

# %% [markdown] tags=["solution"]
# **Solution.** It is monotone. It is the exact Bayes classifier of the *fitted* densities, and
# Corollary 1 holds for any densities, however poor the fit. It is not the Bayes classifier of the
# true ones, since 30 points do not give the means and spreads exactly. Monotonicity is necessary
# for being right, and far from sufficient.

# %% tags=["solution"]
once = bayes_labels(fitted_log_densities(), grid)[0]
assert is_monotone(once).all() and not np.array_equal(once, labels)
print(f"It is monotone, and {(once != labels).mean():.1%} of labels differ.")

# %% [markdown]
# > **Exercise 2.** Suppose that missing an ill person costs five times as much as a false positive,
# > in a population with $\chi = (0.9, 0.1)$. Show that the cheapest partition is already in our
# > family. At which $\alpha$?

# %% [markdown] tags=["solution"]
# **Solution.** Let a false positive cost 1. With the false positive rate $f$ and the sensitivity
# $t$, the mean cost for each person is
#
# $$
# 0.9 f + 5 \times 0.1 \, (1 - t).
# $$
#
# Dividing by a constant does not change which partition is cheapest. Divide by $0.9 + 0.5 = 1.4$,
# so that the two weights add up to 1:
#
# $$
# \tfrac{9}{14} f + \tfrac{5}{14} (1 - t).
# $$
#
# This is the error rate at $\alpha = 9/14$, and the Bayes classifier for that $\alpha$ minimises
# it. A change of costs thus has the same effect as a change of prevalence.

# %% tags=["solution"]
cost = 0.9 * false_positives + 5 * 0.1 * (1 - sensitivity)
bayes = bayes_labels(np.log(mass), [9 / 14])[0, :, 0]
assert np.isclose(cost.min(), 1.4 * error_rate(bayes, 9 / 14))
print(f"The cheapest labels are {bayes + 1}, at a cost of {cost.min():.3f}.")

# %% [markdown]
# > **Exercise 3.** Is the lowest achievable error rate also monotone in $\alpha$? Decide what shape
# > it must have before you compute it.

# %% [markdown] tags=["solution"]
# **Solution.** It is not. For one fixed partition the error rate $\alpha f + (1 - \alpha)(1 - t)$
# is a straight line in $\alpha$. The lowest error rate is the minimum of all these lines, and a
# minimum of lines is concave: it bends only downwards. It is 0 at both ends, where only one class
# occurs and we can name it without looking. So it rises to a peak and falls again.

# %% tags=["solution"]
alphas = np.linspace(0, 1, 101)
lowest = np.array([error_rate(every_partition, q).min() for q in alphas])
assert lowest[0] == lowest[-1] == 0
assert (np.diff(lowest, 2) < 1e-12).all()
hardest = alphas[lowest.argmax()]
print(f"The error rate peaks at {lowest.max():.3f}, at alpha = {hardest:.2f}.")

# %% [markdown]
# ## Further reading
#
# This chapter follows Sections 2.1 and 3.1 of the paper. The most powerful tests are due to
# [Neyman and Pearson](../book/bibliography.md#neyman-1933), and
# [Fawcett](../book/bibliography.md#fawcett-2006) introduces ROC curves.
# [Elkan](../book/bibliography.md#elkan-2001) works out how costs, class weights and prevalence
# stand in for one another, as in Exercise 2.
