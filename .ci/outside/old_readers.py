"""Reads the floats that `features.rs` wrote, with the Polars and DataFusion that are installed."""

import sys
from typing import Any

import datafusion  # type: ignore[import-not-found, unused-ignore]
import polars

FLOATS = ["nan", "-1.5", "-0.0", "0.0", "2.5"]
COLUMNS = {
    "wide": FLOATS,
    "narrow": FLOATS,
    "zeros": ["nan", "-0.0", "-0.0", "0.0", "0.0"],
    "nans": ["nan"] * 5,
}
# Statistics that counted a NaN, or had the wrong zero, would make a reader skip these rows.
IDS = {
    "wide < -1": [1],
    "narrow > 2 and narrow < 3": [4],
    "id > 2 and zeros = 0": [3, 4],
}


def main(path: str) -> None:
    fusion = datafusion.SessionContext()
    fusion.register_parquet("t", path)

    def in_polars(query: str) -> Any:
        frame = polars.scan_parquet(path).sql(query, table_name="t")
        return frame.collect().to_dict(as_series=False)

    def in_datafusion(query: str) -> Any:
        return fusion.sql(query).to_pydict()

    for run in (in_polars, in_datafusion):
        table = run("select * from t order by id")
        found = {name: [repr(value) for value in table[name]] for name in COLUMNS}
        assert found == COLUMNS, (run.__name__, found)
        for condition, expected in IDS.items():
            ids = run(f"select id from t where {condition} order by id")["id"]
            assert ids == expected, (run.__name__, condition, ids)


if __name__ == "__main__":
    main(sys.argv[1])
