"""Take a call as JSON on each line, make it with `deltalake` or Polars, and print its result."""

import json
import sys

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

VISIT = pa.schema({"id": pa.int64(), "day": pa.int64(), "page": pa.string()})


def query(table, sql):
    return pa.table(QueryBuilder().register("t", table).execute(sql).read_all())


def create(table, rows, configuration):
    rows = pa.Table.from_pylist(rows, VISIT)
    write_deltalake(table, rows, partition_by=["day"], configuration=configuration)


def merge(table, rows):
    merge = DeltaTable(table).merge(pa.Table.from_pylist(rows, VISIT), "s.id = t.id", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def delete(table, ids):
    DeltaTable(table).delete(f"id in ({', '.join(map(str, [-1, *ids]))})")


def compact(table):
    DeltaTable(table).optimize.compact()


def vacuum(table):
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)


def rewrite(table):
    write_deltalake(table, query(DeltaTable(table), "select * from t"), mode="overwrite")


def read(table, version):
    return {
        "deltalake": query(DeltaTable(table, version), "select * from t order by id").to_pylist(),
        "polars": pl.read_delta(table, version=version).sort("id").to_dicts(),
    }


def column(table, name):
    return query(DeltaTable(table), f"select {name} from t order by 1").column(0).to_pylist()


def create_nested(table):
    inner = pa.struct([pa.field("x", pa.int32(), nullable=False), ("y", pa.list_(pa.string()))])
    rows = [{"id": 1, "s": {"x": 1}}, {"id": 2}, {"id": 3, "s": {"x": 3, "y": ["a", None]}}]
    write_deltalake(table, pa.Table.from_pylist(rows, pa.schema({"id": pa.int64(), "s": inner})))


def through_arrow(table):
    return sorted(DeltaTable(table).to_pyarrow_table().to_pylist(), key=lambda row: row["id"])


def write_durations(path):
    pl.DataFrame({"wait": pl.Series([1000], dtype=pl.Duration("ms"))}).write_parquet(path)


def misses(table, names):
    """Each value that a filter for it does not find, and each column that the tools disagree on."""
    rows = pl.read_delta(table).sort("id")
    theirs = pl.DataFrame(query(DeltaTable(table), "select * from t order by id"))
    found = [name for name in rows.columns if rows[name].to_list() != theirs[name].to_list()]
    for name in names:
        for id, value in rows.select("id", name).drop_nulls().rows():
            is_it = pl.col(name) == pl.lit(value, rows.schema[name])
            if id not in pl.scan_delta(table).filter(is_it).collect()["id"]:
                found.append(f"Polars: {name} = {value}")
            kind = f"(select arrow_typeof({name}) from t limit 1)"
            kind = query(DeltaTable(table), f"select {kind}").column(0)[0].as_py()
            text = str(value).replace("'", "''")
            sql = f"select id from t where {name} = arrow_cast('{text}', '{kind}')"
            if id not in query(DeltaTable(table), sql).column(0).to_pylist():
                found.append(f"deltalake: {name} = {value}")
    return found


for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), flush=True)
