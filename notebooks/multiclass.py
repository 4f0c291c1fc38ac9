# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Many classes, two at a time
#
# [Class switching](switching.ipynb) compares one class with another. With ten digits or a dozen
# diagnoses, the prevalence is a point of a many-dimensional simplex, and no grid could cover it.
# **Is it enough to train classifiers on two classes at a time?** There is a reason to doubt it. A
# classifier trained on cats and dogs, when shown a horse, will still say "cat" or "dog", and we
# will not know that it was a horse. This chapter shows that pairs are enough all the same, because
# such spurious answers drop out of the result.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - compute the posteriors of $K$ classes from the switch points of their pairs;
# > - say which of a pair's answers are meaningless, and prove that they do no harm;
# > - name two cases in which that proof gives no protection.

# %% tags=["parameters"]
seed = 0  # seeds the samples and the spurious answers (0 or more)
per_class = 500  # points from each of the three Gaussians (100 to 100,000)

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit, logit, softmax

from companion import RatioBounds
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.theory import (
    gaussians,
    pairwise_posterior,
    prevalence_function,
    ratio_matrix,
)

check_parameters(globals(), seed=integer(0), per_class=integer(100, 100_000))
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The edges determine the inside
#
# With $K$ classes the Bayes classifier still gives each point to the class with the largest joint
# density. The label is $j$ when $q_j P_j > q_k P_k$ for every other class $k$. Divide that
# inequality by $q_k P_j$, and it involves just one density ratio, $R_{jk} = P_k / P_j$:
#
# $$
# \begin{aligned}
# D_j^\star(q) = {} & \big\{ r : q_j / q_k > R_{jk}(r) \\
# & \quad \text{for all } k \ne j \big\} \\
# & \cup B_j^\star(q).
# \end{aligned} \tag{19}
# $$
#
# As before, $B_j^\star$ is the part of the ties that goes to class $j$. It can hold only points at
# which $j$ ties for the largest joint density.
#
# Let us fix one point $r$, at which three densities are in the proportion $1 : 2 : 4$, and draw its
# label at every prevalence. The prevalences of three classes fill a triangle. Each vertex is a
# population of one class, each edge holds the mixtures of two, and the nearer a prevalence is to a
# vertex, the commoner that class is.

# %% tags=["hide-input"]
P = np.array([1.0, 2.0, 4.0])
vertices = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
centre = (1 / P) / (1 / P).sum() @ vertices  # where all three classes tie
offsets = {(0, 1): (0, -16), (0, 2): (-18, 4), (1, 2): (18, 4)}
badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": "none"}
dots = {}

fig, ax = plt.subplots(figsize=(4.6, 4))
for (j, k), offset in offsets.items():
    q = P[k] / (P[j] + P[k])
    dot = dots[j, k] = dots[k, j] = q * vertices[j] + (1 - q) * vertices[k]
    ax.plot(*np.array([dot, vertices[3 - j - k]]).T, "k:", linewidth=1)
    ax.plot(*dot, "ko")
    name = rf"$q^*_{{{j + 1}{k + 1}}}$"
    ax.annotate(name, dot, offset, textcoords="offset points", ha="center")
    print(f"Edge ({j + 1}, {k + 1}): the label switches at alpha = {q:.3f}")
for j, nudge in enumerate([(0, -0.07), (0, -0.07), (0, 0.03)]):
    left = dots[j, (j + 1) % 3]
    right = dots[j, (j + 2) % 3]
    region = np.array([vertices[j], left, centre, right])
    ax.fill(*region.T, color=COLORS[j], alpha=0.45, linewidth=0)
    ax.text(*region.mean(axis=0), j + 1, ha="center", va="center", bbox=badge)
    ax.text(*vertices[j] + nudge, f"$q_{j + 1} = 1$", ha="center")
ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.1, 0.95))
ax.axis("off")
show(
    fig,
    "The triangle of three-class prevalences, divided into three regions by "
    "label. Each border lies on a line from a switch point on an edge to "
    "the opposite vertex, and the three lines meet.",
)

# %% [markdown]
# > **Figure (One point at every prevalence).** The Bayes label of a single measurement, for each
# > prevalence of three classes. The dots are the switch points on the three edges.
#
# By Eq. 19, the border between the labels $j$ and $k$ has a fixed $q_j / q_k$. Adding more of the
# third class does not change that quotient, so the border lies on a straight line through the third
# vertex. One more point fixes the line, and the switch point on the edge supplies it. The labels on
# the three edges thus determine those in the whole triangle, which is why the paper gives them a
# name.
#
# > **Definition 7 (Pairwise classifiers).** For a monotone classifier, the pairwise classifier
# > $\hat C_{jk}(r, \alpha)$ is $\hat C(r, q)$ on the edge where $q_j = \alpha$, $q_k = 1 - \alpha$
# > and all other prevalences are zero. It is defined for $r$ in $\Gamma_{jk}$, and its values are
# > $j$ and $k$.
#
# > **Remark 7 (Order does not matter).** The definition allows $j > k$, but $\hat C_{kj}$ at
# > $\alpha$ is $\hat C_{jk}$ at $1 - \alpha$. Likewise $R_{kj} = 1 / R_{jk}$ and
# > $q^\star_{kj} = 1 - q^\star_{jk}$. There are only $K(K-1)/2$ different pairs.
#
# A class with the prevalence zero has the joint density zero, and takes no part in the comparison.
# So the pairwise classifiers of a Bayes classifier are ordinary two-class Bayes classifiers, and
# can be trained without ever seeing the other classes. That way of training is known as
# *one-versus-one*, and `companion.grid.bayes_labels` works in the same way. We compare it with the
# edges of the full classifier, for the paper's three Gaussians.

# %%
points, _ = gaussians.sample([per_class] * 3, rng)
log_P = gaussians.log_densities(points)
grid = uniform_grid(19)


def on_edge(j, k, log_odds):
    """The three-class Bayes labels, where log(q_j / q_k) = log_odds."""
    log_q = np.full(log_P.shape, -np.inf)
    log_q[:, j] = np.log(expit(log_odds))
    log_q[:, k] = np.log(expit(-log_odds))
    return (log_q + log_P).argmax(axis=1)


for (j, k), table in zip(pairs(3), bayes_labels(log_P, grid), strict=True):
    for g, log_odds in enumerate(logit(grid)):
        assert np.array_equal(on_edge(j, k, log_odds), table[:, g])
        assert np.array_equal(on_edge(k, j, -log_odds), table[:, g])

# %% [markdown]
# ## Putting the pairs together
#
# Suppose first that every class can produce every point. Take a population with the prevalence
# $\chi$ and the mixture density $Q$. Start from Bayes' rule, divide its numerator and denominator
# by $P_j$, and recognise the ratios:
#
# $$
# \begin{aligned}
# p_j = \frac{\chi_j P_j}{Q} &= \frac{\chi_j P_j}{\sum_k \chi_k P_k} \\
# &= \frac{\chi_j}{\sum_k \chi_k P_k / P_j} \\
# &= \frac{\chi_j}{\sum_k \chi_k R_{jk}} .
# \end{aligned}
# $$
#
# The posterior of class $j$ needs only row $j$ of the ratio matrix, which holds the results of its
# own pairs. With the densities $1 : 2 : 4$ and equal prevalences, row 1 is $(1, 2, 4)$, so
# $p_1 = 1/(1 + 2 + 4) = 1/7$. Row 3 is $(1/4, 1/2, 1)$, so $p_3 = 4/7$.
#
# Any classifier $\hat C$, good or bad, is right at $r$ with the posterior probability of whichever
# class it chose. That probability is its confidence $Z$, and an indicator picks out the term:
#
# $$
# Z = \sum_j \frac{\chi_j \, \mathbb I[\hat C(r) = j]}{\sum_k \chi_k R_{jk}(r)}. \tag{20}
# $$
#
# To make $Z$ as large as possible, choose the class with the largest posterior. (The paper writes
# each $R_{jk}$ here and below as the odds of a switch point, $q^\star_{jk} / (1 - q^\star_{jk})$.)
#
# > **Construction 1 (The Bayes classifier from pairs).** Suppose that every $P_j$ is positive on
# > all of $\Gamma$. Find each $q^\star_{jk}(r)$ by class switching, and let $R_{jk}$ be its odds.
# > For any $\chi$ whose entries are all positive,
# >
# > $$
# > \hat C = \operatorname*{argmax}_j \frac{\chi_j}{\sum_k \chi_k R_{jk}} \tag{21}
# > $$
# >
# > is the Bayes classifier, and the maximum is $1 - u(r)$.
#
# *Proof.* Each pairwise classifier is a two-class Bayes classifier, so
# [Proposition 2](switching.ipynb#proposition-2) gives the true ratios. By the calculation above,
# the quotient in Eq. 21 is then the true posterior $p_j$. The class with the largest posterior has
# the largest joint density, so it is the Bayes label, and the probability that it is wrong is the
# inherent uncertainty $u$. $\square$
#
# Below we find the log ratios by bisection, from labels on the edges alone, and hand them to
# `companion.theory.pairwise_posterior`. We search once, and the result serves every population.

# %%
log_R = np.zeros((len(points), 3, 3))
for j, k in pairs(3):
    guess = np.zeros(len(points))
    for step in 32 / 2.0 ** np.arange(45):  # log odds from -64 to 64
        # While the label is still k, the switch lies at higher odds.
        guess += np.where(on_edge(j, k, guess) == k, step, -step)
    log_R[:, j, k] = guess
    log_R[:, k, j] = -guess

for chi in [np.ones(3) / 3, [0.9, 0.05, 0.05], [0.01, 0.01, 0.98]]:
    from_pairs = pairwise_posterior(log_R, chi, log=True)
    from_densities = softmax(log_P + np.log(chi), axis=1)
    assert np.allclose(from_pairs, from_densities, rtol=0, atol=1e-9)
    error = abs(from_pairs - from_densities).max()
    print(f"chi = {np.round(chi, 2)}: largest error {error:.6f}")

# %% [markdown]
# ## When a class cannot occur
#
# Gaussians are positive everywhere, but real classes need not be. Call a class **present** at $r$
# if its density is positive there, and **absent** if it is zero. Here are four classes on a line,
# each with a triangular density that is confined to an interval.

# %%
r = np.linspace(0.005, 6.495, 650)
middles = np.array([1.25, 2.25, 4.25, 5.25])
P = np.maximum(0, 1 - abs(r[:, None] - middles) / 1.25) / 1.25
R = ratio_matrix(P)

undefined = np.isnan(R)  # 0/0
print(f"R_12 is 0/0 at {undefined[:, 0, 1].mean():.0%} of the points.")


# %% [markdown]
# Towards the right of the line classes 1 and 2 are both absent, so $R_{12}$ is $0/0$. The
# classifier for that pair met no training data there, and nothing constrains its answer, but it
# will still give one. We cannot skip it, because for a new point we do not know which classes are
# absent. The only safe assumption is that it may say anything at all.
#
# > **Definition 8 (Extension of a pairwise classifier).** An extension of $\hat C_{jk}$ to $\Gamma$
# > is any classifier that agrees with it on $\Gamma_{jk}$, and answers $j$ or $k$, in any manner,
# > elsewhere.
#
# Ours will answer at random at each point and each prevalence. `companion.RatioBounds.from_labels`
# accepts any extension. It should find that the labels of classes 1 and 2 are non-monotone beyond
# $r = 3.5$, where the second triangle ends, and nowhere else.

# %%
grid = uniform_grid(99)
with np.errstate(divide="ignore"):
    extended = bayes_labels(np.log(P), grid)
for table, (j, k) in zip(extended, pairs(4), strict=True):
    outside = undefined[:, j, k]
    table[outside] = rng.choice([j, k], table[outside].shape)

bounds = RatioBounds.from_labels(extended, grid)
first_pair = RatioBounds.from_labels(extended[:1], grid)
assert np.array_equal(~first_pair.monotone, r > 3.5)

# %% [markdown]
# Whatever switch point we extract from such labels is just as arbitrary.
#
# > **Definition 9 (Extension of a prevalence function).** An extension $\tilde q_{jk}$ equals
# > $q^\star_{jk}$ on $\Gamma_{jk}$, and takes any value in $[0, 1]$ elsewhere.
#
# We write $\tilde R_{jk} = \tilde q_{jk} / (1 - \tilde q_{jk})$ for the matching ratio, and call
# its values outside $\Gamma_{jk}$ **spurious**. `companion.theory.ratio_matrix` marks their places
# with `nan`, and we may fill those as we please, so long as $\tilde R_{kj} = 1 / \tilde R_{jk}$.
# Wherever a pair has a present class, the result must still lie in the interval that the labels
# gave.


# %%
def extend(spurious):
    """Fill each 0/0 with a spurious value, keeping R_kj = 1 / R_jk."""
    upper = np.broadcast_to(np.asarray(spurious, dtype=float), R.shape)
    with np.errstate(divide="ignore"):
        lower = 1 / upper.swapaxes(1, 2)
    filler = np.where(np.tri(4, dtype=bool), lower, upper)  # by triangle
    return np.where(undefined, filler, R)


noisy = extend(rng.lognormal(0, 2, R.shape))
q_tilde = prevalence_function(noisy)

low, high = prevalence_function([bounds.lower, bounds.upper])
in_support = P[:, :, None] + P[:, None, :] > 0
off_centre = abs(q_tilde - (low + high) / 2)
assert off_centre[in_support].max() <= 0.005 + 1e-9  # half a grid step
assert off_centre[~in_support].max() > 0.25

# %% [markdown]
# ## Spurious ratios drop out
#
# > **Construction 2 (Partial supports).** Let the supports be arbitrary, and take any extensions.
# > For any $\chi$ whose entries are all positive,
# >
# > $$
# > \hat C = \operatorname*{argmax}_j \frac{\chi_j}{\sum_k \chi_k \tilde R_{jk}} \tag{22}
# > $$
# >
# > is the Bayes classifier on all of $\Gamma$.
#
# *Proof.* Fix $r$, and let $W$ be the set of classes present there. (The paper calls it $J$ in this
# proof.) It is not empty, because $r$ is a possible measurement. Keep in mind that a ratio is
# spurious only if *both* its classes are absent. We show that every quotient in Eq. 22 is the true
# posterior.
#
# *An absent class.* Let $n$ be absent, and pick any present class $m$. Their ratio is genuine, and
# it is $R_{nm} = P_m / 0 = \infty$. So one term of the sum for class $n$ is infinite. The other
# terms may be spurious, but they are not negative, and cannot undo it. Hence
#
# $$
# \frac{\chi_n}{\sum_k \chi_k \tilde R_{nk}} = \frac{\chi_n}{\infty} = 0, \tag{23}
# $$
#
# which is the true posterior of an absent class. Such a class is never chosen.
#
# *A present class.* Let $j$ be present. Then no entry of its row is spurious. Each absent class $k$
# has $R_{jk} = 0 / P_j = 0$, and drops out of the sum. So Eq. 22 reduces to
#
# $$
# \hat C = \operatorname*{argmax}_{j \in W} \frac{\chi_j}{\sum_{k \in W} \chi_k R_{jk}}. \tag{24}
# $$
#
# This is Eq. 21 for the present classes alone, whose densities are all positive at $r$. By
# Construction 1 its quotients are the true posteriors. $\square$
#
# The cat-or-dog classifier may say what it likes about a horse, because the pairs that include
# "horse" are genuine, and they rule out both cat and dog. `companion.theory.pairwise_posterior`
# follows the proof, and never looks at the rest of a row that holds an infinity. We try it with
# four different choices of the spurious values.

# %%
chi = np.array([0.4, 0.1, 0.2, 0.3])
posterior = chi * P / (P @ chi)[:, None]

for ratios in [noisy, extend(0), extend(1), extend(np.inf)]:
    assert np.allclose(chi / (ratios @ chi), posterior)  # Eq. 22
    assert np.allclose(pairwise_posterior(ratios, chi), posterior)

# %% tags=["hide-input"]
fig, (top, middle, bottom) = plt.subplots(3, 1, figsize=(5.4, 6), sharex=True)
spurious = undefined[:, 0, 1]
recovered = pairwise_posterior(noisy, chi)
for j in range(4):
    top.plot(r, P[:, j], color=COLORS[j])
    top.text(middles[j], 0.84, f"$P_{j + 1}$", ha="center")
    bottom.plot(r, recovered[:, j], color=COLORS[j], linewidth=3)
middle.plot(r[~spurious], q_tilde[~spurious, 0, 1], color="black")
middle.plot(r[spurious], q_tilde[spurious, 0, 1], ".", color="grey", ms=3)
middle.text(1.75, 1.08, "genuine", ha="center")
middle.text(5, 1.08, "spurious", ha="center")
bottom.plot(r, posterior, "k--", linewidth=0.8)
top.set(ylabel="density", ylim=(-0.03, 1.02))
middle.set(ylim=(-0.05, 1.28), yticks=[0, 0.5, 1])
middle.set_ylabel(r"switch point $\tilde q_{12}$")
bottom.set(ylabel="posterior", xlabel="measurement $r$")
show(
    fig,
    "Top: four triangular densities. Middle: the switch point of classes 1 "
    "and 2 is a clean curve where either occurs and noise elsewhere. "
    "Bottom: the recovered posteriors match the truth.",
)
changed = recovered.argmax(axis=1) != posterior.argmax(axis=1)
print(f"Spurious ratios used:   {undefined.sum() // 2}")
print(f"Labels changed by them: {changed.sum()}")

# %% [markdown]
# > **Figure (Spurious ratios do no harm).** Top: four classes with partial supports. Middle: the
# > switch point of classes 1 and 2, which is noise where both are absent. Bottom: the posteriors
# > from Eq. 22 in colour, with the truth dashed over them.
#
# On a finite grid we never see an infinite ratio, only one that is "at least 99". An absent class
# can then no longer be ruled out completely, but the bounds on the posteriors still hold the truth.
# Here are the random labels of our extension, turned into intervals for the posterior by
# `companion.RatioBounds.posterior_bounds`.

# %%
low, high = bounds.posterior_bounds(chi)
assert ((low <= posterior + 1e-9) & (posterior <= high + 1e-9)).all()
print(f"An absent class has a posterior of at most {high[P == 0].max():.3f}.")

# %% [markdown]
# ## Two limits of the construction
#
# **All the pairs are needed.** True ratios multiply, so $R_{jk} = R_{1k} / R_{1j}$. It seems
# wasteful to train $K(K-1)/2$ pairs when the $K - 1$ pairs with class 1 would do. But where class 1
# is absent, its row is made of infinities and spurious values. It can say that two classes are
# present, and not how they compare. Here are two points with the same first row and different Bayes
# labels.

# %%
here, there = np.searchsorted(r, [4.3, 5.2])
assert np.array_equal(R[here, 0], R[there, 0], equal_nan=True)
assert posterior[here].argmax() != posterior[there].argmax()
for i in [here, there]:
    print(f"At r = {r[i]:.1f}, row 1 is {R[i, 0]}", end=" ")
    print(f"and the posterior is {posterior[i].round(2)}.")

# %% [markdown]
# **Some class must be present.** The proof needed one class to be present. Show the classifiers a
# point from outside every support (an *out-of-distribution* point), and *all* the ratios are
# spurious. If they happen to agree with one another, Eq. 22 returns a confident answer that means
# nothing. Here is one possible set of such answers.

# %%
outlier = pairwise_posterior(ratio_matrix([1, 1, 200, 1]), chi)
assert outlier.max() > 0.95 and np.isclose(outlier.sum(), 1)
print("Posterior at a point that no class produces:", outlier.round(3))


# %% [markdown]
# If the spurious ratios disagree with one another, we can detect it. That is the idea of the
# [next chapter](consistency.ipynb).
#
# > **Take-away.** The $K(K-1)/2$ two-class problems determine the $K$-class Bayes classifier and
# > its uncertainty, in every population. A pair's answer at a point where neither of its classes
# > occurs is arbitrary and harmless, as long as some class occurs there.
#
# ## Exercises
#
# > **Exercise 1.** At some point the switch points are $q^\star_{12} = 3/4$, $q^\star_{13} = 6/7$
# > and $q^\star_{23} = 2/3$. Find the posterior for $\chi = (0.7, 0.2, 0.1)$ by hand. At which
# > prevalence do all three classes tie?

# %% [markdown] tags=["solution"]
# **Solution.** The odds of the switch points are $R_{12} = 3$, $R_{13} = 6$ and $R_{23} = 2$. Row 1
# of the ratio matrix is $(1, 3, 6)$, so
#
# $$
# p_1 = \frac{0.7}{0.7 + 0.6 + 0.6} = \frac{7}{19}.
# $$
#
# Row 2 is $(1/3, 1, 2)$ and row 3 is $(1/6, 1/2, 1)$, which give $p_2 = p_3 = 6/19$ in the same
# way. The densities are in the proportion $1 : 3 : 6$. The joint densities are all equal when each
# prevalence is inversely proportional to its density, which is at $(6, 2, 1)/9$.

# %% tags=["solution"]
ratios = [[1, 3, 6], [1 / 3, 1, 2], [1 / 6, 1 / 2, 1]]
answer = pairwise_posterior(ratios, [0.7, 0.2, 0.1])
assert np.allclose(answer, np.array([7, 6, 6]) / 19)
assert np.allclose(pairwise_posterior(ratios, np.array([6, 2, 1]) / 9), 1 / 3)
print("Posterior:", answer.round(3))

# %% [markdown]
# > **Exercise 2.** A simple way to combine pairs is to vote: ask each pair for its label at
# > $\alpha = 1/2$, and pick the class with the most wins. At which $\alpha$ should the pair $j, k$
# > be asked, so that the vote gives the Bayes label for $\chi$? Can spurious votes spoil it?

# %% [markdown] tags=["solution"]
# **Solution.** The Bayes label for $\chi$ compares $\chi_j P_j$ with $\chi_k P_k$. The pair makes
# that same comparison when the odds of $\alpha$ are $\chi_j / \chi_k$, that is, at
# $\alpha = \chi_j / (\chi_j + \chi_k)$.
#
# Spurious votes cannot spoil it. Leave ties aside. The Bayes class is present, so all its $K - 1$
# pairs are genuine, and it wins them all. Every other class has lost to it, and so has at most
# $K - 2$ wins, spurious or not.


# %% tags=["solution"]
def agreement(prevalence):
    """How often the pairs' vote at this prevalence is the Bayes label."""
    wins = (prevalence[:, None] / prevalence > noisy).sum(axis=2)
    return np.mean(wins.argmax(axis=1) == posterior.argmax(axis=1))


assert agreement(np.ones(4)) < agreement(chi) == 1
print("Share of the points at which the vote gives the Bayes label,")
print(f"with every pair asked at 1/2:    {agreement(np.ones(4)):.1%}")
print(f"with each asked as chi requires: {agreement(chi):.1%}")

# %% [markdown]
# > **Exercise 3.** Both constructions ask for a $\chi$ whose entries are all positive. What goes
# > wrong in Eq. 22 for the densities $(1, 0, 3)$ and $\chi = (0.5, 0.5, 0)$, and what is the right
# > answer?

# %% [markdown] tags=["solution"]
# **Solution.** Class 2 is absent and class 3 is present, so $R_{23} = \infty$. The sum for class 2
# then holds the term $\chi_3 R_{23} = 0 \times \infty$, which has no value. A class that is missing
# from the population should be left out of the sums altogether. That leaves classes 1 and 2, of
# which only class 1 can produce the point, so the posterior is $(1, 0, 0)$.

# %% tags=["solution"]
ratios = ratio_matrix([1, 0, 3])
prevalence = np.array([0.5, 0.5, 0])
with np.errstate(invalid="ignore"):
    literal = prevalence / (ratios * prevalence).sum(axis=1)
careful = pairwise_posterior(ratios, prevalence)
assert np.isnan(literal[1]) and careful.tolist() == [1, 0, 0]
print("Eq. 22 as written:    ", literal)
print("With class 3 left out:", careful)

# %% [markdown]
# ## Further reading
#
# This chapter follows Section 4.1 of the paper. Making one set of probabilities from pairwise ones
# is known as *pairwise coupling*. The quotient in Eq. 22 is, up to normalization, the rule of
# [Price, Knerr, Personnaz and Dreyfus](../book/bibliography.md#price-1994).
# [Hastie and Tibshirani](../book/bibliography.md#hastie-1998) and
# [Wu, Lin and Weng](../book/bibliography.md#wu-2004) give other rules, which
# [a later chapter](coupling.ipynb) compares with it.
# [Wu, Zhang and Liu](../book/bibliography.md#wu-2010) find the probabilities of many classes from a
# series of weighted classifiers.
