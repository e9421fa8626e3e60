"""Time the 22 TPC-H queries against DuckDB and DataFusion, and check each engine's answers."""

import subprocess
from collections.abc import Iterable

from contest import Table, contest_parser, flume_commands, peer_command
from measure import HERE, TPCH_SQL, build, output_of, prepare_data, take_turns

QUERIES = [f"q{number}" for number in range(1, 23)]
WITH_WHOLE_STRUCTS = ["q1", "q3", "q5", "q10"]
MANIFEST = HERE.parent / "Cargo.toml"
OFFICIAL = ["cargo", "run", "--quiet", f"--manifest-path={MANIFEST}", "--package=flume-tpch"]


def write_sql() -> None:
    subprocess.run([*OFFICIAL, "sql", TPCH_SQL], check=True)


def check_answers(engines: Iterable[str], query: str) -> None:
    for engine in engines:
        check = [*OFFICIAL, "check", str(output_of(engine)), query]
        subprocess.run(check, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    args = contest_parser(__doc__, QUERIES).parse_args()
    data = prepare_data(args.data, 1, "tpch")
    flume = build(MANIFEST, "--example=tpch", "--features=parquet") / "examples" / "tpch"
    write_sql()

    table = Table(["DuckDB", "DataFusion"], args, ["whole structs"])
    for query in args.only or QUERIES:
        commands = {
            "DuckDB": peer_command("tpch_duckdb", query, args),
            **flume_commands(flume, query, args),
            "DataFusion": peer_command("tpch_datafusion", query, args),
        }
        if query in WITH_WHOLE_STRUCTS:
            commands["whole structs"] = flume_commands(flume, f"{query}_whole", args)["Flume"]
        samples = take_turns(commands, data, args.runs)
        check_answers(commands, query)
        table.add(query, samples)
    table.finish()


if __name__ == "__main__":
    main()
