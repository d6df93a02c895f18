import pytest

from findspot.search.store.database import Store
from findspot.search.store.identity import Group, keep_objects, without_repeats

LEFT, RIGHT = (0, 0, 10, 10), (20, 0, 30, 10)


def group(items, box=LEFT):
    return Group(1.0, [(item, box, 1.0) for item in items])


@pytest.mark.parametrize(
    ("named", "new", "expected"),
    [
        pytest.param(None, [], [], id="nothing"),
        pytest.param(None, [group([7, 8, 9]), group(range(1, 7))], [2, 1], id="order swapped"),
        pytest.param(None, [group([1, 2, 3, *range(10, 40)])], [1], id="grown"),
        pytest.param(None, [group([1, 2]), group([3, 4, 5, 6])], [3, 1], id="split"),
        pytest.param(None, [group(range(1, 10))], [1], id="merged"),
        pytest.param(2, [group(range(1, 10))], [2], id="merged with a named one"),
        pytest.param(1, [group(range(1, 7), RIGHT)], [3], id="another thing in the same pictures"),
        pytest.param(2, [group([9, 10, 11])], [3], id="one picture in common"),
    ],
)
def test_ids_follow_the_regions(tmp_path, named, new, expected):
    store = Store(tmp_path, create=True)
    store.sql("PRAGMA foreign_keys = OFF")
    with store.transaction() as db:
        keep_objects(db, [group(range(1, 7)), group([7, 8, 9])])
        db.execute("UPDATE objects SET name = 'kite' WHERE id = ?", (named,))
        keep_objects(db, [Group(-place, found.members) for place, found in enumerate(new)])
    assert [
        row[0] for row in store.sql("SELECT id FROM objects WHERE score NOT NULL ORDER BY score DESC")
    ] == expected


def test_a_region_seen_in_two_tiles_counts_once():
    first = Group(2, [(1, LEFT, 1), (1, (2, 0, 10, 10), 1), (1, RIGHT, 1)])
    second = Group(1, [(1, LEFT, 1), (2, LEFT, 1), (3, LEFT, 1)])
    assert without_repeats([first, second]) == [Group(2, first.members[::2]), Group(1, second.members[1:])]
