"""The folder of models converted to ONNX. Each is made once, and checked against its checksum on every use."""

from __future__ import annotations

import importlib
import logging
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from findspot.backbones.spec import FLOAT, INT8
from findspot.errors import FindspotError
from findspot.files import write_whole
from findspot.provenance import content_hash, ordinary
from findspot.runtime import open_session

log = logging.getLogger(__name__)
_ENDINGS = {INT8: "cpu.1.onnx", FLOAT: "gpu.1.onnx"}
_LOST_BLOCK = bytes(4096)


def converted_file(name: str, precision: str, converter: str, source: str) -> Path:
    """The sound ONNX file of a model under ``FINDSPOT_CACHE``. A damaged one stays until a new one replaces it.

    Args:
        name: identifies the model, and names its file.
        converter: a module whose ``convert(source, precision)`` gives the file's bytes.
    """
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("FINDSPOT_CACHE") or user_cache / "findspot")
    path = folder / ".".join([re.sub(r"[^\w.-]", "_", name), _ENDINGS[precision]])
    if not _is_sound(path):
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_sound(path):
                state = f"{path} is damaged. " if path.exists() else ""
                log.info("%sPreparing the backbone %s; this happens once", state, source)
                if reason := _convert_apart(converter, source, precision, path):
                    raise FindspotError(f"{state}cannot prepare the backbone {source}: {reason}")
    return path


def _is_sound(path: Path) -> bool:
    """Whether the file matches its checksum. One that has none gets it, if it loads and holds no zeroed block."""
    record = ordinary(path.with_suffix(".sha256"))
    if not ordinary(path).exists():
        return False
    if record.exists():
        return record.read_bytes() == content_hash(path).hex().encode()
    content = path.read_bytes()
    if _LOST_BLOCK in content:
        return False
    try:
        open_session(content, threads=1, gpu=False)
    except Exception:  # ONNX Runtime's errors share no narrower base.
        return False
    with suppress(OSError, FindspotError):  # A read-only folder is checked this way each time.
        write_whole(record, content_hash(path).hex())
    return True


def _convert_apart(converter: str, source: str, precision: str, path: Path) -> str | None:
    """Convert in another process, as torch holds a gigabyte and crashes beside faiss on macOS; why it failed."""
    command = [sys.executable, "-m", __name__, converter, source, precision, str(path)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if not process.returncode:
        return None
    return (process.stderr.strip().splitlines() or [f"exit status {process.returncode}"])[-1]


def _convert(converter: str, source: str, precision: str, path: Path) -> None:
    write_whole(path, importlib.import_module(converter).convert(source, precision))
    write_whole(path.with_suffix(".sha256"), content_hash(path).hex())


if __name__ == "__main__":
    try:
        _convert(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    except Exception as failure:  # The parent shows the last line as the reason.
        sys.exit(" ".join(str(failure).split())[:300])
