"""Ground truth for the synthetic collection."""

import json

from findspot.media.images import save_image
from tests.search.pictures import scene


def write_truth(folder, boxes):
    """A query for each thing, and a ``truth.json`` that expects the photos of ``boxes`` under ``images``."""
    queries = []
    for number in range(3):
        image, box = scene(999, number)
        save_image(folder / f"query{number}.png", image)
        positives = [f"images/{name}" for name in boxes if name.startswith(f"thing{number}")]
        queries.append({"image": f"query{number}.png", "box": box, "object": number, "positives": positives})
    listed = {f"images/{name}": [box] for name, box in boxes.items() if box}
    (folder / "truth.json").write_text(json.dumps({"queries": queries, "boxes": listed}))
    return folder
