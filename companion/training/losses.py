"""Prevalence-weighted losses. Leading dimensions are batches, such as one for each prevalence."""

import torch
from torch import Tensor


def class_weights(y: Tensor, q: Tensor) -> Tensor:
    """The weight ``q_k / s_k`` of each sample, where ``s_k`` counts the samples of its class.

    Parameters
    ----------
    y : Tensor of shape (..., n)
        The index of each sample's class.
    q : Tensor of shape (..., K)
        The prevalence of each class.

    Returns
    -------
    Tensor of shape (..., n)
        The weights, which sum to 1 if every class has a sample.

    Examples
    --------
    >>> import torch
    >>> from companion.training.losses import class_weights
    >>> class_weights(torch.tensor([0, 0, 1]), torch.tensor([0.2, 0.8]))
    tensor([0.1000, 0.1000, 0.8000])
    """
    member = _one_hot(y, q.shape[-1]).to(q.dtype)
    counts = member.sum(dim=-2, keepdim=True)
    share = member / counts.clamp(min=1)
    return (share * q.unsqueeze(-2)).sum(dim=-1)


def _one_hot(y: Tensor, n_classes: int) -> Tensor:
    return y.unsqueeze(-1) == torch.arange(n_classes, device=y.device)


def cross_entropy(logits: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Eq. 50: the weighted sum of ``-log S_y``.

    It is a sum, not a weighted mean: dividing by a batch's own weight would cancel the prevalence.

    Parameters
    ----------
    logits : Tensor of shape (..., n, K)
        The network's outputs, whose softmax is ``S``.
    y : Tensor of shape (..., n)
        The index of each sample's class.
    weights : Tensor of shape (..., n)
        Each sample's weight, as from `class_weights`.

    Returns
    -------
    Tensor of shape (...)

    Examples
    --------
    >>> import torch
    >>> from companion.training.losses import cross_entropy
    >>> cross_entropy(torch.zeros(1, 2), torch.tensor([0]), torch.ones(1))
    tensor(0.6931)
    """
    is_own = _one_hot(y, logits.shape[-1])
    log_of_own = torch.where(is_own, logits.log_softmax(dim=-1), 0).sum(dim=-1)
    return -(weights * log_of_own).sum(dim=-1)


def homotopy_loss(
    logits: Tensor, y: Tensor, weights: Tensor, sigma: float, printed: bool = False
) -> Tensor:
    """Eq. 45e, a smooth stand-in for the weighted 0-1 loss.

    Parameters
    ----------
    logits : Tensor of shape (..., n, K)
        The network's outputs, whose softmax is ``S``.
    y : Tensor of shape (..., n)
        The index of each sample's class.
    weights : Tensor of shape (..., n)
        Each sample's weight, as from `class_weights`.
    sigma : float
        The width of the smooth steps.
    printed : bool
        By default the inner sum runs over the rivals of the true class, and the loss tends to
        Eq. 44 as `sigma` falls to 0. If true, it runs over all classes, as in the paper, and the
        limit is 1/2 + (Eq. 44)/2.

    Returns
    -------
    Tensor of shape (...)

    Examples
    --------
    >>> import torch
    >>> from companion.training.losses import homotopy_loss
    >>> logits = torch.tensor([[5.0, 0.0]])
    >>> y = torch.tensor([0])
    >>> homotopy_loss(logits, y, torch.ones(1), sigma=0.01)
    tensor(0.)
    >>> homotopy_loss(logits, y, torch.ones(1), sigma=0.01, printed=True)
    tensor(0.5000)
    """
    if not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")

    def h(x: Tensor) -> Tensor:
        """Falls from 1 to 0 as `x` passes 0."""
        return (1 - torch.tanh(x / sigma)) / 2

    def g(x: Tensor) -> Tensor:
        """Rises from 0 to 1 as `x` passes 1/2."""
        return (torch.tanh((x - 0.5) / sigma) + 1) / 2

    softmax = logits.softmax(dim=-1)
    is_own = _one_hot(y, logits.shape[-1])
    own_score = (softmax * is_own).sum(dim=-1, keepdim=True)
    beaten_by = g(h(own_score - softmax))
    if not printed:
        beaten_by = beaten_by * ~is_own
    misclassified = g(beaten_by.sum(dim=-1))
    return (weights * misclassified).sum(dim=-1)
