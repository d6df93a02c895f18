"""``findspot index``, ``search`` and ``discover``."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from findspot import FindspotError
from findspot.cli.options import parse_example, print_table
from tests.search.pictures import write_photos


def records(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_index_then_search_then_discover(cli, indexed, tmp_path):
    write_photos(indexed.folder, [900], 0)
    (indexed.folder / "broken.jpg").write_text("no picture")
    process = cli("index", "photos")
    assert process.stdout == ""
    assert "broken.jpg" in process.stderr
    assert "25 in the index; 1 added, 1 skipped; 1 embedded" in process.stderr

    box = ",".join(map(str, indexed.boxes["thing0-0.jpg"]))
    outputs = ("--json", "--html", "hits.html", "--csv", "hits.csv")
    hits = records(cli("search", "photos/thing0-0.jpg", "--box", box, "--top", 7, *outputs))
    assert [hit["rank"] for hit in hits] == list(range(1, 8))
    assert all(hit["path"].startswith("thing0") and len(hit["box"]) == 4 for hit in hits)
    assert hits[0].items() >= {"root": str(indexed.folder), "start_s": None, "end_s": None}.items()
    assert len((tmp_path / "hits.csv").read_text().splitlines()) == 8
    assert (tmp_path / "hits.html").read_text().count('class="card hit"') == 7

    objects = records(cli("discover", "--json", "-o", "out", "--name", "1=a=b"))
    assert objects == [found.record() for found in indexed.index.discover()]
    assert {found["id"]: found["name"] for found in objects}[1] == "a=b"
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"index.html", "objects.coco.json"}

    table = cli("search", "--object", objects[0]["id"], "--all").stdout
    assert table.startswith("rank")
    assert objects[0]["members"][0]["path"] in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("index", "absent"), "absent is not a folder"),
        (("search", "a.jpg"), "there is no index"),
        (("search", "a.jpg", "--box", "1,2,3"), "not a box"),
        (("search", "--csv", "a.jpg", "b.jpg"), "--csv takes the file to write"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(cli, tmp_path, arguments, message):
    (line,) = cli(*arguments, ok=False).stderr.strip().splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_searching_imports_neither_torch_nor_ray(indexed):
    script = (
        "import sys, findspot; findspot.Index.open(sys.argv[1]).search(sys.argv[2]);"
        "assert not {'torch', 'timm', 'ray'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, indexed.index.path, indexed.folder / "thing0-0.jpg"], check=True
    )


def test_examples_on_the_command_line():
    example = parse_example(r"C:\a, b.jpg:1,2,3.5,4")
    assert (example.image, example.box) == (Path(r"C:\a, b.jpg"), (1, 2, 3.5, 4))
    assert parse_example(r"C:\a.jpg").box is None
    with pytest.raises(FindspotError, match="not a box"):
        parse_example("a.jpg:1,2")


def test_a_table_keeps_the_spaces_in_names_but_no_control_characters(capsys):
    print_table(["file"], [["Screenshot 9.41\u202fAM.png"], ["\x1b[2J.png"]])
    assert capsys.readouterr().out == "file\nScreenshot 9.41\u202fAM.png\n?[2J.png\n"
