# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Problems 1: ratios from labels
#
# These four problems go with [Lecture 1](../book/syllabus.md#lecture-1). In them
# you build the method for one point, from a classifier's labels to the posterior
# in any population. Classes count from 1 here, in the code as in the text.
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
# ## The Bayes classifier
#
# > **Problem 1.**
# > At some point, classes 1 and 2 have the densities $P_1$ and $P_2$. Class 1
# > has the prevalence $\alpha$. Return the label, 1 or 2, that is
# > less often wrong there ([Definition 4](partitions.ipynb#definition-4)). A
# > density can be 0, and a tie may go either way.


# %%
def bayes_label(p1, p2, alpha):
    """Return 1 or 2."""
    raise NotImplementedError


check(bayes_label)

# %% [markdown] tags=["solution"]
# **Solution.**
# The joint densities at the point are $\alpha P_1$ for class 1 and
# $(1-\alpha)P_2$ for class 2. Whichever label we give, we are wrong
# about the members of the other class. So we name the class with the larger
# joint density. The label depends on $\alpha$, and the whole method rests on
# that.


# %% tags=["solution"]
def bayes_label(p1, p2, alpha):
    return 1 if alpha * p1 > (1 - alpha) * p2 else 2


check(bayes_label)

# %% [markdown]
# ## An interval from labels
#
# > **Problem 2.**
# > Now the densities are hidden. The array `labels` holds the Bayes labels of
# > one point, at the rising prevalences $\alpha$ in the array `grid`. Return
# > the narrowest interval that is sure to hold the density ratio
# > $R_{12} = P_2/P_1$ ([Proposition 2](switching.ipynb#proposition-2)). The
# > label may be the same all along the grid. Infinity is `np.inf`.


# %%
def ratio_interval(labels, grid):
    """Return the lower and the upper bound on P2 / P1."""
    raise NotImplementedError


check(ratio_interval)

# %% [markdown] tags=["solution"]
# **Solution.**
# A label of 1 says that $\alpha P_1 \ge (1-\alpha)P_2$. Dividing by
# $(1-\alpha)P_1$ gives
#
# $$
# R_{12} \le \frac{\alpha}{1-\alpha}.
# $$
#
# A label of 2 gives the opposite inequality. So the lower bound is the largest odds
# with the label 2, and the upper bound is the smallest odds with the label 1. If
# one of the labels never occurs, nothing bounds that side, and its bound stays at
# 0 or at infinity.


# %% tags=["solution"]
def ratio_interval(labels, grid):
    odds = grid / (1 - grid)
    low = max(odds[labels == 2], default=0)
    high = min(odds[labels == 1], default=np.inf)
    return low, high


check(ratio_interval)

# %% [markdown]
# ## Twelve questions
#
# > **Problem 3.**
# > Each prevalence costs a training run, so choose them well. The function
# > `classify(alpha)` returns the Bayes label of one point, at which $R_{12}$
# > lies between $10^{-6}$ and $10^6$. Call it at most 12 times, and return
# > $R_{12}$ to within 1%.


# %%
def measure_ratio(classify):
    """Return P2 / P1, after at most 12 calls of classify(alpha)."""
    raise NotImplementedError


check(measure_ratio)

# %% [markdown] tags=["solution"]
# **Solution.**
# Each label tells us on which side of the odds $\alpha/(1-\alpha)$ the ratio
# lies, so it can halve the range that is left. An error of 1% is a fixed error
# in $\log R_{12}$, so that is the range to halve. Its width starts at
# $\log 10^{12}$, and twelve halvings leave
#
# $$
# \frac{\log 10^{12}}{2^{12}} < 0.007.
# $$
#
# The middle of what is left misses by at most half of that. Halving the range of
# $\alpha$ would fail: twelve halvings come no closer to 0 than $1/4096$, and
# cannot tell apart any of the ratios below that. For the same reason, a grid
# that must serve a rare class is spaced evenly in log odds.


# %% tags=["solution"]
def measure_ratio(classify):
    low, high = 1e-6, 1e6
    for _ in range(12):
        middle = np.sqrt(low * high)
        if classify(middle / (1 + middle)) == 1:
            high = middle
        else:
            low = middle
    return np.sqrt(low * high)


check(measure_ratio)

# %% [markdown]
# ## Any population
#
# > **Problem 4.**
# > With $K$ classes, the array `ratios` holds $R_{1k} = P_k/P_1$ at one point,
# > for $k = 1, \dots, K$, so that its first entry is 1. An entry is 0 if its
# > class cannot occur at the point. The array `chi` holds the prevalences
# > $\chi_k$ of a new population. Return the $K$ posteriors at the point (Eq. 1).


# %%
def posterior(ratios, chi):
    """Return the probability of each class."""
    raise NotImplementedError


check(posterior)

# %% [markdown] tags=["solution"]
# **Solution.**
# Start from Bayes' rule, and divide its numerator and denominator by $P_1$:
#
# $$
# \begin{aligned}
# p_j &= \frac{\chi_j P_j}{\sum_k \chi_k P_k} \\
# &= \frac{\chi_j R_{1j}}{\sum_k \chi_k R_{1k}}.
# \end{aligned}
# $$
#
# The densities have gone, and only their ratios are left. We never divide by a
# ratio, so a ratio of 0 simply gives a posterior of 0. The first three
# problems found such a ratio from labels alone, and this one carries it to a
# population that no classifier was trained for.


# %% tags=["solution"]
def posterior(ratios, chi):
    joint = chi * ratios
    return joint / joint.sum()


check(posterior)
