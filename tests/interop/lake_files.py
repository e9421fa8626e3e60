"""Writes small Parquet inputs as other programs leave them, and describes Flume's copies."""

import datetime
import decimal
import json
import pathlib
import struct
import sys

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

GEO = {
    "version": "1.1.0",
    "primary_column": "shape",
    "columns": {"shape": {"encoding": "WKB", "geometry_types": ["Point"], "crs": None}},
}
MIDNIGHT = datetime.datetime(2024, 3, 5)


def arrow_types() -> pa.Table:
    return pa.table(
        {
            "wait": pa.array([5, None], pa.duration("s")),
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "at": pa.array([MIDNIGHT] * 2, pa.timestamp("us", "Europe/Oslo")),
            "pair": pa.array([[1.0, 2.0], [3.0, 4.0]], pa.list_(pa.float32(), 2)),
        },
        metadata={"owner": "sales"},
    )


def write(folder: pathlib.Path) -> None:
    long = [decimal.Decimal(text) for text in ["12.25", "-3"]]
    tables = {
        "types/0": arrow_types(),
        "geo": pa.table(
            {"shape": [struct.pack("<BIdd", 1, 1, 10.7, 59.9)]}, metadata={"geo": json.dumps(GEO)}
        ),
        "milliseconds": arrow_types().set_column(0, "wait", pa.array([1, 2], pa.duration("ms"))),
        "dates": pa.table({"stamp": [MIDNIGHT], "day": [MIDNIGHT.date()]}),
        "noon": pa.table({"stamp": [MIDNIGHT.replace(hour=12)], "day": [MIDNIGHT.date()]}),
        "long": pa.table({"n": pa.array(long, pa.decimal256(76, 38))}),
        "ranked": pa.table(
            {"size": pa.DictionaryArray.from_arrays([1, 0], ["S", "L"], ordered=True)}
        ),
        "binary": pa.table({"city": [b"Oslo"]}),
        "cases/a": pa.table({"id": [1], "n": [5]}),
        "cases/b": pa.table({"N": [5], "ID": [1]}),
        "grown/a": pa.table({"id": [1], "n": [5]}),
        "grown/b": pa.table({"id": [2]}),
        "years/year=2024/a": pa.table({"id": pa.array([1], pa.int16())}),
    }
    for name, table in tables.items():
        path = folder / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path)


def describe(path: pathlib.Path) -> None:
    """Prints what pyarrow sees, and fails unless Polars sees as many rows."""
    table = pq.read_table(path)
    assert len(pl.read_parquet(path / "*.parquet" if path.is_dir() else path)) == len(table)
    metadata = table.schema.metadata or {}
    description = {
        "types": {field.name: str(field.type) for field in table.schema},
        "metadata": {key.decode(): value.decode() for key, value in metadata.items()},
        "rows": table.to_pylist(),
    }
    print(json.dumps(description, default=str))


if __name__ == "__main__":
    {"write": write, "describe": describe}[sys.argv[1]](pathlib.Path(sys.argv[2]))
