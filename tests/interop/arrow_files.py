"""Writes Parquet files with pyarrow, and judges Flume's with pyarrow and pandas."""

import datetime
import decimal
import json
import pathlib
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 3000


def table() -> pa.Table:
    """Has a column of each type, with nulls at every level."""
    start = datetime.datetime(1969, 12, 30, 1, 2, 3, 4000)
    moments = [start + datetime.timedelta(hours=n * 7) for n in range(ROWS)]
    numbers = range(ROWS)
    point = pa.struct([("x", pa.int16()), ("tags", pa.list_(pa.string()))])
    columns = {
        "tiny": (pa.int8(), [n % 256 - 128 for n in numbers]),
        "large": (pa.uint32(), [2**32 - 1 - n for n in numbers]),
        "huge": (pa.uint64(), [2**64 - 1 - n for n in numbers]),
        "flag": (pa.bool_(), [n % 3 == 0 for n in numbers]),
        "single": (pa.float32(), [n / 8 for n in numbers]),
        "double": (pa.float64(), [float("inf") if n == 1 else n / 3 for n in numbers]),
        "text": (pa.string(), [f"é{n // 5}" * (n % 3) for n in numbers]),
        "bytes": (pa.binary(), [bytes([n % 256]) for n in numbers]),
        "cents": (pa.decimal128(12, 2), [decimal.Decimal(n - 900) / 100 for n in numbers]),
        "wide": (pa.decimal128(38, 3), [decimal.Decimal(-n * 10**30) for n in numbers]),
        "day": (pa.date32(), [moment.date() for moment in moments]),
        "time": (pa.time32("ms"), [moment.time() for moment in moments]),
        "local": (pa.timestamp("ms"), moments),
        "instant": (pa.timestamp("ns", "UTC"), moments),
        "lists": (
            pa.list_(pa.list_(pa.int32())),
            [[[n, None], [], None][: n % 4] for n in numbers],
        ),
        "point": (point, [{"x": n, "tags": [None, "a"][: n % 3]} for n in numbers]),
        "map": (pa.map_(pa.int32(), point), [[(n, None), (-1, {})][: n % 3] for n in numbers]),
        "nothing": (pa.null(), [None] * ROWS),
    }
    return pa.table(
        {
            name: pa.array([None if n % 11 == at else v for n, v in enumerate(values)], kind)
            for at, (name, (kind, values)) in enumerate(columns.items())
        }
    )


def write(folder: pathlib.Path) -> None:
    """Writes the same rows in several layouts."""
    rows = table()
    small = {"data_page_size": 500, "write_batch_size": 100}
    pq.write_table(rows, folder / "usual.parquet")
    pq.write_table(rows, folder / "small.parquet", row_group_size=700, **small)
    pq.write_table(
        rows, folder / "v2.parquet", data_page_version="2.0", compression="zstd", **small
    )
    pq.write_table(
        rows, folder / "indexed.parquet", write_page_index=True, compression="gzip", **small
    )
    encodings = {
        "large": "DELTA_BINARY_PACKED",
        "huge": "DELTA_BINARY_PACKED",
        "text": "DELTA_BYTE_ARRAY",
        "cents": "DELTA_BYTE_ARRAY",
        "bytes": "DELTA_LENGTH_BYTE_ARRAY",
        "double": "BYTE_STREAM_SPLIT",
        "flag": "RLE",
    }
    pq.write_table(
        rows, folder / "rare.parquet", use_dictionary=False, column_encoding=encodings, **small
    )


def main() -> None:
    command, path = sys.argv[1], pathlib.Path(sys.argv[2])
    if command == "write":
        write(path)
    elif command == "compare":
        found, expected = pq.read_table(path), table()
        assert found.schema.equals(expected.schema), found.schema
        assert found.equals(expected)
    elif command == "checksummed":
        rows = pa.table({"id": [0x1122334455]})
        pq.write_table(rows, path, write_page_checksum=True, compression="none")
    else:
        frame = pd.read_parquet(path).astype(str)
        json.dump(frame.to_dict("records"), sys.stdout)


if __name__ == "__main__":
    main()
