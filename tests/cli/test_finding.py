"""``findspot index``, ``search`` and ``discover``."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from findspot import FindspotError
from findspot.cli.finding.arguments import parse_place
from findspot.cli.main import build_app
from findspot.cli.options import print_table
from findspot.media.images import save_image
from tests.search.pictures import scene, write_clip, write_photos


def records(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in this process, which is quicker than ``cli``."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(
        build_app(words[:1]), list(map(str, words)), catch_exceptions=False
    )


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
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"index.html", "objects.coco.json"}

    table = cli("search", "--object", objects[0]["id"]).stdout
    assert table.startswith("rank")
    assert objects[0]["members"][0]["path"] in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("index", "absent"), "absent is not a folder"),
        (("search", "a.jpg"), "there is no index"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(cli, tmp_path, arguments, message):
    (line,) = cli(*arguments, ok=False).stderr.strip().splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ("search", "--object", 1, "--csv", "site/index.html"),
        ("search", "--object", 1, "--html", "site/objects.coco.json"),
        ("search", "--csv", "photos/thing0-0.jpg", "photos/thing0-1.jpg"),
        ("timeline", "--csv", "site/index.html"),
        ("timeline", "--picture", "site/logo.svg"),
        ("discover", "-o", "site", "--name", "1=kite"),
    ],
)
def test_a_report_replaces_nothing_but_a_report(run, indexed, tmp_path, arguments):
    (tmp_path / "site").mkdir()
    for name in ("index.html", "objects.coco.json", "logo.svg"):
        (tmp_path / "site" / name).write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    with pytest.raises(FindspotError, match="is kept"):
        run(*arguments)
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before


def test_a_legacy_console_encoding_does_not_cost_the_csv(indexed, tmp_path):
    (indexed.folder / "thing0-0.jpg").rename(indexed.folder / "写真.jpg")
    indexed.index.update(indexed.folder)
    command = [
        sys.executable,
        "-m",
        "findspot",
        "search",
        "photos/写真.jpg",
        "--top",
        "1",
        "--csv",
        "hits.csv",
    ]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, check=True)
    assert "写真.jpg" in (tmp_path / "hits.csv").read_text("utf-8-sig")


def test_with_no_sure_hit_the_command_says_so_and_shows_the_closest(run, indexed, tmp_path):
    save_image(tmp_path / "grey.png", scene(0)[0] * 0 + 128)
    result = run("search", "grey.png", "--all", "--html", "hits.html", "--csv", "hits.csv")
    assert "grey.png: no sure hit" in result.stderr
    assert len(result.stdout.splitlines()) == 6 and " yes " not in result.stdout
    page = (tmp_path / "hits.html").read_text()
    assert "No sure hit" in page and page.count('class="card hit"') == 5
    assert len((tmp_path / "hits.csv").read_text().splitlines()) == 1
    assert run("search", "grey.png", "--paths").stdout == ""


def test_from_words_and_a_box_to_a_reviewed_object_its_timeline_and_its_crops(
    run, backbone_loaded_once, tmp_path
):
    folder = tmp_path / "photos"
    boxes = write_photos(folder, range(200, 203), 2) | write_photos(folder, range(2), 1)
    write_clip(folder / "show.mp4", [scene(60 + n, 2 if n == 1 else 1)[0] for n in range(3)], rate=0.5)
    run("index", "photos", "--preset", "fast")
    (first,) = records(
        run("search", "--text", "a yellow smiley face", "--kind", "photo", "--top", 1, "--json")
    )
    assert first["path"].startswith("thing2")
    box = ",".join(map(str, boxes[first["path"]]))
    others = sorted({name for name in boxes if name.startswith("thing2")} - {first["path"]})
    review = ("--reject", others[0], "--accept", f"{others[1]}:10,20,60,50", "--accept", "show.mp4@3")
    run("search", folder / first["path"], "--box", box, "--save", "smiley", *review, "--top", 1)

    (folder / others[0]).rename(folder / "renamed.jpg")
    write_photos(folder, [300])
    run("index", "photos")
    (kept,) = records(run("discover", "--kept", "--json"))
    assert (kept["name"], [one["path"] for one in kept["rejected"]]) == ("smiley", ["renamed.jpg"])
    assert [(one["path"], one["start_s"]) for one in kept["members"]] == [(others[1], None), ("show.mp4", 2)]
    assert kept["members"][0]["box"] == [10, 20, 60, 50]

    reports = ("--csv", "time.csv", "--picture", "time.svg", "--html", "time.html")
    (row,) = records(run("timeline", "--object", "smiley", "--json", *reports))
    assert (row["path"], row["seconds"], row["share"], row["spans"]) == ("show.mp4", 2, 0.3333, [[2, 4]])
    (line,) = csv.DictReader((tmp_path / "time.csv").read_text("utf-8-sig").splitlines())
    assert (line["subject"], line["spans"]) == ("smiley", "2-4 s")
    assert records(run("timeline", "--kept", "--json")) == [row]
    assert "smiley: 2.0 s" in (tmp_path / "time.svg").read_text()

    paths = run("search", "--object", "smiley", "--paths", "--crops", "crops").stdout.splitlines()
    assert {str(folder / others[1]), str(folder / "show.mp4")} <= set(paths)
    assert not any("renamed" in path or "thing1" in path for path in paths)
    assert len(list((tmp_path / "crops").glob("*.jpg"))) == len(paths)
    assert "with 3 verdicts" in run("info").stdout


def test_objects_are_edited_and_searched_several_at_a_time(run, indexed):
    one, two, three = indexed.index.discover(top=3)
    with pytest.raises(FindspotError, match="no object 'kite'"):
        run("discover", "--delete", one.id, "--delete", "kite")
    edits = ("--name", f"{one.id}=both", "--merge", f"{one.id}={two.id}", "--delete", three.id)
    both, part = records(
        run("discover", *edits, "--split", f"{one.id}={one.members[0].path}", "--kept", "--json")
    )
    assert (both["name"], len(both["members"])) == ("both", len(one.members + two.members) - 1)
    assert [member["path"] for member in part["members"]] == [one.members[0].path]
    hits = records(run("search", "--object", "both", "--object", part["id"], "--top", 2, "--json"))
    assert [hit["subject"] for hit in hits] == ["both"] * 2 + [f"object {part['id']}"] * 2


def test_searching_imports_neither_torch_nor_ray(indexed):
    script = (
        "import sys, findspot; findspot.Index.open(sys.argv[1]).search(sys.argv[2]);"
        "assert not {'torch', 'timm', 'ray'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, indexed.index.path, indexed.folder / "thing0-0.jpg"], check=True
    )


def test_examples_on_the_command_line():
    example = parse_place(r"C:\a, b.jpg:1,2,3.5,4")
    assert (example.image, example.box) == (Path(r"C:\a, b.jpg"), (1, 2, 3.5, 4))
    assert parse_place(r"C:\a.jpg").box is None
    with pytest.raises(FindspotError, match="not a box"):
        parse_place("a.jpg:1,2")


def test_a_table_keeps_the_spaces_in_names_but_no_control_characters(capsys):
    print_table(["file"], [["Screenshot 9.41\u202fAM.png"], ["\x1b[2J.png"]])
    assert capsys.readouterr().out == "file\nScreenshot 9.41\u202fAM.png\n?[2J.png\n"
