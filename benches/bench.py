"""Time Flume against DuckDB, Polars and hand-written Rust, and check that the results agree."""

import argparse
import subprocess
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from measure import (
    HERE,
    TARGET,
    Command,
    Sample,
    build,
    compare,
    prepare_data,
    print_header,
    print_row,
    script,
)
from workloads import RESULTS


class Case(NamedTuple):
    workload: str
    has_hand_peer: bool
    reshaped: bool = False  # Whether reshape.py makes its input.
    spelling: str | None = None  # Flume's workload, if it is another than the peers'.


BY_HAND = ["wordcount", "groupby_low", "groupby_high", "sessions"]
WORKLOADS = {name: Case(name, name in BY_HAND) for name in RESULTS}
VARIANTS = {
    "long_keys": Case("wordcount", True, reshaped=True),
    "struct_keys": Case("groupby_low", True, spelling="struct_keys"),
    "all_quoted": Case("groupby_low", True, reshaped=True),
    "small_files": Case("groupby_low", False, reshaped=True),
    "hot_key": Case("sessions", True, reshaped=True),
}
CASES = WORKLOADS | VARIANTS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--variants", action="store_true", help="run the awkward inputs")
    parser.add_argument("--data", type=Path, help="a folder that generate.py has filled")
    parser.add_argument("--scale", type=float, default=1.0, help="of the data to generate")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scaling", action="store_true", help="also time Flume on one thread")
    parser.add_argument("--memory", help="limit Flume and DuckDB, as in 256MB, and run no others")
    return parser.parse_args()


def commands(case: Case, args: argparse.Namespace, flume: Path, hand: Path) -> dict[str, Command]:
    threads = str(args.threads)
    ours = [str(flume), case.spelling or case.workload]
    budget = {"FLUME_MEMORY": args.memory} if args.memory else {}
    limit = [f"--memory-limit={args.memory}"] if args.memory else []

    def peer(name: str) -> Command:
        return Command(script("peer.py", f"--threads={threads}", *limit, name, case.workload), {})

    found = {"duckdb": peer("duckdb"), "flume": Command(ours, budget | {"FLUME_THREADS": threads})}
    if not args.memory:
        found["polars"] = peer("polars")
    if case.has_hand_peer and not args.memory:
        found["hand"] = Command([str(hand), case.workload], {"RAYON_NUM_THREADS": threads})
    if args.scaling:
        found["single"] = Command(ours, budget | {"FLUME_THREADS": "1"})
    return found


def print_case(name: str, samples: dict[str, Sample]) -> float:
    """Print one row, and return the speed-up over the faster of DuckDB and Polars."""
    ours = samples["flume"]
    faster = min(samples[peer] for peer in ("duckdb", "polars") if peer in samples)

    def seconds(peer: str) -> str:
        return f"{samples[peer].seconds:.2f}" if peer in samples else ""

    def speed_up(peer: str) -> str:
        return f"{samples[peer].seconds / ours.seconds:.2f}x" if peer in samples else ""

    ratio = faster.seconds / ours.seconds
    times = [seconds(peer) for peer in ("flume", "duckdb", "polars", "hand")]
    memory = [f"{ours.rss_mib:.0f}", f"{faster.rss_mib:.0f}"]
    scaling = [speed_up("single")] if "single" in samples else []
    print_row(name, *times, f"{ratio:.2f}x", speed_up("hand"), *memory, *scaling)
    return ratio


def main() -> None:
    args = parse_arguments()
    data = prepare_data(args.data, args.scale)
    flume = build(HERE.parent / "Cargo.toml", "--example=workloads") / "examples" / "workloads"
    hand = build(HERE / "hand" / "Cargo.toml", target=TARGET / "bench" / "hand") / "hand"

    columns = ["workload", "Flume s", "DuckDB s", "Polars s", "hand s", "vs faster peer"]
    columns += ["vs hand", "Flume MiB", "faster peer MiB"]
    print_header(*columns, *(["vs one thread"] if args.scaling else []))
    ratios = []
    for name in args.only or (VARIANTS if args.variants else WORKLOADS):
        case, inputs = CASES[name], data
        if case.reshaped:
            inputs = data / name
            subprocess.run(script("reshape.py", name, data), check=True)
        samples = compare(commands(case, args, flume, hand), case.workload, inputs, args.runs)
        ratios.append(print_case(name, samples))
    print(f"\nGeometric mean against the faster peer: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
