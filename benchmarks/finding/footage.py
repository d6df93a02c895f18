"""Search from one box in six drone clips: how much of the target's clip is boxed, and any yes in the others.

python -m benchmarks.finding.footage [--work FOLDER] [--clips NAME...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.finding.collection import print_table
from benchmarks.following import RATE, SEQUENCES, true_boxes
from findspot import Index
from findspot.boxes import centres, paired_iou
from findspot.media.images import load_image
from findspot.media.video_writer import VideoWriter

TUNED_ON = ("person12", "truck4", "wakeboard10")
HELD_OUT = ("boat1", "building4", "wakeboard7")
HEADER = ["Clip", "Example", "Box px", "Boxed %", "On target %", "Elsewhere %", "Yes in other clips", "CPU s"]


def frame_files(name):
    return sorted((SEQUENCES / name).iterdir())[: len(true_boxes(name))]


def write_clips(folder):
    """The labelled frames of each sequence, as a video."""
    for name in (*TUNED_ON, *HELD_OUT):
        if not (folder / f"{name}.mp4").exists():
            with VideoWriter(folder / f"{name}.mp4") as writer:
                for number, file in enumerate(frame_files(name)):
                    writer.write(load_image(file), number / RATE)


def shares(hits, truth):
    """Of the frames, those in which a hit's box has IoU 0.5, has its centre in the true box, and lies elsewhere."""
    found = np.zeros_like(truth)
    for hit in reversed(hits):
        for number in range(round(hit.start_s * RATE), min(round(hit.end_s * RATE), len(truth))):
            found[number] = hit.box_at(number / RATE)
    on_target = ((centres(found) >= truth[:, :2]) & (centres(found) <= truth[:, 2:])).all(axis=1)
    kinds = paired_iou(found, truth) >= 0.5, on_target, found.any(axis=1) & ~on_target
    return [100 * float(kind.mean()) for kind in kinds]


def rows(index, video):
    """By the video's first and middle frames, and by a still that is not in the index: a frame's original JPEG."""
    truth = true_boxes(video.stem)
    middle, late = len(truth) // 2, 3 * len(truth) // 4
    for label, number, example in (
        ("first frame", 0, {"image": video, "at_s": 0}),
        ("middle frame", middle, {"image": video, "at_s": middle / RATE}),
        ("a still", late, {"image": frame_files(video.stem)[late]}),
    ):
        started = time.process_time()
        hits = [hit for hit in index.search(**example, box=tuple(truth[number])) if hit.match]
        seconds, own = time.process_time() - started, [hit for hit in hits if hit.path == video.name]
        size = "{:g}x{:g}".format(*truth[number, 2:] - truth[number, :2])
        yield [video.stem, label, size, *shares(own, truth), len(hits) - len(own), seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, help="keeps the clips and their index for the next run")
    parser.add_argument(
        "--clips", nargs="+", default=(*TUNED_ON, *HELD_OUT), help="to take the examples from"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        write_clips(work / "clips")
        with Index.build(work / "clips", work / "clips.index") as index:
            videos = [work / "clips" / f"{name}.mp4" for name in arguments.clips]
            print_table(HEADER, (row for video in videos for row in rows(index, video)), digits=0)


if __name__ == "__main__":
    main()
