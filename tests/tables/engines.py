"""Writes the sample table with another engine, or prints what that engine reads in tables.

engines.py write duckdb|pyarrow|spark FOLDER     writes FOLDER/parquet and FOLDER/csv
engines.py read duckdb|pandas|spark TABLE...     prints the types and rows of each, as JSON
"""

import datetime
import json
import sys
from decimal import Decimal
from typing import Any

COLUMNS = ["id", "amount", "note", "region", "day"]
PARTITIONS = ["region", "day"]
ROWS = [
    (1, Decimal("10.00"), None, "north", datetime.date(2024, 5, 1)),
    (2, Decimal("10.49"), 'a "b", c', "north", datetime.date(2024, 5, 2)),
    (3, Decimal("-0.05"), "d", "São Paulo/50%+=", datetime.date(2024, 5, 1)),
    (4, Decimal("7.50"), "e", None, datetime.date(2024, 5, 2)),
]


def arrow_table() -> Any:
    import pyarrow as pa

    types = [pa.int64(), pa.decimal128(12, 2), pa.string(), pa.string(), pa.date32()]
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
    return pa.Table.from_pylist(rows, pa.schema(zip(COLUMNS, types, strict=True)))


def duckdb_connection() -> Any:
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False})


def spark_session() -> Any:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    for name in ["spark.driver.host", "spark.driver.bindAddress"]:
        builder = builder.config(name, "127.0.0.1")
    return builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()


def write(engine: str, kind: str, path: str) -> None:
    if engine == "duckdb":
        table = duckdb_connection().from_arrow(arrow_table())
        getattr(table, f"write_{kind}")(path, partition_by=PARTITIONS)
    elif engine == "pyarrow":
        from pyarrow import dataset

        dataset.write_dataset(
            arrow_table(), path, format=kind, partitioning=PARTITIONS, partitioning_flavor="hive"
        )
    else:
        schema = "id long, amount decimal(12,2), note string, region string, day date"
        frame = spark_session().createDataFrame(ROWS, schema)
        frame.write.partitionBy(PARTITIONS).option("header", True).format(kind).save(path)


def read(engine: str, path: str) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """Gives each column's type, and the rows."""
    if engine == "duckdb":
        table = duckdb_connection().read_parquet(f"{path}/*/*/*.parquet", hive_partitioning=True)
        types = dict(zip(table.columns, map(str, table.types), strict=True))
        return types, [dict(zip(types, row, strict=True)) for row in table.fetchall()]
    if engine == "pandas":
        import pandas

        frame = pandas.read_parquet(path, dtype_backend="pyarrow")
        types = {str(name): str(kind).split("<")[0] for name, kind in frame.dtypes.items()}
        return types, frame.astype(object).where(frame.notna(), None).to_dict("records")
    frame = spark_session().read.parquet(path)
    return dict(frame.dtypes), [row.asDict() for row in frame.collect()]


def main() -> None:
    action, engine, *paths = sys.argv[1:]
    if action == "write":
        for kind in ["parquet", "csv"]:
            write(engine, kind, f"{paths[0]}/{kind}")
    else:
        json.dump([read(engine, path) for path in paths], sys.stdout, default=str)


if __name__ == "__main__":
    main()
