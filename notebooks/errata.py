# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Errata
#
# Running a paper line by line finds things that reading it does not. **Nothing on this page touches
# the paper's central idea:** class switching measures density ratios, and those ratios obey laws
# that can be tested. We worked from one version of arXiv:2507.21670, and a later one may have
# mended some of these points.
#
# There are three kinds of entry, each in the paper's order, and a folded cell checks each one.
#
# - An [error](#errors) is a statement that does not hold as printed.
# - A [typo](#typos) is a slip whose correction is plain from the context.
# - A [clarification](#clarifications) is not an error. It spells out a condition that the paper
#   implies, sharpens a loose word, or settles something that the paper left open.
#
# As everywhere in the book, $P_j$ is the density of class $j$, $R_{jk}=P_k/P_j$ is a density ratio,
# $q$ is the prevalence that a classifier is trained for, and $K$ is the number of classes.

# %% tags=["parameters"]
seed = 0  # seeds the random examples; any whole number from 0

# %%
import itertools

import numpy as np
import torch
from scipy.special import softmax

from companion import RatioBounds
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer
from companion.theory import (
    binary_densities,
    gaussians,
    pairwise_posterior,
    ratio_matrix,
)
from companion.theory.budget import inherent_uncertainty
from companion.theory.cross_entropy import optimal_softmax
from companion.training.losses import class_weights, homotopy_loss

check_parameters(globals(), seed=integer(0))
rng = np.random.default_rng(seed)
grid = uniform_grid(99)
equal = np.ones(3) / 3

# %% [markdown]
# ## Errors
#
# > **Erratum (Proposition 3).** The proposition says that a self-consistent classifier with the
# > ratios of a Bayes classifier *is* that classifier. For $K\ge3$ it need not be. Self-consistency
# > looks only at prevalences in which two classes take part, the edges of the simplex, and leaves
# > the classifier free inside. The claim does hold, up to ties, for the classifier that Eq. 22
# > builds from the ratios, and the paper's own experiment builds its classifier from the ratios.
# > The rest of [the proposition](consistency.ipynb#proposition-3) stands.
#
# Take three cells of equal size, with densities in proportion to $(1,2,4)$ on the first. The
# counterexample below is the Bayes classifier on every edge, so it has the right ratios, but it
# says "class 1" everywhere inside the simplex.

# %% tags=["hide-input"]
P = np.array([[1, 2, 4], [4, 1, 2], [2, 4, 1]]) / 7
R = ratio_matrix(P)
unit = np.eye(3)


def counterexample(q):
    return np.zeros(3, dtype=int) if min(q) > 0 else (q * P).argmax(axis=1)


on_edges = [
    [counterexample(q * unit[j] + (1 - q) * unit[k]) for q in grid]
    for j, k in pairs(3)
]
found = RatioBounds.from_labels(np.swapaxes(on_edges, 1, 2), grid)
assert found.monotone.all() and found.consistent.all()
assert ((found.lower <= R + 1e-9) & (found.upper >= R - 1e-9)).all()

p = pairwise_posterior(R, equal)[0]
its_error = 1 - p[counterexample(equal)[0]]
bayes_error = 1 - p.max()
assert np.allclose([its_error, bayes_error], [6 / 7, 3 / 7])
print("At equal prevalences, the chance of error in the first cell is")
print(f"{its_error:.3f} for the counterexample,", end=" ")
print(f"and {bayes_error:.3f} for Eq. 22.")

# %% [markdown]
# > **Erratum (Eq. 45e).** The paper says that this smooth loss tends to the weighted error rate,
# > Eq. 44, as $\sigma\to0$. It tends to $\frac12+\frac12\times$ (Eq. 44), because the inner sum
# > includes the term $m=k$, which is always $1/2$. The two limits have the same minimiser, so the
# > method is unharmed. Summing over $m\ne k$ gives Eq. 44 itself.
#
# [The chapter on losses](losses.ipynb) derives the limit. Here it is for a random three-class
# model.

# %% tags=["hide-input"]
y = torch.tensor(rng.integers(3, size=300))
logits = torch.tensor(rng.normal(size=(300, 3))) + 2 * torch.eye(3)[y]
weights = class_weights(y, torch.tensor([0.2, 0.3, 0.5]).double())
mistakes = weights[logits.argmax(dim=1) != y].sum().item()
as_printed = homotopy_loss(logits, y, weights, 1e-8, printed=True).item()
corrected = homotopy_loss(logits, y, weights, 1e-8).item()

assert np.allclose([as_printed, corrected], [0.5 + mistakes / 2, mistakes])
print(f"Eq. 44 is {mistakes:.4f}.")
print(f"Eq. 45e tends to {as_printed:.4f}, or {corrected:.4f} if corrected.")


# %% [markdown]
# ## Typos
#
# > **Typo (Eq. 8).** In the denominator, each term of the sum over $C'$ should carry its own
# > errors, $\epsilon_\chi(C')$ and $\epsilon_{\rm dist}(C')$. The primes on them are missing.
#
# Without the primes, the estimated posteriors need not sum to 1.

# %% tags=["hide-input"]
share = np.array([0.5, 0.5])
density = np.array([0.01, 0.4])
share_error = np.array([-0.1, 0.1])
density_error = np.array([0.1, -0.1])
top = (share + share_error) * (density + density_error)
bottom = [
    (share + share_error[j]) @ (density + density_error[j]) for j in (0, 1)
]
as_printed = top / bottom
corrected = top / top.sum()

u = inherent_uncertainty(density + density_error, share + share_error)
assert np.isclose(1 - corrected.max(), u) and as_printed.max() > 1
print(f"As printed, the posteriors sum to {as_printed.sum():.3f}.")

# %% [markdown]
# > **Typo (Eq. 11).** The formula $j\,\mathbb I[r\in D_j]$ for the classifier of a partition needs
# > a sum over $j$.
#
# For any one $j$ it gives 0, which is not a class, at the points outside $D_j$.

# %% tags=["hide-input"]
points, _ = gaussians.sample([50, 50, 50], rng)
log_P = gaussians.log_densities(points)
rule = log_P.argmax(axis=1) + 1
D = {j: rule == j for j in (1, 2, 3)}

assert np.array_equal(sum(j * D[j] for j in D), rule)
assert not any(np.array_equal(j * D[j], rule) for j in D)
print("Without the sum, for j = 2, the values are", np.unique(2 * D[2]))

# %% [markdown]
# > **Typo (Lemma 2).** The proof writes $\hat R_{jk}=f_{jk}/g_{jk}$ and then sets
# > $f_{km}=P_k=g_{jk}$. That gives $P_j/P_k$, the reciprocal of Eq. 15. Exchanging $f$ and $g$
# > mends it, and [the lemma](consistency.ipynb#lemma-2) stands.

# %% tags=["hide-input"]
P = np.array([1.0, 2.0, 4.0])
f, g = np.meshgrid(P, P, indexing="ij")
R = ratio_matrix(P)

assert np.allclose(f / g, 1 / R) and np.allclose(g / f, R)
print(f"R_12 is {R[0, 1]} by Eq. 15, and {(f / g)[0, 1]} in the proof.")

# %% [markdown]
# > **Typo (Figure 5).** Two subscripts in the caption are exchanged. The condition
# > $R_{27}=R_{12}R_{27}$ should read $R_{17}=R_{12}R_{27}$, and the box shows the intervals for
# > $R_{12}$ and $R_{27}$, not $R_{17}$. The paper's main text has it right.
#
# We measure the ratios of the paper's three Gaussians by class switching, and call the third class
# "7". The corrected condition can be met at every point. The printed one would force $R_{12}=1$.

# %% tags=["hide-input"]
measured = RatioBounds.from_labels(bayes_labels(log_P, grid), grid)
low_12, low_17, low_27 = (measured.lower[:, j, k] for j, k in pairs(3))
high_12, high_17, high_27 = (measured.upper[:, j, k] for j, k in pairs(3))
corrected = (low_12 * low_27 <= high_17) & (low_17 <= high_12 * high_27)
as_printed = (low_12 <= 1) & (high_12 >= 1)

assert corrected.all() and as_printed.mean() < 0.2
print(f"Of {len(measured)} points, {corrected.sum()} can meet the corrected")
print(f"condition, and {as_printed.sum()} can meet the printed one.")

# %% [markdown]
# > **Typo (Table 2).** The column headed "% Correct" holds fractions: 0.9934 means 99.34%.
#
# The paper's table does not list the range $Z\ge0.98$, which holds most of the images, but that row
# follows from the totals by subtraction.

# %% tags=["hide-input"]
listed = {
    "Training": [(0, 2), (7, 11), (50, 53), (336, 340)],
    "Test": [(1, 6), (1, 2), (15, 17), (43, 56)],
}
totals = {"Training": (18817, 18870, 0.9972), "Test": (3174, 3195, 0.9934)}
for split, (correct, images, last_column) in totals.items():
    assert round(correct / images, 4) == last_column
    rest = np.subtract((correct, images), np.sum(listed[split], axis=0))
    print(f"{split} images with Z >= 0.98: {rest[0]:,} correct of {rest[1]:,}")

# %% [markdown]
# ## Clarifications
#
# > **Clarification (Definition 1).** With three or more classes, the definition asks each pair to
# > be monotone only on a set $\Gamma_{jk}$, and asks nothing of it elsewhere. That is deliberate:
# > $\Gamma_{jk}$ turns out to be where class $j$ or class $k$ can occur, and a pair cannot be held
# > to anything at a point that belongs to neither. That a pair answers only $j$ or $k$ is added
# > later, by Definition 7.
#
# At the point below only class 3 can occur. The pair (1, 2) answers at random, and the point is
# consistent all the same.

# %% tags=["hide-input"]
labels = bayes_labels([[-np.inf, -np.inf, 0]], grid)
labels[0] = rng.integers(2, size=len(grid))
bounds = RatioBounds.from_labels(labels, grid)

assert not bounds.monotone[0] and bounds.consistent[0]
assert bounds.possible_labels(equal)[0].tolist() == [False, False, True]
print("The point is consistent, and its only possible label is 3.")

# %% [markdown]
# > **Clarification (Eq. 19).** The paper says that the boundary set $B_j^\star$ is *a subset* of
# > the points at which class $j$ ties with another, which is true. It does not say which subset.
# > The sets $B_j^\star$ should share out the points with a tie for the *largest* $q_kP_k$, each
# > going to one of the classes that tie for it. A tie between two smaller joint densities does not
# > count.

# %% tags=["hide-input"]
p = pairwise_posterior(ratio_matrix([1, 1, 4]), equal)
assert np.allclose(p, [1 / 6, 1 / 6, 2 / 3])
print(f"Classes 1 and 2 tie at {p[0]:.3f}, and class 3 wins with {p[2]:.3f}.")

# %% [markdown]
# > **Clarification (Definition 10).** The induced switch point is defined as the prevalence at
# > which a pair's label switches, which presumes exactly one switch. The paper deals with the other
# > cases elsewhere, and we follow it. A label that never changes has its switch point at 0 or 1, as
# > in the proof of Proposition 2. A label that switches several times gives the interval from its
# > first switch to its last, as in Section 5.2.2.

# %% tags=["hide-input"]
sequences = {
    "One switch": [1, 1, 1, 1, 1, 1, 0, 0, 0],
    "No switch": [0, 0, 0, 0, 0, 0, 0, 0, 0],
    "Three switches": [1, 1, 0, 1, 1, 0, 0, 0, 0],
}
table = np.array(list(sequences.values()))
induced = RatioBounds.from_labels({(0, 1): table}, uniform_grid(9))
ends = np.stack([induced.lower[:, 0, 1], induced.upper[:, 0, 1]], axis=1)
switch = ends / (1 + ends)

assert np.allclose(switch, [[0.6, 0.7], [0, 0.1], [0.2, 0.6]])
for name, (low, high) in zip(sequences, switch, strict=True):
    print(f"{name}: the switch point is from {low:.1f} to {high:.1f}")

# %% [markdown]
# > **Clarification (Definition 11).** The set $W$ must not be empty. The paper clearly intends
# > this, since Remark 8 identifies $W$ with the classes that can occur at the point, but the
# > definition does not say it. With $W$ empty its three conditions would hold for any ratios at
# > all. For the same reason, the functions in Lemma 2 must not all be zero at a point, and the
# > block $\mathbf B$ of Definition 13 must not be empty.
#
# The paper's own example of a contradiction, Eq. 28, passes with the empty set and with no other.


# %% tags=["hide-input"]
def satisfies_definition_11(R, W):
    V = [j for j in range(len(R)) if j not in W]
    triples = itertools.product(W, repeat=3)
    return (
        all(0 < R[i, j] < np.inf for i in W for j in W)
        and all(np.isclose(R[i, j] * R[j, k], R[i, k]) for i, j, k in triples)
        and all(R[i, j] == 0 and R[j, i] == np.inf for i in W for j in V)
    )


eq_28 = np.array([[1, 0.01, 1], [100, 1, 0.01], [1, 100, 1]])
subsets = [W for n in range(4) for W in itertools.combinations(range(3), n)]
passing = [W for W in subsets if satisfies_definition_11(eq_28, W)]
assert passing == [()]
assert satisfies_definition_11(ratio_matrix([0, 1, 2]), (1, 2))
print(f"Of the {len(subsets)} sets W, Eq. 28 passes only with the empty one.")

# %% [markdown]
# > **Clarification (Proposition 4).** The ratio must be below 1 on a set of "finite" measure, and
# > above 1 on another. Here "finite" means *not zero*, as it often does in physics, and the proof
# > uses it so. We write "positive". We also say that the ratio is measurable, which the proof's
# > integrals presume.
#
# The ratio $\hat R=2$ is below 1 only on the empty set, whose measure is zero. No two densities
# have it.

# %% tags=["hide-input"]
try:
    binary_densities(np.full(10, 2.0))
except ValueError as error:
    print(*str(error).split(", "), sep=",\n")
else:
    raise AssertionError("there should be no densities with this ratio")


# %% [markdown]
# > **Clarification (Algorithm 1).** The text motivates the loss by its limit as $\sigma\to0$, but
# > the algorithm lists $\sigma=1,2,4$, which moves away from that limit. That is surprising, but it
# > is not an error: the listed values define a loss that can be minimised, and with them the
# > algorithm trains a usable family. The list may have been printed backwards, or hold the values of
# > $1/\sigma$; we do not know what was run. In [our runs at full size](reproduce.ipynb) the reversed
# > list is about as accurate, and less consistent, which neither establishes a misprint nor
# > excludes one. With the stated 15 steps, neither order reaches the paper's accuracy. The printed
# > order does reach it once the first minimisation has 150 steps. To repeat the experiment one also
# > needs details that are not given: the momentum, the kind of normalisation, the numbers of
# > channels, the last layer, and the distribution of the initial weights. Another choice of those
# > might need no more steps.
#
# In the limit, with Eq. 45e as printed, a sample has the loss $1/2$ if its label is right and 1 if
# it is wrong. The gap between the two is what makes the loss a count of mistakes, and it closes as
# $\sigma$ rises.

# %% tags=["hide-input"]
right_and_wrong = torch.tensor([[[30.0, 0.0]], [[0.0, 30.0]]])
label = torch.tensor([0])
weight = torch.ones(1)
gaps = []
for sigma in 0.25, 0.5, 1, 2, 4:
    right, wrong = homotopy_loss(right_and_wrong, label, weight, sigma, True)
    gaps.append((wrong - right).item())
    print(
        f"sigma = {sigma:4}: loss {right:.4f} if right, {wrong:.4f} if wrong"
    )
assert (np.diff(gaps) < 0).all() and gaps[-1] < 0.01 < 0.4 < gaps[0]


# %% [markdown]
# > **Clarification (Eq. 47).** The paper's list $\Psi$ of ratios begins with $R_{11}$, which is
# > always 1 (Remark 5). It does no harm. We leave it out, and list just the $K(K-1)/2$ ratios with
# > $j<k$.
#
# Those ratios determine the whole matrix.

# %% tags=["hide-input"]
R = ratio_matrix(rng.random(4))
rebuilt = np.eye(4)
for j, k in pairs(4):
    rebuilt[j, k] = R[j, k]
    rebuilt[k, j] = 1 / R[j, k]

assert np.allclose(rebuilt, R)
print(f"{len(pairs(4))} ratios give all {R.size} entries.")

# %% [markdown]
# > **Clarification (Conjecture 1).** The paper offers two claims as a conjecture, and leaves their
# > test to future work. The first, that weighted cross-entropy switches at the true ratio, is
# > right. The second, that the output $S_1$ is proportional to $q_1$, holds for the odds instead:
# > $S_1/S_2$ is proportional to $q_1/q_2$. [The proof](losses.ipynb#conjecture-1) is in the chapter
# > on losses.
#
# Where $R_{12}=1/4$, scaling the output itself from $q_1=0.1$ to $q_1=0.9$ would take it above 1.

# %% tags=["hide-input"]
before = optimal_softmax([4, 1], [0.1, 0.9])
after = optimal_softmax([4, 1], [0.9, 0.1])
by_odds = softmax(np.log(before) + np.log([0.9 / 0.1, 0.1 / 0.9]))

assert 9 * before[0] > 1 and np.allclose(by_odds, after)
print(f"The minimiser has S_1 = {after[0]:.3f}.")
print(f"Scaling the odds gives {by_odds[0]:.3f}.")
print(f"Scaling the output gives {9 * before[0]:.2f}.")

# %% [markdown]
# > **Clarification (Section 6.3).** Posteriors and class densities are called equivalent, given the
# > prevalence. In Eq. 1 that also takes the density of the measurements, $\Pr[r]$, as given.
# > Without it, posteriors give only the density *ratios*. The paper makes this point itself:
# > Section 4.2.1 notes that different densities can share their ratios, and Section 6.1 recovers
# > the densities from the mixture, by Eq. 48.
#
# Here are two pairs of densities on three outcomes. They differ, and their posteriors are the same.

# %% tags=["hide-input"]
chi = np.array([0.7, 0.3])
one = np.array([[0.4, 0.1], [0.5, 0.5], [0.1, 0.4]])
other = np.array([[0.72, 0.18], [0.1, 0.1], [0.18, 0.72]])
posteriors = [chi * P / (P @ chi)[:, None] for P in (one, other)]

assert np.allclose([one.sum(axis=0), other.sum(axis=0)], 1)
assert np.allclose(*posteriors) and not np.allclose(one, other)
print("Posterior of class 1, from both pairs:", posteriors[0][:, 0].round(3))
print("Density of class 1:", one[:, 0], "or", other[:, 0])
