import numpy as np

from findspot.boxes import paired_iou
from findspot.teaching.box_regression import BoxRegressor
from findspot.teaching.examples import ExampleBox
from findspot.training.settings import Settings
from tests.teaching.crowds import crowd


def test_loose_boxes_in_another_picture_come_closer_to_the_truth():
    image, faces, _ = crowd(0)
    regressor = BoxRegressor([ExampleBox(image, box) for box in faces[:3]], 60, Settings(), lambda done: None)
    other, faces, _ = crowd(1)
    loose = faces + (faces[:, 2:3] - faces[:, :1]) * [-0.05, -0.25, 0.3, 0.05]
    before, after = (np.median(paired_iou(it, faces)) for it in (loose, regressor.corrected(other, loose)))
    assert before < 0.6 < 0.7 < after
