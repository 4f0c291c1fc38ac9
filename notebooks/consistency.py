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
# So far we have started from densities and derived classifiers. Real life runs the other way. Someone
# trains a classifier for each pair of classes, each one switches somewhere, and we turn the switch
# points into numbers that we hope are density ratios. **Can we tell, without any true labels, that no
# densities could have produced those numbers?**
#
# Think of the ratios as exchange rates. If a pound buys two dollars and a dollar buys three pesos, a
# pound had better buy six pesos. You need not know what anything is worth to see that any other rate
# is wrong. And if all the rates agree, you can give each currency a single price.

# %% tags=["parameters"]
seed = 0  # seeds the random ratio matrices
epsilon = 0.25  # the small ratio in the paper's Eq. 28
n_classes = 6  # classes in the random ratio matrices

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

check_parameters(globals(), seed=integer(0), epsilon=number(0.01, 0.9), n_classes=integer(3, 8))
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Ratios for any classifier
#
# We read off a switch point just as [Proposition 2](switching.ipynb#proposition-2) does, but now as a
# definition and not as a theorem. A hat marks a quantity that comes from a classifier, and that may or
# may not mean anything.
#
# > **Definition 10 (Induced ratios).** For a monotone classifier, the induced prevalence function
# > $\hat q_{jk}(r)$ is the $\alpha$ at which the label of $r$ jumps along the edge $(j, k)$, with
# > $\hat q_{jj} = 1/2$. The induced density ratio is
# >
# > $$
# > \hat R_{jk}(r) = \frac{\hat q_{jk}(r)}{1 - \hat q_{jk}(r)} \in [0, \infty]. \tag{29}
# > $$
#
# One jump serves both orders of the pair, so induced ratios are always *reciprocal*:
# $\hat R_{kj} = 1 / \hat R_{jk}$. `companion.RatioBounds.from_labels` looks for the jump on a grid.
# But is there always exactly one?
#
# > **Erratum (Definition 10).** The definition needs exactly one jump for every pair at every point,
# > which Definition 1 does not guarantee: a label may be constant, or may waver. A constant label
# > should count as a jump at $\alpha = 0$ or $1$, and a wavering one defines only an interval.

# %%
grid = uniform_grid(9)
sequences = {
    "one jump": [1, 1, 1, 1, 1, 1, 0, 0, 0],
    "Bayes, where P_2 = 0": bayes_labels([[0, -np.inf]], grid)[0, 0],
    "wavering": [1, 1, 0, 1, 1, 0, 0, 0, 0],
}
table = np.array(list(sequences.values()))
induced = RatioBounds.from_labels({(0, 1): table}, grid)
jumps = np.count_nonzero(np.diff(table), axis=1)
low, high = (prevalence_function(bound[:, 0, 1]) for bound in (induced.lower, induced.upper))

assert jumps.tolist() == [1, 0, 3] and np.allclose([low, high], [[0.6, 0, 0.2], [0.7, 0.1, 0.6]])
pd.DataFrame({"jumps": jumps, "switch from": low, "to": high}, index=list(sequences)).round(1)

# %% [markdown]
# The package applies both repairs, as the table shows. Intervals get
# [a chapter of their own](feasible.ipynb). In this one we suppose that each ratio is known exactly, fix a point $r$, and
# drop the hats where no confusion can arise.
#
# ## Three answers that cannot all be true
#
# True ratios multiply, because the density in the middle cancels:
#
# $$
# R_{jk} \, R_{km} = R_{jm}. \tag{26}
# $$
#
# In terms of switch points, the same rule says that odds multiply:
#
# $$
# \frac{q^\star_{jk}}{1 - q^\star_{jk}} \cdot \frac{q^\star_{km}}{1 - q^\star_{km}}
# = \frac{q^\star_{jm}}{1 - q^\star_{jm}}. \tag{27}
# $$
#
# Three separate training runs know nothing of this rule. They might report, for a small $\epsilon$,
#
# $$
# R_{12} = \epsilon, \qquad R_{23} = \epsilon, \qquad R_{13} = 1. \tag{28}
# $$
#
# Class 2 is far less likely than class 1, and class 3 far less likely again, yet 1 and 3 are level. To
# see the damage, we colour each prevalence by the class that wins both of its duels there.


# %%
def three_classes(R12, R23, R13):
    return np.array([[1, R12, R13], [1 / R12, 1, R23], [1 / R13, 1 / R23, 1]])


broken = three_classes(epsilon, epsilon, 1)  # Eq. 28
sound = three_classes(epsilon, 1 / epsilon, 1)  # the same, with R_23 put right

# %% tags=["hide-input"]
corners = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
x, y = np.meshgrid(np.linspace(0, 1, 400), np.linspace(0, 0.87, 350))
shares = np.stack([1 - x - y / np.sqrt(3), x - y / np.sqrt(3), 2 * y / np.sqrt(3)], axis=-1)
inside = (shares > 0).all(axis=-1)

fig, axes = plt.subplots(1, 2, figsize=(7, 3.7))
for ax, (name, R) in zip(axes, {"Eq. 26 holds": sound, "Eq. 28": broken}.items(), strict=True):
    lead = np.stack(
        [np.delete(shares[..., [j]] - R[j] * shares, j, axis=-1).min(axis=-1) for j in range(3)]
    )
    for j, nudge in enumerate([(0.02, -0.08), (-0.02, -0.08), (0, 0.03)]):
        region = np.minimum(lead[j], shares.min(axis=-1))
        ax.contourf(x, y, region, [0, np.inf], colors=[COLORS[j]], alpha=0.45)
        ax.text(*corners[j] + nudge, f"$q_{j + 1} = 1$", ha="center")
        won = region > 0
        if won.any():
            badge = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": "none"}
            ax.text(x[won].mean(), y[won].mean(), j + 1, ha="center", va="center", bbox=badge)
    for j, k in pairs(3):
        switch = (R[j, k] * corners[j] + corners[k]) / (1 + R[j, k])
        ax.plot(*np.array([switch, corners[3 - j - k]]).T, ":", color="black", linewidth=1)
        ax.plot(*switch, "o", color="black", markersize=5)
    hole = inside & (lead.max(axis=0) < 0)
    if hole.any():
        spot, arrow = (x[hole].mean(), y[hole].mean()), {"arrowstyle": "->"}
        ax.annotate("no winner", spot, (0.8, 0.68), arrowprops=arrow)
    ax.set(title=name, aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.12, 0.98))
    ax.axis("off")
    print(f"{name}: no class wins at {hole.sum() / inside.sum():.0%} of the prevalences")
show(
    fig,
    "Two triangles of prevalences. On the left, three lines from the switch points meet in a point "
    "and three coloured regions fill the triangle. On the right the lines miss, and leave a hole.",
)

# %% [markdown]
# On the left the three lines meet in a point. (That they do so exactly when Eq. 26 holds is Ceva's
# theorem, from school geometry.) On the right they miss, and in the hole between them the classes play
# rock, paper, scissors: each loses to another. No Bayes classifier does that, since one of three
# numbers $q_j P_j$ must be the largest.
#
# The same fault shows up as missing probability. The posteriors of
# [Construction 2](multiclass.ipynb#construction-2) ought to add up, by the law of total probability:
#
# $$
# S = \sum_j \frac{\chi_j}{\sum_k \chi_k R_{jk}} = 1. \tag{25}
# $$

# %%
equal = np.ones(3) / 3
cases = {
    "Eq. 26 holds": sound,
    "Eq. 28": broken,
    "Eq. 28, tiny epsilon": three_classes(1e-6, 1e-6, 1),
}
terms = pd.DataFrame(
    pairwise_posterior(list(cases.values()), equal),
    index=list(cases),
    columns=["p_1", "p_2", "p_3"],
)
terms["S"] = terms.sum(axis=1)
assert np.isclose(terms.S.iloc[0], 1) and (terms.S.iloc[1:] < 1 - 1e-4).all()
terms.round(3)

# %% [markdown]
# In the last row, half of the probability belongs to no class at all.
#
# ## Making room for absent classes
#
# We cannot simply demand Eq. 26 for all triples, because a perfectly good point may lie outside some
# supports. Its matrix then holds zeros, infinities and spurious entries. For three classes, with
# $P_1 = 0$ and then with $P_1 = P_2 = 0$, the matrices are
#
# $$
# \begin{bmatrix} 1 & \infty & \infty \\ 0 & 1 & a \\ 0 & 1/a & 1 \end{bmatrix}, \tag{37}
# $$
#
# $$
# \begin{bmatrix} 1 & ? & \infty \\ ? & 1 & \infty \\ 0 & 0 & 1 \end{bmatrix}, \tag{38}
# $$
#
# where $a > 0$ and a question mark may be anything. The cell below prints these for $a = 2$, and the
# three four-class matrices of the paper's Eq. 39. A question mark appears as `nan`.

# %%
examples = [[0, 1, 2], [0, 0, 1], [0, 1, 2, 8], [0, 0, 1, 4], [0, 0, 0, 1]]
for equation, P in zip([37, 38, 39, 39, 39], examples, strict=True):
    print(f"Eq. {equation}, densities {P}:\n{ratio_matrix(P)}\n")

# %% [markdown]
# The pattern is always the same. Present classes obey Eq. 26 among themselves, they beat absent
# classes outright, and absent classes may say what they like about each other.
#
# > **Definition 11 (Self-consistency).** Induced ratios are self-consistent at $r$ if the classes can
# > be split into a non-empty set $W$ (present) and the rest $V$ (absent), so that
# >
# > 1. for $j, k \in W$, the ratio $\hat R_{jk}$ is positive and finite, and
# >    $\hat R_{kj} = 1 / \hat R_{jk}$;
# > 2. for $j, k, m \in W$, $\hat R_{jk} \hat R_{km} = \hat R_{jm}$;
# > 3. for $j \in W$ and $k \in V$, $\hat R_{jk} = 0$ and $\hat R_{kj} = \infty$.
# >
# > A monotone classifier is self-consistent if this holds at every point. The split may vary with $r$.
#
# `companion.theory.standard_form` decides this quickly, and `companion.RatioBounds.consistent` does so
# for intervals. First, here is the definition word for word, trying every $W$.


# %%
def satisfies_definition_11(R, W):
    V = [k for k in range(len(R)) if k not in W]
    B = R[np.ix_(W, W)]
    return bool(
        (np.isfinite(B) & (B > 0)).all()
        and np.allclose(B * B.T, 1)
        and np.allclose(B[:, :, None] * B[None, :, :], B[:, None, :], atol=0)
        and (R[np.ix_(W, V)] == 0).all()
        and (R[np.ix_(V, W)] == np.inf).all()
    )


def valid_sets(R):
    subsets = (itertools.combinations(range(len(R)), size + 1) for size in range(len(R)))
    return [W for W in itertools.chain(*subsets) if satisfies_definition_11(R, W)]


for P in examples:
    assert valid_sets(ratio_matrix(P)) == [tuple(np.flatnonzero(P))]
assert valid_sets(sound) and not valid_sets(broken)

# %% [markdown]
# The word "non-empty" is ours.
#
# > **Erratum (Definition 11).** The set $W$ must not be empty. With $W$ empty all three conditions
# > hold vacuously, so every monotone classifier would be self-consistent, including the paper's own
# > counterexample of Eq. 28.

# %%
assert satisfies_definition_11(broken, W=())
print(f"Eq. 28 passes with an empty W, though S = {pairwise_posterior(broken, equal).sum():.3f}")

# %% [markdown]
# > **Erratum (Eq. 39).** The first matrix is described as arising for positive numbers $a$, $b$ and
# > $c$. They are not free: it is a matrix of density ratios only if $b = ac$.

# %%
inf = np.inf
a, c = 2, 4
for b in [a * c, 5]:
    R = np.array([[1, inf, inf, inf], [0, 1, a, b], [0, 1 / a, 1, c], [0, 1 / b, 1 / c, 1]])
    assert bool(valid_sets(R)) == (b == a * c)
    print(f"a = {a}, b = {b}, c = {c}: self-consistent is {bool(valid_sets(R))}")

# %% [markdown]
# ## One price for each class
#
# Definition 11 lists things that true ratios do. The next result says that the list is complete.
#
# > **Lemma 2 (Self-consistent ratios are ratios).** The $\hat R_{jk}$ are self-consistent if and only
# > if there are $K$ bounded functions $\hat P_j \ge 0$, not all zero at any point, with
# > $\hat R_{jk} = \hat P_k / \hat P_j$ wherever the right side is not $0/0$.
#
# *Proof.* Given such functions, let $W$ be the classes with $\hat P_j > 0$; the three conditions are
# then plain arithmetic. For the converse, pick any class $a \in W$ as the unit of currency, and price
# everything in it: $\hat P_k = \hat R_{ak}$. This is positive and finite on $W$, and zero on $V$. For
# $j, k \in W$, condition 2 gives $\hat P_j \hat R_{jk} = \hat P_k$. For one class in $W$ and one in
# $V$, condition 3 gives the required 0 or $\infty$. Finally, divide the $\hat P_k$ by their sum at each
# point. That changes no ratio, and bounds them by 1. $\square$
#
# `companion.theory.standard_form` returns these prices.
#
# > **Remark 8 (What the two sets mean).** $W(r)$ holds the classes with $\hat P_j(r) > 0$, and $V(r)$
# > those with $\hat P_j(r) = 0$. A ratio between two members of $V$ is a spurious extension, as in
# > Definition 9, and has no interpretation.
#
# To test the lemma we hide random densities, fill each $0/0$ with noise, and ask for the densities
# back. We get them, up to scale.

# %%
K = n_classes
hidden = rng.lognormal(size=(100, K)) * (rng.random((100, K)) < 0.7)
hidden = hidden[hidden.any(axis=1)]

noise = rng.normal(size=(len(hidden), K, K))
noise = np.exp(noise - noise.swapaxes(1, 2))  # reciprocal, and otherwise arbitrary
genuine = ratio_matrix(hidden)
consistent = np.where(np.isnan(genuine), noise, genuine)

prices = standard_form(consistent).relative_densities
assert np.allclose(prices, hidden / hidden.sum(axis=1, keepdims=True))

# %% [markdown]
# > **Erratum (Lemma 2).** The printed proof writes $\hat R_{jk} = f_{jk} / g_{jk}$ and sets
# > $f_{km} = P_k = g_{jk}$. That gives $P_j / P_k$, the reciprocal of Eq. 15. Exchanging $f$ and $g$
# > repairs it, and the lemma stands.

# %%
P = np.array([1.0, 2.0, 4.0])
f, g = np.meshgrid(P, P, indexing="ij")  # f[k, m] = P[k] and g[j, k] = P[k]
assert np.array_equal(f / g, 1 / ratio_matrix(P)) and np.array_equal(g / f, ratio_matrix(P))
print(f"R_12 is {ratio_matrix(P)[0, 1]} by Eq. 15, and {(f / g)[0, 1]} in the printed proof")

# %% [markdown]
# ## Finding the split without searching
#
# Trying all $2^K$ splits will not do for many classes. The examples suggest sorting instead.
#
# > **Definition 13 (Standard form).** A ratio matrix is in standard form if it has the blocks
# >
# > $$
# > \hat{\mathbf R} = \begin{bmatrix} \mathbf A & \boldsymbol\infty \\
# > \mathbf 0 & \mathbf B \end{bmatrix}, \tag{40}
# > $$
# >
# > where $\mathbf B$ is square, not empty, and satisfies Eq. 26, and the square block $\mathbf A$ is
# > arbitrary. The rows of $\mathbf A$ are $V$, and those of $\mathbf B$ are $W$.
#
# So self-consistent ratios are those that some renumbering of the classes puts in standard form. The
# paper leaves the search for that renumbering to future work. It turns out that no search is needed,
# and `companion.theory.standard_form` makes none.
#
# > **Beyond the paper (Standard form).** The only possible $W$ is the set of rows that contain no
# > $\infty$. Listing the other classes first, and checking the blocks, decides self-consistency in
# > $O(K^2)$ steps (`companion.theory.standard_form`).
#
# *Proof.* In a valid split, a row of $W$ holds only finite ratios and zeros. A row of $V$ holds
# $\infty$ in each column of $W$, and there is at least one such column. So the infinities identify the
# split. As for $\mathbf B$, the proof of Lemma 2 shows that Eq. 26 holds for all triples exactly when
# $\hat R_{jk} = \hat R_{ak} / \hat R_{aj}$ for one fixed $a \in W$, which is one check for each entry.
# $\square$
#
# We sort one matrix. Then we spoil one random pair in each of our matrices, and compare the quick
# verdicts with the exhaustive search.

# %%
R = ratio_matrix([1, 0, 4, 0, 2])
order = standard_form(R).order
print(f"classes in the order {order + 1}:\n{R[np.ix_(order, order)]}")
assert (R[np.ix_(order[:2], order[2:])] == inf).all() and not R[np.ix_(order[2:], order[:2])].any()

spoiled = consistent.copy()
for R in spoiled:
    j, k = rng.choice(K, 2, replace=False)
    R[j, k], R[k, j] = [(3, 1 / 3), (0, inf)][rng.integers(2)]
verdict = standard_form(spoiled).consistent
assert verdict.tolist() == [bool(valid_sets(R)) for R in spoiled]
print(f"{verdict.sum()} of {len(spoiled)} spoiled matrices are still self-consistent")

# %% [markdown]
# The survivors are not mistakes. A change between two absent classes is harmless, and some other
# changes merely describe different densities.
#
# ## What self-consistency buys
#
# > **Proposition 3 (Total probability).** A self-consistent classifier satisfies Eq. 25 for every
# > $\chi$ with no zero share. If, moreover, some densities have its induced ratios as their density
# > ratios, then the classifier that Eq. 22 builds from those ratios is their Bayes classifier, and Eq.
# > 20 gives their inherent uncertainty.
#
# *Proof.* Take the functions $\hat P_j$ of Lemma 2. The argument of
# [Construction 2](multiclass.ipynb#construction-2) never used that densities integrate to 1, so it
# shows that the $j$-th term of Eq. 25 is
#
# $$
# \frac{\chi_j}{\sum_k \chi_k \hat R_{jk}} = \frac{\chi_j \hat P_j}{\sum_k \chi_k \hat P_k}, \tag{32}
# $$
#
# and these add up to 1. The second claim is Construction 2 itself. $\square$
#
# The terms are computed by `companion.theory.pairwise_posterior`.

# %%
for chi in rng.dirichlet(np.ones(K), size=20):
    p = pairwise_posterior(consistent, chi)
    assert np.allclose(p.sum(axis=1), 1)
    assert np.allclose(p, chi * hidden / (hidden @ chi)[:, None])

# %% [markdown]
# The paper's second claim is stronger than ours, and for three or more classes it is too strong. The
# induced ratios come from the edges of the simplex, and nothing ties the inside to the edges.
#
# > **Erratum (Proposition 3).** A self-consistent classifier with the ratios of a Bayes classifier
# > need not *be* that classifier when $K \ge 3$, since self-consistency constrains it only on the edges
# > of the simplex. The claim holds for the classifier that Eq. 22 rebuilds from the ratios.

# %%
P = np.array([[1, 2, 4], [4, 1, 2], [2, 4, 1]]) / 7  # three points; each column sums to 1


def impostor(q):
    """Bayes on the edges, and class 1 whenever all three classes have a share."""
    return np.zeros(3, dtype=int) if min(q) > 0 else (q * P).argmax(axis=1)


grid, unit = uniform_grid(99), np.eye(3)
on_edges = [[impostor(t * unit[j] + (1 - t) * unit[k]) for t in grid] for j, k in pairs(3)]
found = RatioBounds.from_labels(np.swapaxes(on_edges, 1, 2), grid)
assert found.monotone.all() and found.consistent.all()
assert ((found.lower <= ratio_matrix(P) + 1e-9) & (ratio_matrix(P) <= found.upper + 1e-9)).all()

p = pairwise_posterior(ratio_matrix(P), equal)[0]
assert np.isclose(1 - p[impostor(equal)[0]], 6 / 7) and np.isclose(1 - p.max(), 3 / 7)
print(f"chance of error at the first point: {1 - p[impostor(equal)[0]]:.3f} for the impostor,")
print(f"and {1 - p.max():.3f} for Eq. 22 with the impostor's own ratios")

# %% [markdown]
# ## Probability can only go missing
#
# Proposition 3 goes from Eq. 26 to Eq. 25. The paper announces that the two are equivalent, but proves
# only this direction. The converse looks unlikely: how could one equation enforce a constraint on
# every triple? It can because errors never cancel. Each one pushes the total *down*.
#
# > **Beyond the paper (Eq. 25 implies Eq. 26).** For reciprocal ratios, and a $\chi$ with no zero
# > share, $S \le 1$. Equality holds if and only if the ratios are self-consistent. So Eq. 25 at any one
# > such $\chi$ implies Definition 11, and with it Eq. 25 at all the others.
#
# *Proof.* First let all ratios be positive and finite. Put $A_{jk} = \chi_k R_{jk} / \chi_j$, so that
# $A_{kj} = 1 / A_{jk}$, and the terms of $S$ are $w_j = 1 / \sum_k A_{jk}$. Then
# $w_j = \sum_k w_j^2 A_{jk}$, which lets us write both $S$ and $S^2$ as double sums:
#
# $$
# S = \sum_{j,k} w_j^2 A_{jk}, \qquad S^2 = \sum_{j,k} w_j w_k .
# $$
#
# Subtract. The diagonal terms cancel, and the terms $(j, k)$ and $(k, j)$ complete a square:
#
# $$
# S \, (1 - S) = \sum_{j < k} \Big( w_j \sqrt{A_{jk}} - w_k \sqrt{A_{kj}} \Big)^2 .
# $$
#
# Hence $S \le 1$. If $S = 1$ then every square vanishes, so $A_{jk} = w_k / w_j$. That makes $R_{jk}$
# the ratio $\hat P_k / \hat P_j$ of the numbers $\hat P_j = w_j / \chi_j$, and Lemma 2 applies.
#
# In general, let $W$ be the rows without $\infty$, so that $w_j = 0$ for the others. The same
# subtraction, with $j$ running over $W$, gives the squares for pairs within $W$, and one more term
# $w_j^2 A_{jk} \ge 0$ for each $j \in W$ and $k \notin W$. If $S = 1$ then $W$ is not empty, and these
# terms vanish too, which is condition 3. $\square$
#
# `companion.theory.total_probability_defect` computes $1 - S$ from the sum of squares. We compare it
# with plain subtraction, and with the verdicts found above.

# %%
chi = rng.dirichlet(np.full(K, 10))
for ratios in [noise, spoiled]:
    defect = total_probability_defect(ratios, chi)
    assert np.allclose(defect, 1 - pairwise_posterior(ratios, chi).sum(axis=1), atol=1e-12)
    assert np.array_equal(defect < 1e-20, standard_form(ratios).consistent)

# %% [markdown]
# Equivalent in theory is not equally good in practice. Squares of small numbers are very small, so
# Eq. 25 is a blunt instrument. Here $R_{12} = R_{23} = 1$, and $R_{13}$ is slightly off.

# %%
for error in [1e-1, 1e-2, 1e-4, 1e-6]:
    R = three_classes(1, 1, 1 + error)
    assert not standard_form(R).consistent
    print(f"R_13 off by {error:.0e}: S falls short by {total_probability_defect(R, equal):.1e}")

# %% [markdown]
# And the result does need reciprocity. Class switching gives that for free, but a method that estimates
# $R_{jk}$ and $R_{kj}$ separately does not, and then errors can cancel.

# %%
lopsided = np.array([[1, 1.5, 0.5], [0.5, 1, 1.5], [1.5, 0.5, 1]])
assert np.isclose(pairwise_posterior(lopsided, equal).sum(), 1)
assert not standard_form(lopsided).consistent
print("S = 1 at equal prevalence, although R_12 R_23 =", 1.5 * 1.5, "and R_13 =", lopsided[0, 2])

# %% [markdown]
# > **Take-away.** Three statements about the induced ratios at a point say the same thing: they are
# > self-consistent; they are the ratios of one number for each class; their posteriors add up to 1. All
# > three can be tested without labels. None says that the numbers are the *true* densities, or even
# > that they can be [normalized](normalization.ipynb).
#
# ## Exercises
#
# > **Exercise 1.** Four classes have $R_{12} = R_{23} = R_{31} = 2$, a flagrant breach of Eq. 26.
# > Choose $R_{14}$, $R_{24}$ and $R_{34}$ so that the whole matrix is self-consistent all the same.

# %% tags=["solution"]
# Make all three infinite. Then only class 4 is present, and the quarrel is among absent classes.
R = np.ones((4, 4))
R[:3, :3], R[:3, 3], R[3, :3] = three_classes(2, 2, 1 / 2), inf, 0
assert valid_sets(R) == [(3,)] and not valid_sets(R[:3, :3])
print("relative densities:", standard_form(R).relative_densities)

# %% [markdown]
# > **Exercise 2.** When all classes are present, how many independent conditions does Eq. 26 place on
# > the $K(K-1)/2$ ratios? What does that mean for two classes?

# %% tags=["solution"]
# Lemma 2 leaves K - 1 free numbers, so there are (K - 1)(K - 2) / 2 conditions. With two classes
# there are none: every monotone two-class classifier is self-consistent, and the test is empty.
for size in [3, 4, 10]:
    triples = list(itertools.combinations(range(size), 3))
    equations = [
        [(pair in [(j, k), (k, m)]) - (pair == (j, m)) for pair in pairs(size)]
        for j, k, m in triples
    ]
    rank = np.linalg.matrix_rank(equations)
    assert rank == (size - 1) * (size - 2) // 2
    print(f"K = {size}: triples {len(triples)}, independent conditions {rank}")

# %% [markdown]
# > **Exercise 3.** Repair Eq. 28: find the self-consistent ratios whose logarithms are nearest to the
# > given ones in least squares. What does the repair cost us?

# %% tags=["solution"]
# Minimizing the sum of (log R_jk - x_k + x_j)^2 makes x_k the mean of column k of log R. Each ratio
# takes a third of the blame. The result always passes, so the warning is lost: test first.
repaired = ratio_matrix(np.exp(np.log(broken).mean(axis=0)))
change = np.abs(np.log(repaired / broken))[np.triu_indices(3, 1)]
assert standard_form(repaired).consistent and np.allclose(change, -np.log(epsilon**2) / 3)
print(repaired.round(3))
