"""The everyday jobs in DuckDB SQL."""

from argparse import Namespace
from collections.abc import Callable

from peer_duckdb import connect, literal, read_csv
from workloads import exact_items, output_file

QUERIES = {
    "keyed_sum": """
        SELECT l_shipmode AS mode, sum(l_extendedprice) AS price FROM {lineitem} GROUP BY ALL""",
    "join_sum": """
        SELECT o_orderpriority AS priority, sum(l_extendedprice) AS price
        FROM {lineitem} JOIN {orders} ON l_orderkey = o_orderkey GROUP BY ALL""",
    "substring": """
        SELECT l_returnflag AS flag, count(*) AS count
        FROM {lineitem} WHERE contains(l_comment, 'special') GROUP BY ALL""",
    "latest": """
        SELECT unnest(arg_max(sale, ((day - DATE '1970-01-01')::BIGINT << 32) + id))
        FROM {sales} AS sale GROUP BY customer""",
    "row_filter": "FROM {lineitem} WHERE l_returnflag = 'N'",
    "left_join": """
        SELECT coalesce(country, 'unknown') AS country, sum(bytes) AS bytes
        FROM {events} LEFT JOIN {users} USING (user) GROUP BY ALL""",
    "partitions": "SELECT *, year(l_shipdate) * 100 + month(l_shipdate) AS month FROM {lineitem}",
    "nested": """
        SELECT item.product AS product, sum(item.quantity * item.amount) AS total
        FROM (SELECT unnest(items) AS item FROM {baskets}) GROUP BY ALL""",
    "median": "SELECT customer, median(amount) AS median FROM {sales} GROUP BY ALL",
    "csv_count": """
        SELECT l_shipmode AS mode, count(*) AS count
        FROM {lineitem_csv} WHERE l_commitdate < l_receiptdate GROUP BY ALL""",
    "gaps": """
        SELECT user, coalesce(max(gap), 0) AS longest
        FROM (SELECT user, ts - lag(ts) OVER (PARTITION BY user ORDER BY ts) AS gap FROM {events})
        GROUP BY ALL""",
    "distinct_users": "SELECT url, count(DISTINCT user) AS users FROM {events} GROUP BY ALL",
}
TABLES = ["lineitem", "orders", "sales", "events", "users", "baskets"]


def prepare(args: Namespace) -> Callable[[], object]:
    inputs = {name: literal(args.data_dir / f"{name}.parquet") for name in TABLES}
    inputs["lineitem_csv"] = read_csv(args.data_dir / "lineitem.csv", exact_items())
    db, query = connect(args), QUERIES[args.workload].format(**inputs)
    options = "(FORMAT parquet, PARTITION_BY month)" if args.workload == "partitions" else ""
    target = literal(args.out_dir / output_file(args.workload))
    return lambda: db.execute(f"COPY ({query}) TO {target} {options}")
