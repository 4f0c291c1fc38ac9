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
# mean "healthy". **Could any result move the other way?**
#
# For the best possible classifier the answer is no, and the rest of this book rests on that small
# fact. This chapter says precisely what it means. We will look at a classifier in two ways: as a
# rule that labels each point, and as a collection of sets that grow and shrink with prevalence.

# %% tags=["parameters"]
seed = 0  # seeds the random samples
separation = 1.5  # distance between the means of the two classes
spread = 0.6  # standard deviation of class 2; that of class 1 is 1

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from scipy import stats

from companion import RatioBounds
from companion.grid import bayes_labels, uniform_grid
from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, use_style

check_parameters(globals(), seed=integer(0), separation=number(0.5, 3), spread=number(0.3, 1.5))
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## One picture, read two ways
#
# A measurement $r$ lies in a space $\Gamma$, here the real line. Members of class $j$ produce
# measurements with density $P_j(r)$. If a share $\chi_j$ of a population belongs to class $j$, then
# the measurements of the whole population have the density
#
# $$
# Q(r; \chi) = \sum_j \chi_j P_j(r). \tag{9}
# $$
#
# The two ingredients have different owners. The densities belong to the measuring process, and the
# *prevalence* $\chi$ belongs to the population. Moving the test from the clinic to the street changes
# $\chi$ and, we assume, leaves the $P_j$ alone.
#
# So let us prepare a classifier for every population at once. Write $\alpha$ for class 1's share, and
# give each $r$ the class that contributes more to $Q$. (Classes count from 1 in the text and from 0
# in the code.)

# %%
classes = [stats.norm(0, 1), stats.norm(separation, spread)]
r = np.linspace(-3, 5, 401)
P = np.column_stack([c.pdf(r) for c in classes])
grid = uniform_grid(99)  # alpha = 0.01, 0.02, ..., 0.99

# labels[i, g] is the class given to the point r[i] when class 1's share is grid[g].
labels = np.where(grid * P[:, [0]] >= (1 - grid) * P[:, [1]], 0, 1)


# %% tags=["hide-input"]
def draw_labels(ax, table):
    colors = ListedColormap(COLORS[:2])
    ax.pcolormesh(r, grid, table.T, cmap=colors, vmin=0, vmax=1, alpha=0.45, rasterized=True)
    ax.set(xlabel="measurement $r$", ylabel=r"class 1's share $\alpha$", ylim=(0, 1))
    ax.grid(False)


fig, (top, bottom) = plt.subplots(2, 1, figsize=(6.5, 4.8), sharex=True, height_ratios=[1, 2])
for j in range(2):
    top.plot(r, P[:, j], color=COLORS[j], label=f"$P_{j + 1}$")
top.set(ylabel="density")
top.legend()
draw_labels(bottom, labels)
bottom.axhline(0.5, color="black", linestyle="--", linewidth=1)
bottom.axvline(separation / 2, color="black", linestyle=":", linewidth=1.5)
bottom.text(-2.9, 0.52, "one population: a partition")
bottom.text(separation / 2 - 0.08, 0.93, "one point: a run of labels", ha="right")
bottom.text(-2.2, 0.22, "class 1", weight="bold")
bottom.text(separation + 0.3, 0.22, "class 2", weight="bold", ha="center")
show(
    fig,
    "Above, two overlapping bell curves. Below, the label of each measurement at each prevalence: "
    "the region of class 2 is a hill that narrows as class 1's share rises.",
)
for g in [9, 49, 89]:
    print(f"alpha = {grid[g]:.1f}: class 2 gets {labels[:, g].mean():.0%} of the plotted range")

# %% [markdown]
# Read the lower panel *across*, along the dashed line, and you see one ordinary classifier: it cuts
# the line into a part called 1 and a part called 2. Read it *upwards*, along the dotted line, and you
# see what happens to one point as class 1 becomes common: it is called 2 for a while, then 1 for
# good. The region of class 2 is a hill with no overhangs and no caves. (The hill comes down again on
# the far right if class 1 has the longer tails, as it does by default.)
#
# > **Remark 1 (Two things called a classifier).** The usual classifier is a map
# > $\hat C : \Gamma \to \{1, \dots, K\}$ (Eq. 3): one horizontal slice of the picture. The paper
# > uses the same word for the whole picture, a map $\hat C(r, q)$ that also takes a vector $q$ of $K$
# > class shares (Eq. 6). The arguments tell you which is meant.
#
# We write $q$ and not $\chi$ because it is a dial that we are free to turn, whatever population is in
# front of us. The paper calls it the *affine prevalence*. In practice it is the vector of class
# weights used in training. With two classes, $q = (\alpha, 1 - \alpha)$.
#
# ## A classifier is a partition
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
# > \hat C(r) = \sum_{j=1}^K j \, \mathbb{I}[r \in D_j], \tag{11}
# > $$
# >
# > where the indicator $\mathbb{I}$ is 1 if its condition holds and 0 otherwise.
#
# Going from the rule to the sets and back should return the rule we started with.
#
# > **Erratum (Eq. 11).** The printed formula, $j \, \mathbb{I}[r \in D_j]$, lacks a sum over $j$. For
# > any one $j$ it gives 0, which is not a class, at every point outside $D_j$.

# %%
rule = labels[:, 49] + 1  # the dashed line, with classes counted from 1
D = {j: rule == j for j in (1, 2)}  # Eq. 10

assert np.array_equal(sum(j * D[j] for j in D), rule)  # Eq. 11, with the sum
assert not any(np.array_equal(j * D[j], rule) for j in D)  # as printed
print("values of the printed formula for j = 2:", np.unique(2 * D[2]))

# %% [markdown]
# > **Remark 2 (The same object twice).** Nothing is lost in either direction, so the paper writes
# > $U \cong \hat C$ and calls both a classifier. A classifier with a prevalence dial is, in the same
# > way, a partition $U(q)$ that depends on $q$.
#
# Why bother with sets? Because sets have probabilities. A member of class $j$ is labelled correctly
# with probability $\int_{D_j} P_j$, so the error rate in a population with prevalence $q$ is
#
# $$
# 1 - \sum_j q_j \int_{D_j} P_j(r) \, dr .
# $$
#
# ## The best partition
#
# Look at that formula as an auction. Each point $r$ goes to exactly one set, and if it goes to $D_j$
# it earns $q_j P_j(r)$. No point's choice limits any other's. The total is therefore largest when
# every point goes to its highest bidder.
#
# > **Definition 4 (Bayes classifier).** For two classes, the Bayes classifier at prevalence $q$ is the
# > partition
# >
# > $$
# > D_1^\star(q) = \{ q_1 P_1 > q_2 P_2 \} \cup B_1^\star(q), \tag{12a}
# > $$
# >
# > $$
# > D_2^\star(q) = \{ q_1 P_1 < q_2 P_2 \} \cup B_2^\star(q), \tag{12b}
# > $$
# >
# > where $B_1^\star$ and $B_2^\star$ share out, in any way, the *boundary set* of tied points
# >
# > $$
# > B^\star(q) = \{ r : q_1 P_1(r) = q_2 P_2(r) \}. \tag{12c}
# > $$
#
# This is the rule we drew, and `companion.grid.bayes_labels` computes it. To test the auction argument
# without using it, cut the line into 12 cells, list all $2^{12}$ partitions, and search for the best.

# %%
assert np.array_equal(bayes_labels(np.log(P), grid)[0], labels)

cuts = np.r_[-np.inf, np.linspace(-1.9, 3.2, 11), np.inf]
mass = np.column_stack([np.diff(c.cdf(cuts)) for c in classes])  # (cell, class)
mass = np.maximum(mass, 1e-300)  # a far tail can round to 0, and we will take logarithms
every_partition = np.array(list(itertools.product([0, 1], repeat=12)))


def error_rate(partition, alpha):
    return alpha * partition @ mass[:, 0] + (1 - alpha) * (1 - partition) @ mass[:, 1]


for alpha in [0.1, 0.5, 0.9]:
    bayes = bayes_labels(np.log(mass), [alpha])[0, :, 0]
    assert np.isclose(error_rate(bayes, alpha), error_rate(every_partition, alpha).min())
    print(f"alpha = {alpha}: best partition {bayes + 1}, error {error_rate(bayes, alpha):.3f}")

# %% [markdown]
# > **Remark 3 (Strong and weak optimality).** Definition 4 makes the best choice *at every point*.
# > Call that a strong Bayes classifier. Having the lowest error *rate* is weaker, since labels can be
# > changed on a set of probability zero at no cost. The theory assumes the strong form, which training
# > does not guarantee. Classifiers that differ only in how they break ties count as the same.
#
# The difference matters because we are going to ask questions about single points, and a single
# point has probability zero. Below we spoil the Bayes classifier on a shrinking interval. The error
# rate soon stops noticing. The person whose measurement is at the centre of the interval still does.

# %%
centre = 0.0
bids = np.array([c.pdf(centre) for c in classes]) / 2
for width in [1, 0.1, 0.001]:
    inside = np.linspace(centre - width / 2, centre + width / 2, 1001)
    cost = np.trapezoid(np.abs(classes[0].pdf(inside) - classes[1].pdf(inside)) / 2, inside)
    print(
        f"labels flipped on a width of {width:<5}: error rate up by {cost:.4f}; "
        f"chance of error at the centre {bids.max() / bids.sum():.3f}"
    )
assert cost < 0.001 and bids.max() / bids.sum() > 0.5

# %% [markdown]
# ## No overhangs: monotone classifiers
#
# Now read the picture upwards. As $\alpha$ rises the label goes from 2 to 1 and never returns: as a
# number, it only falls. With more than two classes we ask the same of two classes at a time. The
# vectors $q$ that give class $j$ the share $\alpha$, class $k$ the share $1 - \alpha$ and the others
# nothing form the *edge* $(j, k)$ of the simplex of prevalences.
#
# > **Definition 1 (Monotone classifier).** A classifier $\hat C(r, q)$ is monotone if every pair
# > $j < k$ has a non-empty set $\Gamma_{jk}$ of points whose label never rises as $\alpha$ rises
# > along the edge $(j, k)$, and these sets together cover $\Gamma$. The argument $q$ is then called an
# > *affine prevalence*.
#
# With two classes there is one pair, so $\Gamma_{12} = \Gamma$ and the condition holds everywhere.
# The sets $\Gamma_{jk}$ are there for later: where neither $j$ nor $k$ ever occurs, it would be
# unfair to demand anything of their edge. `companion.RatioBounds.monotone` checks a table of labels.


# %%
def is_monotone(table):
    """For each point: does its label never rise along the last axis?"""
    return (np.diff(table, axis=-1) <= 0).all(axis=-1)


assert is_monotone(labels).all()
assert RatioBounds.from_labels({(0, 1): labels}, grid).monotone.all()
assert not is_monotone(np.array([1, 0, 1, 0]))  # 2, 1, 2, 1 in the text's numbering

# %% [markdown]
# The upward reading has an equivalent in the sideways one.
#
# > **Lemma 1 (Monotone means nested).** A two-class classifier is monotone if and only if, whenever
# > $q_1 < q_1'$,
# >
# > $$
# > D_1(q) \subseteq D_1(q') \quad\text{and}\quad D_2(q) \supseteq D_2(q'). \tag{13}
# > $$
#
# *Proof.* With two labels, the only way to rise is to go from 1 to 2. So the classifier fails to be
# monotone exactly when some point $r$ has the label 1 at some $q$ and the label 2 at a later $q'$.
# That says $r \in D_1(q)$ and $r \notin D_1(q')$, which is exactly a failure of the first inclusion.
# The second inclusion is the first one stated for the complements. $\square$
#
# On three points and four prevalences there are only $2^{12}$ classifiers, so we can try them all.
# By the lemma, `companion.RatioBounds.monotone` is a test of nesting as well.


# %%
def is_nested(table):
    D1 = [set(np.flatnonzero(column == 0)) for column in table.T]
    return all(earlier <= later for earlier, later in itertools.combinations(D1, 2))


tables = every_partition.reshape(-1, 3, 4)
monotone = is_monotone(tables).all(axis=1)
assert np.array_equal(monotone, [is_nested(table) for table in tables])
packaged = RatioBounds.from_labels({(0, 1): tables.reshape(-1, 4)}, uniform_grid(4)).monotone
assert np.array_equal(monotone, packaged.reshape(-1, 3).all(axis=1))
print(f"{monotone.sum()} of {len(tables)} classifiers are monotone, and the same ones are nested")

# %% [markdown]
# > **Corollary 1 (Bayes classifiers are monotone).** A strong Bayes classifier is monotone.
#
# *Proof.* Fix a point where $P_1 + P_2 > 0$. Class 1 outbids class 2 there by
#
# $$
# \alpha P_1 - (1 - \alpha) P_2 = \alpha \, (P_1 + P_2) - P_2 ,
# $$
#
# which rises strictly with $\alpha$. It is negative, then zero at a single $\alpha$, then positive.
# The label is 2, then either, then 1, and so never rises. With more classes the same holds on each
# edge $(j, k)$, wherever $P_j + P_k > 0$, provided that ties go to $j$ or $k$. $\square$
#
# That answers the opening question. Notice what the proof did not use: smoothness, bell shapes, or
# even that $r$ is a number. So the labels of `companion.grid.bayes_labels` are monotone for any
# densities. We test it on ragged random ones that are zero in places, with ties broken by a coin.

# %%
ragged = rng.integers(0, 4, size=(500, 2))
ragged = ragged[ragged.any(axis=1)]
percent = np.arange(101)  # whole numbers keep the ties exact
lead = percent * ragged[:, [0]] - (100 - percent) * ragged[:, [1]]
table = np.where(lead == 0, rng.integers(0, 2, lead.shape), lead < 0)

assert (lead == 0).any() and is_monotone(table).all() and is_nested(table)
print(f"monotone at all {len(ragged)} points, with {(lead == 0).sum()} ties broken at random")

# %% [markdown]
# ## What breaks without Bayes
#
# A trained classifier only approximates the Bayes classifier, and if we train afresh for each
# $\alpha$, each one errs in its own way. Here every $\alpha$ gets its own 30 points of each class and
# fits two normal densities to them. Each horizontal slice is a perfectly sensible classifier.


# %%
def fitted_log_densities():
    samples = [rng.normal(c.mean(), c.std(), size=30) for c in classes]
    return np.column_stack([stats.norm.logpdf(r, s.mean(), s.std()) for s in samples])


trained = np.hstack([bayes_labels(fitted_log_densities(), [alpha])[0] for alpha in grid])
assert not is_nested(trained)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.5, 3))
draw_labels(ax, trained)
ax.contour(r, grid, labels.T, levels=[0.5], colors="black", linewidths=1)
ax.set_title("A fresh fit at each prevalence, and the Bayes boundary in black")
show(fig, "The hill of class 2 again, now with frayed sides that cross the smooth Bayes boundary.")
print(f"labels that agree with Bayes: {(trained == labels).mean():.0%}")
print(f"points whose label wavers:    {1 - is_monotone(trained).mean():.0%}")

# %% [markdown]
# Most labels are right, yet the hill has overhangs, and a point beneath one changes class several
# times. No pair of densities has these as its Bayes classifiers. We could tell that from the labels
# alone, without knowing the truth, which makes monotonicity the first of this book's tests.
#
# ## A gap in the definition
#
# For three or more classes, Definition 1 asks for less than the later theory needs.
#
# > **Erratum (Definition 1).** With three or more classes, the definition lets a classifier answer
# > with a third class on the edge $(j, k)$, and lets a pair waver at a point as long as another pair
# > is monotone there. The later results need the label on each edge to be $j$ or $k$, and to switch at
# > most once.

# %%
# The labels of two points along each edge, with classes counted from 1.
odd = {
    (1, 2): np.array([[3, 3, 3, 3], [2, 2, 1, 1]]),  # the first point gets a class with no share
    (1, 3): np.array([[3, 3, 1, 1], [3, 3, 1, 1]]),
    (2, 3): np.array([[3, 3, 2, 2], [3, 2, 3, 2]]),  # the second point wavers
}
Gamma = np.array([is_monotone(table) for table in odd.values()])  # (pair, point)

assert Gamma.any(axis=1).all() and Gamma.any(axis=0).all()  # non-empty, and a cover
assert not np.isin(odd[1, 2], [1, 2]).all() and not Gamma.all()
print("This classifier satisfies Definition 1 as printed.")

# %% [markdown]
# From here on we use the stricter reading. `companion.RatioBounds.from_labels` refuses a third class
# on an edge. It accepts wavering, because real classifiers waver, but reports the point as not
# monotone.
#
# > **Take-away.** A classifier with a prevalence dial is a family of partitions. For the Bayes
# > classifier those partitions are nested, so each point changes class at most once as the dial turns.
# > The [next chapter](switching.ipynb) shows that the place where it changes is a probability in
# > disguise.
#
# ## Exercises
#
# > **Exercise 1.** The frayed hill came from a fresh sample at each $\alpha$. Fit the two normal
# > densities once, to one small sample, and use them at every $\alpha$. Is the result monotone? Is it
# > the Bayes classifier?

# %% tags=["solution"]
# It is the exact Bayes classifier of the *fitted* densities, so Corollary 1 applies however poor
# the fit. Monotonicity is necessary for being right, and far from sufficient.
once = bayes_labels(fitted_log_densities(), grid)[0]
assert is_nested(once) and not np.array_equal(once, labels)
print(f"nested, though {(once != labels).mean():.1%} of its labels are not the Bayes label")

# %% [markdown]
# > **Exercise 2.** Suppose that mistaking class 2 for class 1 costs five times as much as the opposite
# > mistake, in a population with $\chi = (0.9, 0.1)$. Show that the cheapest partition is already in
# > our family. At which $\alpha$?

# %% tags=["solution"]
# The cost is 0.9 * (errors on class 1) + 5 * 0.1 * (errors on class 2). Dividing by 0.9 + 0.5
# makes it an error rate at another prevalence. Costs and prevalence turn the same dial.
alpha = 0.9 / (0.9 + 5 * 0.1)
cost = 0.9 * every_partition @ mass[:, 0] + 5 * 0.1 * (1 - every_partition) @ mass[:, 1]
assert np.array_equal(every_partition[cost.argmin()], bayes_labels(np.log(mass), [alpha])[0, :, 0])
print(f"alpha = {alpha:.3f}")

# %% [markdown]
# > **Exercise 3.** Is the lowest achievable error rate also monotone in $\alpha$? Decide what shape it
# > must have before you compute it.

# %% tags=["solution"]
# No. Each partition's error is linear in alpha, and a minimum of linear functions is concave. It is
# zero at both ends, where only one class occurs, and so it peaks somewhere in between.
shares = np.linspace(0, 1, 101)
lowest = np.array([error_rate(every_partition, alpha).min() for alpha in shares])
assert lowest[0] == lowest[-1] == 0 and (np.diff(lowest, 2) < 1e-12).all()
print(f"the hardest population has alpha = {shares[lowest.argmax()]:.2f}, error {lowest.max():.3f}")
