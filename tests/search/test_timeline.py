from hypothesis import given
from hypothesis import strategies as st

from findspot.search.results import Hit, Item
from findspot.search.timeline import screen_times

FRAME = Item(1, "/footage", "a.mp4", (64, 48), 0, 0, 1)
SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10), st.sampled_from(["yes", "unsure", "no"])))


@given(SPANS, st.sets(st.integers(0, 40), max_size=20))
def test_screen_time_equals_a_count_of_the_seconds_that_pass_the_filters(spans, filtered_out):
    passing = set(range(41)) - filtered_out
    hits = [
        Hit(
            1,
            "/footage",
            "a.mp4",
            (64, 48),
            start,
            start,
            start + length,
            (0, 0, 9, 9),
            1,
            1,
            "",
            False,
            verdict=verdict,
        )
        for start, length, verdict in spans
    ]
    (row,) = screen_times([(FRAME, [(second, second + 1) for second in passing])], hits)
    yes, unsure = (
        {
            second
            for start, length, verdict in spans
            if verdict == wanted
            for second in range(start, start + length)
            if second in passing
        }
        for wanted in ("yes", "unsure")
    )
    for found, expected in ((row.spans, yes), (row.unsure_spans, unsure - yes)):
        assert [second for start, end in found for second in range(start, end)] == sorted(expected)
    share = round(len(yes) / len(passing), 4)
    assert (row.seconds, row.unsure_seconds, row.share) == (len(yes), len(unsure - yes), share)
