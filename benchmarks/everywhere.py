"""Times every command and public function on an input and on one ten times its size.

    python -m benchmarks.everywhere [JOB...]

No default was tuned on these inputs for these jobs. Python is timed with its imports done; commands are timed from
launch to exit. Training and teaching take few steps, since a step's cost does not depend on the input.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import findspot
from benchmarks import DATA
from findspot.demo.scenes import COIN, write_scenes
from findspot.labels.coco_writer import write_coco
from findspot.reports.sheets import write_gallery
from findspot.search.results import Example
from tests.footage import write_video


def make_inputs(times):
    """Writes the inputs into the current folder, and returns an example box."""
    scenes = write_scenes(Path("scenes"), 30 * times, seed=7)
    write_coco("labels.json", [replace(scene, boxes={COIN: scene.boxes[COIN]}) for scene in scenes], [COIN])
    photo = Image.open(DATA / "drone-photos" / "DJI_0018.JPG")
    photo.resize([round(side * (20 * times / 9) ** 0.5) for side in photo.size]).save("photo.jpg")
    view = np.asarray(photo.crop((0, 0, 1920 + 250, 1080)))
    write_video("clip.mp4", [view[:, step % 250 :][:, :1920] for step in range(100 * times)])
    return Example(scenes[0].path, tuple(scenes[0].boxes["cat"][0].tolist()))


def jobs(times, example):
    """By name: the smaller input in words, the Python call, and the command."""
    box = ",".join(str(round(side)) for side in example.box)
    rng = np.random.default_rng(0)
    maps = rng.random((20 * times, 20, 28, 384), np.float32)
    features = torch.rand(64 * times, 256, 14, 14, requires_grad=True)
    spotter, index = findspot.Spotter("players"), findspot.Index.open
    return {
        "spot photo": ("20 megapixels", lambda: spotter.spot("photo.jpg"), "spot players photo.jpg --json"),
        "spot folder": (
            "30 photos",
            lambda: [r.counts for r in spotter.stream("scenes")],
            "spot players scenes --json",
        ),
        "spot video": (
            "100 frames",
            lambda: [r.counts for r in spotter.stream("clip.mp4")],
            "spot players clip.mp4 --json",
        ),
        "train": (
            "30 photos",
            lambda: findspot.train("labels.json", "m.onnx", steps=200),
            "train labels.json -o m.onnx --steps 200",
        ),
        "eval": (
            "30 photos",
            lambda: findspot.score_model("m.onnx", "labels.json"),
            "eval m.onnx labels.json",
        ),
        "export": (
            "30 photos",
            lambda: findspot.export("m.onnx", "q.onnx", int8="scenes"),
            "export m.onnx -o q.onnx --int8 scenes",
        ),
        "index": ("30 photos", lambda: findspot.Index.build("scenes", "python.index"), "index scenes"),
        "index video": (
            "100 frames",
            lambda: findspot.Index.build("clips", "clips.index"),
            "index clips --index more.index",
        ),
        "search": ("30 photos", lambda: index().search([example]), f"search {example.image} --box {box}"),
        "search --all": (
            "30 photos",
            lambda: index().search([example], top=None),
            f"search {example.image} --box {box} --all",
        ),
        "discover": (
            "30 photos",
            lambda: write_gallery("gallery", index(), index().discover()),
            "discover -o gallery",
        ),
        "teach": (
            "30 photos",
            lambda: findspot.teach("scenes", "t.onnx", examples=[example], steps=100),
            f"teach scenes -o t.onnx --example {example.image}:{box} --steps 100",
        ),
        "object_saliency": ("20 maps", lambda: findspot.object_saliency(maps), None),
        "meb_loss": ("64 maps", lambda: findspot.meb_loss(features).backward(), None),
    }


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def main(*chosen):
    logging.disable(logging.WARNING)
    for name in findspot.__all__:
        getattr(findspot, name)
    rows = {}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as work:
            os.chdir(work)
            example = make_inputs(times)
            Path("clips").mkdir()
            shutil.copy("clip.mp4", "clips")
            for name, (small, call, command) in jobs(times, example).items():
                if name in chosen or not chosen:
                    line = [sys.executable, "-m", "findspot", *(command or "").split()]
                    both = (
                        seconds(call),
                        command and seconds(subprocess.run, line, check=True, capture_output=True),
                    )
                    print(name, times, both, file=sys.stderr)
                    rows.setdefault((name, small), []).append(both)
    print(
        "| Job | Small input | Python, s | Ten times that | Command, s | Ten times that |\n"
        + "|---" * 6
        + "|"
    )
    for (name, small), (once, tenfold) in rows.items():
        cells = [
            "" if value is None else f"{value:.2f}"
            for pair in zip(once, tenfold, strict=True)
            for value in pair
        ]
        print("|", " | ".join([f"`{name}`", small, *cells]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
