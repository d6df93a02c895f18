"""SigLIP (Zhai et al., ICCV 2023), which embeds pictures and words in one space. It runs without torch."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from findspot.backbones.converted import converted_file
from findspot.backbones.spec import FLOAT
from findspot.discovery.vectors import unit
from findspot.errors import FindspotError, needs_extra
from findspot.runtime import open_session

SIGLIP = "google/siglip-base-patch16-224"
SIDE_PX = 224
"""The side of the squares that it was trained on."""
TEXT_TOKENS = 64
WIDTH, TELLING_WIDTH = 768, 384
WORD_AXES = Path(__file__).with_name("word_axes.npy")
KINDS = Path(__file__).with_name("kinds.npz")
_PADDING = 1


def siglip_path(part: str, precision: str) -> Path:
    """The ONNX file of the ``image`` tower, its pooling ``head`` or the ``text`` tower."""
    source = f"{SIGLIP}:{part}"
    return converted_file(source, precision, "findspot.backbones.siglip_conversion", source)


@cache
def _word_axes() -> np.ndarray:
    return np.load(WORD_AXES).astype(np.float32)


def on_word_axes(embeddings: np.ndarray) -> np.ndarray:
    """Embeddings of either tower as unit vectors, rotated so that ``telling`` is a slice. Cosines are unchanged.

    The axes are the principal components of 1,500 embedded words. ``benchmarks.finding.word_axes`` makes them.
    """
    return unit(embeddings @ _word_axes())


def telling(embeddings: np.ndarray) -> np.ndarray:
    """Vectors of ``on_word_axes``, on just the axes that tell one particular thing from another.

    That drops what all pictures share, much of their style, and the broad kinds that lookalikes have in common.
    It needs no statistics of pictures, so a cosine means the same in every collection.
    """
    return unit(embeddings[..., :TELLING_WIDTH])


def ordinariness(embedding: np.ndarray) -> float:
    """How much better a ``telling`` vector fits a kind such as "a boat" than one such as "a logo" or "a landmark".

    SigLIP knows which logo it sees, but of a boat it knows little more than that it is one.
    ``benchmarks.finding.kinds`` lists and embeds the kinds.
    """
    with np.load(KINDS) as kinds:
        return float((kinds["ordinary"] @ embedding).max() - (kinds["marked"] @ embedding).max())


class ImageTower:
    """Embeds pictures, whole or in regions. Safe across threads."""

    def __init__(self, precision: str, *, threads: int | None = None) -> None:
        self._tower, self._head = (
            open_session(siglip_path(part, precision), threads=threads, gpu=precision == FLOAT)
            for part in ("image", "head")
        )

    def tokens(self, image: np.ndarray, side_px: int = SIDE_PX) -> np.ndarray:
        """The h x w x c patch tokens of an RGB uint8 picture, squeezed into a square as in training."""
        square = Image.fromarray(image).resize((side_px, side_px), Image.Resampling.BICUBIC, reducing_gap=3)
        return self._tower.run(None, {"image": np.asarray(square)})[0]

    def embed(self, image: np.ndarray) -> np.ndarray:
        """The embedding of a whole picture, not normalised."""
        tokens = self.tokens(image)
        return self.pool(tokens, np.ones((1, *tokens.shape[:2]), bool))[0]

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """R x c embeddings, not normalised: the model's attention pooling within each of R x h x w masks."""
        inputs = {"tokens": tokens.reshape(-1, tokens.shape[-1]), "masks": masks.reshape(len(masks), -1)}
        return self._head.run(None, inputs)[0]


class TextTower:
    """Embeds words. Safe across threads."""

    def __init__(self, precision: str, *, threads: int | None = None) -> None:
        with needs_extra("find"):
            from tokenizers import Tokenizer

        self._tower = open_session(siglip_path("text", precision), threads=threads, gpu=precision == FLOAT)
        self._tokenizer = Tokenizer.from_str(
            self._tower.get_modelmeta().custom_metadata_map["tokenizer"]
        ).compile()

    def embed(self, text: str) -> np.ndarray:
        """The embedding of a short English text, not normalised."""
        ids = list(self._tokenizer.encode(text).ids)
        if not any(map(str.isalnum, text)):
            raise FindspotError(f"cannot search for {text[:80]!r}: describe it in English words")
        if len(ids) > TEXT_TOKENS:
            raise FindspotError(f"{text[:40]!r}... is too long to search for: use up to about 40 words")
        padded = np.array([ids + [_PADDING] * (TEXT_TOKENS - len(ids))], np.int64)
        return self._tower.run(None, {"ids": padded})[0]
