"""Minimum Enclosing Ball regularisation (Tzelepi and Tefas), for any layers of any torch module."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from findspot.errors import FindspotError


def mac(features: Tensor, channel_dim: int | None = None) -> Tensor:
    """The maximum of each channel over all positions, as N x C float32.

    Args:
        features: Vectors (N x C), tokens (N x T x C) or maps (N x C x H x W, or more sides).
        channel_dim: Where the channels are in other layouts: 1 for N x C x L, -1 for N x H x W x C.
    """
    if features.ndim < 2:
        raise FindspotError(
            f"MEB needs a batch of vectors, tokens or maps, not shape {tuple(features.shape)}"
        )
    if features.ndim == 2:
        return features.to(torch.float32, copy=True)
    if channel_dim is None:
        channel_dim = -1 if features.ndim == 3 else 1
    # Unlike amax, max keeps no hold on its input, which an in-place activation may yet overwrite.
    return features.movedim(channel_dim, 1).flatten(2).max(dim=2).values.float()


def meb_loss(features: Tensor, *, a: float = 0.0, channel_dim: int | None = None) -> Tensor:
    """The MEB penalty of one layer's output for one batch: a float32 scalar, zero for a batch of one.

    At ``a`` = 0 it is equation 7 over twice the batch size, the convention of Caffe for which the paper's
    lambda was chosen. Otherwise it is equation 6 over 4, which has the same value at 0 and tends to a quarter
    of the squared diameter (equation 2) as ``a`` grows.

    Args:
        features: As for ``mac``.
        a: How much the farthest pairs dominate. It multiplies squared distances, so mind their scale.
        channel_dim: As for ``mac``.

    >>> meb_loss(torch.tensor([[0.0, 0.0], [2.0, 0.0]]))
    tensor(0.5000)
    """
    _check_not_negative("a", a)
    pooled = mac(features, channel_dim)
    with torch.autocast(pooled.device.type, enabled=False):
        centred = pooled - pooled.mean(dim=0)
        squares = centred.square().sum(dim=1)
        if a == 0:
            return squares.mean() / 2
        distances = (squares[:, None] + squares - 2 * centred @ centred.T).clamp(min=0).flatten()
        return (torch.softmax(a * (distances - distances.detach().max()), dim=0) * distances).sum() / 4


def paper_schedule(epoch: float) -> float:
    """The paper's factor on lambda: a hundredth for the first 20 of its 100 epochs, then all of it."""
    return 1.0 if epoch >= 20 else 0.01


class MEB:
    """Watches layers of a model, and gives their summed MEB penalty after each forward pass.

    The model is not changed, and the hooks go when the ``with`` block ends. The ball is that of the batch
    in one forward pass: under gradient accumulation the micro-batch, and under DDP each process's share.

    Args:
        model: Any module, also inside ``DistributedDataParallel``.
        layers: Names from ``model.named_modules()``. Of a layer that runs twice, the last output counts;
            of one that returns a tuple, the first item.
        weight: Lambda, for all layers or by name.
        a: As for ``meb_loss``.
        schedule: A factor on every lambda by epoch, such as ``paper_schedule``; then call ``loss(epoch)``.
        channel_dim: As for ``mac``, for all layers or by name.

    Attributes:
        features: Each layer's N x C pooled output from the last forward pass, until ``loss`` takes them.

    >>> with MEB(model, layers=["layer3", "layer4"], weight=0.01) as meb:
    ...     loss = criterion(model(x), y) + meb.loss()
    """

    def __init__(
        self,
        model: nn.Module,
        layers: Sequence[str],
        *,
        weight: float | Mapping[str, float] = 0.01,
        a: float = 0.0,
        schedule: Callable[[float], float] | None = None,
        channel_dim: int | Mapping[str, int] | None = None,
    ) -> None:
        names = [layers] if isinstance(layers, str) else list(layers)
        if not names:
            raise FindspotError("MEB needs at least one layer")
        self._layers = {name: _layer(model, name) for name in names}
        self.weights = dict(weight) if isinstance(weight, Mapping) else dict.fromkeys(names, weight)
        self._channel_dims = (
            channel_dim if isinstance(channel_dim, Mapping) else dict.fromkeys(names, channel_dim)
        )
        if set(self.weights) != set(names) or set(self._channel_dims) - set(names):
            raise FindspotError(f"MEB's settings by layer must name its layers: {', '.join(names)}")
        for name, value in (("a", a), *(("weight", value) for value in self.weights.values())):
            _check_not_negative(name, value)
        self.a = a
        self.schedule = schedule
        self.features: dict[str, Tensor] = {}
        self._hooks: list[RemovableHandle] = []

    def __enter__(self) -> MEB:
        self._hooks += [layer.register_forward_hook(self._hook(name)) for name, layer in self._layers.items()]
        return self

    def __exit__(self, *_: object) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        self.features = {}

    def loss(self, epoch: float | None = None) -> Tensor:
        """The sum over layers of lambda times ``meb_loss``, for the last forward pass. Call it once."""
        factor = 1.0
        if self.schedule:
            if epoch is None:
                raise FindspotError("this MEB has a schedule, so it needs the epoch: call loss(epoch)")
            factor = self.schedule(epoch)
        if missing := [name for name in self._layers if name not in self.features]:
            raise FindspotError(
                f"MEB saw no new output of {', '.join(missing)}: run the model in `with MEB(...)` first"
            )
        features, self.features = self.features, {}
        terms = [weight * meb_loss(features[name], a=self.a) for name, weight in self.weights.items()]
        return factor * torch.stack(terms).sum()

    def _hook(self, name: str) -> Callable[[nn.Module, Any, Any], None]:
        def keep(layer: nn.Module, _: Any, output: Any) -> None:
            # A copy of the model, such as a weight average, has the hook too.
            if layer is not self._layers[name]:
                return
            output = output[0] if isinstance(output, tuple | list) else output
            if not isinstance(output, Tensor):
                raise FindspotError(f"MEB needs a tensor, but {name!r} returns {type(output).__name__}")
            self.features[name] = mac(output, self._channel_dims.get(name))

        return keep


def _layer(model: nn.Module, name: str) -> nn.Module:
    modules = dict(model.named_modules(remove_duplicate=False))
    # DistributedDataParallel and torch.compile put the model one step down.
    for prefix in ("", "module.", "_orig_mod.", "_orig_mod.module.", "module._orig_mod."):
        if prefix + name in modules:
            return modules[prefix + name]
    similar = get_close_matches(name, list(modules), n=5) or list(modules)[1:9]
    raise FindspotError(f"the model has no layer {name!r}; among its layers are: {', '.join(similar)}")


def _check_not_negative(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise FindspotError(f"MEB's {name} must be a finite number, zero or more, not {value}")
