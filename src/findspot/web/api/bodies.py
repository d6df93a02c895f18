"""What requests may hold. A misspelt key is an error."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from findspot.boxes import Box
from findspot.search.filters import Filters
from findspot.search.index import DEFAULT_TOP
from findspot.search.store.objects import LONGEST_NAME
from findspot.search.subjects import MOST_EXAMPLES
from findspot.web.exports import ExportKind

_LATEST_S = 10**7

Offset = Annotated[int, Query(ge=0, le=10**12)]
Limit = Annotated[int, Query(ge=1, le=500)]
Moment = Annotated[float | None, Query(ge=0, le=_LATEST_S)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ExampleBody(_Body):
    """A box in an item or an upload. In a video, ``time_s`` picks the frame."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    media: str
    box: Box | None = None
    time_s: float | None = Field(None, ge=0, le=_LATEST_S)


class SubjectBody(_Body):
    """What to look for: examples, words or both; or else an object."""

    examples: list[ExampleBody] = Field([], max_length=MOST_EXAMPLES)
    text: str | None = None
    object_id: int | None = None

    def _subjects(self) -> list[bool]:
        """For each way of naming the subject, whether it was used."""
        return [bool(self.examples) or self.text is not None, self.object_id is not None]

    @model_validator(mode="after")
    def _one_or_the_other(self) -> SubjectBody:
        if sum(self._subjects()) != 1:
            raise ValueError("give either examples or object_id, or else text")
        return self


class WhereBody(_Body):
    """The fields of ``findspot.Filters``."""

    folders: list[str] = Field(default=[], max_length=100)
    since: str | None = None
    until: str | None = None
    near: tuple[float, float, float] | None = None
    kind: str | None = None

    def filters(self) -> Filters:
        """As the library takes them."""
        return Filters(self.folders, self.since, self.until, self.near, self.kind)


class ItemsQuery(WhereBody):
    """A page of the collection, in the query string."""

    model_config = ConfigDict(extra="ignore")
    offset: Offset = 0
    limit: Limit = 100
    containing: str = ""


class NarrowedBody(SubjectBody):
    """What to look for, and where."""

    where: WhereBody = WhereBody()


class SearchBody(NarrowedBody):
    """A search. A ``top`` of null gives every yes; ``crops`` adds the examples that the evidence refers to."""

    top: int | None = Field(DEFAULT_TOP, ge=1)
    verify: bool = True
    crops: bool = False


class ExportBody(NarrowedBody):
    """What to hand on. ``objects`` may take the subject's place: their ids, or which of them."""

    objects: Annotated[list[int], Field(max_length=500)] | Literal["all", "kept"] | None = None
    kind: ExportKind

    def _subjects(self) -> list[bool]:
        return [*super()._subjects(), bool(self.objects)]


class SaveBody(SubjectBody):
    """A search to keep as an object."""

    name: str | None = None


class MergeBody(_Body):
    """The objects to merge into another."""

    object_ids: list[int] = Field(min_length=1, max_length=500)


class MemberBody(_Body):
    """One member of an object."""

    item_id: int
    box: Box


class SplitBody(_Body):
    """The members to move to a new object."""

    members: list[MemberBody] = Field(min_length=1)
    name: str | None = None


class LessonBody(SubjectBody):
    """What to teach: a subject, or ``objects`` as a class each. The last three are those of ``findspot.teach``."""

    objects: list[int] = Field([], max_length=500)
    name: str | None = Field(None, max_length=LONGEST_NAME)
    frames: int | None = Field(None, ge=1)
    epochs: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)

    def _subjects(self) -> list[bool]:
        return [*super()._subjects(), bool(self.objects)]


class VerdictBody(_Body):
    """A verdict on one hit of the search named ``query``. Null withdraws it; ``span_s`` is a video hit's."""

    query: str = Field(pattern=r"^[a-z]+:[0-9a-f]+$", max_length=100)
    item_id: int
    box: Box
    accepted: bool | None
    span_s: tuple[float | None, float | None] = (None, None)


class NameBody(_Body):
    """An object's name. Null or a blank takes it away."""

    name: str | None


class DetectorNameBody(_Body):
    """A detector's new name."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]
