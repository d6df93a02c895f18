"""Naming each source's outputs so that none takes the place of an input or of another output."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from findspot.files import caseless, numbered

_MARK = ".spot"
_LONGEST_STEM_BYTES = 200


def output_stems(folder: Path, wanted: Mapping[str, Path], inputs: Iterable[Path]) -> dict[str, Path]:
    """Where each source's outputs go: its ``wanted`` relative path, numbered if that is taken."""
    taken = {
        caseless(path.with_suffix("")) for path in map(Path.resolve, inputs) if path.stem.endswith(_MARK)
    }
    untried: dict[Path, Iterator[str]] = {}
    stems, root = {}, folder.resolve()
    for source, path in wanted.items():
        short = path.name.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")
        choices = (path.with_name(name + _MARK) for name in untried.setdefault(path, numbered(short)))
        stem = next(one for one in choices if caseless(root / one) not in taken)
        taken.add(caseless(root / stem))
        stems[source] = folder / stem
    return stems


def recording_name(folder: Path, source: str) -> Path:
    """A live source's name and the time. A flight cannot be flown again, so no earlier name is reused."""
    words = re.findall(r"[^\W_]+", source.split("://")[-1].split("?")[0])
    name = f"{'-'.join(words)[:60] or 'live'}-{time.strftime('%Y%m%d-%H%M%S')}"
    return Path(next(one for one in numbered(name) if not (folder / f"{one}{_MARK}.jsonl").exists()))
