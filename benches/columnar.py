"""Time Flume on Parquet and on structs against DuckDB and Polars, and check the results."""

from contest import Table, contest_parser, flume_commands, peer_command
from measure import HERE, build, compare, prepare_data
from workloads import COLUMNAR

QUICK_SCALE = 0.4


def main() -> None:
    args = contest_parser(__doc__, COLUMNAR, QUICK_SCALE).parse_args()
    data = prepare_data(args.data, args.scale, "columnar")
    built = build(HERE.parent / "Cargo.toml", "--example=columnar", "--features=parquet")

    table = Table(["DuckDB", "Polars"], args)
    for name in args.only or COLUMNAR:
        commands = {
            "DuckDB": peer_command("columnar_duckdb", name, args),
            **flume_commands(built / "examples" / "columnar", name, args),
            "Polars": peer_command("columnar_polars", name, args),
        }
        table.add(name, compare(commands, name, data, args.runs))
    table.finish()


if __name__ == "__main__":
    main()
