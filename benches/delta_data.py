"""Make the Delta benchmark's tables with `deltalake`, or print a digest of one's rows."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
from deltalake import DeltaTable, write_deltalake
from polars import col

FILES = 100_000
FILES_IN_A_DAY = 100


def lineitem(source: Path, folder: Path) -> None:
    """It has a partition for each month of shipping, and `plain` is the same files with no log."""
    items = pl.read_parquet(source).with_columns(month=col("l_shipdate").dt.strftime("%Y-%m"))
    write_deltalake(folder / "lineitem", items.to_arrow(), partition_by=["month"])
    subprocess.run(["cp", "-al", folder / "lineitem", folder / "plain"], check=True)
    subprocess.run(["rm", "-r", folder / "plain" / "_delta_log"], check=True)
    for name, among in {
        "recent": items.filter(col("month") >= "1998-08"),
        "scattered": items,
    }.items():
        changes = among.sample(len(items) // 100, seed=1).with_columns(l_comment=pl.lit("changed"))
        changes.write_parquet(folder / f"upsert_{name}.parquet")


def many(table: Path) -> None:
    """Only the first day's files exist, since no job reads the others."""
    first = pl.DataFrame({"id": [-1], "day": [-1], "value": [0.0]})
    write_deltalake(table, first.clear().to_arrow(), partition_by=["day"])
    lines = []
    for number in range(FILES):
        day, size = number // FILES_IN_A_DAY, 1000
        path = table / f"day={day}" / f"part-{number:06}-c000.snappy.parquet"
        row = {"id": number, "value": number / 8}
        if day == 0:
            path.parent.mkdir(exist_ok=True)
            pl.DataFrame([row]).write_parquet(path)
            size = path.stat().st_size
        stats = {
            "numRecords": 1,
            "minValues": row,
            "maxValues": row,
            "nullCount": dict.fromkeys(row, 0),
        }
        add = {
            "path": str(path.relative_to(table)),
            "partitionValues": {"day": str(day)},
            "size": size,
        }
        add |= {"modificationTime": 0, "dataChange": True, "stats": json.dumps(stats)}
        lines.append(json.dumps({"add": add}) + "\n")
    (table / "_delta_log" / f"{1:020}.json").write_text("".join(lines))
    DeltaTable(table).create_checkpoint()


def digest(table: Path) -> str:
    rows = pl.scan_delta(str(table))
    hashes = pl.struct(sorted(rows.collect_schema())).hash() % 2**32
    changed = (col("l_comment") == "changed").sum()
    return str(rows.select(pl.len(), changed, digest=hashes.sum()).collect().row(0))


def main() -> None:
    match sys.argv[1:]:
        case ["make", source, folder]:
            lineitem(Path(source), Path(folder))
            many(Path(folder) / "many")
        case ["digest", table]:
            print(digest(Path(table)))
        case _:
            sys.exit("usage: delta_data.py make LINEITEM FOLDER | digest TABLE")


if __name__ == "__main__":
    main()
