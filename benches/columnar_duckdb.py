"""The columnar workloads in DuckDB SQL."""

from argparse import Namespace
from collections.abc import Callable

from peer_duckdb import connect, literal, read_csv
from workloads import SCHEMAS, exact_items, output_file

QUERIES = {
    "pricing": """
        SELECT l_returnflag AS flag, l_linestatus AS status, count(*) AS count,
            sum(l_quantity) AS quantity, sum(l_extendedprice) AS price,
            sum(l_extendedprice * (1 - l_discount)) AS net,
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge,
            avg(l_quantity) AS mean_quantity, avg(l_extendedprice) AS mean_price,
            avg(l_discount) AS mean_discount
        FROM {lineitem} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL""",
    "forecast": """
        SELECT sum(l_extendedprice * l_discount) AS revenue FROM {lineitem}
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
    "key_range": "FROM {sales} WHERE id >= 60000 AND id < 70000",
    "two_strings": """
        SELECT store, product, sum(quantity) AS quantity, avg(amount) AS mean_amount
        FROM {sales} GROUP BY ALL""",
    "top_two": "SELECT customer, unnest(max(amount, 2)) AS amount FROM {sales} GROUP BY customer",
    "join": """
        SELECT l_orderkey AS order_key, o_custkey AS customer, o_orderdate AS ordered,
            o_orderpriority AS priority, l_extendedprice AS price, l_shipdate AS shipped,
            l_shipmode AS mode
        FROM {lineitem} JOIN {orders} ON l_orderkey = o_orderkey""",
    "convert": "FROM {lineitem_csv}",
    "sort": "FROM {sales} ORDER BY customer, day",
    "group_structs": """
        SELECT customer, arg_min(store, place) AS first_store, arg_max(product, place) AS last_product,
            count(*) AS sales, sum(amount) AS spent
        FROM (SELECT *, ((day - DATE '1970-01-01')::BIGINT << 32) + id AS place FROM {sales_csv})
        GROUP BY customer""",
    "gzip_json": """
        SELECT url, count(*) AS hits, sum(bytes) AS bytes
        FROM {gzipped} WHERE status = 200 GROUP BY url""",
    "json_values": "FROM {events} WHERE status >= 400",
}


def prepare(args: Namespace) -> Callable[[], object]:
    data = args.data_dir
    inputs = {
        name: literal(data / f"{name}.parquet") for name in ("lineitem", "orders", "sales")
    } | {
        "lineitem_csv": read_csv(data / "lineitem.csv", exact_items()),
        "sales_csv": read_csv(data / "sales.csv", SCHEMAS["sales"]),
        "gzipped": f"read_ndjson({literal(data / 'events/*.gz')}, columns={SCHEMAS['events']})",
        # As for Flume, the columns of this one are not declared.
        "events": f"read_ndjson({literal(data / 'events.jsonl')})",
    }
    db, query = connect(args), QUERIES[args.workload].format(**inputs)
    statement = f"COPY ({query}) TO {literal(args.out_dir / output_file(args.workload))}"
    return lambda: db.execute(statement)
