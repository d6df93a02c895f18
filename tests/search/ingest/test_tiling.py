import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from findspot.boxes import centres, inside
from findspot.media.images import save_image
from findspot.search.ingest.jobs import TILE_PX, tiles
from tests.search.indexes import findings
from tests.search.pictures import background, pasted, scene


@given(st.tuples(st.integers(16, 6000), st.integers(16, 6000)), st.floats(0, 1), st.floats(0, 1))
def test_every_small_object_lies_whole_in_some_tile(size_wh, x, y):
    windows = np.array(tiles(size_wh)).reshape(-1, 4)
    assert (windows >= 0).all() and (windows[:, 2:] <= size_wh).all()
    assert len(np.unique(windows, axis=0)) == len(windows)
    side = np.minimum(64, size_wh)
    corner = (size_wh - side) * (x, y)
    holds = inside(np.array([corner, corner + side]), windows + np.array([0, 0, 1e-6, 1e-6])).all(axis=0)
    assert holds.any() or max(size_wh) <= 1.5 * TILE_PX


def test_tiling_refines_an_index_in_place(indexed, build):
    index, folder = indexed.index, indexed.folder
    save_image(folder / "large.png", pasted(background(7, (1700, 500)), 1, (1400, 250), 200))
    index.update(folder)
    ids = [item.item_id for item in index.items()]
    assert index.update(folder, tile=True).embedded == len(tiles((1700, 500)))
    assert [item.item_id for item in index.items()] == ids
    assert index.update(folder).embedded == 0

    image, box = scene(999, 1)
    (hit,) = [hit for hit in index.search(image, box=box, top=25) if hit.path == "large.png"]
    assert hit.rank <= 7
    assert index.order(image, box=box).tolist() == [
        hit.item_id for hit in index.search(image, box=box, top=99)
    ]
    assert inside(centres(np.array([hit.box])), np.array([[1400, 250, 1600, 450]])).all()
    assert findings(index) == findings(build(folder, tile=True))
