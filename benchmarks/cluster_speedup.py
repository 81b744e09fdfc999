"""A graph of 12 series on two single-threaded Dask workers, against one.

The overhead is all of the workers' time that is not spent inside a task: scheduling and transfer,
but also the caller's own steps and the wait for each stage's last task. Run it on an idle machine.
Exits with 1 if the graphs differ, two workers gain under 1.7 times, or the overhead reaches 10%.
"""

import argparse
import sys

from loopback_cluster import Cluster, Cost, loopback_cluster

LEAST_GAIN, MOST_OVERHEAD = 1.7, 0.1


def with_one_more_worker(cluster: Cluster, n_series: int, n_rows: int) -> tuple[Cost, float]:
    cluster.add_worker()
    cluster.graph(5, 300, "auto")  # imports and compilation
    cost, n_workers = cluster.graph(n_series, n_rows, "auto"), len(cluster.workers)
    overhead = 1 - sum(cost.task_seconds) / (n_workers * cost.wall)
    print(
        f"workers {n_workers}  {cost.wall:5.1f} s  {len(cost.tasks)} tasks  overhead {overhead:.1%}"
        f"  CPU of scheduler {cost.scheduler_cpu:.1f} s and of caller {cost.caller_cpu:.1f} s",
        flush=True,
    )
    return cost, overhead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=12)
    parser.add_argument("--rows", type=int, default=2000)
    arguments = parser.parse_args()
    with loopback_cluster() as cluster:
        one, _ = with_one_more_worker(cluster, arguments.series, arguments.rows)
        two, overhead = with_one_more_worker(cluster, arguments.series, arguments.rows)
    gain, equal = one.wall / two.wall, one.graph == two.graph
    print(f"two workers are {gain:.2f} times as quick; graphs {'equal' if equal else 'DIFFER'}")
    return int(not equal or gain < LEAST_GAIN or overhead >= MOST_OVERHEAD)


if __name__ == "__main__":
    sys.exit(main())
