"""Run a workload with PySpark's RDD API or Spark SQL, and print the seconds after start-up."""

import argparse
import csv
import json
import shutil
import time
from itertools import pairwise
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession

from measure import TPCH_SQL
from workloads import RESULTS

SESSION_GAP = 1800

QUERIES = {
    "wordcount": """
        SELECT word, count(*) AS count
        FROM (SELECT explode(split(value, ' ')) AS word FROM input) GROUP BY word""",
    "sessions": f"""
        SELECT user, 1 + count_if(gap > {SESSION_GAP}) AS sessions, count(*) AS events,
            sum(bytes) AS bytes
        FROM (
            SELECT user, bytes, ts - lag(ts) OVER (PARTITION BY user ORDER BY ts) AS gap FROM input
        )
        GROUP BY user""",
}


SKEWED = """
    SELECT l_linenumber, count(*), sum(octet_length(o_comment))
    FROM lineitem JOIN orders ON if(l_orderkey % 2 = 0, 1, l_orderkey) = o_orderkey
    GROUP BY l_linenumber ORDER BY l_linenumber"""


def parse_visit(line: str) -> tuple[str, tuple[int, int]]:
    event = json.loads(line)
    return event["user"], (event["ts"], event["bytes"])


def summarize(user: str, visits: list[tuple[int, int]]) -> str:
    times = sorted(ts for ts, _ in visits)
    sessions = 1 + sum(b - a > SESSION_GAP for a, b in pairwise(times))
    return f"{user},{sessions},{len(visits)},{sum(size for _, size in visits)}"


def with_rdd(spark: SparkSession, workload: str, data: Path, parts: Path) -> None:
    context = spark.sparkContext
    if workload == "wordcount":
        words = context.textFile(str(data / "text.txt")).flatMap(str.split)
        counts = words.map(lambda word: (word, 1)).reduceByKey(add)
        lines = counts.map(lambda row: f"{row[0]},{row[1]}")
    else:
        users = context.textFile(str(data / "events.jsonl")).map(parse_visit).groupByKey()
        lines = users.map(lambda row: summarize(row[0], list(row[1])))
    lines.saveAsTextFile(str(parts))


def with_sql(spark: SparkSession, workload: str, data: Path, parts: Path) -> None:
    if workload == "wordcount":
        rows = spark.read.text(str(data / "text.txt"))
    else:
        rows = spark.read.json(str(data / "events.jsonl"), "user string, ts long, bytes long")
    rows.createTempView("input")
    spark.sql(QUERIES[workload]).write.csv(str(parts))


def join_parts(parts: Path, workload: str, path: Path) -> None:
    _, *columns = RESULTS[workload][0]
    with path.open("wb") as file:
        file.write(",".join(" ".join(columns).split()).encode() + b"\n")
        for part in parts.glob("part-*"):
            file.write(part.read_bytes())
    shutil.rmtree(parts)


def time_text(spark: SparkSession, args: argparse.Namespace) -> float:
    parts, start = args.out_dir / "parts", time.perf_counter()
    {"rdd": with_rdd, "sql": with_sql}[args.api](spark, args.workload, args.data_dir, parts)
    seconds = time.perf_counter() - start
    join_parts(parts, args.workload, args.out_dir / f"{args.workload}.csv")
    return seconds


def time_tpch(spark: SparkSession, args: argparse.Namespace) -> float:
    """The tables are registered before the clock starts."""
    for path in args.data_dir.glob("*.parquet"):
        spark.read.parquet(str(path)).createTempView(path.stem)
    query = SKEWED if args.workload == "skewed" else (TPCH_SQL / f"{args.workload}.sql").read_text()
    start = time.perf_counter()
    rows = spark.sql(query).collect()
    seconds = time.perf_counter() - start
    args.out_dir.mkdir(parents=True, exist_ok=True)
    with (args.out_dir / f"{args.workload}.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("master")
    parser.add_argument("api", choices=["rdd", "sql"])
    parser.add_argument("workload", help="a text workload, a query of TPC-H, or `skewed`")
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()

    builder = SparkSession.builder.master(args.master).config("spark.log.level", "ERROR")
    spark = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    # Start-up ends once the executors, their Python workers and the SQL engine have done some work.
    spark.sparkContext.parallelize(range(8), 8).count()
    spark.range(8).count()
    seconds = (time_text if args.workload in QUERIES else time_tpch)(spark, args)
    spark.stop()
    print(f"{seconds:.3f}")


if __name__ == "__main__":
    main()
