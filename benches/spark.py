"""Time Flume against Spark's own APIs, on the cluster that FLUME_SPARK_MASTER names."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (
    HERE,
    Command,
    build,
    compare,
    output_of,
    prepare_data,
    print_header,
    print_row,
    take_turns,
)
from tpch import check_answers, write_sql

TEXT = ["wordcount", "sessions"]
TPCH = ["q1", "q3", "q9", "q18", "skewed"]
# With no more tasks than the test cluster's two cores, none could have over twice the mean's rows.
SKEWED_TASKS = 8


def run_flume(program: str, workload: str, data: str, out: str) -> None:
    """Print the seconds from the first stage on, which leaves out starting Spark."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        settings = {"FLUME_RUNNER": "spark", "FLUME_REPORT": str(path)}
        subprocess.run([program, workload, data, out], env=os.environ | settings, check=True)
        report = json.loads(path.read_text())
        (Path(out) / "decisions").write_text(str([s["decisions"] for s in report["stages"]]))
        print(report["seconds"] - min(s["started"] for s in report["stages"] if s["runs"]))


def commands(program: Path, workload: str, *apis: str) -> dict[str, Command]:
    python, master = os.environ["PYSPARK_PYTHON"], os.environ["FLUME_SPARK_MASTER"]
    tasks = {"FLUME_SPARK_ARGS": f"--conf spark.default.parallelism={SKEWED_TASKS}"}
    ours = [sys.executable, __file__, "flume", str(program), workload]
    peer = [python, str(HERE / "peer_pyspark.py"), master]
    return {"flume": Command(ours, tasks if workload == "skewed" else {})} | {
        api: Command([*peer, api, workload], {}) for api in apis
    }


def time_text(examples: Path, workload: str, args: argparse.Namespace) -> dict[str, float]:
    engines = commands(examples / "workloads", workload, "sql", "rdd")
    samples = compare(engines, workload, prepare_data(args.data, args.scale), args.runs)
    return {name: sample.seconds for name, sample in samples.items()}


def time_tpch(examples: Path, query: str, args: argparse.Namespace) -> dict[str, float]:
    write_sql()
    engines = commands(examples / "tpch", query, "sql")
    samples = take_turns(engines, prepare_data(None, 1, "tpch"), args.runs)
    if query != "skewed":
        check_answers(engines, query)
    elif len({(output_of(name) / "skewed.csv").read_text() for name in engines}) > 1:
        sys.exit("the engines disagree on the skewed join")
    return {name: sample.seconds for name, sample in samples.items()}


def main() -> None:
    if sys.argv[1:2] == ["flume"]:
        return run_flume(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TEXT + TPCH)
    parser.add_argument("--data", type=Path, help="a folder of text inputs from generate.py")
    parser.add_argument("--scale", type=float, default=1.0, help="of the text to generate")
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    if "PYSPARK_PYTHON" not in os.environ or "FLUME_SPARK_MASTER" not in os.environ:
        parser.error("start cluster/test-cluster, and take on its `env`")
    wanted = ["--example=workloads", "--example=tpch", "--features=parquet,spark"]
    examples = build(HERE.parent / "Cargo.toml", *wanted) / "examples"

    times = ["Flume s", "Spark SQL s", "PySpark RDD s"]
    print_header("workload", *times, "vs SQL", "vs RDD", "busiest task's rows over the mean")
    for workload in args.only or TEXT + TPCH:
        seconds = (time_text if workload in TEXT else time_tpch)(examples, workload, args)
        ours, theirs = seconds["flume"], [seconds.get("sql"), seconds.get("rdd")]
        decisions = (output_of("flume") / "decisions").read_text()
        print_row(
            workload,
            *(f"{time:.1f}" if time else "" for time in [ours, *theirs]),
            *(f"{time / ours:.1f}x" if time else "" for time in theirs),
            max(re.findall(r"busiest task had (\S+)", decisions), default=""),
        )


if __name__ == "__main__":
    main()
