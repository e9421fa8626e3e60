"""Time scans of a Delta table, upserts into it, and opening one of 100,000 files."""

import shutil
import subprocess
import sys
from pathlib import Path

from contest import contest_parser, flume_commands, peer_command
from measure import (
    HERE,
    TARGET,
    Command,
    build,
    output_of,
    prepare_data,
    print_header,
    print_row,
    script,
    take_turns,
)

PEERS = {
    "scan_one_year": "Polars",
    "scan_all_years": "Polars",
    "upsert_recent": "deltalake",
    "upsert_scattered": "deltalake",
    "open": "deltalake",
}
# A command's last two words are the folders of the data and the results.
ON_A_COPY = 'mkdir -p "${@: -1}" && cp -al "${@: -2:1}/lineitem" "${@: -1}" && exec "$@"'


def tables() -> Path:
    folder = TARGET / "bench" / "delta"
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        source = prepare_data(None, 1, "tpch") / "lineitem.parquet"
        subprocess.run(script("delta_data.py", "make", source, folder), check=True)
        (folder / "complete").touch()
    return folder


def answer(out: Path) -> bytes:
    if (out / "answer.txt").exists():
        return (out / "answer.txt").read_bytes()
    return subprocess.check_output(script("delta_data.py", "digest", out / "lineitem"))


def main() -> None:
    args = contest_parser(__doc__, PEERS).parse_args()
    data = args.data or tables()
    program = (
        build(HERE.parent / "Cargo.toml", "--example=delta", "--features=delta") / "examples/delta"
    )

    print_header(
        "workload", "peer", "Flume s", "peer s", "vs peer", "vs Parquet", "Flume MiB", "peer MiB"
    )
    for name in args.only or PEERS:
        commands = {
            "Flume": flume_commands(program, name, args)["Flume"],
            "peer": peer_command("delta_peers", name, args),
        }
        if name.startswith("scan"):
            commands["Parquet"] = flume_commands(program, f"{name}_parquet", args)["Flume"]
        if name.startswith("upsert"):
            shell = ["bash", "-c", ON_A_COPY, "-"]
            commands = {
                key: Command(shell + it.words, it.environment) for key, it in commands.items()
            }
        ours, peer, *plain = take_turns(commands, data, args.runs).values()
        if len({answer(output_of(engine)) for engine in commands}) != 1:
            sys.exit(f"the answers of {name} differ")
        print_row(
            name,
            PEERS[name],
            *(f"{sample.seconds:.3f}" for sample in (ours, peer)),
            f"{peer.seconds / ours.seconds:.2f}x",
            f"{plain[0].seconds / ours.seconds:.2f}x" if plain else "",
            *(f"{sample.rss_mib:.0f}" for sample in (ours, peer)),
        )


if __name__ == "__main__":
    main()
