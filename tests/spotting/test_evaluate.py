import pytest

from findspot import FindspotError, score_model
from findspot.media.images import save_image
from tests.models import colour_model, colour_scene, write_patches


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "m.onnx")


def labelled(folder, text):
    save_image(folder / "a.png", colour_scene(objects=[(160, 120)]))
    (folder / "a.txt").write_text(text)
    return folder


@pytest.mark.parametrize("side_px", [24, 32, 128])
def test_patches_of_an_area_are_scored_once_each(tmp_path, model, side_px):
    (score,) = score_model(model, write_patches(tmp_path / "patches", side_px))
    assert (score.truths, score.ap, score.f1, score.false_alarms) == (6, 1, 1, 0)


def test_the_models_classes_are_named_in_any_letter_case(tmp_path, model):
    (score,) = score_model(model, labelled(tmp_path / "set", "0 0.5 0.5 0.1 0.1"), classes={"Person": ["0"]})
    assert (score.name, score.f1) == ("person", 1)


def test_head_points_cannot_score_objects(tmp_path, model):
    with pytest.raises(FindspotError, match="head points"):
        score_model(model, labelled(tmp_path / "set", "160,120"), classes={"person": ["crowd"]})


def test_an_outline_through_the_grid_costs_a_perfect_model_nothing(tmp_path, model):
    save_image(tmp_path / "set" / "a.png", colour_scene((256, 256), areas=[(96, 128, 256, 256)]))
    (tmp_path / "set" / "a.txt").write_text("0 0.375 0.5 1 0.5 1 1 0.375 1")
    (score,) = score_model(model, tmp_path / "set", classes={"crowd": ["0"]})
    assert (score.truths, score.f1) == (12, 1)


def test_a_label_that_is_declared_but_marks_nothing_pairs_with_no_class(tmp_path, model):
    folder = labelled(tmp_path / "set", "1 0.5 0.5 0.1 0.1")
    (folder / "classes.txt").write_text("person\nwalker\n")
    with pytest.raises(FindspotError, match="labels walker: pair them"):
        score_model(model, folder)
