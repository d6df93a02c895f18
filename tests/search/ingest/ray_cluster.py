"""Index a folder on a real two-node Ray cluster, losing the worker node on the way.

Run by test_cluster.py inside namespaces of its own, where there is no network but loopback.
"""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import psutil

from findspot import Index
from findspot.search.ingest import cluster as ray_workers


def main(folder, path, side_px):
    assert [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    # Without this file, Ray's head asks the metadata addresses of three clouds where it runs.
    Path("~/ray_bootstrap_config.yaml").expanduser().write_text("{}")
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    node = {"num_cpus": 1, "object_store_memory": 10**8}
    head = cluster.add_node(**node, include_dashboard=False, _system_config=quick_to_notice)
    worker = cluster.add_node(**node)
    lost = []

    def lose_the_worker_at_work(step):
        if step.stage == "Embedding" and step.done and not lost:
            raylet = psutil.Process(worker.all_processes["raylet"][0].process.pid)
            tasks = [process for process in raylet.children(recursive=True) if "_work" in process.name()]
            if tasks:
                lost.extend(process.pid for process in tasks)
                for process in tasks:
                    process.kill()
                cluster.remove_node(worker, allow_graceful=False)

    ray_workers._FILES_PER_TASK = 3
    report = Index.open(path, create=True).update(
        folder, side_px=int(side_px), words=False, ray=head.address, progress=lose_the_worker_at_work
    )
    Index.build(folder, f"{path}-local", side_px=int(side_px), words=False).close()
    print(json.dumps({**asdict(report), "address": head.address, "tasks_lost": len(lost)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Everything that Ray started ends with the namespace's first process.
