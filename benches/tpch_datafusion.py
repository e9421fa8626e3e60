"""A TPC-H query in DataFusion, on tables registered from the Parquet files."""

from argparse import Namespace
from collections.abc import Callable

from datafusion import SessionConfig, SessionContext

from measure import TPCH_SQL


def prepare(args: Namespace) -> Callable[[], object]:
    config = SessionConfig().with_target_partitions(args.threads)
    # Otherwise 0.06 + 0.01 is less than 0.07, and query 6 loses rows.
    context = SessionContext(config.set("datafusion.sql_parser.parse_float_as_decimal", "true"))
    for path in args.data_dir.glob("*.parquet"):
        context.register_parquet(path.stem, path)
    query, out = (
        (TPCH_SQL / f"{args.workload}.sql").read_text(),
        args.out_dir / f"{args.workload}.csv",
    )
    return lambda: context.sql(query).write_csv(out, with_header=False)
