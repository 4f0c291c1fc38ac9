# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Problems 2: consistency
#
# These four problems go with [Lecture 2](../book/syllabus.md#lecture-2). In them
# you decide whether the answers of several pairwise classifiers at one point can
# all be true, and find what follows if they can and if they cannot. Throughout,
# $R_{jk} = P_k/P_j$, and every bound is positive and finite.
#
# **To start,** run `make lab` in a clone of the book's repository. It opens the
# problems in JupyterLab, without their solutions. The manual's page
# [Install and build](../book/install.md#the-problems) has other ways.
#
# Write each function in place of its `raise NotImplementedError`. When you run
# the cell, `check` tries your function on a few plain cases and on many random
# ones. It says that the function is right, or shows a case that it gets wrong,
# with a hint. Where a problem names no tolerance, a number must be within
# $10^{-6}$, so do not round it.

# %%
import numpy as np

from companion.problems import check

# %% [markdown]
# ## Three intervals
#
# > **Problem 1.**
# > Class switching has given an interval for each of $R_{12}$, $R_{23}$ and
# > $R_{13}$. Each is a pair `(low, high)`, and includes its ends. Return `True`
# > if the point is consistent
# > ([Definition 14](feasible.ipynb#definition-14)), and `False` if not.


# %%
def is_consistent(r12, r23, r13):
    """Return whether some densities fit all three intervals."""
    raise NotImplementedError


check(is_consistent)

# %% [markdown] tags=["solution"]
# **Solution.**
# Write $\ell_{jk}$ and $h_{jk}$ for the ends of an interval. True ratios have
# $R_{12}R_{23} = R_{13}$ (Eq. 26). As the first two ratios move through their
# intervals, their product takes every value from $\ell_{12}\ell_{23}$ to
# $h_{12}h_{23}$. We need just one of those values to lie in the third interval.
# Two intervals overlap when each starts no later than the other ends:
#
# $$
# \begin{aligned}
# \ell_{12}\,\ell_{23} &\le h_{13}, \\
# \ell_{13} &\le h_{12}\,h_{23}.
# \end{aligned}
# $$
#
# Testing the midpoints would blame the classifier for the coarseness of the
# grid.


# %% tags=["solution"]
def is_consistent(r12, r23, r13):
    least = r12[0] * r23[0]
    most = r12[1] * r23[1]
    return least <= r13[1] and r13[0] <= most


check(is_consistent)

# %% [markdown]
# ## The range of a posterior
#
# > **Problem 2.**
# > The three intervals are consistent, and `chi` holds the prevalences of the
# > three classes. Return the least and the greatest posterior of class 1 over
# > the feasible set ([Definition 15](feasible.ipynb#definition-15)). All three
# > intervals matter.


# %%
def posterior_range(r12, r23, r13, chi):
    """Return the least and the greatest probability of class 1."""
    raise NotImplementedError


check(posterior_range)

# %% [markdown] tags=["solution"]
# **Solution.**
# The posterior falls as either ratio in it rises:
#
# $$
# p_1 = \frac{\chi_1}{\chi_1 + \chi_2 R_{12} + \chi_3 R_{13}}.
# $$
#
# So its greatest value needs the least feasible ratios. Each ratio has its own
# bound, and a second one through the third class, since $R_{13} = R_{12}R_{23}$:
#
# $$
# \begin{aligned}
# R_{12} &\ge \max(\ell_{12},\ \ell_{13}/h_{23}), \\
# R_{13} &\ge \max(\ell_{13},\ \ell_{12}\,\ell_{23}).
# \end{aligned}
# $$
#
# Both least values can be taken at once. For if two sets of densities with
# $P_1 = 1$ fit every bound $P_k \ge \ell_{jk}P_j$, then so does their minimum,
# taken class by class. The same holds for their maximum, which gives the least
# posterior.


# %% tags=["solution"]
def posterior_range(r12, r23, r13, chi):
    low_12 = max(r12[0], r13[0] / r23[1])
    high_12 = min(r12[1], r13[1] / r23[0])
    low_13 = max(r13[0], r12[0] * r23[0])
    high_13 = min(r13[1], r12[1] * r23[1])
    least = chi[0] / np.dot(chi, [1, high_12, high_13])
    greatest = chi[0] / np.dot(chi, [1, low_12, low_13])
    return least, greatest


check(posterior_range)

# %% [markdown]
# ## Any number of classes
#
# > **Problem 3.**
# > With $K$ classes, `lower` is a $K \times K$ array with ones on its diagonal.
# > Its entry $\ell_{jk}$ says that $P_k \ge \ell_{jk}P_j$. (An upper bound is
# > the lower bound of the reversed pair, so it is in the array too.) Return
# > `True` if some positive densities fit all of these inequalities.


# %%
def densities_fit(lower):
    """Return whether some positive densities fit every bound."""
    raise NotImplementedError


check(densities_fit)

# %% [markdown] tags=["solution"]
# **Solution.**
# Bounds multiply along a chain of classes:
#
# $$
# P_m \ge \ell_{km}P_k \ge \ell_{jk}\,\ell_{km}P_j.
# $$
#
# A chain from $j$ back to $j$ with a product above 1 would make $P_j$ larger than
# itself. If there is no such cycle, let $P_k$ be the largest product along any
# chain from class 1 to class $k$. That fits every bound, since the best chain to
# $j$, followed by the step to $k$, is one of the chains to $k$.
#
# The Floyd–Warshall algorithm finds the largest products, by allowing chains
# through one more class at a time. The cycles then show on the diagonal. It is
# not enough to test every three classes, since the shortest cycle with a product
# above 1 can run through all $K$.


# %% tags=["solution"]
def densities_fit(lower):
    best = lower.copy()
    for m in range(len(lower)):
        through_m = np.outer(best[:, m], best[m, :])
        best = np.maximum(best, through_m)
    return bool((np.diag(best) <= 1).all())


check(densities_fit)

# %% [markdown]
# ## A Dutch book
#
# > **Problem 4.**
# > Three classes are equally common, and three classifiers state ratios with
# > $R_{12}R_{23}R_{31} > 1$, which no densities have. Each sells a bet on $j$
# > against $k$ at the price that it thinks fair, $1/(1+R_{jk})$ a unit. A unit
# > pays 1 if the class is $j$, pays nothing if it is $k$, and is called off, with
# > its price refunded, if it is neither.
# > Return how many units to buy of the bets on 1 against 2, on 2
# > against 3 and on 3 against 1, so that you gain whatever the class is. The
# > product may be only just above 1.


# %%
def winning_stakes(r12, r23, r31):
    """Return three stakes, none negative, that gain under every class."""
    raise NotImplementedError


check(winning_stakes)

# %% [markdown] tags=["solution"]
# **Solution.**
# Let $m_1$, $m_2$ and $m_3$ be the money paid for the three bets. At the price
# $1/(1+R)$, a bet that wins brings a profit of $R$ times what was paid for it.
# Under each class one bet wins, one is lost and one is called off. So the gains
# under classes 1, 2 and 3 are
#
# $$
# \begin{aligned}
# &m_1R_{12} - m_3, \\
# &m_2R_{23} - m_1, \\
# &m_3R_{31} - m_2.
# \end{aligned}
# $$
#
# Let us make each win $t$ times its loss. Taking $m_3 = 1$, the first line gives
# $m_1 = t/R_{12}$, and the second gives $m_2 = t\,m_1/R_{23}$. The third then
# asks for $t^3 = R_{12}R_{23}R_{31}$. So $t > 1$, and all three gains are
# positive. A stake is the money divided by the price.
#
# For true ratios $t = 1$, and the gain vanishes. The chapter on
# [the sure loss](sure_loss.ipynb) finds the best stakes, for any number of
# classes.


# %% tags=["solution"]
def winning_stakes(r12, r23, r31):
    t = (r12 * r23 * r31) ** (1 / 3)
    money = np.array([t / r12, t**2 / (r12 * r23), 1])
    prices = 1 / (1 + np.array([r12, r23, r31]))
    return money / prices


check(winning_stakes)
