"""Time everyday jobs on whole owned structs against DuckDB and Polars, and check the results."""

from contest import run_contest
from workloads import EVERYDAY

if __name__ == "__main__":
    run_contest(__doc__, "everyday", EVERYDAY)
