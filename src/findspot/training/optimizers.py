"""The optimisers and their schedules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from findspot.training.networks.base import Network
from findspot.training.settings import Recipe

_WARM_UP = 0.05
_ADAM_SHARE = 0.25
"""Adam's rate, for the parameters that Muon leaves to it, as a share of Muon's."""


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal for each layer (Jordan et al., 2024).

    It gets much further than Adam in the few thousand steps that a laptop affords. torch's own
    version takes matrices only, not convolution kernels.
    """

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in (it for it in group["params"] if it.grad is not None):
                if not self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
                momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 0.1)
                # In the order of its memory, which the iteration does not mind.
                update = kernel.grad.lerp(momentum, 0.9).movedim(1, -1)
                update = _orthogonal(update.flatten(1)).view(update.shape).movedim(-1, 1)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """``matrix`` with its singular values brought near 1 by a quintic Newton-Schulz iteration.

    The iteration runs on the Gram matrix, which for a 3 x 3 kernel is a ninth of the size. That needs float32.
    """
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    x = matrix / (matrix.norm() + 1e-7)
    gram, factors = x @ x.T, list[Tensor]()
    for _ in range(5):
        gram = factors[-1] @ gram @ factors[-1] if factors else gram
        factors.append(torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315))
        factors[-1].diagonal().add_(3.4445)
    return torch.linalg.multi_dot([*reversed(factors), x])


def make_optimizers(network: Network, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Optimisers that between them cover the network. Each group keeps its full rate as ``peak_lr``."""
    rate, parameters = recipe.learning_rate, list(network.parameters())
    optimizers: list[torch.optim.Optimizer]
    if recipe.optimizer == "sgd":
        optimizers = [torch.optim.SGD(parameters, rate, momentum=0.9, weight_decay=5e-4)]
    elif recipe.optimizer == "adam":
        optimizers = [torch.optim.AdamW(parameters, rate, fused=True)]
    else:
        hidden = [
            it for it in parameters if it.ndim > 1 and all(it is not head.weight for head in network.heads())
        ]
        others = [parameter for parameter in parameters if all(parameter is not kernel for kernel in hidden)]
        optimizers = [
            Muon(hidden, rate, 0.05),
            torch.optim.AdamW(others, rate * _ADAM_SHARE, fused=True),
        ]
    for optimizer in optimizers:
        optimizer.param_groups[0]["peak_lr"] = optimizer.param_groups[0]["lr"]
    return optimizers


def rate_share(step: int, steps: int) -> float:
    """The share of the full rate at ``step``: it warms up, then falls linearly to zero."""
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def set_rates(optimizers: list[torch.optim.Optimizer], recipe: Recipe, step: int) -> None:
    """Follow ``rate_share``. The paper's SGD keeps its rate."""
    share = 1.0 if recipe.optimizer == "sgd" else rate_share(step, recipe.steps)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = optimizer.param_groups[0]["peak_lr"] * share
