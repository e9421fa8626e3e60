"""Time Flume against DuckDB, Polars and hand-written Rust, and check that the results agree."""

import argparse
import subprocess
from pathlib import Path
from typing import NamedTuple

from contest import Table, contest_parser, flume_commands, peer_command
from measure import HERE, TARGET, Command, build, compare, prepare_data, script
from workloads import RESULTS

QUICK_SCALE = 0.2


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
    "scattered_ids": Case("pagerank", False, reshaped=True, spelling="scattered_ids"),
}
CASES = WORKLOADS | VARIANTS


def parse_arguments() -> argparse.Namespace:
    parser = contest_parser(__doc__, CASES, QUICK_SCALE)
    parser.add_argument("--variants", action="store_true", help="run the awkward inputs")
    parser.add_argument("--no-hand", action="store_true", help="leave out the hand-written Rust")
    parser.add_argument("--memory", help="limit Flume and DuckDB, as in 256MB, and run no others")
    return parser.parse_args()


def commands(
    case: Case, args: argparse.Namespace, flume: Path, hand: Path | None
) -> dict[str, Command]:
    budget = {"FLUME_MEMORY": args.memory} if args.memory else {}
    limit = [f"--memory-limit={args.memory}"] if args.memory else []
    found = {"DuckDB": peer_command("peer_duckdb", case.workload, args, *limit)}
    found |= flume_commands(flume, case.spelling or case.workload, args, budget)
    if not args.memory:
        found["Polars"] = peer_command("peer_polars", case.workload, args)
    if hand and case.has_hand_peer:
        found["hand"] = Command(
            [str(hand), case.workload], {"RAYON_NUM_THREADS": str(args.threads)}
        )
    return found


def main() -> None:
    args = parse_arguments()
    data = prepare_data(args.data, args.scale)
    flume = build(HERE.parent / "Cargo.toml", "--example=workloads") / "examples" / "workloads"
    hand = None
    if not args.no_hand and not args.memory:
        hand = build(HERE / "hand" / "Cargo.toml", target=TARGET / "bench" / "hand") / "hand"

    table = Table(["DuckDB", "Polars"], args, ["hand"] if hand else [])
    for name in args.only or (VARIANTS if args.variants else WORKLOADS):
        case, inputs = CASES[name], data
        if case.reshaped:
            inputs = data / name
            subprocess.run(script("reshape.py", name, data), check=True)
        table.add(
            name, compare(commands(case, args, flume, hand), case.workload, inputs, args.runs)
        )
    table.finish()


if __name__ == "__main__":
    main()
