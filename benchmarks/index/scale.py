"""Disk, discovery time, memory and ranking time as an index grows, and the time that 100 more photos take.

    python -m benchmarks.index.scale [--work FOLDER] [--sizes 1000 10000 100000] [--discovered N]

The summaries and embeddings are SYNTHESISED from those of the first 200 photos of ``logos``. Each further copy has
half of its channels shuffled about their means, so it holds as many recurring objects as the real one, related to the
real ones but not the same. Their files exist, but are empty. The 100 further photos are the next ones of ``logos``.

With ``--discovered N``, only N rows go through discovery, and the cache is ASSEMBLED from copies of theirs. It has the
real sizes, which is all that the times of ranking and of an update depend on.
"""

import argparse
import hashlib
import json
import multiprocessing
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import DATA, peak_memory_bytes
from findspot import Index
from findspot.media.folders import media_files
from findspot.media.images import load_image
from findspot.progress import silent
from findspot.search.ingest.jobs import stamp_of
from findspot.search.ranking.caches import Caches, from_arrays, to_arrays
from findspot.search.ranking.growth import carried_over
from findspot.search.ranking.inverted import InvertedLists
from findspot.search.store import contents, publishing
from findspot.search.store.database import Store
from findspot.search.store.files import Root
from findspot.search.store.rows import read_rows
from findspot.search.store.summary import decode, encode
from findspot.search.verification.encoder import Encoder

LOGOS = DATA / "logos"
REAL_PHOTOS, ADDED_PHOTOS, QUERIES = 200, 100, 10
EXTENT = contents.Extent((448, 336), (0, 0, 448, 336))


def synthesised(real):
    """The real blobs, then altered copies without end."""
    yield from real
    pictures, rng = [decode(blob) for blob in real], np.random.default_rng(0)
    mean = np.mean([parts.vectors.mean(axis=0) for parts in pictures], axis=0)
    while True:
        order = np.arange(len(mean))
        moved = rng.choice(order, len(order) // 2, replace=False)
        order[moved] = rng.permutation(moved)
        shift = mean - mean[order]
        for parts in pictures:
            yield encode(
                replace(parts, vectors=parts.vectors[:, order] + shift, whole=parts.whole[order] + shift)
            )


def fill(store, root, folder, blobs, numbers):
    """Record empty files as photos that have been embedded."""
    with store.transaction():
        for number, (summary, embedding) in zip(numbers, blobs, strict=False):
            name = f"flight-{number // 500:04}/DJI_{number:06}.JPG"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
            sha256 = hashlib.sha256(name.encode()).digest()
            content_id = contents.content_id_of(store, sha256, 0)
            root.link(name, stamp_of((folder / name).stat()), content_id)
            contents.add_summary(store, content_id, EXTENT, summary)
            contents.add_embedding(store, sha256, EXTENT, embedding)
            contents.add_captures(store, [(contents.frames_of(store, sha256)[0][0], None, None, None)])
            contents.advance(store, sha256, contents.Completeness.WHOLE)


def assembled(caches, count):
    """Caches for ``count`` rows, from copies of those of a few. No copy's vectors resemble another's."""
    rng = np.random.default_rng(0)
    size, objects = len(caches.scenes), len(caches.grouping.scores)
    copies = range(count // size)

    def repeated(array, step=0):
        return np.concatenate([array + array.dtype.type(copy * step) for copy in copies])

    def shuffled(vectors):
        return np.vstack([vectors, *(vectors[:, rng.permutation(vectors.shape[1])] for _ in copies[1:])])

    def lists(own):
        return InvertedLists.of(shuffled(own.codes), repeated(own.rows, size))

    grouping, codes = caches.grouping, caches.codes
    plain = {
        name: repeated(getattr(caches, name)) for name in ("part_saliency", "part_scales", "region_boxes")
    }
    numbers = np.where(repeated(grouping.objects) < 0, -1, repeated(grouping.objects, objects))
    return Caches(
        caches.whitening,
        repeated(caches.scenes, size),
        descriptors=shuffled(caches.descriptors),
        lists=lists(caches.lists),
        region_rows=repeated(caches.region_rows, size),
        grouping=type(grouping)(numbers, repeated(grouping.likeness), repeated(grouping.scores)),
        codes=type(codes)(shuffled(codes.wholes), shuffled(codes.telling_wholes), lists(codes.lists)),
        **plain,
    )


def discover(path, discovered):
    """Processor seconds to build and publish the caches, and this process's peak memory in bytes."""
    if discovered:
        build = publishing.build_arrays

        def in_part(rows, *rest):
            as_filled = np.argsort(rows.summary_ids)
            few = from_arrays(Caches, build(rows.subset(as_filled[:discovered]), *rest))
            return to_arrays(carried_over(assembled(few, len(rows)), np.argsort(as_filled)))

        publishing.build_arrays = in_part
    started = time.process_time()
    publishing.publish(Store(path), silent)
    return time.process_time() - started, peak_memory_bytes()


def add_photos(path, folder, photos):
    """Processor seconds that an update spends embedding new photos, and seconds on the clock for everything else."""
    for photo in photos:
        shutil.copy(photo, folder)
    marks = []

    def progress(step):
        if step.stage == "Embedding":
            marks.append((time.process_time(), time.perf_counter()))

    started = time.perf_counter()
    with Index.open(path) as index:
        index.update(folder, progress=progress)
        processor_s, clock_s = np.subtract(marks[-1], marks[0])
        return processor_s, time.perf_counter() - started - clock_s


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def ranking_s(store, examples):
    ranker, times = publishing.load(store).ranker, []
    for example in examples:
        started = time.perf_counter()
        ranker.rank([example])
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def real_index(work, photos):
    for photo in photos:
        (work / "real").mkdir(parents=True, exist_ok=True)
        shutil.copy2(photo, work / "real")
    return Store(Index.build(work / "real", work / "real.index").path)


def synthetic_index(real, work, size):
    """An index of ``size`` rows that is not yet published, and its folder of photos."""
    folder, store = (work / "photos").resolve(), Store(work / "large.index", create=True)
    store.save_settings(real.settings())
    rows = read_rows(real, published=True)[0]
    blobs = zip(synthesised(rows.summaries), synthesised(rows.embeddings), strict=True)
    fill(store, Root.add(store, folder), folder, blobs, range(size))
    return store, folder


def examples_for(settings):
    encoder, queries = Encoder(settings), json.loads((LOGOS / "truth.json").read_bytes())["queries"]
    return [
        encoder.query(load_image(LOGOS / one["image"]), one["box"], True) for one in queries[::5][:QUERIES]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--work", type=Path, help="where to keep the real photos' index, which is slow to build"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--discovered", type=int, metavar="N", help="a divisor of every size")
    options, photos = parser.parse_args(), media_files(LOGOS / "images")
    print(
        "| Images | KB on disk per image | Discovery, core-seconds | Share of embedding | Peak memory, GB "
        f"| Ranking, ms | {ADDED_PHOTOS} more, s beyond embedding |\n|---|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as temporary:
        real = real_index(options.work or Path(temporary), photos[:REAL_PHOTOS])
        examples, further = examples_for(real.settings()), photos[REAL_PHOTOS:][:ADDED_PHOTOS]
        for size in options.sizes:
            store, folder = synthetic_index(real, Path(temporary), size)
            seconds, peak = in_fresh_process(discover, store.folder, options.discovered)
            disk, rank_s = (
                sum(file.stat().st_size for file in store.folder.iterdir()),
                ranking_s(store, examples),
            )
            embedding_s, rest_s = in_fresh_process(add_photos, store.folder, folder, further)
            share = seconds / (size * embedding_s / ADDED_PHOTOS)
            discovery = "| |" if options.discovered else f"{seconds:.1f} | {share:.0%} | {peak / 1e9:.2f}"
            print(
                f"| {size:,} | {disk / size / 1000:.1f} | {discovery} | {1000 * rank_s:.0f} | {rest_s:.1f} |",
                flush=True,
            )
            store.close()
            for made in (folder, store.folder):
                shutil.rmtree(made)


if __name__ == "__main__":
    main()
