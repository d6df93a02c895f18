import threading

from threadpoolctl import threadpool_info, threadpool_limits

from findspot.discovery.threads import map_pictures, one_blas_thread


def test_overlapping_callers_leave_blas_as_they_found_it():
    with threadpool_limits(2, "blas"):
        before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert any(pool["num_threads"] == 1 for pool in threadpool_info() if pool["user_api"] == "blas")
        second.__exit__(None, None, None)
        assert threadpool_info() == before


def test_pictures_are_read_on_the_calling_thread_and_come_back_in_order():
    class Pictures:
        def __len__(self):
            return 300

        def __getitem__(self, row):
            return threading.get_ident()

    steps = []
    results = list(map_pictures(lambda row, reader: (row, reader), Pictures(), "Stage", steps.append))
    assert results == [(row, threading.get_ident()) for row in range(300)]
    assert (steps[-1].done, steps[-1].total) == (300, 300)
