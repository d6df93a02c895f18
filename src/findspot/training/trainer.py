"""The training loop, for every network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from findspot.errors import FindspotError
from findspot.runtime import usable_cores
from findspot.training.data.batches import Batches
from findspot.training.export.graph import Ranges, calibrate
from findspot.training.networks.base import Network, Stage
from findspot.training.optimizers import make_optimizers, set_rates
from findspot.training.regularizers import regularized
from findspot.training.settings import Settings

_CALIBRATION_BATCHES = 8
_MOST_WORKERS = 8


class Trainer:
    """A network with its optimisers, on the device. Steps depend only on the seed and the state.

    Attributes:
        workers: Processes that cut each stage's batches. On a CPU they would only take cores from training.
    """

    def __init__(self, network: Network, settings: Settings) -> None:
        self.settings, self.recipe = settings, settings.over(network.recipe)
        self.device = _device(settings.device)
        self.workers = 0 if self.device.type == "cpu" else min(usable_cores() // 2, _MOST_WORKERS)
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._dtype = torch.bfloat16 if _has_bfloat16(self.device) else torch.float32
        self.optimizers = make_optimizers(network, self.recipe)

    def run(self, steps: range, stages: Sequence[Stage], after_step: Callable[[int], None]) -> float:
        """Take the numbered steps, and return their mean loss."""
        torch.manual_seed(hash((self.settings.seed, steps.start)))
        self.network.train()
        total = torch.zeros((), device=self.device)
        streams = [source.ahead(steps, self.workers) for source in self._batches(stages)]
        with regularized(self.network, self.settings) as penalty:
            for step, *batches in zip(steps, *streams, strict=True):
                loss = torch.zeros_like(total)
                for stage, batch in zip(stages, batches, strict=True):
                    inputs = batch.inputs(self.device, self._dtype)
                    with torch.autocast(
                        self.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16
                    ):
                        outputs = stage.part(*inputs)
                    loss = loss + stage.loss(
                        outputs.float(), batch.targets.to(self.device, non_blocking=True)
                    )
                self.network.zero_grad()
                (loss + penalty(step / self.recipe.steps)).backward()
                set_rates(self.optimizers, self.recipe, step)
                for optimizer in self.optimizers:
                    optimizer.step()
                total += loss.detach()
                after_step(step + 1)
        if not all(values.isfinite().all() for values in (total, *self.network.state_dict().values())):
            raise FindspotError("training diverged: lower the learning rate or the regulariser's weight")
        return total.item() / len(steps)

    def ranges(self, stages: Sequence[Stage]) -> Ranges | None:
        """What int8 needs to know of the network as it is now; None if it stays in float."""
        if not self.network.has_int8:
            return None
        calls = (
            (stage.part, batches[step].inputs(self.device))
            for stage, batches in zip(stages, self._batches(stages), strict=True)
            for step in range(min(_CALIBRATION_BATCHES, self.recipe.steps))
        )
        return calibrate(self.network, calls)

    def _batches(self, stages: Sequence[Stage]) -> list[Batches]:
        return [Batches(stage.cut, (self.settings.seed, number)) for number, stage in enumerate(stages)]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """The place to build and train networks: torch's generators and its gradient mode belong to the caller."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    with torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed)
        yield


def _device(name: str | None) -> torch.device:
    try:
        probe = torch.zeros(1, device=name or ("cuda" if torch.cuda.is_available() else "cpu"))
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError) as error:
        raise FindspotError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
