"""The detectors on offer: those taught or copied into the index, a folder each, and the bundled ones."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from findspot.errors import needs_extra
from findspot.files import write_whole
from findspot.provenance import ordinary
from findspot.spotting.metadata import ModelClass, with_classes
from findspot.spotting.model import bundled_models
from findspot.spotting.spotter import Spotter

MODEL, SHEET, COVER, _ABOUT = "model.onnx", "sheet.html", "cover.jpg", "about.json"


@dataclass(frozen=True)
class Detector:
    """A model file. ``lesson`` is None for a bundled one, and empty for one that was copied in."""

    id: str
    file: Path
    name: str
    lesson: dict[str, Any] | None = None

    @property
    def file_name(self) -> str:
        """A name to save it under, harmless in a header, a shell and any file system."""
        return (re.sub(r"[\W_]+", "-", self.name).strip("-")[:60] or "detector") + ".onnx"

    def record(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        about = {"file_name": self.file_name, "bytes": self.file.stat().st_size, "lesson": self.lesson}
        return {"id": self.id, "name": self.name, **about}


class DetectorStore:
    """Keeps detectors under ``folder``."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._spotter = lru_cache(4)(lambda file, _digest, threshold: Spotter(file, threshold=threshold))

    def all(self) -> list[Detector]:
        """The index's own, newest first, then the bundled ones."""
        bundled = [Detector(name, file, name) for name, file in sorted(bundled_models().items())]
        files = sorted(filter(Path.is_file, self._folder.glob(f"*/{MODEL}")), reverse=True)
        reserved, folders = {one.id for one in bundled}, {file.parent.name for file in files}
        own = []
        for file in files:
            detector_id = name = file.parent.name
            while name in reserved and detector_id in folders:
                detector_id += "-own"
            try:
                about = json.loads(ordinary(file.with_name(_ABOUT)).read_bytes())
                own.append(Detector(detector_id, file, str(about["name"]), dict(about["lesson"])))
            except (OSError, ValueError, KeyError, TypeError):
                own.append(Detector(detector_id, file, name, {}))
        return own + bundled

    def __getitem__(self, detector_id: str) -> Detector:
        for detector in self.all():
            if detector.id == detector_id:
                return detector
        raise HTTPException(404, "there is no such detector")

    def holds(self, detector_id: str) -> bool:
        """Whether the detector of an id from ``add`` is still there."""
        return (self._folder / detector_id / MODEL).exists()

    def spotter(self, detector_id: str, threshold: float | None) -> Spotter:
        """A detector, loaded again whenever its file's content has changed."""
        file = self[detector_id].file
        return self._spotter(file, hashlib.sha256(file.read_bytes()).digest(), threshold)

    def add(self, draft: Path, name: str, lesson: dict[str, Any]) -> str:
        """Move a finished lesson's folder into the store, atomically, and give its id."""
        detector_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
        _describe(draft, name, lesson | {"finished": round(time.time())})
        self._folder.mkdir(exist_ok=True)
        draft.rename(self._folder / detector_id)
        return detector_id

    def rename(self, detector_id: str, name: str) -> None:
        """Rename one of the index's own detectors. If it was taught here, its class takes the name too."""
        detector = self._own(detector_id, "renamed")

        def renamed(one: ModelClass) -> ModelClass:
            return replace(one, name=name) if one.name == detector.name else one

        if detector.lesson:
            with needs_extra("train"):
                write_whole(detector.file, with_classes(detector.file.read_bytes(), renamed))
        _describe(detector.file.parent, name, detector.lesson or {})

    def delete(self, detector_id: str) -> None:
        """Delete a taught detector with its labels and sheet, or a copied model without the files beside it."""
        detector = self._own(detector_id, "deleted")
        folder = detector.file.parent
        if folder.is_symlink():
            return folder.unlink()
        detector.file.unlink()
        if detector.lesson:
            return shutil.rmtree(folder)
        (folder / _ABOUT).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()

    def _own(self, detector_id: str, action: str) -> Detector:
        detector = self[detector_id]
        if detector.lesson is None:
            raise HTTPException(400, f"a bundled detector cannot be {action}")
        return detector


def _describe(folder: Path, name: str, lesson: dict[str, Any]) -> None:
    write_whole(ordinary(folder / _ABOUT), json.dumps({"format_version": 1, "name": name, "lesson": lesson}))
