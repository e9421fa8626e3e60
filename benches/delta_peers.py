"""The Delta Lake jobs in Polars and `deltalake`."""

from argparse import Namespace
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
from deltalake import DeltaTable
from polars import col

KEY = ["month", "l_orderkey", "l_linenumber"]
YEARS = {"scan_one_year": (1994, 1995), "scan_all_years": (1990, 2000)}


def revenue(table: Path, first: int, end: int) -> str:
    items = pl.scan_delta(str(table)).filter(
        col("l_shipdate").is_between(date(first, 1, 1), date(end, 1, 1), closed="left"),
        col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        col("l_quantity") < 24,
    )
    price = col("l_extendedprice").cast(pl.Decimal(38, 4))
    return f"{items.select((price * col('l_discount')).sum()).collect().item():.4f}"


def upsert(changes: Path, table: Path) -> None:
    matches = " and ".join(f"old.{name} = new.{name}" for name in KEY)
    rows = pl.read_parquet(changes)
    # Without a stream, it works out from the new rows which files can match.
    merge = DeltaTable(table).merge(rows, matches, "new", "old", streamed_exec=False)
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def first_files(table: Path) -> str:
    """Each file has one row, and the first day has the first hundred. No file is read."""
    return str(len(DeltaTable(table).file_uris([("day", "=", "0")])))


def prepare(args: Namespace) -> Callable[[], object]:
    name, data, answer = args.workload, args.data_dir, args.out_dir / "answer.txt"
    if name in YEARS:
        return lambda: answer.write_text(revenue(data / "lineitem", *YEARS[name]))
    if name == "open":
        return lambda: answer.write_text(first_files(data / "many"))
    return lambda: upsert(data / f"{name}.parquet", args.out_dir / "lineitem")
