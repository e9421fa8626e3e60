"""The workloads' result files and the schemas of their inputs."""

from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    """One output file. Its header is keys, then integers, then floats."""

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
