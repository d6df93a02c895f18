"""Things as people name them: a query by a label, and a hit or a member by its file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.search.filters import Filters
from findspot.search.results import Hit, Member, Region

if TYPE_CHECKING:
    from findspot.search.index import Index

R = TypeVar("R", bound=Region)
T = TypeVar("T")
_MOST_HITS = 100_000


def labelled(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Values by their labels, of which repeated ones are numbered."""
    result: dict[str, T] = {}
    for number, (label, value) in enumerate(pairs, 1):
        result[f"{label} ({number})" if label in result else label] = value
    return result


def object_queries(
    index: Index, wanted: Iterable[int | str] | None = None, *, kept: bool = False
) -> dict[str, dict[str, Any]]:
    """By its label, the query of each ``wanted`` object; or of all that ``discover`` lists and that can be searched."""
    if wanted is None:
        listed = index.discover(kept=kept)
        found = [one for one in listed if one.members or one.text or index.query_crops(object_id=one.id)]
    else:
        found = list(map(index.object, wanted))
    return labelled((one.label, {"object_id": one.id}) for one in found)


def region_in(regions: Iterable[R], file: PathLike, at_s: float | None = None) -> R | None:
    """The region in a file, given in full or below its root; in a video, the one whose span holds ``at_s``.

    Raises:
        FindspotError: Several files or moments fit.
    """
    given, whole = Path(file), Path(file).resolve()
    found = [
        region
        for region in regions
        if (Path(region.path) == given or whole in (region.file, *region.copies))
        and (at_s is None or (region.start_s or 0) <= at_s < (region.end_s or 0))
    ]
    if len({region.item_id for region in found}) > 1:
        remedy = "give its full path" if len({one.file for one in found}) > 1 else f"give {file}@SECONDS"
        raise FindspotError(f"{file} fits {len(found)} hits: {remedy}")
    return found[0] if found else None


def hit_in(index: Index, query: Mapping[str, Any], file: PathLike, at_s: float | None = None) -> Hit | Member:
    """What a query finds in one file, whatever its rank, or what people have judged there already."""
    object_id = index.object_of(index.key(**query))
    found = None if object_id is None else index.object(object_id)
    judged = [*(member for member in found.members if member.accepted), *found.rejected] if found else []
    if member := region_in(judged, file, at_s):
        return member
    if found and "object_id" in query and (member := region_in(found.members, file, at_s)):
        return member
    hits = index.search(**query, top=_MOST_HITS, where=Filters([file]), verify=at_s is None)
    likely = [hit for hit in hits if hit.verdict != "no"]
    if hit := region_in(likely, file, at_s) or region_in(hits, file, at_s):
        return hit
    raise FindspotError(f"{file} has no hit{'' if at_s is None else f' at {at_s:g} s'}")
