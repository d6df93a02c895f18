from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import average_precision_score, f1_score

from findspot.evaluation.detection import (
    UNSCORED,
    area_truth,
    best_threshold,
    class_scores,
    coco_precision,
    match_boxes,
    match_centres,
)
from findspot.labels.dataset import Sample

TRUTH = np.float32([[0, 0, 10, 10], [6, 0, 16, 10]])


@pytest.mark.parametrize(
    ("xy", "expected"),
    [
        ([], []),
        ([(2, 5), (3, 5)], [1, 0]),
        ([(9, 5), (2, 5)], [1, 1]),
        ([(8, 5), (8, 5), (8, 5)], [1, 1, 0]),
        ([(50, 50), (30, 30)], [UNSCORED, 0]),
    ],
)
def test_each_true_box_is_matched_once(xy, expected):
    assert match_centres(np.reshape(xy, (-1, 2)), TRUTH, np.float32([[40, 40, 60, 60]])).tolist() == expected


@given(st.integers(0, 999))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(60).round(1)
    right = rng.random(60) < scores
    threshold = best_threshold(scores, right, right.sum())
    result = class_scores("a", scores, right, right.sum(), threshold, is_area=True)
    assert result.ap == pytest.approx(average_precision_score(right, scores))
    assert result.f1 == pytest.approx(f1_score(right, scores >= threshold))
    assert result.false_alarms == pytest.approx((scores[~right] >= threshold).mean())


def test_missed_objects_lower_ap_and_the_threshold_sits_in_the_gap():
    scores, right = np.array([0.9, 0.8, 0.2]), np.array([True, True, False])
    assert best_threshold(scores, right, 4) == pytest.approx(0.5)
    assert class_scores("a", scores, right, 4, 0.5).ap == 0.5
    assert class_scores("a", scores[:0], right[:0], 4, 0.5).ap == 0


def test_windows_match_counting_heads_one_by_one():
    heads = np.random.default_rng(0).normal(100, 30, (40, 2))
    grid = np.arange(0, 400, 32)
    truth = area_truth(Sample(Path("a"), (400, 400), points={"crowd": heads}), "crowd", grid, grid[:9])
    for (i, j), value in np.ndenumerate(truth):
        count = sum(abs(x - grid[j]) < 64 and abs(y - grid[i]) < 64 for x, y in heads)
        assert value == (1 if count >= 10 else 0 if count == 0 else UNSCORED)
    assert set(truth.ravel()) == {1, 0, UNSCORED}


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_by_overlap_equals_pycocotools(seed):
    rng, judged, truths, found = np.random.default_rng(seed), [], [], []
    for image in range(5):
        corners = rng.uniform(0, 100, (8, 2))
        truth = np.hstack([corners, corners + rng.uniform(10, 40, (8, 2))])
        boxes = truth[rng.integers(8, size=20)] + rng.normal(0, 2, (20, 4))
        scores = np.sort(rng.random(20))[::-1]
        judged.append((scores, match_boxes(boxes, truth[1:], truth[:1])))
        for rows, own, extras in ((truths, truth, [1] + [0] * 7), (found, boxes, scores)):
            for (x1, y1, x2, y2), extra in zip(own, extras, strict=True):
                place = {"image_id": image, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1], "area": 1}
                rows.append(place | {"id": len(rows) + 1, "iscrowd" if rows is truths else "score": extra})
    coco = COCO()
    coco.dataset = {"images": [{"id": n} for n in range(5)], "categories": [{"id": 1}], "annotations": truths}
    coco.createIndex()
    reference = COCOeval(coco, coco.loadRes(found), "bbox")
    reference.evaluate()
    reference.accumulate()
    ours = coco_precision(*map(np.concatenate, zip(*judged, strict=True)), 35)
    np.testing.assert_allclose(ours, reference.eval["precision"][:, :, 0, 0, -1].mean(1), atol=1e-9)


def test_a_weak_class_is_not_given_a_threshold_at_which_most_detections_are_false():
    scores, right = np.linspace(0.45, 0.05, 41), np.r_[True, True, np.arange(39) % 4 == 3]
    for usual in (None, 0.01):
        assert right[scores >= best_threshold(scores, right, 50, usual)].mean() >= 0.5
