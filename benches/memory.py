"""Run jobs that shuffle many times their memory budget, at two sizes ten times apart.

The jobs are in examples/stress, and each checks its own result. The exit status is 1 if peak
memory passes 1.5 times the budget, or if the larger input takes over 12 times as long or, beyond
the allocator's noise, more memory.
"""

import argparse
import os
import sys
from pathlib import Path

from measure import HERE, TARGET, Command, Sample, build, measure, print_header, print_row

CASES = ["count", "group", "join", "sort", "hot_key", "fan_out"]
MEMORY_LIMIT = 1.5
TIME_LIMIT = 12
MEMORY_NOISE = 1.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--megabytes", type=int, default=128, help="the memory budget")
    parser.add_argument("--gigabytes", type=float, default=1, help="the smaller input")
    parser.add_argument("--threads", type=int, default=min(2, os.cpu_count() or 1))
    arguments = parser.parse_args()

    stress = build(HERE.parent / "Cargo.toml", "--example", "stress") / "examples" / "stress"
    settings = {"FLUME_MEMORY": f"{arguments.megabytes}MB", "FLUME_THREADS": str(arguments.threads)}

    def run(case: str, gigabytes: float) -> Sample:
        command = Command([str(stress), case], settings)
        return measure(command, Path(f"{gigabytes:g}"), TARGET / "bench" / "out" / "stress")

    sizes = [arguments.gigabytes, 10 * arguments.gigabytes]
    print_header("case", *(f"{s:g} GB, {unit}" for s in sizes for unit in ("s", "MiB")), "time")
    missed = []
    for case in arguments.only:
        # A run of a few seconds is the noisier, and cheap to repeat.
        small = sorted((run(case, sizes[0]) for _ in range(3)), key=lambda s: s.seconds)[1]
        large = run(case, sizes[1])
        ratio = large.seconds / small.seconds
        cells = [cell for s in (small, large) for cell in (f"{s.seconds:.1f}", f"{s.rss_mib:.0f}")]
        print_row(case, *cells, f"{ratio:.1f}x")
        peak_bytes = max(small.rss_mib, large.rss_mib) * 2**20
        over_budget = peak_bytes > MEMORY_LIMIT * arguments.megabytes * 10**6
        if over_budget or ratio > TIME_LIMIT or large.rss_mib > MEMORY_NOISE * small.rss_mib:
            missed.append(case)
    if missed:
        sys.exit(f"over a limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
