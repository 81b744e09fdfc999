"""What a graph of 100 series asks of a cluster, with the Gaussian estimator on two workers.

Bytes are all traffic on the loopback interface, so other programs can add to them.
The projection to 1,000 cores is arithmetic on these figures, and not a measurement.
"""

import argparse

from loopback_cluster import Cost, loopback_cluster

CORES = 1000
BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s, out of one machine


def shared_bytes(cost: Cost) -> list[int]:
    return [task["nbytes"] for task in cost.tasks if str(task["key"]).startswith("shared_data")]


def project(cost: Cost, n_links: int, link_seconds: float) -> str:
    """Nothing overlaps here: the links in whole rounds, the serial work, then a copy per core."""
    links = -(-n_links // CORES) * link_seconds
    serial = cost.scheduler_cpu + cost.caller_cpu
    copies = CORES * sum(shared_bytes(cost)) / BYTES_PER_SECOND
    total = links + serial + copies
    return (
        f"  {link_seconds:4g} s a link: {links:.0f} s of links + {serial:.0f} s serial + "
        f"{copies:.1f} s of copies = {total:.0f} s, {n_links * link_seconds / total:.0f} times "
        "one core"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100)
    parser.add_argument("--rows", type=int, default=300)
    arguments = parser.parse_args()
    with loopback_cluster() as cluster:
        cluster.add_worker()
        cluster.add_worker()
        cluster.graph(4, 100, "gaussian")  # imports
        cost = cluster.graph(arguments.series, arguments.rows, "gaussian")
    n_tasks = len(cost.tasks)
    print(f"tasks      {n_tasks:,}, of which {len(shared_bytes(cost))} hold shared data")
    print(f"shared     {sum(shared_bytes(cost)) / 1e6:.2f} MB for each worker")
    traffic = cost.loopback_bytes
    print(f"moved      {traffic / 1e6:.0f} MB, {traffic / n_tasks / 1e3:.1f} kB a task")
    for name, seconds in (("scheduler", cost.scheduler_cpu), ("caller", cost.caller_cpu)):
        print(f"{name:10} {seconds:.1f} CPU s, {1e3 * seconds / n_tasks:.2f} ms a task")
    print(f"PROJECTION to {CORES:,} cores")
    for link_seconds in (0.2, 2, 20):
        print(project(cost, arguments.series * (arguments.series - 1), link_seconds))


if __name__ == "__main__":
    main()
