"""Using every core on many small matrices: one picture per thread, and no threads inside BLAS or faiss.

Their workers spin between calls, which takes the cores from each other and from the backbone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from findspot.discovery.parts import Parts
from findspot.progress import Progress, Step
from findspot.runtime import ProcessSetting, usable_cores

T = TypeVar("T")
_CHUNK = 128
# The Python between NumPy's calls runs on one thread at a time, so more than this only queue.
_MOST_THREADS = 4

_controller = cache(ThreadpoolController)
one_blas_thread = ProcessSetting(lambda: _controller().limit(limits=1, user_api="blas"))


def map_pictures(
    work: Callable[[int, Parts], T], pictures: Sequence[Parts], stage: str, progress: Progress
) -> Iterator[T]:
    """``work(row, parts)`` for each picture, in order. Pictures are read on the calling thread, a few at a time."""
    threads = min(usable_cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1, "openmp")) as pool:
        for start in range(0, len(pictures), _CHUNK):
            rows = range(start, min(start + _CHUNK, len(pictures)))
            with one_blas_thread():
                results = list(pool.map(work, rows, (pictures[row] for row in rows)))
            yield from results
            progress(Step(stage, rows.stop, len(pictures)))
