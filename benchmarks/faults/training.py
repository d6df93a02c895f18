"""``train`` under faults. It checkpoints after every step here, so that faults land on writes."""

import torch

import findspot
from benchmarks.faults.trials import Trials
from tests.training.shapes import shapes


class Training(Trials):
    """A model that is trained, in an update over an earlier one of another seed."""

    def __init__(self, work):
        super().__init__(work)
        torch.set_num_threads(1)  # A thread pool does not survive a fork.
        self.data = shapes(work / "frames", count=1)
        self.earlier = self.train(self.older, seed=1).read_bytes()

    def train(self, folder, seed):
        settings = {"steps": 3, "epochs": 3, "batch": 2, "device": "cpu"}
        return findspot.train(self.data, folder / "m.onnx", resume=True, seed=seed, **settings).path

    def run(self):
        self.train(self.path, seed=0)

    def state(self):
        model = self.path / "m.onnx"
        return model.read_bytes() if model.exists() else None

    def check_opens(self, is_update):
        assert self.state() in (self.earlier if is_update else None, self.expected[is_update]), (
            "a partial model"
        )
