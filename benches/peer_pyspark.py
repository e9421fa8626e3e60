"""Run a workload with PySpark's RDD API or Spark SQL, and print the seconds after start-up."""

import argparse
import json
import shutil
import time
from itertools import pairwise
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession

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


def main() -> None:
    apis = {"rdd": with_rdd, "sql": with_sql}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("master")
    parser.add_argument("api", choices=apis)
    parser.add_argument("workload", choices=QUERIES)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()

    builder = SparkSession.builder.master(args.master).config("spark.log.level", "ERROR")
    spark = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    # Start-up ends once the executors, their Python workers and the SQL engine have done some work.
    spark.sparkContext.parallelize(range(8), 8).count()
    spark.range(8).count()
    parts = args.out_dir / "parts"
    start = time.perf_counter()
    apis[args.api](spark, args.workload, args.data_dir, parts)
    seconds = time.perf_counter() - start
    spark.stop()
    join_parts(parts, args.workload, args.out_dir / f"{args.workload}.csv")
    print(f"{seconds:.3f}")


if __name__ == "__main__":
    main()
