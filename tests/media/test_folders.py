import pytest

from findspot.errors import FindspotError
from findspot.media.folders import is_image, is_video, make_writable, media_files


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_empty_and_missing_folders(tmp_path):
    assert media_files(tmp_path) == []
    with pytest.raises(FindspotError, match="gone: cannot be listed"):
        media_files(tmp_path / "gone")


def test_finds_media_in_order_and_skips_junk(tmp_path):
    wanted = touch(tmp_path, "a/b/é.JPEG", "a.png", "album.jpg/c.MOV", "z.heic")
    touch(tmp_path, "._a.png", ".cache/x.jpg", "__MACOSX/a.png", "a/@eaDir/x.jpg", "notes.txt", "jpg")
    assert media_files(tmp_path) == wanted == sorted(wanted)
    assert [(is_image(path), is_video(path)) for path in wanted[1:3]] == [(True, False), (False, True)]


def test_links_are_followed_without_loops_or_repeats(tmp_path):
    touch(tmp_path, "root/real/a.jpg", "elsewhere/b.jpg")
    root = tmp_path / "root"
    links = {
        "again": "real",
        "loop": "..",
        "out": "../elsewhere",
        "out2": "../elsewhere",
        "broken.jpg": "gone",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert media_files(root) == [root / "out/b.jpg", root / "real/a.jpg"]


def test_an_output_folder_is_made_or_refused_by_name(tmp_path):
    make_writable(tmp_path / "new" / "out")
    assert list((tmp_path / "new" / "out").iterdir()) == []
    (file,) = touch(tmp_path, "taken")
    with pytest.raises(FindspotError, match="taken is a file"):
        make_writable(file)
    with pytest.raises(FindspotError, match="out: cannot be written to"):
        make_writable(file / "out")
