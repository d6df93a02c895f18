"""A constructed model that needs no training, and pictures for it."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from findspot.media.images import save_image
from findspot.spotting.metadata import ModelClass, ModelInfo

RED, BLUE, GREY = (255, 0, 0), (0, 0, 255), (110, 110, 110)


def colour_model(path, object_name="person", area_name="crowd", tile_px=4096):
    """Write a model for which 24 px red squares are objects and blue regions are areas."""
    weights = np.zeros((2, 3, 24, 24), np.float32)
    weights[0] = np.array([1, -0.5, -0.5])[:, None, None] * 8 / (255 * 24 * 24)
    weights[1, :, 8:16, 8:16] = np.array([-0.5, -0.5, 1])[:, None, None] * 8 / (255 * 8 * 8)
    constants = {
        "weights": weights,
        "bias": np.float32([-4, -4]),
        "zero": np.float32(0),
        "side": np.float32(24),
    }
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "weights", "bias"], ["logits"], strides=[8, 8], pads=[8] * 4),
        helper.make_node("Sigmoid", ["logits"], ["heatmap"]),
        helper.make_node("Mul", ["logits", "zero"], ["zeros"]),
        helper.make_node("Add", ["zeros", "side"], ["size"]),
    ]
    graph = helper.make_graph(
        nodes,
        "colours",
        [helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "height", "width", 3])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 2, "h", "w"])
            for name in ("heatmap", "size")
        ],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    classes = (ModelClass(object_name, "object", 0.5, (24, 24)), ModelClass(area_name, "area", 0.5))
    info = ModelInfo(
        classes, stride_px=8, offset_px=4, min_side_px=8, view_px=12, align_px=8, tile_px=tile_px
    )
    helper.set_model_props(model, info.to_metadata())
    path.write_bytes(model.SerializeToString())
    return path


def colour_scene(size_wh=(320, 240), objects=(), areas=()):
    """A grey picture with a red square centred on each xy of ``objects`` and a blue xyxy box per area."""
    image = np.full((size_wh[1], size_wh[0], 3), GREY, np.uint8)
    for x1, y1, x2, y2 in areas:
        image[y1:y2, x1:x2] = BLUE
    for x, y in objects:
        image[max(round(y) - 12, 0) : round(y) + 12, max(round(x) - 12, 0) : round(x) + 12] = RED
    return image


def write_patches(folder, side_px):
    """Class folders with six blue patches of crowd and four grey ones."""
    for number in range(10):
        name, colour = ("crowd", BLUE) if number < 6 else ("background", GREY)
        save_image(folder / name / f"{number}.png", np.full((side_px, side_px, 3), colour, np.uint8))
    return folder
