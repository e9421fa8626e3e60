"""The columnar workloads in Polars."""

from argparse import Namespace
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
from polars import col

from peer_polars import TYPES, scan
from workloads import SCHEMAS, exact_items, output_file


def table(data: Path, name: str) -> pl.LazyFrame:
    return pl.scan_parquet(data / f"{name}.parquet")


def exact(column: str, scale: int) -> pl.Expr:
    """Polars rounds a product to the larger of its factors' scales."""
    return col(column).cast(pl.Decimal(38, scale))


def pricing(data: Path) -> pl.LazyFrame:
    net = exact("l_extendedprice", 6) * (1 - col("l_discount"))
    return (
        table(data, "lineitem")
        .filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by(flag="l_returnflag", status="l_linestatus")
        .agg(
            count=pl.len(),
            quantity=col("l_quantity").sum(),
            price=col("l_extendedprice").sum(),
            net=net.sum(),
            charge=(net * (1 + col("l_tax"))).sum(),
            mean_quantity=col("l_quantity").mean(),
            mean_price=col("l_extendedprice").mean(),
            mean_discount=col("l_discount").mean(),
        )
    )


def forecast(data: Path) -> pl.LazyFrame:
    items = table(data, "lineitem").filter(
        col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"),
        col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        col("l_quantity") < 24,
    )
    return items.select(revenue=(exact("l_extendedprice", 4) * col("l_discount")).sum())


def key_range(data: Path) -> pl.LazyFrame:
    return table(data, "sales").filter(col("id") >= 60_000, col("id") < 70_000)


def two_strings(data: Path) -> pl.LazyFrame:
    groups = table(data, "sales").group_by("store", "product")
    return groups.agg(col("quantity").sum(), mean_amount=col("amount").mean())


def top_two(data: Path) -> pl.LazyFrame:
    return table(data, "sales").group_by("customer").agg(col("amount").top_k(2)).explode("amount")


def join(data: Path) -> pl.LazyFrame:
    items, orders = table(data, "lineitem"), table(data, "orders")
    return items.join(orders, left_on="l_orderkey", right_on="o_orderkey").select(
        order_key="l_orderkey",
        customer="o_custkey",
        ordered="o_orderdate",
        priority="o_orderpriority",
        price="l_extendedprice",
        shipped="l_shipdate",
        mode="l_shipmode",
    )


def items_csv(data: Path) -> pl.LazyFrame:
    schema = {column: TYPES[kind] for column, kind in exact_items().items()}
    return pl.scan_csv(data / "lineitem.csv", schema=schema)


def convert(data: Path) -> pl.LazyFrame:
    return items_csv(data)


def sort(data: Path) -> pl.LazyFrame:
    return table(data, "sales").sort("customer", "day")


def group_structs(data: Path) -> pl.LazyFrame:
    sales = scan(data, "sales").with_columns(place=col("day").cast(pl.Int64) * 2**32 + col("id"))
    return sales.group_by("customer").agg(
        first_store=col("store").min_by("place"),
        last_product=col("product").max_by("place"),
        sales=pl.len(),
        spent=col("amount").sum(),
    )


def gzip_json(data: Path) -> pl.LazyFrame:
    schema = {column: TYPES[kind] for column, kind in SCHEMAS["events"].items()}
    events = pl.scan_ndjson(data / "events/*.gz", schema=schema).filter(col("status") == 200)
    return events.group_by("url").agg(hits=pl.len(), bytes=col("bytes").sum())


def json_values(data: Path) -> pl.LazyFrame:
    return pl.scan_ndjson(data / "events.jsonl").filter(col("status") >= 400)


def writer(query: Callable[[Path], pl.LazyFrame], args: Namespace) -> Callable[[], object]:
    pl.Config.set_engine_affinity("streaming")
    path = args.out_dir / output_file(args.workload)

    def run() -> None:
        frame = query(args.data_dir)
        if path.suffix == ".parquet":
            frame.sink_parquet(path, compression="snappy", maintain_order=args.workload == "sort")
        elif path.suffix == ".jsonl":
            frame.sink_ndjson(path, maintain_order=False)
        else:
            frame.sink_csv(path, maintain_order=False)

    return run


def prepare(args: Namespace) -> Callable[[], object]:
    return writer(globals()[args.workload], args)
