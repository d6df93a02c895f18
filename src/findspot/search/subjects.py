"""What a search looks for, and the object under which people's judgements of it are kept."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from findspot.boxes import Box
from findspot.errors import FindspotError, UnreadableFileError
from findspot.media.folders import is_video
from findspot.media.images import load_image, shrunk
from findspot.media.stills import Still
from findspot.provenance import content_hash
from findspot.search.cropping import checked_box, crop
from findspot.search.filters import Filters
from findspot.search.ingest.roots import local_path
from findspot.search.request import Request
from findspot.search.results import Example, Member, object_key
from findspot.search.store import edits, judgements, objects
from findspot.search.store.database import Store
from findspot.search.store.edits import SavedExample
from findspot.search.store.items import Selection, one_item, photo_with

MOST_EXAMPLES = 100
LONGEST_TEXT = 500
_OBJECT_VIEWS = 12
"""How many of an object's examples, and of its members, a search starts from."""
_LONGEST_CROP_PX = 1024
_REMEMBERED = 32


@dataclass(frozen=True)
class Subject:
    """Examples and words, or an object. ``key`` names it, and the rest is as in ``Request``."""

    key: str
    examples: Sequence[Example] = ()
    members: Sequence[Member] = ()
    text: str | None = None
    to_save: Sequence[SavedExample] = ()


def crop_of(picture: Callable[[int], np.ndarray], example: Example) -> np.ndarray | None:
    """The pixels of an example; None if its original is out of reach."""
    image: Any = example.image
    try:
        return crop(image if isinstance(image, np.ndarray) else picture(image), example.box)
    except UnreadableFileError:
        return None


class Subjects:
    """Reads queries, and remembers the latest so that a first judgement can save one. Safe across threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: OrderedDict[str, Subject] = OrderedDict()
        self._turn = threading.Lock()

    def of(
        self,
        image: Any = None,
        *,
        box: Box | None = None,
        at_s: float | None = None,
        object_id: int | str | None = None,
        text: str | None = None,
    ) -> Subject:
        """The subject that the arguments of ``Index.search`` describe."""
        several = isinstance(image, list | tuple)
        if (image is None and text is None) == (object_id is None):
            raise FindspotError("a search needs either a picture or an object's id, and not both; or words")
        if (box is not None or at_s is not None) and (image is None or several or isinstance(image, Example)):
            raise FindspotError(
                "a box or a time goes with one picture; of several examples, each has its own"
            )
        if object_id is not None:
            return self._of_object(object_id)
        given = [] if image is None else image if several else [image]
        if image is not None and not 0 < len(given) <= MOST_EXAMPLES:
            raise FindspotError(f"a search takes 1 to {MOST_EXAMPLES} examples, not {len(given)}")
        subject = self._of_examples(
            [one if isinstance(one, Example) else Example(one, box, at_s) for one in given],
            None if text is None else _checked_text(text),
        )
        with self._turn:
            self._recent[subject.key] = replace(subject, examples=())
            self._recent.move_to_end(subject.key)
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        if judgements.verdicts(self._store, subject.key):
            # Judged by release 0.1.0, or through an Index that had not seen the examples.
            with suppress(FindspotError):  # A read-only index still applies them to this very search.
                self.save(subject.key)
        owner = self.object_of(subject.key)
        is_variant = owner and not edits.saved_as(self._store, subject.key) and not subject.text
        if owner and is_variant and all(owner in edits.owners(self._store, one) for one in subject.to_save):
            # Its own key would mean nothing to a process that had not seen the examples.
            return replace(subject, key=object_key(owner))
        return subject

    def request(self, subject: Subject, filters: Filters | None) -> Request:
        """A subject with its judgements and filters."""
        if not (subject.examples or subject.members or subject.text):
            raise FindspotError(
                f"{subject.key.replace(':', ' ')} has no appearance left to search by: withdraw a rejection, "
                "or bring back its files"
            )
        selection, kept_under = Selection(self._store, filters), self.judged_under(subject.key)
        return Request(
            *(subject.key, selection.files, subject.examples, subject.members, subject.text),
            judgements=judgements.verdicts(self._store, kept_under),
            rejected=judgements.covered_items(self._store, kept_under, accepted=False).keys(),
            within=selection.item_ids(),
        )

    def object_of(self, key: str) -> int | None:
        """The object that a search is for, was saved as, or shares an example with."""
        if not re.fullmatch(r"object:[0-9]{1,24}|(examples|text):[0-9a-f]{1,24}", key):
            raise FindspotError("a verdict needs the query of the hit that it is about")
        if key.startswith("object:"):
            return objects.resolve(self._store, int(key.partition(":")[2]))
        subject = self._recent.get(key)
        return edits.saved_as(self._store, key) or edits.likeliest_owner(
            self._store, subject.to_save if subject else ()
        )

    def judged_under(self, key: str) -> str:
        """The key that holds a search's judgements."""
        object_id = self.object_of(key)
        return key if object_id is None else object_key(object_id)

    def save(self, key: str, name: str | None = None) -> int | None:
        """Keep a search as an object, if its examples are known. Under a name that is taken, it joins that object."""
        store, name, subject = self._store, objects.checked_name(name), self._recent.get(key)
        with store.transaction():
            object_id = self.object_of(key)
            namesake = (
                objects.resolve(store, objects.named(store, name)[0])
                if name and objects.named(store, name)
                else None
            )
            if subject:
                object_id = object_id or namesake or edits.new_object(store)
                edits.save_search(store, object_id, key, subject.to_save, subject.text)
            if name and object_id and object_id != namesake:
                if own := objects.one_object(store, object_id).name:
                    raise FindspotError(
                        f"this is saved already, as {own!r} (object {object_id}): rename that instead"
                    )
                if namesake:
                    edits.merge(store, namesake, object_id)
                    return namesake
                edits.rename(store, object_id, name)
        return object_id

    def _of_object(self, wanted: int | str) -> Subject:
        found = objects.one_object(self._store, wanted)
        examples = []
        for saved in edits.examples_of(self._store, found.id, _OBJECT_VIEWS):
            if saved.crop is not None:
                whole = (0.0, 0.0, float(saved.crop.shape[1]), float(saved.crop.shape[0]))
                examples.append(Example(saved.crop, whole if saved.boxed else None))
            elif saved.item_id is not None:
                with suppress(FindspotError):  # Its file has gone since.
                    examples += self._of_examples([Example(saved.item_id, saved.box)], None).examples
        return Subject(found.query, examples, found.members[:_OBJECT_VIEWS], found.text)

    def _of_examples(self, given: Sequence[Example], text: str | None) -> Subject:
        load: Callable[..., Any] = cache(self._load)  # Ten boxes in one picture decode it once.
        examples, to_save, names = [], [], []
        for one in given:
            is_named = isinstance(one.image, str | os.PathLike | int | np.integer)
            item_id, image, size_wh = (load if is_named else self._load)(one.image, one.time_s)
            box = (
                checked_box(one.box, size_wh)
                if one.box is not None
                else (0.0, 0.0, float(size_wh[0]), float(size_wh[1]))
            )
            if image is None:
                examples.append(Example(item_id, box))
                to_save.append(SavedExample(item_id, None, box, one.box is not None, None))
                names.append(repr((item_id, box)).encode())
            else:
                pixels = np.ascontiguousarray(crop(image, box))
                time_s = one.time_s if item_id is None else one_item(self._store, item_id).time_s
                examples.append(Example(image, None if one.box is None else box, time_s))
                kept = shrunk(pixels, _LONGEST_CROP_PX)
                to_save.append(SavedExample(item_id, _picture_hash(image), box, one.box is not None, kept))
                names.append(hashlib.sha256(pixels.data).digest())
        digest = hashlib.sha256(b"".join(sorted(names)) + (text or "").casefold().encode()).hexdigest()
        return Subject(f"{'examples' if given else 'text'}:{digest[:24]}", examples, (), text, to_save)

    def _load(self, source: Any, time_s: float | None) -> tuple[Any, np.ndarray | None, tuple[int, int]]:
        """A picture's item if it is indexed, its pixels if they can be reached, and its size."""
        item_id = None
        if isinstance(source, str | os.PathLike) and is_video(local_path(source)):
            if time_s is None or not 0 <= time_s < np.inf:
                raise FindspotError(f"{source} is a video: say at which second it shows the object")
            image = Still(Path(source), time_s).load()
        elif time_s is not None:
            raise FindspotError("a time goes with a video file, and this example is a picture")
        elif isinstance(source, int | np.integer):
            item = one_item(self._store, int(source))
            try:
                item_id, image = item.item_id, Still(item.file, item.time_s).load()
            except UnreadableFileError:
                return item.item_id, None, item.size_wh
        else:
            image = load_image(source)
            if isinstance(source, str | os.PathLike):
                item_id = photo_with(self._store, content_hash(Path(source)))
        return item_id, image, (image.shape[1], image.shape[0])


def _checked_text(text: str) -> str:
    words = " ".join(text.encode(errors="replace").decode().split())
    if not 0 < len(words) <= LONGEST_TEXT:
        raise FindspotError(f"a search by words takes 1 to {LONGEST_TEXT} characters, not {len(words)}")
    return words


def _picture_hash(image: np.ndarray) -> bytes:
    """Of at most a megapixel or so, evenly spread: hashing all of a large photo would slow every search."""
    step = max(image.shape[:2]) // 1024 + 1
    return hashlib.sha256(repr(image.shape).encode() + image[::step, ::step].tobytes()).digest()
