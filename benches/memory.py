"""Run jobs that shuffle many times their memory budget, at two sizes ten times apart.

The jobs are in examples/stress, and each checks its own result. The exit status is 1 if peak
memory passes 1.5 times the budget, if the shuffled bytes are spilled more often than they should
be, or if the larger input takes over 20 times as long.

The input that a budget can take in one pass grows with its square, so a trial at a tenth of the
size is `--gigabytes 0.1 --megabytes 42`.
"""

import argparse
import os
import sys
from pathlib import Path

from measure import HERE, TARGET, Command, Sample, build, measure, print_header, print_row

# The most bytes spilled for each one shuffled. At 1, no partition is split and spilled again.
SPILL_LIMITS = {
    "count": 1.05,
    "group": 1.05,
    "join": 1.05,
    "sort": 1.2,  # The ranges come from a sample, so a few turn out too large.
    "hot_key": 5.0,  # The key is set apart, sorted in runs, and merged in up to two rounds.
    "fan_out": 1.05,
}
CASES = list(SPILL_LIMITS)
MEMORY_LIMIT = 1.5
# The smaller input's spills stay in the system's cache, so even linear work takes over 10 times.
TIME_LIMIT = 20
OUT = TARGET / "bench" / "out" / "stress"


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
        return measure(command, Path(f"{gigabytes:g}"), OUT)

    sizes = [arguments.gigabytes, 10 * arguments.gigabytes]
    columns = (f"{size:g} GB, {unit}" for size in sizes for unit in ("s", "MiB"))
    print_header("case", *columns, "time", "spilled / shuffled")
    missed = []
    for case in arguments.only:
        # A run of a few seconds is the noisier, and cheap to repeat.
        small = sorted((run(case, sizes[0]) for _ in range(3)), key=lambda s: s.seconds)[1]
        large = run(case, sizes[1])
        shuffled, spilled = map(int, (OUT / "bytes.txt").read_text().split())
        time, spills = large.seconds / small.seconds, spilled / shuffled
        cells = [cell for s in (small, large) for cell in (f"{s.seconds:.1f}", f"{s.rss_mib:.0f}")]
        print_row(case, *cells, f"{time:.1f}x", f"{spills:.2f}")
        budgets = max(small.rss_mib, large.rss_mib) * 2**20 / (arguments.megabytes * 10**6)
        checks = {
            "memory": budgets <= MEMORY_LIMIT,
            "spills": spills <= SPILL_LIMITS[case],
            "time": time <= TIME_LIMIT,
        }
        missed += [f"{case} ({name})" for name, holds in checks.items() if not holds]
    if missed:
        sys.exit(f"over a limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
