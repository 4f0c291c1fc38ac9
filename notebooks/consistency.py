# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Self-consistency
#
# So far we have started from densities and derived classifiers. Practice runs the other way.
# Someone trains a classifier for each pair of classes, each one switches somewhere, and we turn the
# switch points into numbers that we hope are density ratios. **Can we tell, without knowing any
# true class, that no densities could have produced those numbers?**
#
# > **Goals.** After this chapter you will be able to:
# >
# > - test a matrix of ratios for self-consistency, by hand and in code;
# > - say which classes it takes to be absent, and recover one number for each class from it;
# > - explain why inconsistent ratios make probability go missing;
# > - say what passing the test does not prove.
#
# Think of the ratios as exchange rates. If a pound buys two dollars and a dollar buys three pesos,
# a pound had better buy six pesos. You need not know what anything is worth to see that any other
# rate is wrong. And if all the rates agree, you can give each currency a single value.
#
# The chapter turns that thought into a theorem, in three steps. First we see what goes wrong when
# the ratios disagree. Then we write down what agreement means, which takes care because some
# classes may be absent. Last, we show that three things are equivalent: the ratios agree, they come
# from one number for each class, and they obey the law of total probability.

# %% tags=["parameters"]
seed = 0  # seeds the random ratio matrices (0 or more)
epsilon = 0.25  # the small ratio in the paper's Eq. 28 (0.01 to 0.9)
n_classes = 6  # classes in the random ratio matrices (3 to 8)

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from companion import RatioBounds
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, use_style
from companion.theory import (
    pairwise_posterior,
    prevalence_function,
    ratio_matrix,
    standard_form,
    total_probability_defect,
)

check_parameters(
    globals(),
    seed=integer(0),
    epsilon=number(0.01, 0.9),
    n_classes=integer(3, 8),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Ratios for any classifier
#
# For a Bayes classifier, [Proposition 2](switching.ipynb#proposition-2) *proved* that the odds at
# which a label switches are a ratio of densities. For any other classifier we can still find the
# switch and take its odds. We then have a number that *claims* to be a ratio. A hat marks such a
# number, which comes from a classifier and may or may not mean anything.
#
# > **Definition 10 (Induced ratios).** For a monotone classifier, the induced prevalence function
# > $\hat q_{jk}(r)$ is the $\alpha$ at which the label of $r$ switches along the edge $(j, k)$,
# > with $\hat q_{jj} = 1/2$. The induced density ratio is
# >
# > $$
# > \hat R_{jk}(r) = \frac{\hat q_{jk}(r)}{1 - \hat q_{jk}(r)}. \tag{29}
# > $$
#
# Suppose that a label switches when class 1 has the prevalence $2/3$. Then $\hat R_{12} = 2$. At
# that same switch class 2 has the prevalence $1/3$, so $\hat R_{21} = 1/2$. One switch serves both
# orders of the pair, so induced ratios are always **reciprocal**: $\hat R_{kj} = 1 / \hat R_{jk}$.
#
# The definition speaks of *the* switch, and a label may have none, or several. The paper deals with
# both cases elsewhere. A label that never changes counts as switching at $\alpha = 0$ or 1 (in its
# proof of Proposition 2), and one that switches several times gives an interval (in its
# Section 5.2.2). `companion.RatioBounds.from_labels` follows both rules. Here are three sequences
# of labels on the grid $0.1, \dots, 0.9$.

# %% tags=["hide-input"]
grid = uniform_grid(9)
runs = {
    "One switch": [1, 1, 1, 1, 1, 1, 0, 0, 0],
    "No switch": bayes_labels([[0, -np.inf]], grid)[0, 0],
    "Three switches": [1, 1, 0, 1, 1, 0, 0, 0, 0],
}
table = np.array(list(runs.values()))
induced = RatioBounds.from_labels({(0, 1): table}, grid)
low = prevalence_function(induced.lower[:, 0, 1])
high = prevalence_function(induced.upper[:, 0, 1])
assert np.allclose([low, high], [[0.6, 0, 0.2], [0.7, 0.1, 0.6]])

written = ["".join(map(str, run + 1)) for run in table]
columns = {"Labels": written, "From": low, "To": high}
pd.DataFrame(columns, index=list(runs)).round(1)


# %% [markdown]
# > **Table (Three sequences of labels).** The labels as $\alpha$ rises, and the interval in which
# > each sequence places the switch point.
#
# Intervals get [a chapter of their own](feasible.ipynb). In this one we suppose that each ratio is
# known exactly. We fix one point $r$, and lay its ratios out as a matrix, with $\hat R_{jk}$ in row
# $j$ and column $k$.
#
# ## Three answers that cannot all be true
#
# True ratios have a property that invented ones may lack: they multiply. Going from $j$ to $k$ and
# then from $k$ to $m$, the density in the middle cancels:
#
# $$
# \frac{P_k}{P_j} \cdot \frac{P_m}{P_k} = \frac{P_m}{P_j}.
# $$
#
# So, as long as no $0/0$ or $0 \times \infty$ turns up,
#
# $$
# R_{jk} \, R_{km} = R_{jm}. \tag{26}
# $$
#
# Each ratio is the odds of a switch point, so the same rule reads
#
# $$
# \begin{aligned}
# & \frac{q^\star_{jk}}{1 - q^\star_{jk}} \cdot
# \frac{q^\star_{km}}{1 - q^\star_{km}} \\
# & \quad = \frac{q^\star_{jm}}{1 - q^\star_{jm}}.
# \end{aligned} \tag{27}
# $$
#
# Three separate training runs know nothing of this rule. They might report, for some $\epsilon$
# below 1,
#
# $$
# \hat R_{12} = \epsilon, \tag{28a}
# $$
#
# $$
# \hat R_{23} = \epsilon, \tag{28b}
# $$
#
# $$
# \hat R_{13} = 1. \tag{28c}
# $$
#
# The first says that class 2 is less likely than class 1 to produce the point. The second says that
# class 3 is less likely still. Together they give $\hat R_{13} = \epsilon^2$, yet the third says
# that classes 1 and 3 are equally likely to produce it.
#
# To see the effect, we draw the triangle of prevalences as in the [last chapter](multiclass.ipynb),
# and colour each prevalence by the class that wins both of its pairwise comparisons there. Beside
# it we draw the same for ratios that obey Eq. 26, which we get by changing $\hat R_{23}$ to
# $1/\epsilon$.


# %%
def three_classes(R12, R23, R13):
    return np.array([[1, R12, R13], [1 / R12, 1, R23], [1 / R13, 1 / R23, 1]])


broken = three_classes(epsilon, epsilon, 1)  # Eq. 28
mended = three_classes(epsilon, 1 / epsilon, 1)

# %% tags=["hide-input"]
vertices = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
x, y = np.meshgrid(np.linspace(0, 1, 400), np.linspace(0, 0.87, 350))
third = 2 * y / np.sqrt(3)
shares = np.stack([1 - x - third / 2, x - third / 2, third], axis=-1)
inside = (shares > 0).all(axis=-1)
badge = {"boxstyle": "circle,pad=0.15", "fc": "white", "ec": "none"}


def draw_triangle(ax, R):
    """Colour each prevalence by its winner, and return where there is none."""
    hole = inside.copy()
    for j, nudge in enumerate([(0.06, -0.1), (-0.06, -0.1), (0, 0.04)]):
        margins = np.delete(shares[..., [j]] - R[j] * shares, j, axis=-1)
        region = np.minimum(margins.min(axis=-1), shares.min(axis=-1))
        ax.contourf(x, y, region, [0, np.inf], colors=COLORS[j], alpha=0.45)
        ax.text(*vertices[j] + nudge, f"$q_{j + 1} = 1$", ha="center")
        hole &= region < 0
        won = region > 0
        if won.any():
            middle = x[won].mean(), y[won].mean()
            ax.text(*middle, j + 1, ha="center", va="center", bbox=badge)
    for j, k in pairs(3):
        dot = (R[j, k] * vertices[j] + vertices[k]) / (1 + R[j, k])
        ax.plot(*np.array([dot, vertices[3 - j - k]]).T, "k:", linewidth=1)
        ax.plot(*dot, "ko", markersize=5)
    ax.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.14, 1))
    ax.axis("off")
    return hole


fig, axes = plt.subplots(1, 2, figsize=(5.6, 3))
cases = {"Self-consistent": mended, "Eq. 28": broken}
for ax, (name, R) in zip(axes, cases.items(), strict=True):
    hole = draw_triangle(ax, R)
    assert hole.any() == (R is broken)
    if hole.any():
        spot = (x[hole].mean(), y[hole].mean())
        arrow = {"arrowstyle": "->"}
        ax.annotate("no winner", spot, (0.7, 0.72), arrowprops=arrow)
    ax.set_title(name)
    print(f"{name}: no winner at {hole[inside].mean():.1%} of the prevalences")
show(
    fig,
    "Two triangles of prevalences. On the left, three lines from the switch "
    "points meet in a point and three coloured regions fill the triangle. "
    "On the right the lines miss, and leave a hole.",
)

# %% [markdown]
# > **Figure (A hole in the triangle).** The winner at each prevalence, for ratios that obey Eq. 26
# > and for those of Eq. 28. The dots are the three switch points.
#
# On the left the three lines meet in a point. (That they do so exactly when Eq. 26 holds is Ceva's
# theorem, from school geometry.) On the right they miss, and in the hole between them the
# preferences form a cycle: each class loses to another. No Bayes classifier does that, since one of
# the three joint densities $q_j P_j$ must be the largest.
#
# The same fault shows up in a second way. Every sample belongs to some class, so the posteriors at
# a point must add up to 1. This is the **law of total probability**.
# [Construction 2](multiclass.ipynb#construction-2) gave the posteriors in terms of ratios. Call
# their sum $S$. For true ratios, and any $\chi$ whose entries are all positive,
#
# $$
# S = \sum_j \frac{\chi_j}{\sum_k \chi_k R_{jk}} = 1. \tag{25}
# $$
#
# (The paper sums over the present classes only. The others add 0, by Eq. 23.) Let us put the ratios
# of Eq. 28 into this sum, with equal prevalences, so that each term is 1 over the sum of a row. The
# rows are $(1, \epsilon, 1)$, $(1/\epsilon, 1, \epsilon)$ and $(1, 1/\epsilon, 1)$. As $\epsilon$
# shrinks, the first term tends to $1/2$, and the other two to 0.

# %% tags=["hide-input"]
equal = np.ones(3) / 3
cases["Eq. 28, tiny epsilon"] = three_classes(1e-6, 1e-6, 1)
terms = pd.DataFrame(
    pairwise_posterior(list(cases.values()), equal),
    index=list(cases),
    columns=["class 1", "class 2", "class 3"],
)
terms["sum"] = terms.sum(axis=1)
S = terms["sum"].to_numpy()
assert np.isclose(S[0], 1) and S[1] < 1 - 1e-4 and np.isclose(S[2], 0.5)
terms.round(3)

# %% [markdown]
# > **Table (Missing probability).** The three terms of Eq. 25 and their sum, at equal prevalences.
# > In the last row $\epsilon$ is a millionth, and half of the probability belongs to no class at
# > all.
#
# ## Making room for absent classes
#
# It is tempting to demand Eq. 26 for every triple of classes, but that would reject points at which
# nothing is wrong. Recall that a class is *absent* at $r$ if its density is zero there. Let us see
# what true ratios look like then.
#
# Take three classes, with only class 1 absent. Its row holds $P_k / 0 = \infty$, and its column
# holds $0 / P_j = 0$. The two present classes have some ordinary ratio $a > 0$:
#
# $$
# \hat{\mathbf R} = \begin{bmatrix}
# 1 & \infty & \infty \\ 0 & 1 & a \\ 0 & 1/a & 1
# \end{bmatrix}. \tag{37}
# $$
#
# Now let classes 1 and 2 both be absent. Their ratio is $0/0$, so their classifier gives a
# *spurious* answer, which may be anything. We write it as a question mark:
#
# $$
# \hat{\mathbf R} = \begin{bmatrix}
# 1 & ? & \infty \\ ? & 1 & \infty \\ 0 & 0 & 1
# \end{bmatrix}. \tag{38}
# $$
#
# With four classes, of which the first one, two or three are absent, the matrices are these, for
# some positive $a$, $b$ and $c$:
#
# $$
# \begin{gathered}
# \begin{bmatrix}
# 1 & \infty & \infty & \infty \\ 0 & 1 & a & b \\
# 0 & 1/a & 1 & c \\ 0 & 1/b & 1/c & 1
# \end{bmatrix}, \\[1ex]
# \begin{bmatrix}
# 1 & ? & \infty & \infty \\ ? & 1 & \infty & \infty \\
# 0 & 0 & 1 & c \\ 0 & 0 & 1/c & 1
# \end{bmatrix}, \\[1ex]
# \begin{bmatrix}
# 1 & ? & ? & \infty \\ ? & 1 & ? & \infty \\
# ? & ? & 1 & \infty \\ 0 & 0 & 0 & 1
# \end{bmatrix}.
# \end{gathered} \tag{39}
# $$
#
# In the first of them three classes are present, and Eq. 26 makes $b = ac$. The pattern is always
# the same, and has three parts:
#
# - the ratios among the present classes obey Eq. 26;
# - the ratio of a present class's density to an absent one's is infinite;
# - the ratios among the absent classes are arbitrary.
#
# With a trained classifier we do not know which classes are absent. So we give it the benefit of
# the doubt, and ask only that *some* choice of absent classes makes the pattern fit.
#
# > **Definition 11 (Self-consistency).** Induced ratios are self-consistent at $r$ if the classes
# > can be split into a non-empty set $W$ (present) and the rest $V$ (absent), so that
# >
# > 1. for $j$ and $k$ in $W$, the ratio $\hat R_{jk}$ is positive and finite, and
# >    $\hat R_{kj} = 1 / \hat R_{jk}$;
# > 2. for $j$, $k$ and $m$ in $W$, $\hat R_{jk} \hat R_{km} = \hat R_{jm}$;
# > 3. for $j$ in $W$ and $k$ in $V$, $\hat R_{jk} = 0$ and $\hat R_{kj} = \infty$.
# >
# > A monotone classifier is self-consistent if this holds at every point. The split may vary with
# > $r$.
# >
# > *We add "non-empty", which the paper leaves understood. With an empty $W$ there would be nothing
# > to check ([errata](errata.ipynb#clarification-definition-11)).*
#
# In Eq. 37 the split is $W = \{2, 3\}$ and $V = \{1\}$. In Eq. 38 it is $W = \{3\}$. For Eq. 28 no
# split works. Its matrix has no zeros, so by condition 3 no class can be in $V$, and with all three
# in $W$ condition 2 fails.
#
# `companion.theory.standard_form` decides this quickly, and `companion.RatioBounds.consistent` does
# so for intervals. First, here is the definition word for word, trying every $W$. We test it on
# densities that give the five matrices above, and on Eq. 28.


# %%
def fits_definition_11(R, W):
    V = [k for k in range(len(R)) if k not in W]
    for j, k in itertools.product(W, W):  # condition 1
        if not 0 < R[j, k] < np.inf or not np.isclose(R[j, k] * R[k, j], 1):
            return False
    for j, k, m in itertools.product(W, W, W):  # condition 2
        if not np.isclose(R[j, k] * R[k, m] / R[j, m], 1):
            return False
    for j, k in itertools.product(W, V):  # condition 3
        if R[j, k] != 0 or R[k, j] != np.inf:
            return False
    return True


def valid_sets(R):
    """Every non-empty W that fits."""
    return [
        W
        for size in range(1, len(R) + 1)
        for W in itertools.combinations(range(len(R)), size)
        if fits_definition_11(R, W)
    ]


for P in [[0, 1, 2], [0, 0, 1], [0, 1, 2, 8], [0, 0, 1, 4], [0, 0, 0, 1]]:
    (W,) = valid_sets(ratio_matrix(P))
    assert tuple(np.flatnonzero(P)) == W
    print(f"The densities {P} give W = {[j + 1 for j in W]}.")
assert valid_sets(mended) and not valid_sets(broken)


# %% [markdown]
# ## One number for each class
#
# Definition 11 lists things that true ratios do. Could there be further things, which we have
# forgotten to demand? The next result says that, at a single point, there are none: whatever passes
# the test is a table of ratios of some $K$ numbers.
#
# Take $\hat R_{12} = 2$, $\hat R_{23} = 3$ and $\hat R_{13} = 6$. Choose class 1 as the unit, and
# read off its row: $(1, 2, 6)$. Those three numbers reproduce every ratio, including $6/2 = 3$ for
# the pair that we did not use. The proof does just this in general.
#
# > **Lemma 2 (Self-consistent ratios are ratios).** The $\hat R_{jk}$ are self-consistent if and
# > only if there are $K$ bounded functions $\hat P_j \ge 0$, not all zero at any point, with
# > $\hat R_{jk} = \hat P_k / \hat P_j$ wherever the right side is not $0/0$.
# >
# > *We add "not all zero", to match the non-empty $W$ of Definition 11
# > ([errata](errata.ipynb#clarification-definition-11)).*
#
# *Proof.* Suppose that there are such functions. Let $W$ be the classes with $\hat P_j > 0$.
# Conditions 1 and 3 hold by the arithmetic of quotients, and condition 2 by the cancellation that
# gave Eq. 26.
#
# For the converse, suppose that the ratios are self-consistent at $r$.
#
# 1. Pick any class $a$ in $W$ as the unit, and take its row: $\hat P_k = \hat R_{ak}$.
# 2. By condition 1 these numbers are positive and finite on $W$. By condition 3 they are zero on
#    $V$.
# 3. For $j$ and $k$ in $W$, condition 2 says that $\hat R_{aj} \hat R_{jk} = \hat R_{ak}$. That is
#    $\hat P_j \hat R_{jk} = \hat P_k$, so $\hat R_{jk} = \hat P_k / \hat P_j$.
# 4. For $j$ in $W$ and $k$ in $V$, the quotients $\hat P_k / \hat P_j$ and $\hat P_j / \hat P_k$
#    are 0 and $\infty$. By condition 3, so are $\hat R_{jk}$ and $\hat R_{kj}$.
# 5. For $j$ and $k$ in $V$ the quotient is $0/0$, and nothing is claimed.
# 6. Divide the $\hat P_k$ at each point by their sum. That changes no ratio, and bounds them by 1.
#    $\square$
#
# The paper argues differently. It writes each ratio within $W$ as a fraction,
#
# $$
# \hat R_{jk} = f_{jk} / g_{jk}, \tag{30}
# $$
#
# whose numerator $f_{jk}$ and denominator $g_{jk}$ may be scaled together at will. Condition 2 then
# reads
#
# $$
# \hat R_{jm} = \frac{f_{jk} \, f_{km}}{g_{jk} \, g_{km}}, \tag{31}
# $$
#
# and the fractions are scaled so that the two factors that belong to class $k$ cancel. With
# $f_{jk} = g_{km} = \hat P_k$, they are the numbers of our proof. (The printed proof has $f$ and
# $g$ the other way round; see the [errata](errata.ipynb#typo-lemma-2).)
#
# > **Remark 8 (What the two sets mean).** $W(r)$ holds the classes with $\hat P_j(r) > 0$, and
# > $V(r)$ those with $\hat P_j(r) = 0$. A ratio between two members of $V$ is a spurious extension,
# > as in Definition 9, and has no interpretation.
#
# The $\hat P_j$ of step 6, which add up to 1, are the **relative densities**.
# `companion.theory.standard_form` returns them. To test the lemma we make up densities at 100
# points, with some zeros among them. We hand over only their ratios, with noise in place of each
# $0/0$, and should get the densities back, up to scale.

# %%
K = n_classes
hidden = rng.lognormal(size=(100, K)) * (rng.random((100, K)) < 0.7)
hidden[~hidden.any(axis=1), 0] = 1  # some class must be present

noise = rng.normal(size=(100, K, K))
noise = np.exp(noise - noise.swapaxes(1, 2))  # arbitrary, but reciprocal
genuine = ratio_matrix(hidden)
consistent = np.where(np.isnan(genuine), noise, genuine)

relative = standard_form(consistent).relative_densities
assert np.allclose(relative, hidden / hidden.sum(axis=1, keepdims=True))
print("Densities at the first point:", hidden[0].round(2))
print(
    "Recovered, and rescaled:     ", (relative[0] * hidden[0].sum()).round(2)
)

# %% [markdown]
# ## Finding the split without searching
#
# Our code tried every $W$, and there are $2^K - 1$ of them, which will not do for many classes.
# Look again at Eqs. 37 to 39. With the absent classes listed first, each matrix falls into four
# blocks: infinities at the top right, zeros at the bottom left, and ordinary ratios at the bottom
# right.
#
# > **Definition 13 (Standard form).** A ratio matrix is in standard form if it has the blocks
# >
# > $$
# > \hat{\mathbf R} = \begin{bmatrix} \mathbf A & \boldsymbol\infty \\
# > \mathbf 0 & \mathbf B \end{bmatrix}, \tag{40}
# > $$
# >
# > where $\mathbf B$ is square, not empty, and satisfies Eq. 26, and the square block $\mathbf A$
# > is arbitrary. The rows of $\mathbf A$ are $V$, and those of $\mathbf B$ are $W$.
# >
# > *We add "not empty", as in Definition 11 ([errata](errata.ipynb#clarification-definition-11)).*
#
# So ratios are self-consistent when some renumbering of the classes puts their matrix in standard
# form. The paper expects that the renumbering can be found step by step, and leaves that to future
# work. Here is a matrix whose absent classes are scattered, before and after
# `companion.theory.standard_form` sorts it. A question mark prints as `nan`.

# %% tags=["hide-input"]
R = ratio_matrix([1, 0, 4, 0])
order = standard_form(R).order
blocks = R[np.ix_(order, order)]
assert (blocks[:2, 2:] == np.inf).all() and (blocks[2:, :2] == 0).all()
print(f"As given:\n{R}")
print(f"With the classes in the order {order + 1}:\n{blocks}")

# %% [markdown]
# Notice that the absent classes can be picked out before sorting: theirs are the rows with an
# infinity.
#
# > **Beyond the paper (Standard form).** The only possible $W$ is the set of rows that contain no
# > $\infty$. Listing the other classes first, and checking the blocks, decides self-consistency in
# > about $K^2$ steps (`companion.theory.standard_form`).
#
# *Proof.* Suppose that there is a valid split.
#
# 1. A row of $W$ holds only finite ratios (condition 1) and zeros (condition 3).
# 2. A row of $V$ holds $\infty$ in each column of $W$ (condition 3), and there is at least one such
#    column.
# 3. So the infinities identify the split, and it remains to check that one candidate.
# 4. Checking $\mathbf B$ needs no triples. By the proof of Lemma 2, it obeys Eq. 26 exactly when
#    $\hat R_{jk} = \hat R_{ak} / \hat R_{aj}$ for one fixed $a$ in $W$. That is one comparison for
#    each entry. $\square$
#
# To test this we change the ratio of one random pair in each of our 100 matrices, and compare the
# quick test with the exhaustive search.

# %% tags=["hide-input"]
changed = consistent.copy()
replacements = [(3, 1 / 3), (0, np.inf)]
for R in changed:
    j, k = rng.choice(K, 2, replace=False)
    R[j, k], R[k, j] = replacements[rng.integers(2)]

passes = standard_form(changed).consistent
assert passes.tolist() == [bool(valid_sets(R)) for R in changed]
print(f"{passes.sum()} of the changed matrices are still self-consistent.")


# %% [markdown]
# Those that still pass are not mistakes of the test. A change between two absent classes is
# harmless, and some other changes merely describe different densities.
#
# ## The law of total probability
#
# We saw that a breach of Eq. 26 made probability go missing. With Lemma 2 we can show that
# self-consistent ratios lose none.
#
# > **Proposition 3 (Total probability).** A self-consistent classifier satisfies Eq. 25 for every
# > $\chi$ whose entries are all positive. If, moreover, some densities have its induced ratios as
# > their density ratios, then the classifier that Eq. 22 builds from those ratios is their Bayes
# > classifier, and Eq. 20 gives their inherent uncertainty.
# >
# > *We weaken the second claim. The paper says that the given classifier is itself the Bayes
# > classifier ([errata](errata.ipynb#erratum-proposition-3)).*
#
# *Proof.* Take the functions $\hat P_j$ of Lemma 2. A class in $V$ has an infinity in its row, so
# its term in Eq. 25 is 0. A class $j$ in $W$ has $\hat R_{jk} = \hat P_k / \hat P_j$ for every $k$.
# Put that in, and multiply the numerator and denominator of each term by $\hat P_j$:
#
# $$
# \begin{aligned}
# S &= \sum_{j \in W} \frac{\chi_j}{\sum_k \chi_k \hat P_k / \hat P_j} \\
# &= \sum_{j \in W} \frac{\chi_j \hat P_j}{\sum_k \chi_k \hat P_k} = 1.
# \end{aligned} \tag{32}
# $$
#
# The last step holds because the numerators add up to the common denominator. That is the first
# claim.
#
# For the second, note that the ratios say where each class is present. Let $\hat\Phi_{jk}$ be the
# set of points at which $j$ and $k$ are both in $W$, and $\hat\Psi_{jk}$ the set at which $j$ is in
# $W$ and $k$ is not. Their union is the set of points at which $j$ is present:
#
# $$
# \hat\Gamma_j = \bigcup_{k \ne j}
# \big( \hat\Phi_{jk} \cup \hat\Psi_{jk} \big). \tag{33}
# $$
#
# Any densities with our ratios have these supports. For them, the induced ratios are true ratios on
# $\hat\Gamma_j \cup \hat\Gamma_k$, and extensions elsewhere. So
# [Construction 2](multiclass.ipynb#construction-2) applies, and gives their Bayes classifier and
# its uncertainty. $\square$
#
# `companion.theory.pairwise_posterior` computes the terms of $S$. In twenty random populations they
# should add up to 1, and be the posteriors of our hidden densities.

# %%
assert np.array_equal(standard_form(consistent).support, hidden > 0)  # Eq. 33
for chi in rng.dirichlet(np.ones(K), size=20):
    p = pairwise_posterior(consistent, chi)
    assert np.allclose(p.sum(axis=1), 1)
    assert np.allclose(p, chi * hidden / (hidden @ chi)[:, None])

# %% [markdown]
# Why did we weaken the second claim? The induced ratios are read on the *edges* of the simplex. A
# Bayes classifier's edges determine its inside, but an arbitrary classifier may do there whatever
# it likes.
#
# > **Erratum (Proposition 3).** With three or more classes, a self-consistent classifier that has
# > the ratios of a Bayes classifier need not *be* that classifier, since self-consistency
# > constrains it only on the edges of the simplex. The claim holds for the classifier that Eq. 22
# > builds from the ratios, which is how the paper's own experiment proceeds.
#
# Here is a counterexample, on a space of three points. On the edges it is the Bayes classifier, so
# it is monotone and self-consistent, and has the true ratios. Inside the simplex, it always says
# class 1. At the first point the densities are as $1 : 2 : 4$. With equal prevalences the
# counterexample is wrong there six times in seven, and the Bayes classifier three times in seven.
# [The errata](errata.ipynb#erratum-proposition-3) check this by computation.
#
# ## Probability can only go missing
#
# Proposition 3 goes from Eq. 26 to Eq. 25. The paper says that the two are equivalent, and proves
# this direction. The converse is true too, though it looks unlikely: how could one equation enforce
# a constraint on every triple? Might not one fault add probability, and another take it away? It
# turns out that faults never cancel. Each one pushes the total *down*.
#
# > **Beyond the paper (Eq. 25 implies Eq. 26).** For reciprocal ratios, and a $\chi$ whose entries
# > are all positive, $S \le 1$. Equality holds if and only if the ratios are self-consistent. So
# > Eq. 25 at any one such $\chi$ implies Definition 11, and with it Eq. 25 at all the others.
#
# *Proof.* The plan is to write $S - S^2$ as a sum of squares. First let all ratios be positive and
# finite.
#
# *Step 1: notation.* Let $A_{jk} = \chi_k \hat R_{jk} / \chi_j$. These are the odds of $k$ against
# $j$ that the pair quotes, and they too are reciprocal: $A_{jk} A_{kj} = 1$. Let $w_j$ be the
# $j$-th term of $S$. Dividing its numerator and denominator by $\chi_j$ gives
#
# $$
# w_j = \frac{1}{\sum_k A_{jk}}.
# $$
#
# *Step 2: two double sums.* Since $w_j \sum_k A_{jk} = 1$, multiplying $w_j$ by it changes nothing.
# So
#
# $$
# \begin{aligned}
# S &= \sum_j w_j = \sum_{j,k} w_j^2 A_{jk}, \\
# S^2 &= \sum_{j,k} w_j w_k .
# \end{aligned}
# $$
#
# *Step 3: subtract.* The terms with $j = k$ cancel, because $A_{jj} = 1$. For each pair $j < k$,
# gather the terms $(j, k)$ and $(k, j)$. Because $A_{jk} A_{kj} = 1$, they make a square, which we
# call $d_{jk}^2$:
#
# $$
# \begin{aligned}
# & w_j^2 A_{jk} - 2 w_j w_k + w_k^2 A_{kj} \\
# & \quad = \big( w_j \sqrt{A_{jk}} - w_k \sqrt{A_{kj}} \big)^2 .
# \end{aligned}
# $$
#
# Adding over the pairs,
#
# $$
# S \, (1 - S) = \sum_{j < k} d_{jk}^2 .
# $$
#
# *Step 4: read it off.* The right side is not negative and $S$ is positive, so $S \le 1$. If
# $S = 1$, then every $d_{jk}$ is zero, which says that $A_{jk} = w_k / w_j$. By the definition of
# $A_{jk}$,
#
# $$
# \hat R_{jk} = \frac{w_k / \chi_k}{w_j / \chi_j}.
# $$
#
# So the ratios are those of the numbers $w_j / \chi_j$, and by Lemma 2 they are self-consistent.
#
# *Step 5: zeros and infinities.* In general, let $W$ be the rows without $\infty$. The other rows
# have $w_j = 0$, so if $W$ is empty then $S = 0$. Otherwise repeat steps 2 and 3 with $j$ running
# over $W$. We get the same squares for the pairs within $W$, and one more term $w_j^2 A_{jk} \ge 0$
# for each $j$ in $W$ and $k$ outside it. So again $S \le 1$. If $S = 1$ the new terms vanish too,
# so those $\hat R_{jk}$ are 0, which is condition 3. $\square$
#
# The same sum is the basis of [Stein and Mizzi's](../book/bibliography.md#stein-2007) index of
# consistency for reciprocal matrices. `companion.theory.total_probability_defect` computes $1 - S$
# from the squares. We compare it with plain subtraction, and check that it is zero for just those
# matrices that are self-consistent.

# %%
chi = rng.dirichlet(np.full(K, 10))
for ratios in [noise, changed]:
    defect = total_probability_defect(ratios, chi)
    S = pairwise_posterior(ratios, chi).sum(axis=1)
    assert np.allclose(defect, 1 - S, atol=1e-12)
    assert np.array_equal(defect < 1e-20, standard_form(ratios).consistent)

# %% [markdown]
# The two tests are equivalent in theory, but not equally sensitive. The shortfall $1 - S$ is of the
# order of the *square* of the error in a ratio, so Eq. 25 hardly registers a small error. Here
# $\hat R_{12} = \hat R_{23} = 1$, and $\hat R_{13}$ is slightly more than 1.

# %%
for error in [1e-1, 1e-2, 1e-4, 1e-6]:
    R = three_classes(1, 1, 1 + error)
    defect = total_probability_defect(R, equal)
    assert not standard_form(R).consistent and defect < error**2
    print(f"If R_13 is off by {error:.0e}, S falls short by {defect:.1e}.")

# %% [markdown]
# The result does need reciprocity. Class switching guarantees it, but a method that estimates
# $R_{jk}$ and $R_{kj}$ separately does not, and then faults can cancel. Each row of this matrix
# adds up to 3, so $S = 1$ at equal prevalences, and yet Eq. 26 fails.

# %%
one_way = np.array([[1, 1.5, 0.5], [0.5, 1, 1.5], [1.5, 0.5, 1]])
assert np.isclose(pairwise_posterior(one_way, equal).sum(), 1)
assert not standard_form(one_way).consistent
product = one_way[0, 1] * one_way[1, 2]
print(f"S = 1, but R_12 R_23 = {product} and R_13 = {one_way[0, 2]}.")

# %% [markdown]
# > **Take-away.** Three statements about the induced ratios at a point say the same thing: they are
# > self-consistent; they are the ratios of one number for each class; their posteriors add up to 1.
# > All three can be tested without knowing any true class. None says that the numbers are the
# > *true* densities, or even that they can be [normalized](normalization.ipynb).
#
# ## Exercises
#
# > **Exercise 1.** Four classes have $\hat R_{12} = \hat R_{23} = \hat R_{31} = 2$, a plain breach
# > of Eq. 26. Choose $\hat R_{14}$, $\hat R_{24}$ and $\hat R_{34}$ so that the whole matrix is
# > self-consistent all the same.

# %% [markdown] tags=["solution"]
# **Solution.** Classes 1, 2 and 3 cannot all be in $W$, because their ratios break condition 2. Nor
# can some be in $W$ and others in $V$, because condition 3 would then need a ratio of 0 among them.
# So all three are in $V$. That leaves $W = \{4\}$, and condition 3 makes the three ratios infinite.
# The contradiction is then among absent classes, and is harmless. So one bad triple does not prove
# that a point is inconsistent.

# %% tags=["solution"]
R = np.ones((4, 4))
R[:3, :3] = three_classes(2, 2, 1 / 2)
R[:3, 3] = np.inf
R[3, :3] = 0
assert valid_sets(R) == [(3,)] and not valid_sets(R[:3, :3])
print("Relative densities:", standard_form(R).relative_densities)

# %% [markdown]
# > **Exercise 2.** When all classes are present, how many independent conditions does Eq. 26 place
# > on the $K(K-1)/2$ ratios? What does that mean for two classes?

# %% [markdown] tags=["solution"]
# **Solution.** By Lemma 2, self-consistent ratios are fixed by $K$ numbers. A common factor does
# not matter, so $K - 1$ numbers are free. The number of conditions is what is left over:
#
# $$
# \begin{aligned}
# & \tfrac12 K (K - 1) - (K - 1) \\
# & \quad = \tfrac12 (K - 1)(K - 2).
# \end{aligned}
# $$
#
# With two classes there are none. Every monotone two-class classifier is self-consistent, and the
# test is empty. To check the count, take logarithms, which make Eq. 26 a linear equation for each
# triple, and find the rank of those equations.

# %% tags=["solution"]
for size in [3, 4, 10]:
    equations = [
        [(pair in [(j, k), (k, m)]) - (pair == (j, m)) for pair in pairs(size)]
        for j, k, m in itertools.combinations(range(size), 3)
    ]
    rank = np.linalg.matrix_rank(equations)
    assert rank == (size - 1) * (size - 2) // 2
    print(f"K = {size}: {rank} of {len(equations)} equations are independent.")

# %% [markdown]
# > **Exercise 3.** Repair Eq. 28: find the self-consistent ratios whose logarithms are nearest to
# > the given ones, in least squares. What does the repair cost us?

# %% [markdown] tags=["solution"]
# **Solution.** Let $x_k = \log \hat P_k$, and $L_{jk} = \log \hat R_{jk}$. We minimise
#
# $$
# \sum_{j,k} (L_{jk} - x_k + x_j)^2 .
# $$
#
# Adding a constant to every $x_k$ changes nothing, so let them add up to 0. Setting the derivative
# in $x_k$ to zero, and using $L_{kj} = -L_{jk}$, gives
#
# $$
# x_k = \frac1K \sum_j L_{jk},
# $$
#
# the mean of column $k$. In Eq. 28 the product $\hat R_{12} \hat R_{23}$ misses $\hat R_{13}$ by
# the factor $\epsilon^2$, and each log ratio moves by a third of that miss. The result always
# passes the test, whatever went in, so the warning is lost. Test first, and repair afterwards.

# %% tags=["solution"]
repaired = ratio_matrix(np.exp(np.log(broken).mean(axis=0)))
change = abs(np.log(repaired / broken))[np.triu_indices(3, 1)]
assert np.allclose(change, -np.log(epsilon**2) / 3)
print(f"The nearest self-consistent ratios:\n{repaired.round(3)}")

# %% [markdown]
# ## Further reading
#
# This chapter follows Sections 4.2.1 and 5.0.1 of the paper. A matrix that obeys Eq. 26 is known in
# decision analysis as a *consistent reciprocal matrix*; see
# [Saaty](../book/bibliography.md#saaty-1977), and
# [Stein and Mizzi](../book/bibliography.md#stein-2007). The exchange rates are more than an
# analogy: odds that disagree can be bet against at no risk, which is
# [de Finetti's](../book/bibliography.md#finetti-1937) *Dutch book*.
# [The chapter on the sure loss](sure_loss.ipynb) uses that to say how inconsistent a point is.
