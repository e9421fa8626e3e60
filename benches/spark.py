"""Time Flume, PySpark's RDD API and Spark SQL on the cluster that FLUME_SPARK_MASTER names."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import HERE, TARGET, Command, build, compare, prepare_data, print_header, print_row


def run_flume(program: str, *arguments: str) -> None:
    """Print the seconds that the stages took, which leaves out starting and stopping Spark."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        settings = {"FLUME_RUNNER": "spark", "FLUME_REPORT": str(report)}
        subprocess.run([program, *arguments], env=os.environ | settings, check=True)
        print(sum(stage["seconds"] for stage in json.loads(report.read_text())["stages"]))


def main() -> None:
    if sys.argv[1:2] == ["flume"]:
        return run_flume(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that generate.py has filled")
    parser.add_argument("--scale", type=float, default=1.0, help="of the data to generate")
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    if "PYSPARK_PYTHON" not in os.environ or "FLUME_SPARK_MASTER" not in os.environ:
        parser.error("start cluster/test-cluster, and take on its `env`")
    data = prepare_data(args.data, args.scale)
    example = ["--example=workloads", "--features=spark"]
    built = build(HERE.parent / "Cargo.toml", *example, target=TARGET / "bench" / "spark")
    flume = [sys.executable, __file__, "flume", str(built / "examples" / "workloads")]
    python, master = os.environ["PYSPARK_PYTHON"], os.environ["FLUME_SPARK_MASTER"]
    peer = [python, str(HERE / "peer_pyspark.py"), master]

    print_header("workload", "Flume s", "PySpark RDD s", "Spark SQL s", "vs RDD", "vs SQL")
    for workload in ("wordcount", "sessions"):
        words = {"flume": flume, "rdd": [*peer, "rdd"], "sql": [*peer, "sql"]}
        commands = {name: Command([*start, workload], {}) for name, start in words.items()}
        ours, *theirs = (s.seconds for s in compare(commands, workload, data, args.runs).values())
        times = (f"{seconds:.1f}" for seconds in (ours, *theirs))
        print_row(workload, *times, *(f"{seconds / ours:.1f}x" for seconds in theirs))


if __name__ == "__main__":
    main()
