"""Feature saliency (FS): what stands out in one picture, judged from its features alone."""

from __future__ import annotations

import numpy as np

from findspot.discovery.parts import Parts
from findspot.discovery.pooling import is_signed
from findspot.discovery.vectors import peak_one, unit


def crow_channel_weights(activations: np.ndarray) -> np.ndarray:
    """CroW's weights (Kalantidis et al., 2016) for h x w x c activations: rarely active channels count most."""
    active = (activations > 0).mean(axis=(0, 1), dtype=np.float32) + 1e-6
    return np.log(active.sum() / active)


def crow_saliency(activations: np.ndarray) -> np.ndarray:
    """The published FS of non-negative activations, h x w in 0..1. Scaling to the peak stands in for its L2 norm."""
    return peak_one(np.sqrt(activations @ crow_channel_weights(activations)))


def token_saliency(parts: Parts) -> np.ndarray:
    """FS of signed, dense features, where sparsity says nothing: h x w in 0..1.

    The geometric mean of a cell's likeness to the whole picture and its unlikeness to the border.
    A cue that is the same everywhere, as the first is without a class token, is left out.
    """
    vectors, labels = unit(parts.vectors), parts.labels
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    like, unlike = vectors @ unit(parts.whole), -vectors @ vectors[border].mean(axis=0)
    cues = [cue - cue.min() if np.ptp(cue) > 1e-6 else np.ones_like(cue) for cue in (like, unlike)]
    return peak_one(np.sqrt(cues[0] * cues[1]))[labels]


def feature_saliency(parts: Parts) -> np.ndarray:
    """FS by whichever rule suits the features."""
    return token_saliency(parts) if is_signed(parts.vectors) else crow_saliency(parts.cells)
