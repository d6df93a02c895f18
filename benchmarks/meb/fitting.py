"""Training the paper's network on fixed patches, as the paper does, with findspot's trainer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count

import numpy as np
import torch
from torch import Tensor

from benchmarks.meb.scores import Trial
from benchmarks.meb.sets import Patches
from findspot import MEB
from findspot.spotting.metadata import ModelClass
from findspot.training.data.batches import Batch
from findspot.training.design import Design
from findspot.training.losses import classification_loss
from findspot.training.networks.base import Stage
from findspot.training.networks.paper import PatchClassifier
from findspot.training.trainer import Trainer

CHECKS = 5
"""How often a run is scored."""


def training(trial: Trial, train: Patches, device: str) -> Iterator[Trainer]:
    """Train, and yield the trainer at each of the CHECKS."""
    # Each seed takes its own balanced share of the patches; with and without MEB it is the same share.
    chosen = (np.arange(trial.labels) + trial.seed * trial.labels) % len(train.labels)
    pixels, labels = torch.from_numpy(train.pixels[chosen]), torch.from_numpy(train.labels[chosen])
    torch.manual_seed(trial.seed)
    classes = (ModelClass(trial.task, "object"),)
    network = PatchClassifier(
        Design("paper", classes, pixels.shape[1], 1, trial.width, trial.optimizer == "sgd")
    )
    network.mean.copy_(pixels[:512].float().mean((0, 1, 2)).view_as(network.mean))
    trainer = Trainer(network, trial.settings(arch="paper", device=device))
    trainer.workers = 0  # Batches are taken from one sequence of shuffled epochs, so in this process.
    rng = np.random.default_rng(trial.seed)
    order = chain.from_iterable(rng.permutation(trial.labels) for _ in count())

    def cut(_: np.random.Generator) -> Batch:
        rows = np.fromiter(order, int, trial.batch)
        return Batch(pixels[rows], torch.eye(4, 3).expand(trial.batch, 4, 3), labels[rows])

    def loss(logits: Tensor, wanted: Tensor) -> Tensor:
        return classification_loss(logits.flatten(1), wanted, trial.loss).mean()

    for check in range(CHECKS):
        if steps := range(trial.steps * check // CHECKS, trial.steps * (check + 1) // CHECKS):
            trainer.run(steps, [Stage(network, cut, loss)], lambda step: None)
        yield trainer


@torch.no_grad()
def look(trainer: Trainer, split: Patches) -> tuple[float, Tensor]:
    """The accuracy on ``split``, and its pooled conv5 features."""
    network, answers, features = trainer.network.eval(), [], []
    with MEB(network, network.tapped[-1:]) as meb:
        for pixels in torch.from_numpy(split.pixels).split(32):
            answers.append(
                network(pixels.to(trainer.device).permute(0, 3, 1, 2).float()).flatten(1).argmax(1)
            )
            features += meb.features.values()
    return float((torch.cat(answers).cpu().numpy() == split.labels).mean()), torch.cat(features).cpu()


def measure(trial: Trial, splits: dict[str, Patches], device: str) -> dict[str, float]:
    """The best validation accuracy, the test accuracy at that check, and the paper's best-on-test.

    ``radius`` is half the diameter of the validation patches' conv5 features at the end, and ``ratio`` is
    that over their margin.
    """
    history = []
    for trainer in training(trial, splits["train"], device):
        accuracy, features = look(trainer, splits["val"])
        history.append((accuracy, look(trainer, splits["test"])[0]))
    val, test = np.transpose(history)
    best, radius = len(val) - 1 - val[::-1].argmax(), torch.pdist(features).max() / 2
    shape = {"radius": radius.item(), "ratio": (radius / margin(features, splits["val"].labels)).item()}
    return {"val": val[best], "test": test[best], "best_test": test.max(), **shape}


def margin(features: Tensor, labels: np.ndarray) -> Tensor:
    """Half the distance between the two classes' means: held-out classes overlap, so have no hard margin."""
    return (features[labels == 1].mean(0) - features[labels == 0].mean(0)).norm() / 2
