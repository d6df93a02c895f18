import pytest

import findspot
from findspot.demo.tour import run_demo
from findspot.errors import FindspotError


def test_the_demo_writes_a_page_a_model_and_an_index(tmp_path):
    page = run_demo(tmp_path, steps=6).read_text(encoding="utf-8")
    assert "synthetic" in page
    assert page.count("data:image/jpeg") > 20
    assert findspot.Spotter(tmp_path / "coins.onnx").classes == ("coin",)
    # Every fourth scene holds the same thing.
    best = findspot.Index.open(tmp_path / "findspot.index").discover()[0]
    assert len({int(member.path[6:8]) % 4 for member in best.members}) == 1


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(FindspotError, match="holds other files"):
        run_demo(tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
