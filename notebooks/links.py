# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When is a score a probability?
#
# A trained model gives a number, and larger means "more likely class 1". It is tempting to map the
# number into $[0,1]$ and call it a probability. **When is that right, and with which map?** A short
# [note by Mark Reid](../book/bibliography.md#reid-2011) answers this from the loss alone, with one
# line of calculus. For some losses the answer is "never". Class switching then gets the probability
# anyway, and seeing how it does so shows where the paper's method stands beside the older theory.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - tell a proper loss from an improper one;
# > - derive the function that turns a loss's scores into probabilities, its inverse link;
# > - get a density ratio in two ways, by a link and by switching, and say what each needs;
# > - explain why a network trained with the paper's loss does not output probabilities.

# %% tags=["parameters"]
seed = 0  # seeds the training set; any whole number from 0
per_class = 500  # training samples of each class, 300 to 5,000
grid_size = 19  # prevalences at which each loss is minimised, 9 to 199

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.svm import SVC

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.parameters import check_parameters, integer
from companion.plots import COLORS, show, use_style
from companion.theory.links import (
    best_score,
    has_link,
    inverse_link,
    ratio_by_link,
    ratio_by_switching,
)
from companion.training.losses import homotopy_loss

check_parameters(
    globals(),
    seed=integer(0),
    per_class=integer(300, 5000),
    grid_size=integer(9, 199),
)
use_style()
grid = uniform_grid(grid_size)

# %% [markdown]
# ## Proper losses
#
# There are two classes, and in this chapter we follow Reid in labelling them $y=+1$ (our class 1)
# and $y=-1$ (our class 2). Fix a point $r$, at which class 1 has the posterior probability $p$. A
# flexible model with unlimited data can choose its output at each point separately, so this one
# point is all that we need to study.
#
# Suppose first that the model states a probability $\hat p$ for class 1, and has the loss
# $\ell(y,\hat p)$ when the class turns out to be $y$. Its expected loss at this point is the
# **conditional risk**
#
# $$
# p\,\ell(+1,\hat p) + (1-p)\,\ell(-1,\hat p).
# $$
#
# The loss is **proper** (a *proper scoring rule*) if the truth, $\hat p=p$, always minimises this,
# and *strictly* proper if nothing else does. Not every sensible loss is proper. Here are three, at
# a point where $p=0.7$. Each is a function of the probability that the model gave to the true
# class.

# %%
penalties = {
    "logarithmic": lambda given: -np.log(given),
    "square": lambda given: (1 - given) ** 2,
    "absolute": lambda given: 1 - given,
}
stated = np.arange(1, 1000) / 1000
risks = {}
answers = {}
for name, loss in penalties.items():
    risks[name] = 0.7 * loss(stated) + 0.3 * loss(1 - stated)
    answers[name] = stated[risks[name].argmin()].item()
assert answers == {"logarithmic": 0.7, "square": 0.7, "absolute": 0.999}

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.3))
for (name, risk), style in zip(risks.items(), ["-", "--", "-."], strict=True):
    (line,) = ax.plot(stated, risk, style, label=name)
    ax.plot(answers[name], risk.min(), "o", color=line.get_color())
ax.axvline(0.7, color="k", linestyle=":", linewidth=1)
ax.set(xlabel=r"stated probability $\hat p$", ylabel="conditional risk")
ax.set_ylim(0, 1.3)
ax.legend(loc="lower left")
show(fig, "Two risks are least at 0.7. The absolute risk is least at 1.")
for name, answer in answers.items():
    print(f"The {name} risk is least at {answer}.")

# %% [markdown]
# > **Figure (Proper and improper losses).** The conditional risk where the truth is 0.7. A dot
# > marks each minimum.
#
# The absolute loss rewards exaggeration. A model that minimises it learns which class is likelier,
# and nothing about how much likelier.
#
# ## Composite losses and their links
#
# Most models give a real **score** $v$, such as a network's margin. Write $\lambda_+(v)$ for the
# loss if the class is $+1$, and $\lambda_-(v)$ if it is $-1$. The conditional risk is now
#
# $$
# L(v) = p\,\lambda_+(v) + (1-p)\,\lambda_-(v),
# $$
#
# and we call the $v$ that minimises it the **best score**.
#
# Such a loss is **proper composite** if it is a proper loss after a change of scale. That is, there
# is an invertible function $\psi$ from probabilities to scores, the **link**, and a proper loss
# $\ell$, with
#
# $$
# \lambda_y(v) = \ell\big(y,\psi^{-1}(v)\big).
# $$
#
# Giving the score $v$ is then the same as stating the probability $\psi^{-1}(v)$. So the best score
# is $\psi(p)$, and the **inverse link** $\psi^{-1}$ is the map that we are after. We can find it
# without knowing $\ell$. At the best score the derivative of the risk is zero, $L'(v)=0$, and we
# solve that for $p$:
#
# $$
# \begin{aligned}
# p\,\lambda'_+ + (1-p)\,\lambda'_- &= 0 \\
# p\,(\lambda'_- - \lambda'_+) &= \lambda'_- .
# \end{aligned}
# $$
#
# Dividing gives the formula of Reid's note, which he takes from
# [his work with Williamson](../book/bibliography.md#reid-2010):
#
# $$
# \psi^{-1}(v) = \frac{\lambda'_-(v)}{\lambda'_-(v)-\lambda'_+(v)} .
# $$
#
# In words, each class pulls the score its own way, with a strength that is its probability times
# the slope of its loss. At the best score the two pulls are equal, so the slopes reveal the
# probabilities.
#
# For example, the exponential loss is $\lambda_\pm(v)=e^{\mp v}$. Its slopes are
# $\lambda'_+=-e^{-v}$ and $\lambda'_-=e^{v}$, so
#
# $$
# \psi^{-1}(v) = \frac{e^{v}}{e^{v}+e^{-v}} = \frac1{1+e^{-2v}} .
# $$
#
# Only derivatives are needed, so `companion.theory.links.inverse_link` gets them by automatic
# differentiation. Here are the losses of logistic regression, AdaBoost, least squares and the
# support vector machine. The last is the **hinge** loss, $\lambda_y(v)=\max(0,1-yv)$.

# %%
losses = {
    "logistic": lambda y, v: torch.log1p(torch.exp(-y * v)),
    "exponential": lambda y, v: torch.exp(-y * v),
    "square": lambda y, v: (1 - y * v) ** 2,
    "hinge": lambda y, v: (1 - y * v).clamp(min=0),
}
v = np.arange(-9, 10, 3) / 10
read = {name: inverse_link(loss, v) for name, loss in losses.items()}
assert np.allclose(read["logistic"], 1 / (1 + np.exp(-v)))
assert np.allclose(read["exponential"], 1 / (1 + np.exp(-2 * v)))
assert np.allclose(read["square"], (1 + v) / 2)
pd.DataFrame(read, v).rename_axis(columns="Score").round(3)

# %% [markdown]
# > **Table (What a score means).** Reid's formula for four losses. The same score stands for a
# > different probability under each.
#
# The last column says that every score of the hinge means $1/2$, which cannot be right. To see what
# has gone wrong, we put the best score beside the formula that is meant to invert it.
# `companion.theory.links.best_score` finds the best score by a search that uses no derivative.


# %% tags=["hide-input"]
def draw_round_trip(chosen, limit):
    """Draw the best score for each probability, and the way back."""
    fig, (left, right) = plt.subplots(1, 2, figsize=(6, 3.3))
    p = (np.arange(200) + 0.5) / 200
    scores = np.linspace(-limit, limit, 400)
    styles = ["-", "--", ":", "-."]
    for (name, loss), style in zip(chosen.items(), styles, strict=False):
        left.plot(p, best_score(loss, p, (-6, 6)), style, label=name)
        right.plot(scores, inverse_link(loss, scores), style)
    left.set(xlabel="probability $p$", ylabel="best score")
    right.set(xlabel="score $v$", ylabel="Reid's formula")
    left.set(title="Probability to score", ylim=(-1.05 * limit, 1.05 * limit))
    right.set(title="Score to probability", ylim=(-0.05, 1.05))
    fig.legend(loc="outside lower center", ncols=4)
    return fig


show(
    draw_round_trip(losses, 3),
    "Three losses map probability to score one to one. The hinge is a step.",
)
both = best_score(losses["hinge"], [0.51, 0.99]).round(3)
print("Best hinge scores at p = 0.51 and 0.99:", both)

# %% [markdown]
# > **Figure (Best scores and inverse links).** Left: the best score for each probability. Right:
# > the formula. A loss has a link when its curve on the right is the inverse of its curve on the
# > left.
#
# The hinge is piecewise linear, so between $-1$ and $1$ its conditional risk is a straight line:
#
# $$
# \begin{aligned}
# L(v) &= p\,(1-v) + (1-p)(1+v) \\
# &= 1+(1-2p)\,v .
# \end{aligned}
# $$
#
# For *every* $p>1/2$ this falls all the way to $v=1$, and beyond that the risk rises. So no
# function can tell 51% from 99% afterwards. **The hinge has no link.**
#
# The formula still gives numbers, because it only finds the $p$ at which a score is a stationary
# point of the risk. A link needs more: the stationary point must be the minimum, and different
# probabilities must have different minima. `companion.theory.links.has_link` tests the whole round
# trip, from $p$ to the best score and back.
#
# ### Try a loss of your own
#
# In the notebook you can test any loss that is written with torch operations.
#
# <!-- site-only -->
#
# The one below is bounded, so that outliers cannot dominate, and it is not convex. It is the square
# loss of the sigmoid $1/(1+e^{-v})$, so we expect the sigmoid back. The search tries scores from
# $-10$ to $10$; for another range, write `has_link(my_loss, (0, 1))`.


# %%
def my_loss(y, v):
    return torch.sigmoid(-y * v) ** 2


print("The loss has a link:", has_link(my_loss))
meanings = inverse_link(my_loss, [-2, 0, 1])
print("The scores -2, 0 and 1 mean the probabilities", meanings.round(3))

# %% [markdown]
# ## Lindley's lemma
#
# The point of Reid's note is that the formula is older than he had thought. He reports it as
# Lemma 1 of [Lindley's paper of 1982](../book/bibliography.md#lindley-1982), and we follow his
# account of it.
#
# Someone states a number $x$ to express a belief in an event $E$, and is penalised $f(x,E)$, where
# $E$ is 1 if it happens and 0 if not. The number need not be a probability. Let $x_F$ and $x_T$ be
# the ends of the scale, for "certainly false" and "certainly true", and let $f'$ be the derivative
# in $x$. Under conditions on admissibility, origin and scale, and regularity,
#
# $$
# P(x) = \frac{f'(x,0)}{f'(x,0)-f'(x,1)}
# $$
#
# is continuous on $[x_F,x_T]$, lies in $[0,1]$, and has $P(x_F)=0$ and $P(x_T)=1$.
#
# This is Reid's formula in other letters, with $f(x,1)$ for $\lambda_+$ and $f(x,0)$ for
# $\lambda_-$. Whatever scale of belief we invent, someone who minimises their expected penalty on
# it is using probabilities under another name. We shall need this for
# [the sure loss](sure_loss.ipynb). As an example, take scores from 0 to 10, with the fourth power
# of the error as the penalty.


# %%
def fourth_power(y, x):
    target = 10 if y == 1 else 0
    return (x - target) ** 4


scale = np.linspace(0, 10, 101)
meaning = inverse_link(fourth_power, scale)
assert meaning[0] == 0 and meaning[-1] == 1 and (np.diff(meaning) > 0).all()
assert np.allclose(meaning, scale**3 / (scale**3 + (10 - scale) ** 3))
assert has_link(fourth_power, (0, 10))
print(f"A best score of 7 means the probability {meaning[70]:.3f}.")


# %% [markdown]
# ## Two ways to the ratio
#
# There are two ways to get a density ratio from a trained model. The first uses the link. If we
# train at the prevalence $q$, the posterior odds are
#
# $$
# \frac{p}{1-p} = \frac{q_1P_1}{q_2P_2} = \frac{q_1/q_2}{R_{12}} .
# $$
#
# The condition $L'(v)=0$ says that these odds are $-\lambda'_-/\lambda'_+$ at the best score.
# Equate the two, and the score of **one** fit gives the density ratio
# (`companion.theory.links.ratio_by_link`):
#
# $$
# R_{12} = -\frac{q_1}{q_2}\,\frac{\lambda'_+(v)}{\lambda'_-(v)} .
# $$
#
# [Menon and Ong](../book/bibliography.md#menon-2016) develop this way of estimating a density
# ratio, for losses in general.
#
# The second way is class switching, which takes **many** fits, and asks less of each. A loss is
# **classification-calibrated** if its best score is positive when $p>1/2$ and negative when
# $p<1/2$. The condition is also called *Fisher consistency*
# ([Bartlett, Jordan and McAuliffe](../book/bibliography.md#bartlett-2006)), and has nothing to do
# with the calibration of confidence.
#
# > **Beyond the paper (Switching needs no link).** At each prevalence $q$, give every point its
# > best score under a classification-calibrated loss. Then the sign of the score at $r$ switches at
# > $q_1/q_2=R_{12}(r)$, whether or not the loss has a link.
#
# *Proof.* The sign is that of $p-1/2$, and $p>1/2$ says that $q_1P_1>q_2P_2$. So it is the label of
# the Bayes classifier, and [Proposition 2](switching.ipynb#proposition-2) applies. $\square$
#
# As in the last chapter, this is a statement about the pointwise minimiser. For any other minimiser
# of the average risk it holds at almost every point, on any finite grid of prevalences.
#
# So the link needs the *value* of one score to be right, and switching needs only the *signs* of
# many. `companion.theory.links.ratio_by_switching` minimises the risk at each prevalence, and keeps
# nothing but the signs. Here are both methods at a point where $R_{12}=2.5$.


# %% tags=["hide-input"]
def compare(chosen, ratio=2.5):
    """Estimate a known ratio by both methods, with each loss."""
    rows = {}
    for name, loss in chosen.items():
        score = best_score(loss, 1 / (1 + ratio))
        linked = round(ratio_by_link(loss, score).item(), 3)
        bounds = ratio_by_switching(loss, [ratio], grid)
        rows[name] = {
            "By the link": linked if has_link(loss) else "no link",
            "Switching, from": bounds.lower[0, 0, 1].round(3),
            "to": bounds.upper[0, 0, 1].round(3),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def switching_finds(table, ratio):
    """Is every interval narrow, and round the ratio?"""
    low = table["Switching, from"]
    high = table["to"]
    inside = (low - 0.001 <= ratio) & (ratio <= high + 0.001)
    return (inside & (high < 2 * low)).all()


table = compare(losses)
assert table["By the link"].tolist() == [2.5, 2.5, 2.5, "no link"]
assert switching_finds(table, 2.5)
table


# %% [markdown]
# > **Table (The link and class switching).** A true ratio of 2.5, read from one fit at equal
# > prevalences, and bracketed by switching.
#
# The same holds when we train on a finite sample. We fit a support vector machine, which minimises
# the hinge loss, to samples of $N(-1,1)$ and $N(1,1)$ at each prevalence. The idea is that of
# [Wang, Shen and Liu](../book/bibliography.md#wang-2008), who bracket a probability by a sequence
# of weighted machines.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(seed)
y = np.repeat([1, -1], per_class)
samples = rng.normal(-y)[:, None]
r = np.linspace(-2, 2, 161)


def machine(q):
    """The scores at r of a machine that is trained for the prevalence q."""
    model = SVC(C=5000 / per_class, gamma=0.25, class_weight={1: q, -1: 1 - q})
    return model.fit(samples, y).decision_function(r[:, None])


labels = np.stack([machine(q) < 0 for q in grid], axis=1).astype(int)
bounds = RatioBounds.from_labels({(0, 1): labels}, grid)
lows, highs = bounds.posterior_bounds([0.5, 0.5])
low = lows[:, 0]
high = highs[:, 0]
truth = expit(-2 * r)
error = np.abs((low + high) / 2 - truth).mean()
assert error < 0.06
print(f"The posterior from switching is off by {error:.3f} on average.")

# %% tags=["hide-input", "nbval-ignore-output"]
fig, (left, right) = plt.subplots(1, 2, figsize=(6, 3.3))
left.plot(r, machine(0.5), color=COLORS[1], label="fitted score")
left.plot(r, np.where(r < 0, 1, -1), "k--", linewidth=1, label="ideal")
left.set(xlabel="measurement $r$", ylabel="score", title="One machine")
band = {"color": COLORS[1], "alpha": 0.5, "label": "from switching"}
right.fill_between(r, low, high, **band)
right.plot(r, truth, "k--", linewidth=1)
right.set(xlabel="measurement $r$", ylabel="posterior of class 1")
right.set_title(f"{grid_size} machines' signs")
fig.legend(loc="outside lower center", ncols=3)
show(fig, "One score is a rough step. The signs of many trace the posterior.")
print(f"The intervals are {(high - low).mean():.3f} wide on average.")

# %% [markdown]
# > **Figure (Probabilities from signs).** Left: one machine's score, and the best score, which it
# > approximates. Right: the intervals that the signs of all the machines give, and the true
# > posterior.
#
# The best score is a step, and the fitted one has a slope only because of the kernel and the
# penalty. More data with a more flexible kernel would remove that slope.
# ([Platt scaling](../book/bibliography.md#platt-1999) fits a sigmoid to such scores, and so relies
# on it.) The band on the right is made from signs alone. Where it misses the truth, the cause is
# sampling and model-form error, which its width does not include.
#
# ## The paper's own loss
#
# The paper's network ends in a softmax, so its outputs look like probabilities. To find out whether
# they are, we write the [homotopy loss](losses.ipynb#the-homotopy-loss) for two classes as a
# function of the margin $v$, and apply both methods. The loss has two forms: Eq. 45e *as printed*,
# and *corrected* by leaving the true class out of the inner sum.


# %% tags=["hide-input"]
def homotopy(sigma, printed):
    def loss(y, v):
        logits = torch.stack([v, torch.zeros_like(v)], dim=-1)[..., None, :]
        label = torch.tensor([int(y == -1)])
        weight = torch.ones(1)
        return homotopy_loss(logits, label, weight, sigma, printed)

    return loss


forms = {"corrected": homotopy(1, False), "as printed": homotopy(1, True)}
table = compare(forms)
assert (table["By the link"] == "no link").all()
assert switching_finds(table, 2.5)
table


# %% [markdown]
# > **Table (Both methods with the homotopy loss).** The true ratio is 2.5, and $\sigma=1$.

# %% tags=["hide-input"]
show(
    draw_round_trip(forms, 6),
    "The best score jumps between the extremes. Reid's formula is flat, "
    "or slopes the wrong way.",
)
for name, loss in forms.items():
    output = expit(best_score(loss, 0.6))
    print(f"Where p = 0.6, the best output is {output:.3f} ({name}).")


# %% [markdown]
# > **Figure (Best scores of the homotopy loss).** With margins limited to $\pm6$, the best one is
# > always at a limit.
#
# The loss behaves like the hinge, and we can prove that it does so for every $\sigma$.
#
# > **Beyond the paper (The homotopy loss has no link).** Take two classes, any $\sigma$, and either
# > form of the loss, and let the model give any margin from $-V$ to $V$. The best margin is $V$
# > when $p>1/2$, and $-V$ when $p<1/2$. So the loss is classification-calibrated, but its softmax
# > outputs are not probabilities (`companion.theory.links.has_link`).
#
# *Proof.* Recall the smoothed steps of Eqs. 45b and 45c: $h$ falls from 1 to 0 around 0, and $g$
# rises from 0 to 1 around $\frac12$. Both are symmetric about their middles:
#
# $$
# \begin{aligned}
# h(-x) &= 1-h(x), \\
# g(1-x) &= 1-g(x).
# \end{aligned}
# $$
#
# **Step 1: one number describes the model's answer.** With the margin $v$, class 1's softmax output
# exceeds class 2's by $\tanh(v/2)$. Define
#
# $$
# w = g\big(h(\tanh\tfrac v2)\big),
# $$
#
# the smoothed answer to "is the label 2?". It falls as $v$ rises. By the symmetries, the answer to
# "is the label 1?" is $1-w$. Let $w_0<\frac12$ be its value at $v=V$, so that $w$ ranges from $w_0$
# to $1-w_0$.
#
# **Step 2: the loss of a sample.** For a sample of class 1, the term of class 2 in the inner sum is
# $w$. The printed loss adds $\frac12$ for class 1 itself. So the sample's loss is $\phi(w)$, where
#
# $$
# \phi(w) = \begin{cases} g(w) & \text{corrected,} \\ g(w+\frac12) & \text{as printed.} \end{cases}
# $$
#
# Both rise with $w$. A sample of class 2 has the loss $\phi(1-w)$, so the conditional risk is
#
# $$
# L = p\,\phi(w)+(1-p)\,\phi(1-w).
# $$
#
# **Step 3: the minimum is at an end.** For the corrected loss, $\phi(1-w)=1-\phi(w)$, and so
#
# $$
# L = (1-p)+(2p-1)\,\phi(w),
# $$
#
# which only rises or only falls. For the printed loss, $\phi(w)=\frac12[1+\tanh(w/\sigma)]$, which
# is strictly concave for $w>0$. Then so is $L$, and a strictly concave function is least at an end
# of its range.
#
# **Step 4: which end.** Subtract the risks at the two ends:
#
# $$
# \begin{aligned}
# &L(1-w_0)-L(w_0) \\
# &\quad= (2p-1)\,\big[\phi(1-w_0)-\phi(w_0)\big].
# \end{aligned}
# $$
#
# The bracket is positive. So $w_0$, which is $v=V$, is the better end exactly when $p>1/2$.
# $\square$

# %%
p = np.array([0.05, 0.4, 0.49, 0.51, 0.6, 0.95])
for sigma in 0.5, 1, 4:
    for printed in False, True:
        best = best_score(homotopy(sigma, printed), p, (-3, 3))
        assert np.allclose(best, 3 * np.sign(p - 0.5))
print("With V = 3, at the probabilities", p)
print("the best margins are", best.round(3))


# %% [markdown]
# The printed loss is a warning against using Reid's formula blindly. The formula gives a smooth,
# invertible curve, but one that slopes the wrong way, because the stationary point of a concave
# risk is its *maximum*. None of this harms the paper, which reads only the labels. It does mean
# that with this loss, class switching is the only way to the ratio.
#
# ## A loss that is not classification-calibrated
#
# Class switching has a hypothesis too. To break it, we make errors on class 1 cost three times as
# much as errors on class 2.


# %%
def tripled(loss):
    return lambda y, v: (3 if y == 1 else 1) * loss(y, v)


table = compare(
    {name: tripled(losses[name]) for name in ("logistic", "hinge")}
)
assert table["By the link"].tolist() == [2.5, "no link"]
assert switching_finds(table, 2.5 / 3)
table


# %% [markdown]
# > **Table (Both methods with unequal costs).** The true ratio is still 2.5.
#
# Switching now reports a third of the true ratio, with no sign of trouble, because tripling the
# loss on class 1 is the same as tripling $q_1$. The link, where there is one, allows for the extra
# cost by itself. So a loss can have a link without being classification-calibrated, and the hinge
# showed the reverse. The practical lesson is to switch off any class balancing of a model's own,
# since it acts as such a cost.
#
# > **Take-away.** The loss decides whether a score is a probability. With a link, one fit gives the
# > ratio, through the loss's derivatives. Without one, as for the hinge and the paper's loss, the
# > best score says only which class is likelier, but the prevalence at which its sign switches
# > still gives the ratio.
#
# ## Exercises
#
# > **Exercise 1.** Square the hinge: $\lambda_y(v)=\max(0,1-yv)^2$. Does it have a link now?

# %% [markdown] tags=["solution"]
# **Solution.** It does. Between $-1$ and $1$ it is the square loss, with the slopes
# $\lambda'_+=-2(1-v)$ and $\lambda'_-=2(1+v)$. Their difference is 4, so the formula gives
# $\psi^{-1}(v)=(1+v)/2$. The risk is convex, so this stationary point is the minimum, and the best
# score $2p-1$ never leaves the range. The hinge lacked a link because it was piecewise linear.


# %% tags=["solution"]
def squared_hinge(y, v):
    return losses["hinge"](y, v) ** 2


assert has_link(squared_hinge)
assert np.allclose(inverse_link(squared_hinge, v), (1 + v) / 2)
print("Best score at p = 0.8:", best_score(squared_hinge, 0.8).round(3))

# %% [markdown]
# > **Exercise 2.** The focal loss multiplies cross-entropy by $(1-S)^2$, where $S$ is the output
# > for the true class. A network trained with it to the minimum outputs 0.8. What is the
# > probability?

# %% [markdown] tags=["solution"]
# **Solution.** An output of 0.8 is the margin $v=\log(0.8/0.2)$, and we put that into Reid's
# formula. The factor $(1-S)^2$ flattens the loss of the class that already has the larger output,
# so it takes a much larger probability to hold the score there. The loss has a link, but the link
# is not the network's own sigmoid, and the output understates the probability.


# %% tags=["solution"]
def focal(y, v):
    return torch.sigmoid(-y * v) ** 2 * losses["logistic"](y, v)


meant = inverse_link(focal, np.log(0.8 / 0.2))
assert has_link(focal) and meant > 0.9
print(f"An output of 0.8 means a probability of {meant:.3f}.")

# %% [markdown]
# > **Exercise 3.** The perceptron's loss is $\max(0,-yv)$, a hinge that bends at 0. Which of the
# > two methods gives the ratio?

# %% [markdown] tags=["solution"]
# **Solution.** Neither does. A positive score has the risk $(1-p)\,v$, a negative one $p\,|v|$, and
# the score 0 has none. So 0 is the best score at every $p$. It does not depend on the probability,
# so there is no link, and it has no sign, so there is nothing to switch.


# %% tags=["solution"]
def perceptron(y, v):
    return (-y * v).clamp(min=0)


scores = best_score(perceptron, grid)
assert not has_link(perceptron) and np.allclose(scores, 0, atol=1e-6)
print(f"The largest best score has size {np.abs(scores).max():.3f}.")

# %% [markdown]
# ## Further reading
#
# Start with [Reid's note](../book/bibliography.md#reid-2011), which is a page long.
# [Reid and Williamson](../book/bibliography.md#reid-2010) give the full theory, and relate proper
# losses to classification-calibrated ones. Reading a probability from signs alone is
# [Langford and Zadrozny's](../book/bibliography.md#langford-2005) probing.
# [Wang, Shen and Liu](../book/bibliography.md#wang-2008) do it with support vector machines, and
# [Wu, Zhang and Liu](../book/bibliography.md#wu-2010) extend it to many classes.
