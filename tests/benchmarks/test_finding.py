"""A seconds-long version of each table of search and discovery, on drawn pictures."""

import pytest

from benchmarks.finding import poster, quality, verdicts
from benchmarks.finding.collection import Embedded
from findspot import Index
from findspot.evaluation.truth import read_truth
from findspot.search.settings import METHODS, IndexSettings
from tests.search.pictures import write_collection
from tests.search.truths import write_truth


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    return write_truth(folder, write_collection(folder / "images", each=4))


@pytest.mark.parametrize("backbone", poster.BACKBONES)
def test_the_posters_table(drawn, backbone):
    settings = IndexSettings(backbone=backbone, side_px=168)
    table, shares, sizes = poster.measure(Embedded(drawn, settings), settings)
    assert set(table) == set(METHODS)
    assert min(min(cells) for cells in table.values()) > 60
    assert shares["OS, as published"] > shares["FS"] > shares["flat"]
    assert sizes["Every part"][0] > sizes["One vector, mac"][0]


def test_verdicts_with_all_photos_three_and_none(drawn, tmp_path):
    with Index.build(drawn / "images", tmp_path / "index", side_px=112, words=False) as index:
        outcomes = list(verdicts.outcomes(index, read_truth(drawn)))
    *cells, recall, with_unsure = verdicts.cells(outcomes)
    assert (*cells, with_unsure) == (3, 0, 3, 100, 100)
    assert recall > 80, "a hit near the bar is yes on one processor and unsure on another"


def test_quality_beside_the_baselines(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.finding.baseline.SIDE_PX", 112)
    monkeypatch.setattr(
        "benchmarks.finding.baseline.PRECISION", "int8"
    )  # The float graph is 340 MB more to make.
    (*baselines, fast), (*_, discovered) = quality.measure(drawn, tmp_path, ["fast"])
    assert {len(row) for row in (*baselines, fast)} == {len(quality.SEARCH)}
    assert [fast[2] == 100 >= row[2] > 50 for row in baselines] == [True, True]
    assert discovered[2] == "3 of 3"
