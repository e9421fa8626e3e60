"""A TPC-H query in DuckDB, on views of the Parquet files."""

from argparse import Namespace
from collections.abc import Callable

from measure import TPCH_SQL
from peer_duckdb import connect, literal


def prepare(args: Namespace) -> Callable[[], object]:
    db, query = connect(args), (TPCH_SQL / f"{args.workload}.sql").read_text()
    for path in args.data_dir.glob("*.parquet"):
        db.read_parquet(str(path)).create_view(path.stem)
    out = args.out_dir / f"{args.workload}.csv"
    return lambda: db.execute(f"COPY ({query}) TO {literal(out)} (HEADER false)")
