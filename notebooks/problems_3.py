# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Problems 3: training and use
#
# These four problems go with [Lecture 3](../book/syllabus.md#lecture-3). In them
# you train for a prevalence that your data does not have, read what a trained
# model's output means, and use its ratios where nobody knows the prevalence.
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
# ## Training at any prevalence
#
# > **Problem 1.**
# > The array `classes` holds the class, 1 or 2, of each training sample, in
# > whatever proportions they were collected. Return a weight for each sample,
# > such that the weights add up to 1 and the weighted share of mistakes
# > estimates the error rate where class 1 has the prevalence $q$ (Eq. 44).


# %%
def sample_weights(classes, q):
    """Return one weight for each sample."""
    raise NotImplementedError


check(sample_weights)

# %% [markdown] tags=["solution"]
# **Solution.**
# At the prevalence $q$, the error rate is $q$ times the error rate within
# class 1, plus $1-q$ times that within class 2. The rate within class $k$ is
# estimated by its number of mistakes divided by its number of samples, $s_k$. So
# a mistake counts $q/s_1$ in class 1, and $(1-q)/s_2$ in class 2. Without the
# division, the proportions of the training set would stay in the model, and
# every switch point would be in the wrong place.


# %% tags=["solution"]
def sample_weights(classes, q):
    first = classes == 1
    return np.where(first, q / first.sum(), (1 - q) / (~first).sum())


check(sample_weights)

# %% [markdown]
# ## One fit for every prevalence
#
# > **Problem 2.**
# > A flexible model was trained with those weights, on plenty of data, to the
# > minimum of cross-entropy. At some point, its output for class 1 is `output`.
# > Return the density ratio $R_{12} = P_2/P_1$ there
# > ([Conjecture 1](losses.ipynb#conjecture-1)).


# %%
def ratio_from_output(output, q):
    """Return P2 / P1."""
    raise NotImplementedError


check(ratio_from_output)

# %% [markdown] tags=["solution"]
# **Solution.**
# Cross-entropy is least when the output $S$ is the posterior in the population
# that the weights describe. The odds of that posterior are
#
# $$
# \frac{S}{1-S} = \frac{q\,P_1}{(1-q)\,P_2}.
# $$
#
# Solving for the ratio gives
#
# $$
# R_{12} = \frac{q}{1-q}\cdot\frac{1-S}{S}.
# $$
#
# At $S = 1/2$ the label switches, and this is Lecture 1's formula again. But it
# holds at every $S$, so one fit does the work of the whole family, provided that
# the model is able to represent the posterior.


# %% tags=["solution"]
def ratio_from_output(output, q):
    return q / (1 - q) * (1 - output) / output


check(ratio_from_output)

# %% [markdown]
# ## The probability behind a score
#
# > **Problem 3.**
# > A model gives a real score $v$. Its loss is $\lambda_+(v)$ if the class is $+1$,
# > and $\lambda_-(v)$ if it is $-1$. Both losses are smooth and convex, and are
# > given as Python functions. Training has found the [best
# > score](links.ipynb) at some point. Return the probability of $+1$ there, to
# > within 0.001. A derivative can be taken as a difference over a small step.


# %%
def inverse_link(score, loss_plus, loss_minus):
    """Return the probability of +1 for which this score is the best."""
    raise NotImplementedError


check(inverse_link)

# %% [markdown] tags=["solution"]
# **Solution.**
# If the probability of $+1$ is $p$, the expected loss is
# $p\,\lambda_+(v) + (1-p)\,\lambda_-(v)$. At the best score its slope is zero:
#
# $$
# p\,\lambda'_+ + (1-p)\,\lambda'_- = 0.
# $$
#
# Solving for $p$ gives
#
# $$
# p = \frac{\lambda'_-}{\lambda'_- - \lambda'_+}.
# $$
#
# For the logistic loss this is the sigmoid, and for other losses it is not. The
# hinge loss is not smooth: its best score sits where the loss bends, at $+1$
# for every $p$ above $1/2$, so no formula can recover $p$. Class switching still can,
# since it needs only the score's sign.


# %% tags=["solution"]
def inverse_link(score, loss_plus, loss_minus):
    step = 1e-6
    plus = (loss_plus(score + step) - loss_plus(score - step)) / (2 * step)
    minus = (loss_minus(score + step) - loss_minus(score - step)) / (2 * step)
    return minus / (minus - plus)


check(inverse_link)

# %% [markdown]
# ## An unknown prevalence
#
# > **Problem 4.**
# > A survey has measured many samples, and knows the class of none. The array
# > `ratios` holds each sample's $R_{12} = P_2/P_1$. Return the prevalence $\chi_2$
# > of class 2 under which these measurements are likeliest, to within 0.005.
# > Start from the density of one measurement, which is a mixture of $P_1$ and
# > $P_2$, as in
# > [the lecture's last part](budget.ipynb#a-bracket-is-not-a-confidence-interval).


# %%
def estimate_prevalence(ratios):
    """Return the maximum-likelihood prevalence of class 2."""
    raise NotImplementedError


check(estimate_prevalence)

# %% [markdown] tags=["solution"]
# **Solution.**
# A measurement from the survey has the density
#
# $$
# \begin{aligned}
# &(1-\chi_2)P_1 + \chi_2P_2 \\
# &\quad = P_1\,(1 - \chi_2 + \chi_2R_{12}).
# \end{aligned}
# $$
#
# The factor $P_1$ is unknown, but does not depend on $\chi_2$. So the likeliest
# $\chi_2$ maximises the sum of $\log(1 - \chi_2 + \chi_2R_{12})$ over the
# samples, and a search from 0 to 1 finds it. Once more the ratios are all that we need.
#
# Counting the samples with $R_{12} > 1$ would not do. Where class 2 is rare, the
# false positives from class 1 can outnumber its true members.


# %% tags=["solution"]
def estimate_prevalence(ratios):
    candidates = np.linspace(0, 1, 1001)
    scores = [np.log(1 - chi + chi * ratios).sum() for chi in candidates]
    return candidates[np.argmax(scores)]


check(estimate_prevalence)
