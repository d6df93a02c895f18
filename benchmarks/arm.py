"""Compare the base install's answers on this machine with those on 64-bit ARM, emulated by qemu.

    python -m benchmarks.arm FOLDER [--cpu cortex-a72 cortex-a76]

It needs Linux with qemu-aarch64-static and micromamba. FOLDER gets conda-forge's ARM Python, and the checkout with
PyPI's ARM wheels at the versions in constraints.txt. Each core's answers are left there as JSON.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import zlib
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import DATA, LARGE_DATA
from findspot import Spotter, Steering
from findspot.boxes import iou

ROOT = Path(__file__).parents[1]
PYTHON = "3.11"
CLIP_FRAMES = 5
CORES = {"cortex-a72": 0xD08, "cortex-a76": 0xD0B}
"""With their part numbers. Only the second has int8 dot products, so ONNX Runtime uses other kernels there."""


def answers():
    """Each case's JSON lines, with a checksum of the decoded pixels."""

    def line(result):
        return result.to_json() | {"pixels": zlib.crc32(np.ascontiguousarray(result.image))}

    photos = {
        "players": DATA / "players/test/images",
        "thermal": LARGE_DATA / "hit-uav/images/test",
        "crowds": DATA / "crowds/test_data/images",
        "aerial": LARGE_DATA / "visdrone-det/VisDrone2019-DET-val/images",
    }
    cases = {}
    for model, folder in photos.items():
        spotter, files = Spotter(model, threads=1), sorted(folder.iterdir())
        cases[f"`{model}`, two photos"] = [line(spotter.spot(file)) for file in (files[0], files[-1])]
    spotter = Spotter("aerial", scale=0.25, threads=1)
    cases["`aerial`, a resized photo with a pose"] = [line(spotter.spot(LARGE_DATA / "survey/DJI_0033.JPG"))]
    steering = Steering("person", at=(1368, 752))
    clip = Spotter("players", threads=1).stream(DATA / "video/football-1080p.mp4")
    cases["`players`, H.264 with a lock"] = [
        line(result) | {"steering": steering.update(result).to_json()} for result in islice(clip, CLIP_FRAMES)
    ]
    return {"machine": platform.machine(), "cases": json.loads(json.dumps(cases))}


def install(folder):
    if not (folder / "python").exists():
        conda = f"micromamba create -qy -c conda-forge --platform linux-aarch64 python={PYTHON} libstdcxx"
        subprocess.run([*conda.split(), "sysroot_linux-aarch64=2.28", "-p", folder / "python"], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary", ":all:"]
    pip += [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28")]
    pip += ["--python-version", PYTHON, "--no-compile", "-c", ROOT / "constraints.txt"]
    subprocess.run([*pip, "--target", folder / "site", ROOT, ROOT / "noncommercial"], check=True)


def emulated(folder, cpu):
    sysroot = folder / "python/aarch64-conda-linux-gnu/sysroot"
    # qemu 7 shows a program the host's description of its processor, on which ONNX Runtime crashes as it loads.
    for name, text in {
        "proc/cpuinfo": f"processor: 0\nCPU implementer: 0x41\nCPU architecture: 8\nCPU part: {CORES[cpu]:#x}",
        "sys/devices/system/cpu/possible": "0",
        "sys/devices/system/cpu/present": "0",
    }.items():
        (sysroot / name).parent.mkdir(parents=True, exist_ok=True)
        (sysroot / name).write_text(text + "\n")
    qemu = ["qemu-aarch64-static", "-cpu", cpu, "-L", sysroot]
    script = "import json, benchmarks.arm; print(json.dumps(benchmarks.arm.answers()))"
    paths = {"PYTHONPATH": str(folder / "site"), "LD_LIBRARY_PATH": str(folder / "python/lib")}
    command = [*qemu, folder / "python/bin/python", "-c", script]
    output = json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | paths))
    assert output["machine"] == "aarch64"
    (folder / f"{cpu}.json").write_text(json.dumps(output["cases"]))
    return output["cases"]


def compared(here, there):
    """The cells of a row of the table, for one case's lines on both machines."""
    lone, score, edge_px = 0, 0.0, 0.0
    for ours, theirs in zip(here, there, strict=True):
        a, b = (line["objects"] + line["areas"] for line in (ours, theirs))
        overlaps = iou(*(np.reshape(list(map(box, found)), (-1, 4)) for found in (a, b)))
        pairs = [(a[i], b[j]) for i, j in np.argwhere(overlaps > 0.8) if a[i]["class"] == b[j]["class"]]
        lone += len(a) + len(b) - 2 * len(pairs)
        score = max([score, *(abs(one["score"] - other["score"]) for one, other in pairs)])
        edge_px = max([edge_px, *(np.abs(box(one) - box(other)).max() for one, other in pairs)])
    count = sum(len(line["objects"] + line["areas"]) for line in here)
    unequal = sorted({key for a, b in zip(here, there, strict=True) for key in a if a[key] != b[key]})
    return count, lone, f"{score:.3f}", f"{edge_px:.1f}", ", ".join(unequal) or "None"


def box(found):
    points = np.reshape(found.get("box") or found["polygon"], (-1, 2))
    return np.r_[points.min(0), points.max(0)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpu", nargs="+", choices=CORES, default=list(CORES))
    options = parser.parse_args()
    folder = options.folder.resolve()
    install(folder)
    here = answers()["cases"]
    print("| Core | Case | Found here | On one side only | Score gap | Edge gap, px | Fields that differ |")
    for cpu in options.cpu:
        for case, there in emulated(folder, cpu).items():
            print("", cpu, case, *compared(here[case], there), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
