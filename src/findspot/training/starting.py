"""The network that a run starts from: new, pretrained, or an earlier model's."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.labels.dataset import Dataset
from findspot.training.design import take_census
from findspot.training.export.model_file import from_onnx
from findspot.training.networks.base import Network
from findspot.training.networks.registry import build, chosen_network
from findspot.training.settings import Settings

_FINE_TUNING_RATE = 0.3


def inherited_settings(given: Mapping[str, Any], init: PathLike | None) -> Settings:
    """The ``given`` settings, with the architecture of ``init``. Asking for another one is refused."""
    if init is None:
        return Settings(**given)
    earlier = from_onnx(init)
    for name, value in earlier.fixed_settings().items():
        if given.get(name, value) not in (value, getattr(Settings, name)):
            raise FindspotError(
                f"{init} is the {earlier.kind} network, and fine-tuning cannot change its {name} to "
                f"{given[name]}: drop one of the two"
            )
    return Settings(**{**given, **earlier.fixed_settings()})


def starting_point(
    datasets: Sequence[Dataset], settings: Settings, init: PathLike | None
) -> tuple[Network, Settings]:
    """The network, and the settings that go with it, from ``inherited_settings``."""
    census = take_census(datasets)
    if init is None:
        chosen = chosen_network(settings, has_objects=bool(census.sides_px))
        settings = replace(settings, steps=settings.steps or chosen.steps_for(census))
        return chosen.started(chosen.plan(census, settings)), settings
    earlier = from_onnx(init)
    old, design = earlier.design, earlier.plan(census, settings)
    # The layers depend on scale_px, so only the shrinking can follow objects of a very different size.
    shrink = max(design.scale_px * design.shrink // old.scale_px, 1)
    if census.has_areas:
        shrink = 1
    elif abs(math.log2(shrink / old.shrink)) <= 1:
        shrink = old.shrink
    network = build(replace(old, classes=design.classes, shrink=shrink, relates=False))
    network.inherit(earlier)
    rate = settings.learning_rate or _FINE_TUNING_RATE * network.recipe.learning_rate
    return network, replace(settings, learning_rate=rate, steps=settings.steps or network.steps_for(census))
