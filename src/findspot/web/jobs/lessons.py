"""Teaching in the background, one lesson at a time."""

from __future__ import annotations

import json
import secrets
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from starlette.exceptions import HTTPException

from findspot.files import write_whole
from findspot.web.detector_store import COVER, DetectorStore
from findspot.web.jobs.process import BackgroundJob, Record
from findspot.web.scratch import Scratch

_LOST = {
    "status": "failed",
    "error": "the server stopped before the lesson had finished",
    "elapsed_s": 0,
    "steps": [],
}


class Lessons:
    """Starts lessons, remembers the latest, and stores the detectors that they make."""

    def __init__(self, index_path: Path, detectors: DetectorStore, scratch: Scratch) -> None:
        self._index_path, self._detectors, self._scratch = index_path, detectors, scratch
        self._lock, self._is_closing = threading.Lock(), False
        self._latest: tuple[Record, BackgroundJob | None] = {"status": "none"}, None
        for content in scratch.inherited:
            with suppress(ValueError):
                self._latest = json.loads(content) | _LOST, None

    def record(self) -> Record:
        """How the latest lesson stands. One whose detector has been deleted is forgotten."""
        about, job = self._latest
        record = about | job.record() if job else about
        is_deleted = "detector" in record and not self._detectors.holds(record["detector"])
        return {"status": "none"} if is_deleted else record

    def start(self, task: Record, title: str | None, cover: Record, cover_jpeg: bytes) -> None:
        """Begin a lesson. ``task`` is what the worker reads, and ``cover`` a region that shows the object."""

        def finish(result: Record | None) -> Record:
            try:
                if result is None:
                    return {}
                lesson = result["lesson"] | {"cover": cover}
                return {"detector": self._detectors.add(draft, result["name"], lesson)}
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                if result or not self._is_closing:
                    self._scratch.note.unlink(missing_ok=True)

        with self._lock:
            if self.record()["status"] == "running":
                raise HTTPException(409, "a detector is being taught already: wait for it, or cancel it")
            draft = Path(tempfile.mkdtemp(dir=self._scratch.path))
            write_whole(draft / COVER, cover_jpeg)
            about = {"id": secrets.token_hex(8), "name": title, "cover": cover}
            write_whole(self._scratch.note, json.dumps(about))  # Tells the next server that it was lost.
            places = {"kind": "teaching", "index": str(self._index_path), "folder": str(draft)}
            self._latest = about, BackgroundJob(task | places, self._scratch.path, finish)

    def cancel(self, lesson_id: str | None = None) -> None:
        """Stop the latest lesson or, if it has ended, forget it. With the id of another, do nothing."""
        with self._lock:
            about, job = self._latest
            if lesson_id not in (None, about.get("id")):
                return
            if job and job.is_running:
                job.cancel()
            else:
                self._latest = {"status": "none"}, None

    def close(self) -> None:
        """Stop the running lesson because the server is stopping."""
        self._is_closing = True
        self.cancel()
