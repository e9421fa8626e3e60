"""The workloads' result files and the schemas of their inputs."""

from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    """One CSV file that a workload writes, and its columns."""

    name: str
    keys: str
    integers: str = ""
    floats: str = ""


RESULTS: dict[str, list[Result]] = {
    "wordcount": [Result("wordcount", "word", "count")],
    "groupby_low": [Result("groupby_low", "id1 id2", "sum_v1", "mean_v3")],
    "groupby_high": [Result("groupby_high", "id1 id2 id3 id4 id5 id6", "count", "sum_v3")],
    "tpch_q1": [
        Result(
            "tpch_q1",
            "l_returnflag l_linestatus",
            "count_order",
            "sum_qty sum_base_price sum_disc_price sum_charge avg_qty avg_price avg_disc",
        )
    ],
    "tpch_q3": [Result("tpch_q3", "l_orderkey o_orderdate o_shippriority", floats="revenue")],
    "sessions": [Result("sessions", "user", "sessions events bytes")],
    "multi": [
        Result("url_hits", "url", "hits"),
        Result("user_bytes", "user", "bytes"),
        Result("status_counts", "status", "count"),
    ],
    "pagerank": [Result("pagerank", "node", floats="rank")],
}


class Copied(NamedTuple):
    """A Parquet table or a JSON Lines file whose values all come unchanged from the input."""

    file: str
    sorted_by: str = ""


COLUMNAR: dict[str, Result | Copied] = {
    "pricing": Result(
        "pricing",
        "flag status",
        "count",
        "quantity price net charge mean_quantity mean_price mean_discount",
    ),
    "forecast": Result("forecast", "", floats="revenue"),
    "key_range": Copied("key_range.parquet"),
    "two_strings": Result("two_strings", "store product", "quantity", "mean_amount"),
    "top_two": Result("top_two", "customer", floats="amount"),
    "join": Copied("join.parquet"),
    "convert": Copied("convert.parquet"),
    "sort": Copied("sort.parquet", sorted_by="customer day"),
    "group_structs": Result("group_structs", "customer first_store last_product", "sales", "spent"),
    "gzip_json": Result("gzip_json", "url", "hits bytes"),
    "json_values": Copied("json_values.jsonl"),
}
EVERYDAY: dict[str, Result | Copied] = {
    "keyed_sum": Result("keyed_sum", "mode", floats="price"),
    "join_sum": Result("join_sum", "priority", floats="price"),
    "substring": Result("substring", "flag", "count"),
    "latest": Copied("latest.parquet"),
    "row_filter": Copied("row_filter.parquet"),
    "left_join": Result("left_join", "country", "bytes"),
    "partitions": Copied("partitions"),
    "nested": Result("nested", "product", floats="total"),
    "median": Result("median", "customer", floats="median"),
    "csv_count": Result("csv_count", "mode", "count"),
    "gaps": Result("gaps", "user", "longest"),
    "distinct_users": Result("distinct_users", "url", "users"),
}
ONE_OUTPUT = COLUMNAR | EVERYDAY
# SiteData has no peers: passes.py compares Flume's variants of it.
CHECKED = RESULTS | {
    "site_data": [
        Result("owners", "host owner"),
        Result("profiles", "host owner most_linked_page", "visits seconds"),
    ]
}

_LAYOUTS = {
    "groupby": "id1:text id2:text id3:text id4:int id5:int id6:int v1:int v2:int v3:double",
    "edges": "src:int dst:int",
    "wide_edges": "src:ubigint dst:ubigint",
    "sales": """id:bigint store:text product:text customer:bigint quantity:int amount:double
        day:date""",
    "customer": """c_custkey:int c_name:text c_address:text c_nationkey:int c_phone:text
        c_acctbal:double c_mktsegment:text c_comment:text""",
    "orders": """o_orderkey:bigint o_custkey:int o_orderstatus:text o_totalprice:double
        o_orderdate:date o_orderpriority:text o_clerk:text o_shippriority:int o_comment:text""",
    "lineitem": """l_orderkey:bigint l_partkey:int l_suppkey:int l_linenumber:int
        l_quantity:double l_extendedprice:double l_discount:double l_tax:double
        l_returnflag:text l_linestatus:text l_shipdate:date l_commitdate:date
        l_receiptdate:date l_shipinstruct:text l_shipmode:text l_comment:text""",
    "events": "user:text ts:bigint url:text status:int bytes:bigint",
}

# Input name -> column name -> SQL type.
SCHEMAS: dict[str, dict[str, str]] = {
    name: dict(column.split(":") for column in layout.split()) for name, layout in _LAYOUTS.items()
}


def csv_input(data: Path, name: str) -> Path:
    """Return the input's file, or a glob if it is a folder of files."""
    path = data / f"{name}.csv"
    return path / "*.csv" if path.is_dir() else path


def edges_input(data: Path) -> str:
    """Return the name of the graph that the folder holds."""
    return "wide_edges" if csv_input(data, "wide_edges").exists() else "edges"


def output_file(workload: str) -> str:
    """Return the name of the one output of a columnar or an everyday workload."""
    result = ONE_OUTPUT[workload]
    return result.file if isinstance(result, Copied) else f"{result.name}.csv"


def exact_items() -> dict[str, str]:
    """Return the schema of `lineitem` with decimals in place of floats."""
    return {
        name: kind.replace("double", "decimal(15,2)") for name, kind in SCHEMAS["lineitem"].items()
    }
