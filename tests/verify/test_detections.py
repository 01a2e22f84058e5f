import numpy as np

from halfpixel._verify.detections import aligned

BOXES = np.random.default_rng(0).random((1, 5, 4), np.float32)
CLASSES, SCORES = np.float32([[3, 1, 4, 1, 5]]), np.float32([[0.9, 0.5, 0.0179133, 0.017913274, 0.01]])
SWAP = [0, 1, 3, 2, 4]


def test_detections_whose_scores_nearly_tie_may_swap():
    boxes, classes, _ = aligned([BOXES[:, SWAP], CLASSES[:, SWAP], SCORES], [BOXES, CLASSES, SCORES])
    assert np.array_equal(boxes, BOXES) and np.array_equal(classes, CLASSES)


def test_a_box_with_another_s_class_stays_wrong():
    boxes, classes, _ = aligned([BOXES[:, SWAP], CLASSES, SCORES], [BOXES, CLASSES, SCORES])
    assert not (np.array_equal(boxes, BOXES) and np.array_equal(classes, CLASSES))


def test_scores_out_of_order_stay_wrong():
    *_, scores = aligned([x[:, ::-1] for x in (BOXES, CLASSES, SCORES)], [BOXES, CLASSES, SCORES])
    assert not np.array_equal(scores, SCORES)
