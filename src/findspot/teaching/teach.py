"""From a few boxes, or a discovered object, and unlabelled footage to a model file."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from findspot.errors import FindspotError
from findspot.files import PathLike, write_whole
from findspot.labels.coco_writer import write_coco
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import image_size
from findspot.progress import Progress, silent
from findspot.search.backbone import Backbone
from findspot.search.index import Index
from findspot.search.results import Example
from findspot.search.settings import Settings as SearchSettings
from findspot.teaching.brief import brief_for
from findspot.teaching.labelling import from_teacher, overruled
from findspot.teaching.looking import Eye
from findspot.teaching.matcher import fit_matcher
from findspot.teaching.shots import footage_files
from findspot.training.settings import Settings
from findspot.training.train import train

FEWEST_MATCHES = 5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taught:
    """A finished lesson."""

    path: Path
    labels: Path
    name: str
    samples: tuple[Sample, ...]
    agreement: float

    @property
    def objects(self) -> int:
        """How many appearances were labelled."""
        return sum(len(sample.boxes[self.name]) for sample in self.samples)


def teach(
    footage: PathLike | Sequence[PathLike] | None,
    output: PathLike,
    *,
    examples: Sequence[Example] = (),
    index: Index | None = None,
    object_id: int | None = None,
    name: str | None = None,
    frames: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Taught:
    """Teach."""
    Settings(**settings)
    path = Path(output)
    if footage is None and index:
        files = list(dict.fromkeys(item.file.resolve() for item in index.items()))
    else:
        files = footage_files([footage] if isinstance(footage, str | os.PathLike) else footage or [])
    brief = brief_for(examples, index, object_id)
    name = name or brief.name or "object"
    eye = Eye(Backbone(index.settings if index else SearchSettings(), threads=1), brief.side_px)
    shots, empty = eye.plan(files, brief)
    views = list(zip(brief.marks, eye.views(brief.marks), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        seen = eye.look(shots, frames, Path(scratch), progress)
        matcher = fit_matcher(
            *([v for m, v in views if m.is_object == k] for k in (True, False)), [s.tokens for s in seen]
        )
        samples = []
        for one in seen:
            labels = overruled(
                from_teacher(matcher.find(one.tokens), matcher.cut), brief.verdicts.get(one.shot, ())
            )
            samples.append(Sample(one.path, one.tokens.size_wh, {name: labels.boxes}, ignore=labels.doubtful))
        count = sum(len(s.boxes[name]) for s in samples)
        if count < FEWEST_MATCHES:
            raise FindspotError(f"only {count} clear matches in {len(seen)} pictures: too few to teach from")
        samples += [Sample(s.file, image_size(s.file), {name: labels.boxes[:0]}) for s in empty]
        trained = train(Dataset(path, (name,), train=tuple(samples)), path, progress=progress, **settings)
        for at, sample in enumerate(samples):
            if sample.path.parent == Path(scratch):
                samples[at] = replace(sample, path=path.with_suffix(".frames") / sample.path.name)
                write_whole(samples[at].path, sample.path.read_bytes())
    write_coco(path.with_suffix(".labels.json"), samples, [name])
    return Taught(path, path.with_suffix(".labels.json"), name, tuple(samples), trained.scores[0].f1)
