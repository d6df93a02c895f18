"""Synthetic frames with many small faces among chequered flags."""

import numpy as np

from tests.search.pictures import background, pasted

FACE, FLAG = 2, 1
SIZE_WH = (336, 224)


def crowd(seed):
    """A frame, the boxes of its twelve faces, and those of its three flags."""
    rng = np.random.default_rng([seed, 2])
    image, boxes = background(seed, SIZE_WH), []
    for number, cell in enumerate(rng.permutation(15).tolist()):
        side = int(rng.integers(30, 38))
        x, y = (np.array([cell % 5 * 66, cell // 5 * 74]) + rng.integers(4, 24, 2)).tolist()
        image = pasted(image, FACE if number < 12 else FLAG, (x, y), side)
        boxes.append((x, y, x + side, y + side))
    return image, np.float32(boxes[:12]), np.float32(boxes[12:])
