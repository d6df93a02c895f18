import io
import json

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def make(tmp_path_factory):
    """Writes a dataset and returns its folder. None is a 200 x 100 picture; lists and dicts are JSON."""

    def write(files):
        root = tmp_path_factory.mktemp("set")
        for name, content in files.items():
            if content is None or isinstance(content, Image.Image):
                picture, file = content or Image.new("RGB", (200, 100)), io.BytesIO()
                picture.save(file, "PNG" if name.endswith(".png") else "JPEG", exif=picture.getexif())
                content = file.getvalue()
            elif isinstance(content, dict | list):
                content = json.dumps(content, ensure_ascii=False)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return write
