"""Time Flume on Parquet and on structs against DuckDB and Polars, and check the results."""

from contest import run_contest
from workloads import COLUMNAR

if __name__ == "__main__":
    run_contest(__doc__, "columnar", COLUMNAR)
