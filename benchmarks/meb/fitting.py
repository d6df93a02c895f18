"""Training the paper's network on fixed patches, as the paper does, many runs at a time.

Optimisers, losses and regularisers are the trainer's. The loop is its own: the trainer cuts fresh crops on
the CPU at every step, whereas here all data stays on the device, and a GPU replays whole steps as a graph.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor

from benchmarks.meb.scores import Trial
from benchmarks.meb.sets import Patches
from findspot.training.losses import classification_loss
from findspot.training.meb import MEB
from findspot.training.optimizers import make_optimizers, set_rates
from findspot.training.paper_network import PaperNetwork
from findspot.training.regularizers import regularized

CHECKS = 5
"""How often a run is scored."""

_EAGER_STEPS = 2

Split = tuple[Tensor, Tensor]


def on_device(patches: Patches, device: str) -> Split:
    """N x 3 x H x W bytes, and labels."""
    return torch.from_numpy(patches.pixels).to(device).permute(0, 3, 1, 2), torch.from_numpy(
        patches.labels
    ).to(device)


class Run:
    """One network in training. ``step`` touches only tensors that stay in place, so it can be recorded."""

    def __init__(self, trial: Trial, train: Split, hooks: ExitStack) -> None:
        self.trial, self._train = trial, train
        device, published = train[0].device, trial.optimizer == "sgd"
        settings = trial.settings(arch="paper")
        rng = np.random.default_rng(trial.seed)
        # Each seed takes its own balanced share of the patches; with and without MEB it is the same share.
        chosen = (np.arange(trial.labels) + trial.seed * trial.labels) % len(train[1])
        epochs = [rng.permutation(chosen) for _ in range(trial.steps * trial.batch // trial.labels + 1)]
        self._order = (
            torch.from_numpy(np.concatenate(epochs)[: trial.steps * trial.batch])
            .view(-1, trial.batch)
            .to(device)
        )
        self._done = torch.zeros(1, dtype=torch.long, device=device)

        torch.manual_seed(trial.seed)
        mean = train[0][chosen[:512]].float().mean((0, 2, 3)).tolist()
        self.network = PaperNetwork(
            train[0].shape[-1], width=trial.width, mean=mean, published_start=published
        )
        self.network.to(device, memory_format=torch.channels_last)
        self._penalty = hooks.enter_context(regularized(self.network, settings))
        (self._optimizer,) = make_optimizers(self.network, settings.recipe)
        group, rates, recipe = self._optimizer.param_groups[0], [], settings.recipe
        for step in range(trial.steps):
            set_rates([self._optimizer], recipe, step)
            rates.append(group["lr"])
        self._rates = None if published else torch.tensor(rates, device=device)
        if not published:
            group.update(lr=torch.zeros((), device=device), capturable=device.type == "cuda")

    def step(self) -> None:
        """Train on the next batch."""
        rows = self._order.index_select(0, self._done)[0]
        pixels, labels = self._train[0].permute(0, 2, 3, 1)[rows].permute(0, 3, 1, 2), self._train[1][rows]
        loss = classification_loss(self._logits(pixels), labels, self.trial.loss).mean()
        self._optimizer.zero_grad()
        (loss + self._penalty(self._done[0] / self.trial.steps)).backward()
        if self._rates is not None:
            self._optimizer.param_groups[0]["lr"].copy_(self._rates.index_select(0, self._done)[0])
        self._optimizer.step()
        self._done += 1

    @torch.no_grad()
    def look(self, split: Split) -> tuple[float, Tensor]:
        """The accuracy on ``split``, and its pooled conv5 features."""
        self.network.eval()
        answers, features = [], []
        with MEB(self.network, self.network.tapped[-1:]) as meb:
            for pixels in split[0].split(512 if split[0].is_cuda else 32):
                answers.append(self._logits(pixels).argmax(1))
                features += meb.features.values()
        self.network.train()
        return (torch.cat(answers) == split[1]).float().mean().item(), torch.cat(features)

    def _logits(self, pixels: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=pixels.is_cuda, cache_enabled=False):
            return self.network(pixels.float()).flatten(1).float()


def training(trials: Sequence[Trial], train: Split) -> Iterator[list[Run]]:
    """Train ``trials`` of equal length side by side, and yield their runs at each of the CHECKS."""
    with ExitStack() as hooks:
        runs = [Run(trial, train, hooks) for trial in trials]
        done, advance = 0, lambda: [run.step() for run in runs]
        if train[0].is_cuda:
            done, advance = _EAGER_STEPS, _recorded(runs)
        for check in range(1, CHECKS + 1):
            while done < trials[0].steps * check // CHECKS:
                advance()
                done += 1
            yield runs


def _recorded(runs: Sequence[Run]) -> Callable[[], None]:
    """One step of every run as a CUDA graph, with a branch for each: one small network cannot fill a GPU."""
    streams = [torch.cuda.Stream() for _ in runs]

    def step_all() -> None:
        trunk = torch.cuda.current_stream()
        for run, stream in zip(runs, streams, strict=True):
            stream.wait_stream(trunk)
            with torch.cuda.stream(stream):
                run.step()
        for stream in streams:
            trunk.wait_stream(stream)

    for _ in range(_EAGER_STEPS):
        step_all()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step_all()
    return graph.replay


def measure(trials: Sequence[Trial], splits: dict[str, Split]) -> dict[Trial, dict[str, float]]:
    """Per trial: the best validation accuracy, the test accuracy at that check, and the paper's best-on-test.

    ``radius`` is half the diameter of the validation patches' conv5 features at the end, and ``ratio`` is
    that over their margin.
    """
    history = []
    for runs in training(trials, splits["train"]):
        looks = [run.look(splits["val"]) for run in runs]
        history.append(
            [(val, run.look(splits["test"])[0]) for run, (val, _) in zip(runs, looks, strict=True)]
        )
    results = {}
    for trial, (val, test), (_, features) in zip(
        trials, np.transpose(history, (1, 2, 0)), looks, strict=True
    ):
        best = len(val) - 1 - val[::-1].argmax()
        radius = torch.pdist(features).max() / 2
        shape = {"radius": radius.item(), "ratio": (radius / margin(features, splits["val"][1])).item()}
        results[trial] = {"val": val[best], "test": test[best], "best_test": test.max(), **shape}
    return results


def margin(features: Tensor, labels: Tensor) -> Tensor:
    """Half the distance between the two classes' means: held-out classes overlap, so have no hard margin."""
    return (features[labels == 1].mean(0) - features[labels == 0].mean(0)).norm() / 2
