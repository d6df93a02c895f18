"""What a lesson writes: the model, its labels, and the frames that those refer to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from findspot.errors import FindspotError
from findspot.files import (
    MODEL,
    PathLike,
    check_output,
    claimed,
    numbered,
    remove_output,
    write_output,
    write_whole,
)
from findspot.labels.coco_writer import write_coco
from findspot.labels.dataset import Sample
from findspot.provenance import Origin, origin

_LARGEST_COPY_BYTES = 200_000_000


@dataclass(frozen=True)
class LessonFiles:
    """The paths that go with the ``model``."""

    model: Path

    @property
    def labels(self) -> Path:
        """The COCO file."""
        return self.model.with_suffix(".labels.json")

    @property
    def frames(self) -> Path:
        """The folder of the labelled pictures that are no file of their own."""
        return self.model.with_suffix(".frames")

    def write(
        self, model: bytes, samples: Sequence[Sample], classes: Sequence[str], scratch: Path
    ) -> tuple[Sample, ...]:
        """Write all three, and return ``samples`` with their pictures moved out of ``scratch``."""
        kept = tuple(
            replace(sample, path=self._keep(sample.path)) if sample.path.parent == scratch else sample
            for sample in samples
        )
        write_coco(self.labels, kept, classes)
        write_whole(self.model, model)
        self._remove_stale_frames()
        return kept

    def _keep(self, picture: Path) -> Path:
        """Other labels may refer to a frame that is already there, so none is ever replaced."""
        content = picture.read_bytes()
        paths = (self.frames / (stem + picture.suffix) for stem in numbered(picture.stem))
        path = next(
            path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == content)
        )
        if not path.exists():
            write_output(path, content)
        return path

    def _remove_stale_frames(self) -> None:
        """Those that no labels beside the model mention: a corrected copy of earlier ones keeps its frames."""
        stale = set(self.frames.glob("*.jpg"))
        for file in self.model.parent.glob("*") if stale else ():
            if file.suffix in (".json", ".xml", ".csv", ".bak") and file.is_file():
                text = file.read_bytes() if file.stat().st_size <= _LARGEST_COPY_BYTES else b""
                # The end of a name holds its hash, and is ASCII in any encoding but UTF-16.
                text = text.replace(b"\0", b"")
                stale = {frame for frame in stale if frame.name[-12:].encode(errors="ignore") not in text}
        for frame in stale:
            remove_output(frame)


@contextmanager
def claimed_lesson(output: PathLike) -> Iterator[LessonFiles]:
    """Claim a lesson's files before its work starts."""
    files = LessonFiles(Path(output))
    check_output(files.model, MODEL)
    if files.labels.is_file() and origin(files.labels) is Origin.EDITED:
        raise FindspotError(
            f"{files.labels} has been corrected since it was written, so it is kept: train on it, "
            "or give this lesson's model another name"
        )
    if files.frames.is_file():
        raise FindspotError(f"{files.frames} is a file, where the lesson's frames would go")
    check_output(files.labels)
    with claimed(files.model, MODEL), claimed(files.labels):
        yield files
