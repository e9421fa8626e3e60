"""Compare two results of a workload in any row order; exit 1 at the first difference."""

import argparse
import sys
from pathlib import Path

import polars as pl
from workloads import RESULTS, Result

TOLERANCE = 1e-6


def load(directory: Path, result: Result) -> pl.DataFrame:
    path = directory / f"{result.name}.csv"
    schema = (
        dict.fromkeys(result.keys.split(), pl.String)
        | dict.fromkeys(result.integers.split(), pl.Int64)
        | dict.fromkeys(result.floats.split(), pl.Float64)
    )
    try:
        frame = pl.read_csv(path, infer_schema=False, glob=False)
        if frame.columns != list(schema):
            sys.exit(f"{path}: header is {frame.columns}, expected {list(schema)}")
        return frame.cast(pl.Schema(schema)).sort(result.keys.split())
    except (OSError, pl.exceptions.PolarsError) as error:
        sys.exit(f"{path}: {error}")


def agree(a: pl.Series, b: pl.Series) -> pl.Series:
    """Compare row by row. An empty field, NaN or infinity agrees with nothing."""
    if a.dtype == pl.Float64:
        return (a.is_finite() & a.is_close(b, rel_tol=TOLERANCE)).fill_null(False)
    return (a == b).fill_null(False)


def difference(a: pl.DataFrame, b: pl.DataFrame) -> str | None:
    shared = min(a.height, b.height)
    same = pl.DataFrame([agree(a[name][:shared], b[name][:shared]) for name in a.columns])
    wrong = (~same.select(pl.all_horizontal(pl.all())).to_series()).arg_true()
    if wrong.is_empty() and a.height == b.height:
        return None
    row = shared if wrong.is_empty() else wrong[0]
    left, right = (f.row(row, named=True) if row < f.height else "no row" for f in (a, b))
    return f"A has {left}, B has {right} ({a.height} and {b.height} rows)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=RESULTS)
    parser.add_argument("out_a", type=Path)
    parser.add_argument("out_b", type=Path)
    args = parser.parse_args()
    for result in RESULTS[args.workload]:
        a, b = load(args.out_a, result), load(args.out_b, result)
        if found := difference(a, b):
            sys.exit(f"{result.name}.csv: {found}")
        print(f"{result.name}.csv: {a.height} rows agree")


if __name__ == "__main__":
    main()
