import pytest

from findspot import FindspotError
from findspot.cli.classes import parse_classes, show_scores
from findspot.evaluation.detection import ClassScores


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], None),
        (["car, bus"], {"car": ["car"], "bus": ["bus"]}),
        (["car=van,truck", "car"], {"car": ["van", "truck", "car"]}),
    ],
)
def test_options_add_up(options, expected):
    assert parse_classes(options) == expected


@pytest.mark.parametrize("option", ["", "car=,"])
def test_an_empty_choice_is_not_taken_for_every_class(option):
    with pytest.raises(FindspotError, match="--class is"):
        parse_classes([option])


def test_a_class_with_nothing_to_find_shows_no_score(capsys):
    show_scores([ClassScores("bus", 0, 0, 0.3, 0, 0, 0)], as_json=False)
    assert capsys.readouterr().out.splitlines()[1].split() == ["bus", "0", "0.300"]
