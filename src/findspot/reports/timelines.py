"""Screen time as CSV, as a picture and as a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from findspot.files import REPORT, Kind, PathLike
from findspot.reports.exports import as_path, as_text, csv_bytes
from findspot.reports.pages import clock, uri_of, write_page
from findspot.search.timeline import ScreenTime, Span

TIMELINE = Kind(
    "a findspot report",
    REPORT.pattern + rb'|(\xef\xbb\xbf)?"subject","root","path",|<svg[^>]* id="findspot-timeline"',
)
Timelines = Mapping[str, Sequence[ScreenTime]]
"""The rows of each object, by what it is called."""

_COLUMNS = (
    *("subject", "root", "path", "duration_s"),
    *("seconds", "share", "spans", "unsure_seconds", "unsure_spans"),
)
_WIDTH, _MARGIN, _ROW = 1000, 16, 46
_YES, _UNSURE, _TRACK = "#1d7a46", "#e8b04a", "#e9e7e1"


def timeline_csv(timelines: Timelines) -> bytes:
    """One row for each object and video. Spans are written as ``3-8.5 s; 20-22 s``."""

    def text(spans: Sequence[Span]) -> str:
        return "; ".join(f"{start:.10g}-{end:.10g} s" for start, end in spans)

    def line(subject: str, row: ScreenTime) -> Sequence[object]:
        video = as_text(subject), as_path(row.root), as_path(row.path), row.duration_s
        return *video, row.seconds, row.share, text(row.spans), row.unsure_seconds, text(row.unsure_spans)

    return csv_bytes(_COLUMNS, (line(subject, row) for subject, rows in timelines.items() for row in rows))


def timeline_svg(timelines: Timelines) -> bytes:
    """A bar for each video that may show each object, with its spans marked."""
    svg = Element(
        "svg", {"id": "findspot-timeline", "xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"}
    )
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    left, right = _MARGIN, _WIDTH - _MARGIN

    def label(x: float, y: float, text: str, size: int = 13, anchor: str = "start") -> None:
        attributes = {"x": str(x), "y": str(y), "font-size": str(size), "text-anchor": anchor}
        shown = text if len(text) <= 90 else f"…{text[-89:]}"
        SubElement(svg, "text", attributes).text = "".join(c if c.isprintable() else "?" for c in shown)

    def bar(x1: float, x2: float, y: float, fill: str) -> None:
        SubElement(
            svg, "rect", x=f"{x1:.1f}", y=str(y), width=f"{max(x2 - x1, 1):.1f}", height="16", fill=fill
        )

    for x, fill, name in ((right - 150, _YES, "yes"), (right - 80, _UNSURE, "unsure")):
        bar(x, x + 16, _MARGIN, fill)
        label(x + 22, _MARGIN + 13, name)
    y = _MARGIN
    for subject, rows in timelines.items():
        seen = [row for row in rows if row.spans or row.unsure_spans]
        label(left, y + 15, f"{subject[:60]}: {sum(row.seconds for row in rows):.1f} s", 17)
        y += 28
        for row in seen:
            label(left, y + 13, row.path)
            label(
                right,
                y + 13,
                f"{row.seconds:.1f} s of {clock(row.duration_s)} ({row.share:.0%})",
                anchor="end",
            )
            bar(left, right, y + 20, _TRACK)
            scale = (right - left) / max(
                row.duration_s, *(end for _, end in row.spans + row.unsure_spans), 1e-3
            )
            for spans, fill in ((row.unsure_spans, _UNSURE), (row.spans, _YES)):
                for start, end in spans:
                    bar(left + start * scale, left + end * scale, y + 20, fill)
            y += _ROW
        if len(seen) < len(rows):
            label(left, y + 13, f"Not found in {len(rows) - len(seen)} of {len(rows)} videos")
            y += 22
        y += 12
    svg.set("viewBox", f"0 0 {_WIDTH} {y + _MARGIN}")
    return tostring(svg, "unicode").encode()


def write_timeline_page(path: PathLike, timelines: Timelines) -> None:
    """One HTML file with the picture, and a table whose spans open the videos."""
    write_page(path, "timeline.html", picture=uri_of("svg+xml", timeline_svg(timelines)), timelines=timelines)
