"""The workloads in DuckDB SQL."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import duckdb

from workloads import RESULTS, SCHEMAS, csv_input, edges_input

PAGERANK_STEP = """
    CREATE OR REPLACE TABLE ranks AS
    SELECT node, degree, 0.15 / getvariable('n') + 0.85 * coalesce(inflow, 0) AS rank
    FROM nodes LEFT JOIN (
        SELECT dst AS node, sum(share) AS inflow
        FROM links JOIN (SELECT node AS src, rank / degree AS share FROM ranks) USING (src)
        GROUP BY dst
    ) USING (node);"""

# Statements that run before a workload's queries.
SETUP = {
    "multi": """
        CREATE TABLE totals AS
        SELECT url, "user", status, count(*) AS n, sum(bytes)::BIGINT AS bytes
        FROM {events} GROUP BY GROUPING SETS (url, "user", status)""",
    "pagerank": """
        SET perfect_ht_threshold = 21;
        CREATE TABLE links AS FROM {edges} ORDER BY dst;
        CREATE TABLE nodes AS
        SELECT node, sum(outgoing)::INT AS degree
        FROM (SELECT src AS node, 1 AS outgoing FROM links UNION ALL SELECT dst, 0 FROM links)
        GROUP BY node;
        SET VARIABLE n = (SELECT count(*)::DOUBLE FROM nodes);
        CREATE TABLE ranks AS SELECT *, 1 / getvariable('n') AS rank FROM nodes;"""
    + PAGERANK_STEP * 10,
}

# One query for each result file.
QUERIES = {
    "wordcount": """
        SELECT word, count(*) AS count
        FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {text}) GROUP BY word""",
    "groupby_low": """
        SELECT id1, id2, sum(v1) AS sum_v1, avg(v3) AS mean_v3 FROM {groupby} GROUP BY ALL""",
    "groupby_high": """
        SELECT id1, id2, id3, id4, id5, id6, count(*) AS count, sum(v3) AS sum_v3
        FROM {groupby} GROUP BY ALL""",
    "tpch_q1": """
        SELECT l_returnflag, l_linestatus, count(*) AS count_order,
            sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
            sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
            avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price,
            avg(l_discount) AS avg_disc
        FROM {lineitem} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL""",
    "tpch_q3": """
        SELECT l_orderkey, o_orderdate, o_shippriority,
            sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM {customer}, {orders}, {lineitem}
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
            AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC, o_orderdate, l_orderkey LIMIT 10""",
    "sessions": """
        SELECT "user", 1 + len(list_filter(times[2:], lambda t, i: t - times[i] > 1800)) AS sessions,
            len(times) AS events, bytes
        FROM (
            SELECT "user", list_sort(list(ts)) AS times, sum(bytes) AS bytes
            FROM {events} GROUP BY ALL
        )""",
    "url_hits": "SELECT url, n AS hits FROM totals WHERE url IS NOT NULL",
    "user_bytes": 'SELECT "user", bytes FROM totals WHERE "user" IS NOT NULL',
    "status_counts": "SELECT status, n AS count FROM totals WHERE status IS NOT NULL",
    "pagerank": "SELECT node, rank FROM ranks",
}


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def read_csv(path: Path, columns: dict[str, str]) -> str:
    return f"read_csv({literal(path)}, columns={columns}, header=true, auto_detect=false)"


def sources(data: Path) -> dict[str, str]:
    """Return the table function that reads each input."""
    tables = {name: read_csv(csv_input(data, name), columns) for name, columns in SCHEMAS.items()}
    return tables | {
        "edges": tables[edges_input(data)],
        "events": f"read_ndjson({literal(data / 'events.jsonl')}, columns={SCHEMAS['events']})",
        "text": f"read_csv({literal(data / 'text.txt')}, columns={{'line': 'text'}}, "
        "header=false, auto_detect=false, quote='')",
    }


def connect(args: Namespace) -> duckdb.DuckDBPyConnection:
    config = {
        "threads": args.threads,
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": str(args.out_dir / "spill"),
    }
    if args.memory_limit:
        config["memory_limit"] = args.memory_limit
    db = duckdb.connect(config=config)
    db.execute("SET enable_progress_bar = false")
    return db


def prepare(args: Namespace) -> Callable[[], object]:
    db, inputs = connect(args), sources(args.data_dir)
    statements = [SETUP[args.workload].format(**inputs)] if args.workload in SETUP else []
    for result in RESULTS[args.workload]:
        query, path = QUERIES[result.name].format(**inputs), args.out_dir / f"{result.name}.csv"
        statements.append(f"COPY ({query}) TO {literal(path)} (HEADER)")
    return lambda: [db.execute(statement) for statement in statements]
