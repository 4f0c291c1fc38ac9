# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When the pairs disagree
#
# Classifiers that were trained pair by pair never agree exactly. The paper's response is to report
# the points at which they contradict each other. But often we must give an answer anyway, and
# turning pairwise estimates into one set of class probabilities is an old problem, called
# **pairwise coupling**. **How does the paper's formula, Eq. 22, compare with the two standard
# methods?** We derive all three, and then try them on problems where the truth is known.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - translate between density ratios and the pairwise probabilities of the coupling literature;
# > - derive and compute three couplings;
# > - explain why they agree at a self-consistent point, and how they differ elsewhere;
# > - judge whether the choice of coupling matters more than the choice of model.

# %% tags=["parameters"]
seed = 0  # seeds the simulated problems; any whole number from 0
per_class = 100  # training samples in each class, 30 to 10,000
worlds = 12  # random problems in each of the four settings, 8 to 200

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from companion.grid import pairs
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.theory import pairwise_posterior, ratio_matrix

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(30, 10_000),
    worlds=integer(8, 200),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Pairwise probabilities
#
# Fix a point, and let all $K$ classes be equally prevalent. We want the posteriors $p_1,\dots,p_K$.
# What we have is an estimate of each density ratio $R_{jk}=P_k/P_j$. The coupling literature states
# the same information as a **pairwise probability**: the chance of class $j$, given that the class
# is $j$ or $k$. We write it
#
# $$
# c_{jk} = \frac{1}{1+R_{jk}} .
# $$
#
# It is one minus the switch point, and $c_{kj}=1-c_{jk}$. If the ratios are self-consistent, there
# are posteriors with
#
# $$
# c_{jk} = \frac{p_j}{p_j+p_k}
# $$
#
# for every pair. We call these the *pair equations*. There are $K(K-1)/2$ of them and only $K-1$
# free unknowns, so with estimated ratios they usually have no solution. Each coupling replaces them
# by a weaker requirement that can always be met.
#
# ## Three couplings
#
# ### The paper's: sum each row
#
# The pair equation for $j$ and $k$ says that $p_k=R_{jk}\,p_j$. Sum this over $k$, with $R_{jj}=1$.
# The left sides add up to 1, so $1=p_j\sum_k R_{jk}$, and
#
# $$
# p_j = \frac{1}{\sum_k R_{jk}} .
# $$
#
# This is the expression in Eq. 22, at equal prevalences. The paper takes its largest value as the
# label, and uses its values as probabilities only at consistent points. Elsewhere they sum to less
# than 1, because Eq. 25 fails, so for this comparison we divide them by their sum. In that form it
# is the rule of [Price, Knerr, Personnaz and Dreyfus](../book/bibliography.md#price-1994).
#
# The sum in the denominator is dominated by its largest term. So the posterior of a class depends
# mainly on the pairwise comparison in which it does *worst*.
#
# In code, each coupling takes the log ratios at $n$ points, as an array of shape $(n,K,K)$.


# %%
def eq_22(log_R):
    p = 1 / np.exp(log_R).sum(axis=2)
    return p / p.sum(axis=1, keepdims=True)


# %% [markdown]
# ### Hastie and Tibshirani's: match the totals
#
# Think of a tournament, in which $c_{jk}$ is the share of its games against $k$ that $j$ won. Any
# candidate posteriors predict that share to be $\mu_{jk}=p_j/(p_j+p_k)$, which is the
# *Bradley–Terry model* of paired comparisons.
# [Hastie and Tibshirani](../book/bibliography.md#hastie-1998) fit that model. With every pair
# weighted alike, that means minimising the cross-entropy
#
# $$
# -\sum_{j\ne k} c_{jk}\log\mu_{jk} .
# $$
#
# To find the minimum, write $z_j=\log p_j$, so that $\mu_{jk}=1/(1+e^{z_k-z_j})$. The variable
# $z_j$ appears in two terms for each other class $k$, and their derivatives are
#
# $$
# \begin{aligned}
# \frac{\partial}{\partial z_j}\big(-c_{jk}\log\mu_{jk}\big) &= -c_{jk}\,(1-\mu_{jk}), \\
# \frac{\partial}{\partial z_j}\big(-c_{kj}\log\mu_{kj}\big) &= (1-c_{jk})\,\mu_{jk} .
# \end{aligned}
# $$
#
# These add up to $\mu_{jk}-c_{jk}$. Summing over $k$ and setting the result to zero gives
#
# $$
# \sum_{k\ne j} \mu_{jk} = \sum_{k\ne j} c_{jk} .
# $$
#
# So the fit matches each class's *total* of pairwise probabilities, and a comparison with an
# unlikely class counts as much as one with the likeliest. The cross-entropy is convex in $z$, and
# we find its minimum by Newton's method. Adding a constant to $z$ changes nothing, which makes the
# matrix of second derivatives singular, so we add a tiny term to its diagonal.


# %%
def hastie_tibshirani(log_R):
    totals = expit(-log_R).sum(axis=2)  # the sum of c_jk over k
    identity = np.eye(totals.shape[1])
    z = np.zeros_like(totals)
    for _ in range(100):
        mu = expit(z[:, :, None] - z[:, None, :])
        gradient = mu.sum(axis=2) - totals
        if np.abs(gradient).max() < 1e-7:
            return softmax(z, axis=1)
        slope = mu * (1 - mu)
        diagonal = slope.sum(axis=2, keepdims=True) + 1e-9
        hessian = identity * diagonal - slope
        z -= np.linalg.solve(hessian, gradient[..., None])[..., 0]
    raise RuntimeError("Newton's method did not converge in 100 steps")


# %% [markdown]
# ### Wu, Lin and Weng's: least squares
#
# Clear the fraction in a pair equation, and it reads $c_{kj}\,p_j=c_{jk}\,p_k$. The second method
# of [Wu, Lin and Weng](../book/bibliography.md#wu-2004) minimises the sum of the squared residuals
# of these equations,
#
# $$
# \sum_{j<k} (c_{kj}\,p_j-c_{jk}\,p_k)^2 ,
# $$
#
# over posteriors that sum to 1. A pair of unlikely classes has a small residual whatever its
# classifier says, and so has little influence.
#
# Multiplied out, the sum is $p^\top A\,p$, for the matrix with
#
# $$
# \begin{aligned}
# A_{jj} &= \textstyle\sum_{k\ne j} c_{kj}^2 , \\
# A_{jk} &= -c_{jk}\,c_{kj} .
# \end{aligned}
# $$
#
# We solve this in three steps.
#
# 1. At the constrained minimum, the gradient $2Ap$ is a multiple of the constraint's gradient
#    $(1,\dots,1)$. So all the entries of $Ap$ are equal.
# 2. Since $p$ sums to 1, adding 1 to every entry of $A$ adds 1 to every entry of $Ap$, and they
#    stay equal. The new matrix is invertible, even where $A$ is not.
# 3. So we solve the linear system whose right side is all ones, and scale the solution to sum to 1.


# %%
def wu_lin_weng(log_R):
    n, K, _ = log_R.shape
    identity = np.eye(K)
    c_jk = expit(-log_R) * (1 - identity)
    c_kj = c_jk.swapaxes(1, 2)
    A = identity * (c_kj**2).sum(axis=2, keepdims=True) - c_jk * c_kj
    p = np.linalg.solve(A + 1, np.ones((n, K, 1)))[..., 0]
    return p / p.sum(axis=1, keepdims=True)


couplings = {
    "Eq. 22": eq_22,
    "Hastie–Tibshirani": hastie_tibshirani,
    "Wu–Lin–Weng": wu_lin_weng,
}

# %% [markdown]
# ## Where they agree, and where they part
#
# > **Beyond the paper (The couplings agree at consistent points).** If the ratios are those of
# > positive densities, all three couplings return the true posteriors.
#
# *Proof.* The true posteriors satisfy every pair equation. The first two methods are defined by
# sums of those equations, so the true posteriors satisfy them too. They also make every residual of
# the third method zero, which is its minimum. Each method has only one solution, so it is this one.
# $\square$
#
# Any difference between the couplings is therefore a symptom of inconsistency. Here is an
# inconsistent example with four classes. Class 1 is narrowly preferred to each of the others.
# Class 2 is strongly preferred to classes 3 and 4.

# %%
P = rng.dirichlet(np.ones(5), size=100)
for couple in couplings.values():
    assert np.allclose(couple(np.log(ratio_matrix(P))), P, atol=1e-5)

above = np.zeros((4, 4))  # the log ratios above the diagonal
above[0, 1:] = np.log(2 / 3)
above[1, 2:] = np.log(1 / 19)
inconsistent = (above - above.T)[None]
answers = {name: couple(inconsistent)[0] for name, couple in couplings.items()}

by_rows, by_totals, by_squares = (p[1] - p[0] for p in answers.values())
assert abs(by_squares) < 0.01 < by_rows < by_totals
pd.DataFrame(answers, pd.Index([1, 2, 3, 4], name="Class")).T.round(3)


# %% [markdown]
# > **Table (Three couplings at an inconsistent point).** The posteriors when
# > $c_{12}=c_{13}=c_{14}=0.6$, $c_{23}=c_{24}=0.95$ and $c_{34}=0.5$.
#
# A vote would choose class 1, which wins all three of its comparisons. The couplings also take
# account of how strong each preference is, and they differ in the weight that they give to
# class 2's two strong ones. Hastie and Tibshirani's gives them the most, and least squares leaves
# the two classes level.
#
# Before relying on our three functions, we check each at this point by an independent computation:
# the first against `companion.theory.pairwise_posterior`, and the others against a general
# optimiser that is given only the quantity to minimise.

# %% tags=["hide-input"]
c = expit(-inconsistent[0])


def cross_entropy(p):
    return -(c * np.log(p[:, None] / (p[:, None] + p))).sum()


def squared_residuals(p):
    return ((c.T * p[:, None] - c * p) ** 2).sum()


def search(objective):
    found = minimize(lambda z: objective(softmax(z)), np.zeros(4), tol=1e-10)
    return softmax(found.x)


raw = pairwise_posterior(np.exp(inconsistent[0]), np.ones(4) / 4)
others = [raw / raw.sum(), search(cross_entropy), search(squared_residuals)]
assert np.allclose(list(answers.values()), others, atol=1e-5)
print(f"All three match. Before scaling, Eq. 22 sums to {raw.sum():.3f}.")

# %% [markdown]
# ## The experiment
#
# Each simulated problem has $K$ normal classes in four dimensions, with random means. We draw a
# training set, and fit a logistic regression to each pair. Its margin estimates the log ratio, so
# we can read that off directly, and no grid blurs the comparison. Then we couple the pairs at 500
# fresh points, where we know the true posteriors.
#
# There are four settings: three classes or ten, and a model that is right or wrong. When all the
# classes have the same covariance, the true log ratios are linear and the model is **right** (*well
# specified*), so the pairs disagree only by sampling error. When each class has its own covariance,
# the model is **wrong** (*misspecified*), and no amount of data would make the pairs agree.
#
# We score each coupling in two ways, and smaller is better in both.
#
# - The **total variation distance** from the true posteriors is $\frac12\sum_j|\hat p_j-p_j|$,
#   where $\hat p$ is the coupling's answer. It is the share of the probability that is misplaced.
# - The **excess error** is the probability that the coupling's label is wrong, less that of the
#   Bayes label.


# %%
def simulate(K, unevenness, dimensions=4, n=500):
    """Return the fitted log ratios and the true posteriors at n points."""
    means = rng.normal(size=(K, dimensions))
    deviations = np.exp(rng.normal(0, unevenness, (K, dimensions)))
    y = np.repeat(np.arange(K), per_class)
    y_new = rng.integers(K, size=n)
    X = rng.normal(means[y], deviations[y])
    X_new = rng.normal(means[y_new], deviations[y_new])

    log_R = np.zeros((n, K, K))
    for j, k in pairs(K):
        rows = (y == j) | (y == k)
        model = LogisticRegression(solver="newton-cholesky")
        log_R[:, j, k] = model.fit(X[rows], y[rows]).decision_function(X_new)
        log_R[:, k, j] = -log_R[:, j, k]

    z = (X_new[:, None] - means) / deviations
    log_P = -(z**2 / 2 + np.log(deviations)).sum(axis=2)
    return log_R, softmax(log_P, axis=1)


def scores(p, truth):
    """The mean total variation distance, and the excess error."""
    distance = np.abs(p - truth).sum(axis=1) / 2
    chosen = truth[np.arange(len(p)), p.argmax(axis=1)]
    return distance.mean(), (truth.max(axis=1) - chosen).mean()


# %% tags=["hide-input"]
settings = {
    "3 classes, right": (3, 0),
    "10 classes, right": (10, 0),
    "3 classes, wrong": (3, 0.5),
    "10 classes, wrong": (10, 0.5),
}
results = np.zeros((len(settings), worlds, len(couplings), 2))
for s, setting in enumerate(settings.values()):
    for w in range(worlds):
        log_R, truth = simulate(*setting)
        results[s, w] = [scores(f(log_R), truth) for f in couplings.values()]
distance = results[..., 0]
excess = results[..., 1]

assert distance[:2].mean(axis=1).max() < distance[2:].mean(axis=1).min()
pd.DataFrame(distance.mean(axis=1), list(settings), list(couplings)).round(3)

# %% [markdown]
# > **Table (Distance from the true posteriors).** The total variation distance, averaged over the
# > problems, for a right model and a wrong one.

# %% tags=["hide-input"]
pd.DataFrame(excess.mean(axis=1), list(settings), list(couplings)).round(3)


# %% [markdown]
# > **Table (Excess error of the labels).** The mean over the same problems.
#
# The problems differ far more than the couplings do, so to compare the couplings we take
# differences *within* each problem.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(6, 3.6), sharey=True)
for ax, score in zip(axes, (distance, excess), strict=True):
    ax.axvline(0, color="k", linewidth=1)
    for i, marker in (1, "o"), (2, "s"):
        gaps = score[..., i] - score[..., 0]
        rows = np.repeat(np.arange(4), worlds) + 0.3 * (i - 1.5)
        look = {"color": COLORS[i - 1], "alpha": 0.6, "markersize": 4}
        ax.plot(gaps.ravel(), rows, marker, label=list(couplings)[i], **look)
    ax.set_xlabel("difference from Eq. 22")
    ax.locator_params(axis="x", nbins=4)
axes[0].set_yticks(range(4), [name.replace(", ", ",\n") for name in settings])
axes[0].set(title="Distance", ylim=(3.5, -0.5))
axes[1].set_title("Excess error")
keys = axes[0].get_legend_handles_labels()
fig.legend(*keys, loc="outside lower center", ncols=2)
show(
    fig,
    "With a right model the differences cluster at zero. With ten classes and "
    "a wrong model, both others are farther from the truth than Eq. 22.",
)
wins = (distance[3].argmin(axis=1) == 0).sum()
print("With ten classes and a wrong model, Eq. 22 is nearest to the truth")
print(f"in {wins} of the {worlds} problems.")


# %% [markdown]
# > **Figure (Each coupling against the paper's formula).** There is one mark for each problem. To
# > the right of the line, Eq. 22 did better.
#
# The experiment has three findings, which the next cell checks.
#
# 1. **With a right model, the choice hardly matters.** The pairs nearly agree, and so do the
#    couplings.
# 2. **With a wrong model and ten classes, the paper's formula is nearest to the true posteriors,**
#    and Hastie and Tibshirani's is farthest. For the labels alone, the paper's and Wu, Lin and
#    Weng's are about level.
# 3. **The model matters much more than the coupling.** No coupling recovers what the pairs got
#    wrong.

# %% tags=["hide-input"]
mean = distance.mean(axis=1)
assert np.ptp(mean[:2], axis=1).max() < 0.01
assert mean[3].argsort().tolist() == [0, 2, 1]
assert abs(excess[3, :, 0].mean() - excess[3, :, 2].mean()) < 0.01

by_coupling = np.ptp(mean[3])
by_model = mean[3].min() - mean[1].min()
assert by_model > 2 * by_coupling
print(f"With ten classes, the worst coupling adds {by_coupling:.3f}", end=" ")
print(f"to the distance,\nand the wrong model adds {by_model:.3f}.")


# %% [markdown]
# Here is a possible reason for the second finding. Most pairs are asked about a point that belongs
# to neither of their classes, which is where a wrong model is at its worst. Eq. 22 judges a class
# mainly by its comparison with the likeliest class, which is seldom such a pair, whereas the totals
# count every pair alike. But this is one kind of problem and one kind of model, and other errors
# may rank the methods differently. Wu, Lin and Weng report their methods to be more stable than
# Hastie and Tibshirani's, which agrees with our last setting.
#
# The package's estimator, `companion.SwitchingClassifier`, nevertheless uses Wu, Lin and Weng's
# coupling. On the real data sets of [its benchmark](../book/evidence.md#the-coupling) the two are close,
# and theirs has slightly the lower cross-entropy on held-out samples. That benchmark recalibrates
# each pair first, whereas this experiment couples the pairs as they were fitted.
#
# Every coupling also discards information. It returns probabilities that add up to 1 however badly
# the pairs disagree. The paper's contribution is to *test* that disagreement, which is evidence
# about the model that needs no true classes. So when you couple, report beside the answer whether
# the point is [consistent](feasible.ipynb), or the measure of inconsistency that the
# [next chapter](sure_loss.ipynb) develops.
#
# > **Take-away.** Eq. 22 is a pairwise coupling, and in this experiment a good one. All couplings
# > agree where the pairs are consistent. Where they are not, the choice of coupling matters less
# > than mending the model.
#
# ## Exercises
#
# > **Exercise 1.** Let the true posteriors be $(0.6,0.39,0.005,0.005)$. All the ratios are exact,
# > except that the pair $(3,4)$ gives the spurious answer $R_{34}=1000$. Which couplings change the
# > odds between classes 1 and 2?

# %% [markdown] tags=["solution"]
# **Solution.** Eq. 22 does not change them at all. Its values for classes 1 and 2 use only rows 1
# and 2 of the ratios, which are exact, and scaling does not change their odds. This is the idea of
# [Construction 2](multiclass.ipynb#construction-2).
#
# The other two methods solve for all the classes together, so the error can spread. In least
# squares the spurious pair's residual is tiny, since both its posteriors are, and the effect is
# small. Hastie and Tibshirani's method is disturbed most, though mainly in class 4, whose total of
# pairwise probabilities has grown by nearly $1/2$.

# %% tags=["solution"]
truth = np.array([0.6, 0.39, 0.005, 0.005])
log_R = np.log(ratio_matrix(truth))
log_R[2, 3] = np.log(1000)
log_R[3, 2] = -np.log(1000)
found = {name: couple(log_R[None])[0] for name, couple in couplings.items()}
moved = [abs(p[0] / p[1] - truth[0] / truth[1]) for p in found.values()]
assert moved[0] < 1e-12 < moved[2] < moved[1]
for name, p in found.items():
    print(f"{name}: p_1 / p_2 = {p[0] / p[1]:.4f}, p_4 = {p[3]:.3f}")

# %% [markdown]
# > **Exercise 2.** To allow for a test prevalence $\chi$, we can put it in before coupling, by
# > using $\chi_kR_{jk}/\chi_j$ as the ratios. Or we can couple first, and then multiply each $p_j$
# > by $\chi_j$ and rescale. Do the two orders agree?

# %% [markdown] tags=["solution"]
# **Solution.** At a consistent point they do, since both give the true posteriors at $\chi$. At an
# inconsistent one they need not. The prevalence changes which pairs matter most, and so changes how
# the contradiction is resolved. The paper's Eq. 22 puts $\chi$ in first. We try both orders on
# consistent ratios, and on the inconsistent example above.


# %% tags=["solution"]
def gap_between_orders(couple, log_R, chi):
    before = couple(log_R + np.log(ratio_matrix(chi)))
    after = couple(log_R) * chi
    return np.abs(before - after / after.sum()).max()


chi = np.array([0.1, 0.1, 0.4, 0.4])
agreeing = np.log(ratio_matrix(truth))[None]
for name, couple in couplings.items():
    assert gap_between_orders(couple, agreeing, chi) < 1e-5
    gap = gap_between_orders(couple, inconsistent, chi)
    assert gap > 1e-3
    print(f"{name}: the orders differ by up to {gap:.3f}")

# %% [markdown]
# ## Further reading
#
# [Price, Knerr, Personnaz and Dreyfus](../book/bibliography.md#price-1994) combined pairwise
# networks to read handwriting. [Hastie and Tibshirani](../book/bibliography.md#hastie-1998) couple
# several kinds of classifier, and [Wu, Lin and Weng](../book/bibliography.md#wu-2004) compare
# couplings in theory and by experiment. [Saaty](../book/bibliography.md#saaty-1977) solves the same
# problem for human judgements of ratios. [Wu, Zhang and Liu](../book/bibliography.md#wu-2010) get
# the probabilities of many classes from weighted classifiers.
