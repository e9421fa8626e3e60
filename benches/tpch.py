"""Time the 22 TPC-H queries against DuckDB and DataFusion, and check each engine's answers."""

import subprocess

from contest import Table, contest_parser, flume_commands, peer_command
from measure import HERE, TPCH_SQL, build, output_of, prepare_data, take_turns

QUERIES = [f"q{number}" for number in range(1, 23)]


def main() -> None:
    args = contest_parser(__doc__, QUERIES).parse_args()
    data, manifest = prepare_data(args.data, 1, "tpch"), HERE.parent / "Cargo.toml"
    flume = build(manifest, "--example=tpch", "--features=parquet") / "examples" / "tpch"
    official = ["cargo", "run", "--quiet", f"--manifest-path={manifest}", "--package=flume-tpch"]
    subprocess.run([*official, "sql", TPCH_SQL], check=True)

    table = Table(["DuckDB", "DataFusion"], args)
    for query in args.only or QUERIES:
        commands = {
            "DuckDB": peer_command("tpch_duckdb", query, args),
            **flume_commands(flume, query, args),
            "DataFusion": peer_command("tpch_datafusion", query, args),
        }
        samples = take_turns(commands, data, args.runs)
        for engine in commands:
            check = [*official, "check", str(output_of(engine)), query]
            subprocess.run(check, check=True, stdout=subprocess.DEVNULL)
        table.add(query, samples)
    table.finish()


if __name__ == "__main__":
    main()
