"""The everyday jobs in Polars."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import polars as pl
from polars import col

from columnar_polars import items_csv, table, writer
from workloads import output_file


def keyed_sum(data: Path) -> pl.LazyFrame:
    groups = table(data, "lineitem").group_by(mode="l_shipmode")
    return groups.agg(price=col("l_extendedprice").sum())


def join_sum(data: Path) -> pl.LazyFrame:
    items, orders = table(data, "lineitem"), table(data, "orders")
    joined = items.join(orders, left_on="l_orderkey", right_on="o_orderkey")
    return joined.group_by(priority="o_orderpriority").agg(price=col("l_extendedprice").sum())


def substring(data: Path) -> pl.LazyFrame:
    found = table(data, "lineitem").filter(col("l_comment").str.contains("special", literal=True))
    return found.group_by(flag="l_returnflag").agg(count=pl.len())


def latest(data: Path) -> pl.LazyFrame:
    sales = table(data, "sales").with_columns(place=col("day").cast(pl.Int64) * 2**32 + col("id"))
    return sales.group_by("customer").agg(pl.exclude("place").max_by("place"))


def row_filter(data: Path) -> pl.LazyFrame:
    return table(data, "lineitem").filter(col("l_returnflag") == "N")


def left_join(data: Path) -> pl.LazyFrame:
    joined = table(data, "events").join(table(data, "users"), on="user", how="left")
    return joined.group_by(col("country").fill_null("unknown")).agg(col("bytes").sum())


def partitions(data: Path) -> pl.LazyFrame:
    shipped = col("l_shipdate").dt
    return table(data, "lineitem").with_columns(month=shipped.year() * 100 + shipped.month())


def nested(data: Path) -> pl.LazyFrame:
    items = table(data, "baskets").select("items").explode("items").unnest("items")
    return items.group_by("product").agg(total=(col("quantity") * col("amount")).sum())


def median(data: Path) -> pl.LazyFrame:
    return table(data, "sales").group_by("customer").agg(median=col("amount").median())


def csv_count(data: Path) -> pl.LazyFrame:
    late = items_csv(data).filter(col("l_commitdate") < col("l_receiptdate"))
    return late.group_by(mode="l_shipmode").agg(count=pl.len())


def gaps(data: Path) -> pl.LazyFrame:
    longest = col("ts").sort().diff().max().fill_null(0)
    return table(data, "events").group_by("user").agg(longest=longest)


def distinct_users(data: Path) -> pl.LazyFrame:
    return table(data, "events").group_by("url").agg(users=col("user").n_unique())


def prepare(args: Namespace) -> Callable[[], object]:
    run = writer(globals()[args.workload], args)
    if args.workload != "partitions":
        return run
    folder = args.out_dir / output_file(args.workload)
    target = pl.PartitionBy(folder, key="month", include_key=False)
    return lambda: partitions(args.data_dir).sink_parquet(
        target, compression="snappy", maintain_order=False, mkdir=True
    )
