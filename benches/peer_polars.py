"""The workloads in Polars. Each returns one lazy frame for each result file."""

from argparse import Namespace
from collections.abc import Callable
from datetime import date
from pathlib import Path

import polars as pl
from polars import col

from workloads import RESULTS, SCHEMAS, csv_input, edges_input

TYPES: dict[str, pl.DataType | type[pl.DataType]] = {
    "text": pl.String,
    "int": pl.Int32,
    "bigint": pl.Int64,
    "ubigint": pl.UInt64,
    "decimal(15,2)": pl.Decimal(15, 2),
    "double": pl.Float64,
    "date": pl.Date,
}
DISCOUNTED = col("l_extendedprice") * (1 - col("l_discount"))


def scan(data: Path, name: str) -> pl.LazyFrame:
    schema = {column: TYPES[kind] for column, kind in SCHEMAS[name].items()}
    if name == "events":
        return pl.scan_ndjson(data / "events.jsonl", schema=schema)
    return pl.scan_csv(csv_input(data, name), schema=schema)


def wordcount(data: Path) -> list[pl.LazyFrame]:
    words = pl.scan_lines(data / "text.txt").select(word=col("line").str.split(" ")).explode("word")
    return [words.group_by("word").len("count")]


def groupby_low(data: Path) -> list[pl.LazyFrame]:
    groups = scan(data, "groupby").group_by("id1", "id2")
    return [groups.agg(sum_v1=col("v1").sum(), mean_v3=col("v3").mean())]


def groupby_high(data: Path) -> list[pl.LazyFrame]:
    groups = scan(data, "groupby").group_by("id1", "id2", "id3", "id4", "id5", "id6")
    return [groups.agg(count=pl.len(), sum_v3=col("v3").sum())]


def tpch_q1(data: Path) -> list[pl.LazyFrame]:
    return [
        scan(data, "lineitem")
        .filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            count_order=pl.len(),
            sum_qty=col("l_quantity").sum(),
            sum_base_price=col("l_extendedprice").sum(),
            sum_disc_price=DISCOUNTED.sum(),
            sum_charge=(DISCOUNTED * (1 + col("l_tax"))).sum(),
            avg_qty=col("l_quantity").mean(),
            avg_price=col("l_extendedprice").mean(),
            avg_disc=col("l_discount").mean(),
        )
    ]


def tpch_q3(data: Path) -> list[pl.LazyFrame]:
    day = date(1995, 3, 15)
    customers = scan(data, "customer").filter(col("c_mktsegment") == "BUILDING")
    orders = scan(data, "orders").filter(col("o_orderdate") < day)
    orders = orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    return [
        scan(data, "lineitem")
        .filter(col("l_shipdate") > day)
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=DISCOUNTED.sum())
        .top_k(10, by=["revenue", "o_orderdate", "l_orderkey"], reverse=[False, True, True])
    ]


def sessions(data: Path) -> list[pl.LazyFrame]:
    gaps = (col("ts").sort().diff() > 1800).sum()
    groups = scan(data, "events").group_by("user")
    return [groups.agg(sessions=gaps + 1, events=pl.len(), bytes=col("bytes").sum())]


def multi(data: Path) -> list[pl.LazyFrame]:
    # Faster than leaving collect_all to share the scan.
    events = scan(data, "events").drop("ts").collect().lazy()
    return [
        events.group_by("url").len("hits"),
        events.group_by("user").agg(col("bytes").sum()),
        events.group_by("status").len("count"),
    ]


def pagerank(data: Path) -> list[pl.LazyFrame]:
    """Number the nodes and sort the edges once, so that a step needs no join."""
    edges = scan(data, edges_input(data)).collect().lazy()
    degrees = edges.group_by(node="src").len("degree")
    targets = edges.select(node="dst").unique()
    nodes = degrees.join(targets, on="node", how="full", coalesce=True).with_row_index().collect()
    links = (
        edges.join(nodes.lazy().select(src="node", source="index"), on="src")
        .join(nodes.lazy().select(dst="node", target="index"), on="dst")
        .select("source", "target")
        .sort("target")
        .collect()
    )
    n = nodes.height
    ranks = pl.repeat(1 / n, n, eager=True)
    for _ in range(10):
        shares = (ranks / nodes["degree"].fill_null(1)).gather(links["source"])
        inflows = links.with_columns(share=shares).group_by("target").agg(col("share").sum())
        inflow = pl.zeros(n, eager=True).scatter(inflows["target"], inflows["share"])
        ranks = 0.15 / n + 0.85 * inflow
    return [nodes.select("node", rank=ranks).lazy()]


def prepare(args: Namespace) -> Callable[[], object]:
    pl.Config.set_engine_affinity("streaming")
    return lambda: pl.collect_all(
        frame.sink_csv(args.out_dir / f"{result.name}.csv", maintain_order=False, lazy=True)
        for frame, result in zip(
            globals()[args.workload](args.data_dir), RESULTS[args.workload], strict=True
        )
    )
