"""Derive an awkward input from the generated data, in DATA/VARIANT, unless it is there."""

import argparse
import shutil
from pathlib import Path

import polars as pl

ROWS_IN_A_SMALL_FILE = 1000


def long_keys(data: Path, out: Path) -> None:
    """A fifth of the lines, in Cyrillic, with every word at least 18 bytes long."""
    cyrillic = {code: 0x430 + code - ord("a") for code in range(ord("a"), ord("z") + 1)}
    with (
        (data / "text.txt").open(encoding="utf-8") as lines,
        (out / "text.txt").open("w", encoding="utf-8") as file,
    ):
        for number, line in enumerate(lines):
            if number % 5 == 0:
                words = line.translate(cyrillic).split()
                file.write(" ".join(f"größe_東京_{word}" for word in words) + "\n")


def all_quoted(data: Path, out: Path) -> None:
    rows = pl.scan_csv(data / "groupby.csv", infer_schema=False)
    rows.sink_csv(out / "groupby.csv", quote_style="always")


def small_files(data: Path, out: Path) -> None:
    """`groupby.csv` becomes a folder."""
    (out / "groupby.csv").mkdir()
    rows = pl.read_csv(data / "groupby.csv", infer_schema=False)
    for number, part in enumerate(rows.iter_slices(ROWS_IN_A_SMALL_FILE)):
        part.write_csv(out / "groupby.csv" / f"{number:05}.csv")


def hot_key(data: Path, out: Path) -> None:
    """One user has every other event."""
    user = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("crawler")).otherwise("user")
    events = pl.read_ndjson(data / "events.jsonl")
    events.with_columns(user=user).write_ndjson(out / "events.jsonl")


def scattered_ids(data: Path, out: Path) -> None:
    """Multiplying by an odd number wraps around 64 bits, and keeps the ids distinct."""
    edges = pl.scan_csv(data / "edges.csv", schema={"src": pl.UInt64, "dst": pl.UInt64})
    scattered = edges.select(pl.all() * pl.lit(0x9E37_79B9_7F4A_7C15, pl.UInt64))
    scattered.sink_csv(out / "wide_edges.csv")


def main() -> None:
    writers = (long_keys, all_quoted, small_files, hot_key, scattered_ids)
    variants = {write.__name__: write for write in writers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=variants)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    out, partial = args.data / args.variant, args.data / f"{args.variant}.partial"
    if not out.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        variants[args.variant](args.data, partial)
        partial.rename(out)


if __name__ == "__main__":
    main()
