"""Rebuilds the weights that ship: ``python -m benchmarks.models NAME``. docs/models.md has their cards.

Each is written to where it ships. The others begin from ``start``, so rebuild that first.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import safetensors.torch
from PIL import Image

from benchmarks import DATA, LARGE_DATA
from benchmarks.detection import SETS
from benchmarks.empty_ground import grey_grain, varied_ground
from findspot import read_dataset, train
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image
from findspot.spotting.metadata import with_classes
from findspot.spotting.model import BUNDLED
from findspot.training.export.model_file import from_onnx
from findspot.training.networks.two_stage import START

NONCOMMERCIAL = Path(__file__).parents[1] / "noncommercial" / "findspot_noncommercial"


def match_of(sample):
    return sample.path.name.partition("_")[0]


def football(classes=None):
    """Less the matches that the ``players`` set holds out."""
    players, whole = read_dataset(DATA / "players"), read_dataset(LARGE_DATA / "football", classes=classes)
    held_out = {match_of(sample) for sample in (*players.val, *players.test)}
    return replace(
        whole, train=tuple(it for it in whole.train if match_of(it) not in held_out), val=(), test=()
    )


def reduced(sample, factor, folder):
    """A copy of a labelled picture, ``factor`` times smaller."""
    picture = Image.fromarray(load_image(sample.path)).reduce(factor)
    path = folder / f"{sample.path.parent.name}-{sample.path.stem}-{factor}.jpg"
    picture.save(path, quality=95)
    boxes = {name: own / factor for name, own in sample.boxes.items()}
    return Sample(path, picture.size, boxes, ignore=sample.ignore / factor)


def empty_ground(classes, scratch):
    """Survey photos of fields, woods and scrub, as background for ``classes``. A few show vehicles."""
    folder = LARGE_DATA / "open-ground"
    sites = {
        "open-ground/caliterra": 2,
        "open-ground/seneca": 6,
        "ground-sites/lewis": 1,
        "ground-sites/garfield": 1,
    }
    paths = [path for site, step in sites.items() for path in sorted((LARGE_DATA / site).iterdir())[::step]]
    empty = tuple(reduced(Sample(path, (0, 0)), 3 + number % 2, scratch) for number, path in enumerate(paths))
    return Dataset(folder, classes, train=empty, val=empty[:1])


def start(scratch):
    """Trained on training splits alone: it sees no validation picture, not even to be scored."""
    thermal, pitch = read_dataset(SETS["hit-uav"].data), football()
    pitch = replace(
        pitch, train=tuple(reduced(it, (1, 2, 3, 3)[n % 4], scratch) for n, it in enumerate(pitch.train))
    )
    classes = (*thermal.classes, *pitch.classes)
    ground = sorted((LARGE_DATA / "open-ground/caliterra").iterdir())
    empty = tuple(reduced(Sample(path, (0, 0)), 4, scratch) for path in ground)
    datasets = [
        replace(thermal, classes=classes, val=thermal.train[::60], test=()),
        replace(pitch, classes=classes, val=pitch.train[::30]),
        Dataset(ground[0].parent, pitch.classes, train=empty, val=empty[:1]),
    ]
    START.unlink(missing_ok=True)
    weights = from_onnx(
        train(datasets, scratch / "start.onnx", steps=10_000, relations=False).path
    ).state_dict()
    heads = ("layers.5.", "second_look.head.")
    kept = {name: value for name, value in weights.items() if not name.startswith(heads) and value.ndim}
    safetensors.torch.save_file(
        {name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in kept.items()},
        START,
    )


def ship(path, datasets, classes, scratch, **settings):
    """Train, and record the labels behind each class, by which ``eval`` pairs them with a dataset's."""
    content = train(datasets, scratch / path.name, **settings).path.read_bytes()
    path.write_bytes(with_classes(content, lambda it: replace(it, labels=tuple(classes[it.name]))))


def players(scratch):
    classes = {"person": ["goalkeeper", "player", "referee"], "ball": ["ball"]}
    frames = replace(football(classes), val=read_dataset(DATA / "players", classes=classes).val)
    ship(BUNDLED / "players.onnx", frames, classes, scratch, steps=4000)


def thermal(scratch):
    """A model of all of ``hit-uav``'s labels, cut down to three classes, with drawn grain as background."""
    classes = {"person": ["Person"], "bicycle": ["Bicycle"], "car": ["Car"]}
    frames = read_dataset(SETS["hit-uav"].data, classes=classes)
    gently = {"steps": 600, "epochs": 1, "learning_rate": 0.001}
    init = all_labels("hit-uav", 9900, classes, scratch)
    init = train(frames, scratch / "three.onnx", init=init, relations=False, **gently).path
    datasets, path = [frames, grey_grain(frames.classes, scratch)], BUNDLED / "thermal.onnx"
    ship(path, datasets, classes, scratch, init=init, **gently)
    make_wary(path, 0.6)


def aerial(scratch):
    """A model of VisDrone's ten labels, merged to six, with plain and then varied empty ground as background."""
    classes = {
        "person": ["pedestrian", "people"],
        "bicycle": ["bicycle"],
        "motorbike": ["motor", "tricycle", "awning-tricycle"],
        "car": ["car", "van"],
        "truck": ["truck"],
        "bus": ["bus"],
    }
    frames = read_dataset(LARGE_DATA / "visdrone-det", classes=classes)
    datasets = [frames, empty_ground(("person", "bicycle", "motorbike"), scratch)]
    init = all_labels("visdrone-det", 12_000, classes, scratch)
    init = train(
        datasets,
        scratch / "merged.onnx",
        init=init,
        steps=4000,
        epochs=4,
        learning_rate=0.012,
        relations=False,
    ).path
    datasets, path = [frames, varied_ground(init, scratch)], NONCOMMERCIAL / "aerial.onnx"
    ship(path, datasets, classes, scratch, init=init, steps=5000, epochs=5, learning_rate=0.007, seed=1)
    make_wary(path, 0.45)


def make_wary(path, least):
    """The best thresholds for a set's own scenes take stones, shrubs and shadows for objects on other ground."""
    raised = with_classes(path.read_bytes(), lambda it: replace(it, threshold=max(it.threshold, least)))
    path.write_bytes(raised)


def all_labels(name, steps, classes, scratch):
    """A set trained as it is, with the first label of each class renamed so that its outputs carry over."""
    names = {labels[0]: name for name, labels in classes.items()}
    path = train(SETS[name].data, scratch / "all.onnx", steps=steps, relations=False).path
    renamed = with_classes(path.read_bytes(), lambda it: replace(it, name=names.get(it.name, it.name)))
    (scratch / "init.onnx").write_bytes(renamed)
    return scratch / "init.onnx"


RECIPES = {recipe.__name__: recipe for recipe in (start, players, thermal, aerial)}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in RECIPES:
        sys.exit(f"{__doc__}\nNAME is one of {', '.join(RECIPES)}.")
    with tempfile.TemporaryDirectory() as folder:
        RECIPES[sys.argv[1]](Path(folder))
