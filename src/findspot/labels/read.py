"""Reading datasets of any supported format, with their classes selected and merged."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.labels.dataset import Dataset
from findspot.labels.formats.detect import read_labels
from findspot.labels.marks import MarkedSet, folded, printable
from findspot.labels.samples import make_splits

ClassChoice = Mapping[str, Sequence[str]]
"""Each class to train, with the label names that are merged into it."""

IGNORE_NAMES = frozenset(
    {"__ignore__", "dontcare", "don't care", "ignore", "ignored", "ignored regions", "ignored-regions"}
)
"""Labels that mark a region to leave out of training, unless they are chosen as a class."""


@dataclass(frozen=True)
class Source:
    """A dataset's label files, parsed, before any class is chosen. ``as_datasets`` uses it up."""

    path: Path
    labels: MarkedSet

    @classmethod
    def read(cls, path: PathLike) -> Source:
        """From a folder or description file, as for ``read_dataset``."""
        return cls(Path(path), read_labels(Path(os.path.normpath(Path(path).absolute()))))

    @property
    def used_names(self) -> list[str]:
        """The labels that mark something, other than a region to leave out."""
        used = set(map(folded, _met(self.labels))) - IGNORE_NAMES
        return [name for key, name in _label_names(self.labels, ()).items() if key in used]


def read_dataset(
    path: PathLike, *, classes: ClassChoice | None = None, areas: Collection[str] = ()
) -> Dataset:
    """Read a dataset's folder or description file; the format is recognised.

    Args:
        path: A folder, ``data.yaml``, ``obj.data``, COCO file or CSV table.
        classes: The classes to keep, each with the labels merged into it, in any letter case. Other labels
            become background. By default every label is a class.
        areas: The classes that are areas rather than countable objects. Head points always are.

    Raises:
        FindspotError: The files cannot be understood, hold no labels, or lack a chosen name.

    >>> read_dataset("players", classes={"person": ["goalkeeper", "player", "referee"]}).classes
    ('person',)
    """
    return read_datasets([path], classes=classes, areas=areas)[0]


def read_datasets(
    paths: Iterable[PathLike], *, classes: ClassChoice | None = None, areas: Collection[str] = ()
) -> list[Dataset]:
    """``read_dataset`` for several sources that train one model. A chosen name must occur in at least one."""
    return as_datasets(list(map(Source.read, paths)), classes=classes, areas=areas)


def as_datasets(
    sources: Sequence[Source], *, classes: ClassChoice | None = None, areas: Collection[str] = ()
) -> list[Dataset]:
    """The rest of ``read_datasets``, for a caller that chooses the classes by the labels there are."""
    if not sources:
        raise FindspotError("no dataset was given")
    paths, read = [source.path for source in sources], [source.labels for source in sources]
    chosen_labels = {folded(label) for labels in (classes or {}).values() for label in _listed(labels)}
    names = [_label_names(labels, IGNORE_NAMES - chosen_labels) for labels in read]
    known = {key: name for own in reversed(names) for key, name in own.items()}
    known = {key: known[key] for own in names for key in own}
    class_by_label = _chosen(classes, known) if classes else known
    class_of = cache(lambda label: class_by_label.get(folded(label)))

    order = list(dict.fromkeys(class_by_label.values()))
    area_classes = _area_classes(areas, order)
    pointed = {label for labels in read for marked in labels.pictures for label in marked.points}
    area_classes.update(filter(None, map(class_of, pointed)))
    datasets = []
    for source, labels, own in zip(paths, read, names, strict=True):
        _refuse_fractions(source, labels)
        splits = make_splits(labels.pictures, class_of, area_classes, labels.notes)
        notes = labels.notes.sentences()
        if not any(splits.values()):
            raise FindspotError(". ".join([f"{source}: no labelled picture can be used", *notes]))
        looked_for = set(map(class_of, own) if own else order)
        if order and not own:
            notes += ("It names no class and marks nothing, so it is background for every class",)
        kept = tuple(name for name in order if name in looked_for)
        if own and not kept:
            raise FindspotError(f"{source}: has none of the chosen classes, only {', '.join(own.values())}")
        datasets.append(
            Dataset(source, kept, frozenset(area_classes.intersection(kept)), notes=notes, **splits)
        )
    return _without_unlabelled(datasets, keep=order if classes else ())


def _listed(names: Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _met(labels: MarkedSet) -> set[str]:
    met = {name for marked in labels.pictures for name in (marked.patch_of, *marked.points) if name}
    return met | {mark.name for marked in labels.pictures for mark in marked.marks if mark.name}


def _label_names(labels: MarkedSet, ignore_names: Collection[str]) -> dict[str, str]:
    """Each name's first spelling, by its folded form. Marks with one of ``ignore_names`` lose their name."""
    spellings = dict.fromkeys(labels.declared)
    spellings.update(dict.fromkeys(sorted(sorted(_met(labels)), key=folded)))
    ignored = {name for name in spellings if folded(name) in ignore_names}
    for marked in labels.pictures if ignored else ():
        for mark in marked.marks:
            mark.name = None if mark.name in ignored else mark.name
    names: dict[str, str] = {}
    for name in spellings:
        if name not in ignored:
            names.setdefault(folded(name), printable(name))
    return names


def _refuse_fractions(source: Path, labels: MarkedSet) -> None:
    """A botched conversion from YOLO would otherwise train on specks in the top left corner."""
    ends = (max(mark.box) for marked in labels.pictures if not marked.relative for mark in marked.marks)
    if 0 < max(ends, default=0) <= 2:
        raise FindspotError(
            f"{source}: its boxes look like fractions of the picture; this format wants pixels"
        )


def _chosen(classes: ClassChoice, known: dict[str, str]) -> dict[str, str]:
    class_by_label: dict[str, str] = {}
    for name, labels in classes.items():
        if not name.strip():
            raise FindspotError("a class needs a name, as in person=player,referee")
        for label in _listed(labels) or [name]:
            if folded(label) not in known:
                raise FindspotError(f"no label is called {label!r}; there are: {', '.join(known.values())}")
            if (first := class_by_label.setdefault(folded(label), name)) != name:
                raise FindspotError(f"the label {label!r} is in both {first!r} and {name!r}; keep it in one")
    return class_by_label


def _area_classes(areas: Collection[str], classes: list[str]) -> set[str]:
    spelling = {folded(name): name for name in classes}
    for name in _listed(areas):
        if folded(name) not in spelling:
            raise FindspotError(f"the area {name!r} is not one of the classes: {', '.join(classes)}")
    return {spelling[folded(name)] for name in _listed(areas)}


def _without_unlabelled(datasets: list[Dataset], keep: Collection[str]) -> list[Dataset]:
    """Drop the classes that are declared but never used: a network cannot learn them."""
    samples = (sample for dataset in datasets for sample in (*dataset.train, *dataset.val, *dataset.test))
    labelled = {name for sample in samples for name in sample.classes}
    if not labelled - {""}:
        raise FindspotError(". ".join([f"{datasets[0].source}: holds no usable label", *datasets[0].notes]))
    result = []
    for dataset in datasets:
        unused = [name for name in dataset.classes if name not in labelled and name not in keep]
        note = [f"Classes without a single label, dropped: {', '.join(unused)}"] if unused else []
        classes = tuple(name for name in dataset.classes if name not in unused)
        areas = dataset.areas.difference(unused)
        result.append(replace(dataset, classes=classes, areas=areas, notes=(*dataset.notes, *note)))
    return result
