"""Teaching again loses no correction, and leaves no frame that nothing refers to."""

import json
import shutil

import numpy as np
import pytest

import findspot
from findspot import FindspotError
from findspot.labels.dataset import Sample
from findspot.media.images import save_image
from findspot.provenance import RECORD
from findspot.spotting.model import model_path
from findspot.teaching.outputs import claimed_lesson
from tests.search.pictures import background


@pytest.fixture
def lesson(tmp_path):
    """Writes a lesson's files from numbered frames, and gives the numbers of the frames that are then there."""

    def write(*numbers):
        samples = []
        for number in numbers:
            save_image(path := tmp_path / "scratch" / f"clip-{number:08}.jpg", background(number))
            samples.append(Sample(path, (224, 168), {"ball": np.float32([[5, 5, 20, 20]])}))
        with claimed_lesson(tmp_path / "t.onnx") as files:
            files.write(model_path("players").read_bytes(), samples, ["ball"], tmp_path / "scratch")
        return sorted(int(frame.stem[-8:]) for frame in files.frames.glob("clip-*"))

    return write


def correct(path):
    labels = json.loads(path.read_bytes())
    labels["annotations"][0]["bbox"][0] += 1
    path.write_text(json.dumps(labels))
    return path.read_bytes()


def test_old_frames_do_not_pile_up(lesson, tmp_path):
    assert lesson(1, 2) == lesson(1, 2) == [1, 2]
    save_image(own := tmp_path / "t.frames" / "mine.jpg", background(9))
    assert lesson(2, 3) == [2, 3]
    assert own.exists()


def test_corrected_labels_stop_a_lesson_before_it_starts(lesson, tmp_path):
    lesson(1, 2)
    corrected = correct(labels := tmp_path / "t.labels.json")
    with pytest.raises(FindspotError, match="has been corrected"):
        lesson(1, 2)
    with pytest.raises(FindspotError, match="has been corrected"):
        findspot.teach("no footage is opened", tmp_path / "t.onnx")
    assert labels.read_bytes() == corrected


def test_labels_that_were_moved_aside_keep_their_frames(lesson, tmp_path):
    lesson(1, 2)
    shutil.move(tmp_path / "t.labels.json", tmp_path / "corrected.json")
    assert lesson(3) == [1, 2, 3]


def test_labels_with_no_record_are_kept_with_their_frames(lesson, tmp_path):
    lesson(1, 2)
    for record in tmp_path.rglob(RECORD):  # As version 0.1 left them.
        record.unlink()
    corrected = correct(tmp_path / "t.labels.json")
    assert lesson(2, 3) == lesson(2, 3) == [1, 2, 3]
    assert (tmp_path / "t.labels.json.1.bak").read_bytes() == corrected
