"""Runs a statement in DuckDB and prints its rows as one JSON array of objects."""

import datetime
import decimal
import json
import sys

import duckdb


def spell(value: object) -> str:
    """Writes what JSON has no type for as Flume's readers give it."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return str(value)


def main() -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    result = connection.execute(sys.argv[1])
    names = [column[0] for column in result.description or []]
    rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    json.dump(rows, sys.stdout, default=spell)


if __name__ == "__main__":
    main()
