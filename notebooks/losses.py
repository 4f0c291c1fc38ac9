# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What should we minimise?
#
# Class switching needs a Bayes classifier for every prevalence, and a Bayes classifier is one that
# makes the fewest mistakes. But the number of mistakes is a step function of a model's weights,
# flat almost everywhere, and gradient descent cannot minimise it. **What can we minimise instead,
# and still have the label switch in the right place?** The paper smooths the steps. It also asks
# whether ordinary cross-entropy would do, and leaves that as a conjecture. We study the smoothed
# loss first, and then settle the conjecture.
#
# > **Goals.** After this chapter you will be able to:
# >
# > - weight one training set so that it stands for any prevalence;
# > - build the paper's smooth loss from its parts, and find its limit;
# > - prove that weighted cross-entropy switches at the density ratio, if the model is rich enough;
# > - say what H-consistency is, and show that a small model can lack it.

# %% tags=["parameters"]
seed = 0  # seeds the random samples and models; any whole number from 0
prevalence = 0.3  # of class 1, in the slider's right panel, 0.05 to 0.95
models = 1000  # random models on which the bound is tried, 10 to 100,000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from companion.parameters import check_parameters, integer, number
from companion.plots import COLORS, show, slider, use_style
from companion.theory.cross_entropy import (
    excess_risks,
    optimal_softmax,
    shift_softmax,
)
from companion.training.losses import (
    class_weights,
    cross_entropy,
    homotopy_loss,
)

check_parameters(
    globals(),
    seed=integer(0),
    prevalence=number(0.05, 0.95),
    models=integer(10, 100_000),
)
use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## One training set, every prevalence
#
# We have $s_k$ samples of class $k$, in whatever proportions they happened to be collected. Call
# them $r_{1,k},\dots,r_{s_k,k}$. To train for the prevalence $q$ we need no new data. Give each
# sample of class $k$ the weight $q_k/s_k$, so that the class as a whole weighs $q_k$. (Elsewhere
# this is called *class weighting*, or *cost-sensitive learning*.)
#
# Let $\mathbb I[\cdot]$ be 1 when its condition holds and 0 otherwise. The error rate that a
# classifier $\hat C$ would have at the prevalence $q$ is estimated by the weighted **0-1 loss**,
#
# $$
# \mathcal L = \sum_{k=1}^K \frac{q_k}{s_k} \sum_{j=1}^{s_k}
# \mathbb I\big[\hat C(r_{j,k}) \ne k\big]. \tag{44}
# $$
#
# A network gives $K$ real numbers $z_1,\dots,z_K$, called **logits**. The **softmax**
# $S_k=e^{z_k}/\sum_m e^{z_m}$ turns them into positive outputs that sum to 1, and the label is the
# class with the largest. For two classes only the difference $z_1-z_2$ matters, and we call it the
# **margin**.
#
# A small change in the network's weights usually changes no label, so the gradient of Eq. 44 is
# zero. We need a smooth replacement for it, known as a **surrogate loss**.
#
# ## The homotopy loss
#
# A sample is misclassified when *some other class has a larger output than its true class*. The
# paper turns that sentence into a formula, a piece at a time. First, name the output for class $m$
# on sample $j$ of class $k$:
#
# $$
# y_{j,k,m} = S_m(r_{j,k}). \tag{45a}
# $$
#
# Next, take two smoothed steps of width $\sigma$. One falls from 1 to 0 as $x$ passes 0, and asks
# "is $x$ negative?":
#
# $$
# h(x) = \tfrac12\Big[1-\tanh\frac{x}{\sigma}\Big]. \tag{45b}
# $$
#
# The other rises from 0 to 1 as $x$ passes $1/2$, and so rounds $x$ towards 0 or 1:
#
# $$
# g(x) = \tfrac12\Big[1+\tanh\frac{x-\frac12}{\sigma}\Big]. \tag{45c}
# $$
#
# The true class's output exceeds that of class $m$ by
#
# $$
# \Delta y_{j,k,m} = y_{j,k,k}-y_{j,k,m}. \tag{45d}
# $$
#
# Now $h(\Delta y_{j,k,m})$ asks "does class $m$ have the larger output?", and $g$ rounds the
# answer. A sum over $m$ counts such classes, and a last $g$ asks "is there at least one?". With the
# weights of Eq. 44, this is the **homotopy loss**:
#
# $$
# \begin{aligned}
# &\mathcal L_\sigma = \sum_{k=1}^K \frac{q_k}{s_k} \sum_{j=1}^{s_k} \\
# &\quad g\Big[\sum_{m=1}^K g\big(h(\Delta y_{j,k,m})\big)\Big].
# \end{aligned} \tag{45e}
# $$
#
# A homotopy is a gradual deformation. The plan, also called *continuation*, is to solve an easy,
# smooth problem first, and to follow its solution as $\sigma$ falls and the problem turns into
# Eq. 44.
#
# In the figure, the curve "as printed" is Eq. 45e, and the curve "corrected" leaves the term $m=k$
# out of the inner sum. Move the slider towards small $\sigma$, and see which of them tends to
# Eq. 44.


# %% tags=["hide-input"]
def sample_loss(margins, sigma, printed):
    """The homotopy loss of one sample, for each margin of its true class."""
    logits = torch.tensor(np.stack([margins, 0 * margins], axis=-1))
    label = torch.tensor([0])
    weight = torch.ones(1)
    loss = homotopy_loss(logits[..., None, :], label, weight, sigma, printed)
    return loss.numpy()


r = np.linspace(-6, 6, 600)
cells = softmax(norm.logpdf(r[:, None], [-1, 1]), axis=0)
sample_margins = np.linspace(-5, 5, 400)
boundaries = np.linspace(-3, 3, 61)
error_rate = prevalence * norm.sf(boundaries, -1)
error_rate += (1 - prevalence) * norm.cdf(boundaries, 1)


def frame(sigma):
    fig, (left, right) = plt.subplots(1, 2, figsize=(6, 3.3), sharey=True)
    left.plot(
        sample_margins, sample_margins < 0, "k:", label="mistakes (Eq. 44)"
    )
    right.plot(boundaries, error_rate, "k:")
    margins = 2 * (boundaries[:, None] - r)
    for printed, name in (True, "as printed"), (False, "corrected"):
        look = {"color": COLORS[2 + printed], "ls": "--" if printed else "-"}
        left.plot(
            sample_margins,
            sample_loss(sample_margins, sigma, printed),
            label=name,
            **look,
        )
        first = sample_loss(margins, sigma, printed) @ cells[:, 0]
        second = sample_loss(-margins, sigma, printed) @ cells[:, 1]
        total = prevalence * first + (1 - prevalence) * second
        right.plot(boundaries, total, **look)
    left.set(xlabel="margin of the true class", ylabel="loss")
    left.set_title("One sample")
    right.set(xlabel="boundary $t$", title=f"All, at $q_1={prevalence:g}$")
    fig.legend(loc="outside lower center", ncols=3)
    return fig


slider(
    frame,
    [4, 2, 1, 0.7, 0.5, 0.35, 0.2, 0.02],
    "Sigma",
    "The homotopy loss, as printed and corrected, beside the error rate.",
    start=4,
)
print(f"The fewest mistakes are made at t = {logit(prevalence) / 2:.3f}.")

# %% [markdown]
# > **Figure (The homotopy loss).** Left: the loss of one sample. Right: the whole loss for the
# > normal classes $N(-1,1)$ and $N(1,1)$, when the margin at $r$ is $2(t-r)$, which puts the
# > boundary at $t$.
#
# The corrected curve settles on the dotted one. The printed curve settles half-way between the
# dotted one and 1. To see why, take a sample with no ties, and let $\sigma\to0$.
#
# 1. The term $m=k$ compares the true class with itself, so it is always
#    $g(h(0))=g(\frac12)=\frac12$.
# 2. Each other term tends to 1 if class $m$ has the larger output and to 0 if not, exponentially
#    fast in $1/\sigma$.
# 3. If the sample is misclassified, the sum tends to $\frac32$ or more, and the outer $g$ gives 1.
# 4. If it is not, the sum tends to $\frac12$, faster than the step narrows. That is the very middle
#    of the outer step, so a correct sample has the loss $\frac12$.
#
# > **Erratum (Eq. 45e).** As $\sigma\to0$, the printed loss tends to $\frac12+\frac12\times$
# > (Eq. 44), and not to Eq. 44 as the paper says. The two have the same minimiser, so the method is
# > unharmed. Summing over $m\ne k$ gives Eq. 44 itself. See
# > [the errata](errata.ipynb#erratum-eq-45e).
#
# Here is the loss written out for a random three-class model, and checked against
# `companion.training.losses.homotopy_loss`, which is the corrected loss unless asked for the
# printed one.

# %%
y = torch.tensor(rng.integers(3, size=300))
logits = torch.tensor(rng.normal(size=(300, 3))) + 2 * torch.eye(3)[y]
weights = class_weights(y, torch.tensor([0.2, 0.3, 0.5]).double())
mistakes = weights[logits.argmax(dim=1) != y].sum().item()


def eq_45e(sigma):
    def h(x):
        return (1 - torch.tanh(x / sigma)) / 2

    def g(x):
        return (1 + torch.tanh((x - 0.5) / sigma)) / 2

    outputs = logits.softmax(dim=1)  # Eq. 45a
    delta = outputs.gather(1, y[:, None]) - outputs  # Eq. 45d
    inner_sum = g(h(delta)).sum(dim=1)
    return (weights @ g(inner_sum)).item()


limits = pd.DataFrame(columns=["As printed", "Corrected"], dtype=float)
for sigma in 4, 1, 0.25, 0.05, 1e-8:
    printed = homotopy_loss(logits, y, weights, sigma, printed=True).item()
    corrected = homotopy_loss(logits, y, weights, sigma).item()
    assert np.isclose(eq_45e(sigma), printed)
    limits.loc[f"{sigma:g}"] = printed, corrected

half_way = (1 + mistakes) / 2
assert np.allclose(limits.iloc[-1], [half_way, mistakes])
print(f"Eq. 44 is {mistakes:.4f}, and half-way to 1 is {half_way:.4f}.")
limits.rename_axis(columns="Sigma").round(4)

# %% [markdown]
# > **Table (The two limits).** The homotopy loss of one model as $\sigma$ falls.
#
# Now move the slider the other way. From $\sigma=2$ up, both curves are nearly flat. And at any
# $\sigma$ they are flat far from the boundary, on the wrong side as well as the right one, so a
# confidently wrong sample contributes almost nothing to the gradient. Both facts will matter when
# we [train a network](truth.ipynb).
#
# ## Weighted cross-entropy
#
# The usual loss for a network is never flat on the wrong side. For a sample of class $k$ it is
# $-\log S_k$, which grows without limit as the model becomes confidently wrong. Summed over the
# samples, this is the **cross-entropy**:
#
# $$
# \mathcal E = -\sum_{k=1}^K \sum_{j=1}^{s_k} \log y_{j,k,k}. \tag{49}
# $$
#
# The prevalence does not appear in this formula, but it is there implicitly. Divide by the number
# of samples $N$, which does not move the minimum. Then write $1/N$ as $q_k/s_k$, where $q_k=s_k/N$
# is the prevalence of class $k$ in the training set:
#
# $$
# \mathcal E_q = -\sum_{k=1}^K \frac{q_k}{s_k} \sum_{j=1}^{s_k} \log y_{j,k,k}. \tag{50}
# $$
#
# So ordinary training is training at the prevalence of the training set. The paper proposes to put
# any other $q$ in its place, which gives the **weighted cross-entropy**. The result is the same as
# if we had changed the data. We check that by using three copies of every sample of class 1.

# %%
class_1 = torch.where(y == 0)[0]
rows = torch.cat([torch.arange(300), class_1, class_1])
new_q = torch.bincount(y[rows]).double() / len(rows)
copying = torch.nn.functional.cross_entropy(logits[rows], y[rows])
weighting = cross_entropy(logits, y, class_weights(y, new_q))
assert torch.isclose(copying, weighting)
print(
    f"The loss is {copying:.4f} by copying, and {weighting:.4f} by weighting."
)

# %% [markdown]
# ## The conjecture, settled
#
# Does this loss switch in the right place? Recall that the true switch point at $r$ is
# $q^\star_{12}=R_{12}/(1+R_{12})$, where $R_{12}=P_2/P_1$ is the density ratio.
#
# > **Conjecture 1.** For two classes, let $S(r,q)$ minimise Eq. 50 with unlimited data. Then:
# >
# > 1. The two outputs are equal when $q_1$ is the switch point $q^\star_{12}(r)$.
# > 2. The first output is proportional to its prevalence: $S_1(r,q)=(q_1/q_1')\,S_1(r,q')$.
#
# We can answer both by finding the minimiser, for any number of classes. Write $Q=\sum_m q_mP_m$
# for the density of a population with the prevalence $q$, and $p_k=q_kP_k/Q$ for the posterior of
# class $k$ in it.
#
# > **Beyond the paper (Conjecture 1 settled).** Among all softmax functions, Eq. 50 with unlimited
# > data is minimised by the posterior, $S_k=p_k$
# > (`companion.theory.cross_entropy.optimal_softmax`). Any other minimiser equals it except on a
# > set of probability zero. For $S=p$ the first claim is true at every point where both densities
# > are positive. The second is false as stated, but holds for the odds:
# >
# > $$
# > \frac{S_1(r,q)}{S_2(r,q)} = \frac{q_1/q_2}{q_1'/q_2'}\;\frac{S_1(r,q')}{S_2(r,q')}.
# > $$
#
# *Proof.* With unlimited data, the mean over class $k$ becomes an integral against $P_k$. Replace
# $q_kP_k$ by $Qp_k$, and then add and subtract $\log p_k$:
#
# $$
# \begin{aligned}
# \mathcal E_q &= -\sum_k q_k \int P_k \log S_k \,dr \\
# &= -\int Q \sum_k p_k \log S_k \,dr \\
# &= -\int Q \sum_k p_k \log p_k \,dr \\
# &\quad + \int Q \sum_k p_k \log\frac{p_k}{S_k} \,dr .
# \end{aligned}
# $$
#
# The first integral does not involve $S$. The sum in the second is the **Kullback–Leibler
# divergence**, $\mathrm{KL}(p\,\|\,S)$. Since $\log x\ge 1-1/x$, with equality only at $x=1$,
#
# $$
# \begin{aligned}
# \mathrm{KL}(p\,\|\,S) &\ge \sum_k p_k\Big(1-\frac{S_k}{p_k}\Big) \\
# &= \sum_k p_k-\sum_k S_k = 0,
# \end{aligned}
# $$
#
# with equality only at $S=p$. So the loss is least exactly when $S=p$ at almost every point. For
# two classes,
#
# $$
# \frac{S_1}{S_2} = \frac{q_1P_1}{q_2P_2} = \frac{q_1/q_2}{R_{12}} .
# $$
#
# This is proportional to $q_1/q_2$, and equals 1 exactly when $q_1=R_{12}/(1+R_{12})$. $\square$
#
# The exception for sets of probability zero is needed because an integral does not depend on a
# single point, so a minimiser may do anything there, and differently at each $q$. The claims hold
# *at every point* only for $S=p$, the **pointwise minimiser**. For any other they hold at almost
# every point, on any finite grid of prevalences. The paper makes the same distinction for Bayes
# classifiers, in [Remark 3](partitions.ipynb#remark-3).
#
# The result is classical, apart from the weights, and the [next chapter](links.ipynb) puts it in a
# wider setting. Let us check it against a general optimiser. There are three classes and six cells,
# with a free logit for each class in each cell.

# %% tags=["hide-input"]
table = rng.dirichlet(3 * np.ones(6), size=3).T  # densities, (cell, class)
q = np.array([0.2, 0.3, 0.5])


def weighted_loss(free):
    return -(q * table * np.log(softmax(free.reshape(6, 3), axis=1))).sum()


free = minimize(weighted_loss, np.zeros(18), tol=1e-9).x
found = softmax(free.reshape(6, 3), axis=1)
formula = optimal_softmax(table, q)
assert np.allclose(found, formula, atol=1e-4)
print("In the first cell, by the optimiser:", found[0].round(3))
print("In the first cell, by the formula:  ", formula[0].round(3))

# %% [markdown]
# Now we test the two claims, on the two normal classes, at the point where $R_{12}=1/4$ and so
# $q^\star_{12}=0.2$. We fit a logistic regression by Eq. 50 at each of nine prevalences. Its margin
# is linear in $r$, and so is the true log ratio, so this model is rich enough.


# %%
def fit(points, probabilities, q):
    """Logistic regression by Eq. 50, with unlimited data."""
    # Each point appears once in each class, weighted by its joint density.
    X = np.repeat(points, 2)[:, None]
    classes = [1, 2] * len(points)
    joint = probabilities * [q, 1 - q]
    model = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
    return model.fit(X, classes, sample_weight=joint.ravel())


# `cells` holds the two normal classes' probabilities at the values `r`.
nine = np.arange(1, 10) / 10
point = [[np.log(1 / 4) / 2]]  # for these classes, R_12 = exp(2 r)
outputs = np.array([fit(r, cells, q).predict_proba(point)[0] for q in nine])
by_output = nine / 0.1 * outputs[0, 0]
by_odds = [shift_softmax(outputs[0], [0.1, 0.9], [q, 1 - q]) for q in nine]

assert np.allclose(outputs[1], 0.5, atol=1e-4)
assert by_output[-1] > 1 and np.allclose(by_odds, outputs, atol=1e-4)
print(f"At q_1 = 0.2, the fit has S_1 = {outputs[1, 0]:.3f}.")
print(f"At q_1 = 0.9, the fit has S_1 = {outputs[-1, 0]:.3f},", end=" ")
print(f"and the second claim predicts {by_output[-1]:.2f}.")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.5))
dense = np.linspace(0, 1, 101)
curve = [shift_softmax(outputs[0], [0.1, 0.9], [q, 1 - q])[0] for q in dense]
line = dense / 0.1 * outputs[0, 0]
ax.axhspan(1, 1.5, color="0.92")
ax.text(0.98, 1.4, "not a probability", ha="right")
ax.plot(dense, line, "--", color=COLORS[3], label="scaling the output")
ax.plot(dense, curve, color=COLORS[2], label="scaling the odds")
ax.plot(nine, outputs[:, 0], "ko", markersize=5, label="separate fits")
ax.plot([0, 0.2, 0.2], [0.5, 0.5, 0], "k:", linewidth=1)
ax.text(0.21, 0.05, "switch point")
ax.set(xlim=(0, 1), ylim=(0, 1.5))
ax.set(xlabel="prevalence $q_1$", ylabel="output $S_1$")
ax.legend(loc="lower right")
show(fig, "Nine fits lie on the curve that scales the odds, not on the line.")
print("Outputs of the fits:", *outputs[:, 0].round(3))

# %% [markdown]
# > **Figure (The odds scale).** The output at one point, from nine separate fits. The dashed line
# > is the conjecture's second claim, and the solid curve its correction. Both are drawn from the
# > first fit alone.
#
# The practical gain is that the first fit predicts the rest. Moving from $q'$ to $q$ adds
# $\log(q_k/q_k')$ to logit $k$, which we call a **logit shift**. So one model and a logit shift
# give the whole family. This is the standard correction for label shift, as in
# [Saerens, Latinne and Decaestecker](../book/bibliography.md#saerens-2002), and
# `companion.theory.cross_entropy.shift_softmax` does it.
#
# ## Nearly minimal is nearly Bayes
#
# No training reaches the minimum exactly. The amount by which a loss exceeds its minimum over all
# functions is its **excess risk**, which we met for the error rate in
# [the chapter on class switching](switching.ipynb). We would like a small excess in the loss that
# we can minimise to force a small excess in the error rate.
# [Bartlett, Jordan and McAuliffe](../book/bibliography.md#bartlett-2006) give such bounds for
# surrogate losses in general. Here is one for cross-entropy.
#
# > **Beyond the paper (Excess-risk bound).** For any softmax function, any number of classes and
# > any prevalence, with natural logarithms,
# >
# > $$
# > \begin{aligned}
# > &\text{excess error} \\
# > &\quad\le \sqrt{2\times\text{excess cross-entropy}}.
# > \end{aligned}
# > $$
#
# *Proof.* Take a point where the model's label is $j$ and the Bayes label is $b\ne j$. The extra
# probability of error there is $p_b-p_j$. The model prefers $j$, so $S_j-S_b\ge0$, and adding that
# difference gives the first line below. The second line adds the terms of the other classes:
#
# $$
# \begin{aligned}
# p_b-p_j &\le (p_b-S_b)+(S_j-p_j) \\
# &\le \sum_k|p_k-S_k| \\
# &\le \sqrt{2\,\mathrm{KL}(p\,\|\,S)} .
# \end{aligned}
# $$
#
# The last step is Pinsker's inequality, a standard fact of information theory that we take on
# trust. Now average over the population. The mean of a square root is at most the square root of
# the mean (Jensen's inequality), and the last proof showed that the mean divergence is the excess
# cross-entropy. $\square$
#
# `companion.theory.cross_entropy.excess_risks` computes both sides. We check the bound on random
# models for random problems.

# %% tags=["hide-input"]
excess = []
for _ in range(models):
    size = rng.integers(1, 4)
    classes = rng.integers(2, 5)
    table = rng.dirichlet(np.ones(size), classes).T
    q = rng.dirichlet(2 * np.ones(classes))
    model = softmax(rng.normal(0, rng.random(), table.shape), axis=1)
    excess.append(excess_risks(model, table, q))
excess_error, excess_entropy = np.transpose(excess)
assert (excess_error <= np.sqrt(2 * excess_entropy)).all()

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.3))
span = np.linspace(0, 0.8, 200) ** 2
dots = {"s": 4, "color": COLORS[1], "alpha": 0.5}
ax.scatter(excess_entropy, excess_error, label="random models", **dots)
ax.plot(span, np.sqrt(2 * span), "k", label="the bound")
ax.set(xlim=(0, 0.6), ylim=(-0.02, 1))
ax.set(xlabel="excess cross-entropy", ylabel="excess error")
ax.legend(loc="upper left")
show(fig, "Random models fill the region under a square-root curve.")
closest = (excess_error / np.sqrt(2 * excess_entropy)).max()
print(f"The closest model is at {closest:.1%} of the bound.")

# %% [markdown]
# > **Figure (Excess error and excess cross-entropy).** Each dot is a random model on a random
# > problem. Those along the bottom have wrong probabilities but right labels.
#
# ## What breaks in a small model
#
# So far we have minimised over *all* functions. Real training searches a smaller set of models, the
# **hypothesis set** $\mathcal H$. A surrogate loss is **H-consistent** if, for every distribution
# of the data, driving it down to its least value *within* $\mathcal H$ also drives the error rate
# down to its least value *within* $\mathcal H$. So the property belongs to a loss and a set
# together.
#
# The paper cites results of this kind for ordinary cross-entropy, and notes that they depend
# heavily on the set. It asks whether the *weighted* cross-entropy, Eq. 50, is H-consistent with the
# *weighted* error rate, Eq. 44. We can answer in part. The weights make no difference, so the
# question is the same as the unweighted one, and we can settle that for two hypothesis sets. For a
# given set of networks, which is the case that the paper needs, it stays open.
#
# > **Beyond the paper (Weights and H-consistency).** For any set $\mathcal H$, Eq. 50 is
# > H-consistent with Eq. 44 at every $q$ if and only if ordinary cross-entropy is H-consistent with
# > the ordinary error rate. Both are when $\mathcal H$ holds all softmax functions. Neither is when
# > it holds only linear margins, even if one of them is a Bayes classifier.
#
# *Proof.* With unlimited data, Eqs. 50 and 44 *are* the ordinary cross-entropy and error rate, for
# the population with the densities $P_k$ and the prevalence $q$. Conversely, every population has
# some densities and some prevalence. So the two statements range over the same problems, and say
# the same thing of each.
#
# For all softmax functions, the excess-risk bound is the proof. For linear margins, one example is
# enough. Let $r$ take the values $0,1,10$, with
#
# $$
# \begin{aligned}
# P_1 &= (0.10,\ 0.20,\ 0.70), \\
# P_2 &= (0.65,\ 0.30,\ 0.05).
# \end{aligned}
# $$
#
# The ratio $P_1/P_2$ rises with $r$, so at every $q$ the Bayes classifier is a threshold on $r$,
# which a linear margin can give. Cross-entropy is strictly convex in the slope and the intercept,
# so it has one minimiser, and the next cell computes it. At equal weights it has the Bayes labels.
# At $q_1=0.7$ it does not. $\square$

# %%
points = np.array([0, 1, 10])
table = np.array([[0.1, 0.2, 0.7], [0.65, 0.3, 0.05]]).T  # (point, class)


def linear_fit(q):
    return fit(points, table, q).predict_proba(points[:, None])


rows = {}
for q in 0.5, 0.7:
    fitted = linear_fit(q)
    best = optimal_softmax(table, [q, 1 - q])
    bayes_error = (table * [q, 1 - q]).min(axis=1).sum()
    extra_error, _ = excess_risks(fitted, table, [q, 1 - q])
    rows[q] = {
        "Bayes labels": str(best.argmax(axis=1) + 1),
        "Fitted labels": str(fitted.argmax(axis=1) + 1),
        "Bayes error": round(bayes_error, 3),
        "Fitted error": round(bayes_error + extra_error, 3),
    }

assert list(rows[0.5].values()) == ["[2 2 1]", "[2 2 1]", 0.175, 0.175]
assert list(rows[0.7].values()) == ["[2 1 1]", "[2 2 1]", 0.175, 0.225]
pd.DataFrame(rows).rename_axis(columns="Prevalence of class 1")

# %% [markdown]
# > **Table (A linear model at two prevalences).** The labels at $r=0,1,10$, and the weighted error
# > rate. The same model and data succeed at one prevalence and fail at the other.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.3))
line = np.linspace(-1, 11, 200)
gentle = fit(points, table, 0.7).predict_proba(line[:, None])[:, 0]
steep = expit(logit(best[0, 0]) + np.diff(logit(best[:2, 0])) * line)
ax.axhline(0.5, color="k", linestyle=":", linewidth=1)
ax.plot(line, gentle, color=COLORS[1], label="least cross-entropy")
ax.plot(line, steep, "--", color=COLORS[2], label="a Bayes classifier")
ax.plot(points, best[:, 0], "ko", label="true posterior")
ax.set(xlabel="measurement $r$", ylabel="output $S_1$", xticks=points)
ax.legend(loc="lower right")
show(fig, "At r = 1 the fit is below one half, and the posterior above it.")
print(
    f"At r = 1 the posterior is {best[1, 0]:.3f}, the fit {fitted[1, 0]:.3f}."
)

# %% [markdown]
# > **Figure (Right labels or right probabilities).** Two linear margins at $q_1=0.7$. The label is
# > 1 where the output is above the dotted line.
#
# The dashed curve has every label right. But it is so steep that it makes class 2 all but
# impossible at $r=10$, and the few members of class 2 that do occur there then have an enormous
# cross-entropy. The minimiser therefore has a gentler slope, and gives up the label at $r=1$. So
# that point switches at the wrong prevalence, and its ratio is misread. The excess-risk bound still
# holds, but it is no help, because it measures from the best of all functions, which this model
# does not contain.
#
# This is the best argument for the paper's loss, and the paper gives a failure of H-consistency as
# one of its reasons. A loss that counts mistakes needs the model to contain only the right
# *boundary*. Cross-entropy needs it to contain the right *probabilities*.
#
# > **Take-away.** Weighted cross-entropy switches at the true ratio if the model is rich enough to
# > hold the posterior, and then one fit and a logit shift give every prevalence. As $\sigma$ falls,
# > the homotopy loss needs only a model that holds the Bayes boundary, but it is harder to
# > minimise.
#
# ## Exercises
#
# > **Exercise 1.** Show that the homotopy loss repairs the counterexample. At $q_1=0.7$ and
# > $\sigma=1/2$, search a grid of slopes and intercepts for its least value.

# %% [markdown] tags=["solution"]
# **Solution.** The homotopy loss of a confidently wrong sample is at most 1. The few samples of
# class 2 at $r=10$ therefore cost about the same under any slope that labels that point 1, and no
# longer favour a gentle one. The model is free to be steep, and to put its threshold where the
# mistakes are fewest, between 0 and 1. We compute each class's loss under each linear margin,
# weight the two by $q$, and read the labels of the best.

# %% tags=["solution"]
values = np.linspace(-10, 10, 41)
margins = np.array([a * points + b for a in values for b in values])
total = 0.7 * sample_loss(margins, 0.5, printed=False) @ table[:, 0]
total += 0.3 * sample_loss(-margins, 0.5, printed=False) @ table[:, 1]
labels = np.where(margins[total.argmin()] > 0, 1, 2)
assert labels.tolist() == [2, 1, 1]
print("Labels at r = 0, 1 and 10:", labels)

# %% [markdown]
# > **Exercise 2.** In the counterexample, is a fit at $q_1=0.9$ still the same as the fit at
# > $q_1=0.5$, shifted?

# %% [markdown] tags=["solution"]
# **Solution.** It is not. The shift is exact for the posterior, and this model cannot hold the
# posterior. It must compromise between the three points, and the weights decide where, so a refit
# changes the slope as well as the intercept. A shift changes only the intercept. A gap between
# refitting and shifting is thus a sign that a model is too small, and one that needs no known
# truth.

# %% tags=["solution"]
refitted = linear_fit(0.9)
shifted = shift_softmax(linear_fit(0.5), [0.5, 0.5], [0.9, 0.1])
assert abs(refitted - shifted).max() > 0.01
print("Output for class 1 at r = 0, 1 and 10")
print("Refitted:", refitted[:, 0].round(3))
print("Shifted: ", shifted[:, 0].round(3))

# %% [markdown]
# > **Exercise 3.** Could the 2 in the excess-risk bound be replaced by a smaller constant? Try a
# > single cell with the posteriors $\frac12\pm\varepsilon$, and a model that is undecided and
# > guesses wrong.

# %% [markdown] tags=["solution"]
# **Solution.** It could not. The wrong guess errs with the chance $\frac12+\varepsilon$ and the
# right one with $\frac12-\varepsilon$, so the excess error is $2\varepsilon$. Expanding the
# logarithms to second order, the divergence from $(\frac12,\frac12)$ is about $2\varepsilon^2$. The
# bound is then about $\sqrt{4\varepsilon^2}=2\varepsilon$, so the two sides meet as
# $\varepsilon\to0$.

# %% tags=["solution"]
for eps in 0.3, 0.1, 0.01:
    posterior = [0.5 - eps, 0.5 + eps]
    error, entropy = excess_risks([[0.5, 0.5]], [[1, 1]], posterior)
    bound = np.sqrt(2 * entropy)
    print(
        f"At epsilon = {eps}, the error is {error / bound:.3%} of the bound."
    )
assert error > 0.9999 * bound

# %% [markdown]
# ## Further reading
#
# [Elkan](../book/bibliography.md#elkan-2001) relates class proportions to the costs of errors, and
# recommends fitting once and adjusting afterwards.
# [Bartlett, Jordan and McAuliffe](../book/bibliography.md#bartlett-2006) is the place to start on
# surrogate losses. [Long and Servedio](../book/bibliography.md#long-2013) show a loss that is
# consistent over all functions failing within linear ones, and
# [Mao, Mohri and Zhong](../book/bibliography.md#mao-2023) bound what cross-entropy can promise
# within a hypothesis set.
