"""Measure what would stop many cores: locks for each megabyte, and work done by one thread alone."""

import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from contest import contest_parser
from measure import HERE, Command, build, output_of, prepare_data, print_header, print_row, run_once
from workloads import EVERYDAY


class Counts(NamedTuple):
    locks_per_megabyte: float
    alone_share: float


def count(program: Path, workload: str, data: Path) -> Counts:
    report = output_of("report.json")
    environment = {"FLUME_THREADS": "2", "FLUME_REPORT": str(report)}
    command = Command([str(program), workload], environment)
    _, elapsed, usage = run_once(command, data, output_of("Flume"))
    cpu = usage.ru_utime + usage.ru_stime
    stages = json.loads(report.read_text())["stages"]
    moved = sum(stage["bytes_read"] + stage["bytes_shuffled"] for stage in stages)
    # Whenever one of two cores is idle, at most one thread works. A wait for the disk counts too.
    alone = max(0.0, 2 * elapsed - cpu)
    return Counts(sum(stage["locks"] for stage in stages) / (moved / 1e6), alone / cpu)


def main() -> None:
    args = contest_parser(__doc__, EVERYDAY, 0.05).parse_args()
    data = prepare_data(args.data, args.scale, "everyday")
    folder = build(HERE.parent / "Cargo.toml", "--example=everyday", "--features=parquet")
    print_header("workload", "locks for each MB", "CPU time of one thread alone, at most")
    for workload in args.only or EVERYDAY:
        runs = [count(folder / "examples" / "everyday", workload, data) for _ in range(args.runs)]
        locks, alone = (median(figures) for figures in zip(*runs, strict=True))
        print_row(workload, f"{locks:.1f}", f"{alone:.0%}")


if __name__ == "__main__":
    main()
