"""What a training run can be told. Importing this needs no torch."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args

from findspot.errors import FindspotError

Arch = Literal["fast", "paper"]
Preset = Literal["default", "accurate"]
Regularizer = Literal["meb", "l1", "l2", "pooled-l2", "none"]
Loss = Literal["focal", "softmax", "hinge"]
Optimizer = Literal["muon", "adam", "sgd"]


@dataclass(frozen=True)
class Recipe:
    """The values that a network is trained with, unless its ``Settings`` say otherwise."""

    steps: int
    batch: int
    loss: Loss
    optimizer: Optimizer
    learning_rate: float
    penalty: float


_LIMITS = {
    "steps": (1, 1e9),
    "epochs": (1, 1e6),
    "batch": (1, 1e5),
    "learning_rate": (1e-12, 100),
    "penalty": (0, 1e6),
    "meb_a": (0, 1e6),
    "colour_jitter": (0, 1),
    "width": (0.01, 8),
    "seed": (0, 1e18),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train. Values left at None follow the network's recipe.

    Attributes:
        arch: "fast" is the default detector; "paper" is the published network, trained on patches.
        preset: "accurate" trades speed for a first stage on ImageNet features.
        regularizer: "l1" and "l2" act on the weights; "pooled-l2" on the features that MEB pools.
        penalty: The regulariser's weight, lambda.
        meb_a: Equation 6's parameter a; 0 gives equation 7.
        meb_layers: Which of the network's tapped layers MEB acts on, counted from 0; None for all.
        optimizer: "sgd" is the paper's: momentum 0.9, weight decay 0.0005 and a constant rate.
        steps: Optimiser steps, shared out over ``epochs``. Each epoch ends with validation,
            a search for hard negatives and a checkpoint.
        colour_jitter: How far hues and saturation vary, 0 to 1.
        relations: Whether a box may be judged by the boxes around it, where that validates better.
        window_px: The paper network's input side: 32, 64 or 128. None follows the labelled objects.
        width: The share of the paper network's feature maps that are used.
        device: A torch device. None takes CUDA when it is present.
    """

    arch: Arch = "fast"
    preset: Preset = "default"
    regularizer: Regularizer = "meb"
    penalty: float | None = None
    meb_a: float = 0.0
    meb_layers: tuple[int, ...] | None = None
    loss: Loss | None = None
    optimizer: Optimizer | None = None
    learning_rate: float | None = None
    steps: int | None = None
    batch: int | None = None
    epochs: int = 6
    colour_jitter: float = 0.5
    relations: bool = True
    window_px: int | None = None
    width: float = 1.0
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        choices = {
            "arch": get_args(Arch),
            "preset": get_args(Preset) if self.arch == "fast" else ("default",),
            "regularizer": get_args(Regularizer),
            "loss": (None, "focal") if self.arch == "fast" else (None, "softmax", "hinge"),
            "optimizer": (None, *get_args(Optimizer)),
            "window_px": (None,) if self.arch == "fast" else (None, 32, 64, 128),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                known = ", ".join(str(value) for value in allowed if value) or "none"
                raise FindspotError(
                    f"{name} {getattr(self, name)} is not one of the {self.arch} network's: {known}"
                )
        for name, (least, most) in _LIMITS.items():
            if getattr(self, name) is not None and not least <= getattr(self, name) <= most:
                raise FindspotError(f"{name} must be from {least:g} to {most:g}, not {getattr(self, name)}")
        if self.arch == "fast" and self.width != 1:
            raise FindspotError("width applies to the paper's network only")

    @property
    def recipe(self) -> Recipe:
        """The recipe of the network that a new run trains on objects."""
        from findspot.training.networks.registry import chosen_network

        return self.over(chosen_network(self, has_objects=True).recipe)

    def over(self, usual: Recipe) -> Recipe:
        """A network's recipe with these settings laid over it."""
        return replace(usual, **{name: own for name in vars(usual) if (own := vars(self)[name]) is not None})
