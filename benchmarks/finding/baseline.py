"""The baselines, each one vector a picture compared by cosine: DINOv2's class token, and SigLIP's embedding."""

import time

import numpy as np
import timm
import torch
from PIL import Image

from findspot.backbones.siglip import ImageTower
from findspot.backbones.spec import DEFAULT_BACKBONE
from findspot.discovery.vectors import unit
from findspot.media.images import load_image
from findspot.search.cropping import crop

SIDE_PX = 392
QUERY_SIDE_PX = 224
PRECISION = "float"


def class_token():
    """A function from a picture and a long side to its class token, in eager timm."""
    model = timm.create_model(DEFAULT_BACKBONE, pretrained=True, dynamic_img_size=True).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))

    @torch.inference_mode()
    def token(image, side):
        size = [
            max(1, round(length * side / max(image.shape[:2]) / 14)) * 14 for length in image.shape[1::-1]
        ]
        pixels = torch.from_numpy(np.array(Image.fromarray(image).resize(size, Image.BICUBIC)))
        return model(((pixels / 255 - mean) / std).permute(2, 0, 1)[None])[0].numpy().copy()

    return token


def class_tokens(truth, names):
    """Unit tokens of the pictures and of the query crops, and the seconds that the pictures took."""
    token = class_token()
    queries = [token(crop(load_image(truth.folder / q.image), q.box), QUERY_SIDE_PX) for q in truth.queries]
    started = time.perf_counter()
    pictures = [token(load_image(truth.folder / name), SIDE_PX) for name in names]
    return unit(np.array(pictures)), unit(np.array(queries)), time.perf_counter() - started


def siglip_embeddings(truth, names):
    """The same for SigLIP in float, on whole pictures at 224 px, centred on the collection's mean."""
    tower = ImageTower(PRECISION)
    queries = unit(
        np.array([tower.embed(crop(load_image(truth.folder / q.image), q.box)) for q in truth.queries])
    )
    started = time.perf_counter()
    pictures = unit(np.array([tower.embed(load_image(truth.folder / name)) for name in names]))
    seconds, mean = time.perf_counter() - started, pictures.mean(axis=0)
    return unit(pictures - mean), unit(queries - mean), seconds
