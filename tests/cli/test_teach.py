import json

import findspot
from tests.search.pictures import write_photos


def test_teach_writes_a_model_labels_to_train_on_and_a_sheet(cli, tmp_path):
    boxes = write_photos(tmp_path / "photos", range(6), 0) | write_photos(tmp_path / "photos", range(10, 16))
    example = "photos/thing0-0.jpg:" + ",".join(map(str, boxes["thing0-0.jpg"]))
    process = cli(
        "teach", "photos", "-o", "m.onnx", "--example", example, "--name", "<b>all", "--steps", 2, "--json"
    )
    written = json.loads(process.stdout)
    assert (written["class"], written["objects"]) == ("<b>all", 6)
    assert (tmp_path / written["model"]).is_file()

    sheet = (tmp_path / written["sheet"]).read_text(encoding="utf-8")
    assert "&lt;b&gt;all" in sheet
    assert "<b>" not in sheet
    assert sheet.count('alt="thing0-') == 12
    assert 'alt="plain-' not in sheet

    assert (
        findspot.train(tmp_path / written["labels"], tmp_path / "again.onnx", steps=1).scores[0].name
        == "<b>all"
    )


def test_an_object_needs_an_index(cli):
    assert "findspot.index" in cli("teach", ".", "-o", "m.onnx", "--object", 1, ok=False).stderr
