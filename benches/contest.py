"""What the benchmarks against other engines share: their options, commands and table."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from statistics import geometric_mean

from measure import (
    HERE,
    Command,
    Sample,
    build,
    compare,
    prepare_data,
    print_header,
    print_row,
    script,
)


def contest_parser(
    description: str | None, cases: Collection[str], quick_scale: float | None = None
) -> ArgumentParser:
    """Without a quick scale, the data has one size only."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=cases, metavar="CASE", help=", ".join(cases))
    parser.add_argument("--data", type=Path, help="a folder that generate.py has filled")
    if quick_scale:
        parser.add_argument("--scale", type=float, default=1.0, help="of the data to generate")
        parser.add_argument(
            "--quick",
            dest="scale",
            action="store_const",
            const=quick_scale,
            help=f"short for --scale {quick_scale}",
        )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scaling", action="store_true", help="also time Flume on one thread")
    parser.add_argument("--baseline", type=Path, help="also time this other build of the example")
    return parser


def flume_commands(
    program: Path, workload: str, args: Namespace, environment: dict[str, str] | None = None
) -> dict[str, Command]:
    def command(binary: Path, threads: int) -> Command:
        settings = (environment or {}) | {"FLUME_THREADS": str(threads)}
        return Command([str(binary.resolve()), workload], settings)

    found = {"Flume": command(program, args.threads)}
    if args.baseline:
        found["baseline"] = command(args.baseline, args.threads)
    if args.scaling:
        found["one thread"] = command(program, 1)
    return found


def peer_command(module: str, workload: str, args: Namespace, *options: str) -> Command:
    return Command(script("peer.py", f"--threads={args.threads}", *options, module, workload), {})


class Table:
    """Prints Flume's speed-up over the faster of its peers, and over each of the others."""

    def __init__(self, peers: list[str], args: Namespace, others: Collection[str] = ()) -> None:
        self.peers = peers
        self.others = [*others, *["baseline"] * bool(args.baseline), *["one thread"] * args.scaling]
        self.ratios: dict[str, float] = {}
        times = [f"{name} s" for name in ["Flume", *peers]]
        ratios = [f"vs {name}" for name in ["faster peer", *self.others]]
        print_header("workload", *times, *ratios, "Flume MiB", "faster peer MiB")

    def add(self, name: str, samples: dict[str, Sample]) -> None:
        ours = samples["Flume"]
        faster = min(samples[peer] for peer in self.peers if peer in samples)
        self.ratios[name] = faster.seconds / ours.seconds
        timed = [ours, *map(samples.get, self.peers)]
        compared = [faster, *map(samples.get, self.others)]
        print_row(
            name,
            *(f"{sample.seconds:.3f}" if sample else "" for sample in timed),
            *(f"{sample.seconds / ours.seconds:.2f}x" if sample else "" for sample in compared),
            f"{ours.rss_mib:.0f}",
            f"{faster.rss_mib:.0f}",
        )

    def finish(self) -> None:
        mean, worst = (
            geometric_mean(self.ratios.values()),
            min(self.ratios, key=self.ratios.__getitem__),
        )
        print(f"\nGeometric mean against the faster peer: {mean:.2f}x")
        print(f"Lowest: {worst}, {self.ratios[worst]:.2f}x")


def run_contest(description: str | None, suite: str, workloads: Collection[str]) -> None:
    """Time the example called `suite` against the DuckDB and Polars modules of that name."""
    args = contest_parser(description, workloads, quick_scale=0.4).parse_args()
    data = prepare_data(args.data, args.scale, suite)
    built = build(HERE.parent / "Cargo.toml", f"--example={suite}", "--features=parquet")

    table = Table(["DuckDB", "Polars"], args)
    for name in args.only or workloads:
        commands = {
            "DuckDB": peer_command(f"{suite}_duckdb", name, args),
            **flume_commands(built / "examples" / suite, name, args),
            "Polars": peer_command(f"{suite}_polars", name, args),
        }
        table.add(name, compare(commands, name, data, args.runs))
    table.finish()
