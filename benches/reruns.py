"""Time runs with FLUME_CHECKPOINT_DIR beside runs without it, and compare their outputs."""

import argparse
import hashlib
import os
import shutil
import subprocess
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from statistics import median

from dedup import FAMILIES_PER_MEGABYTE
from measure import HERE, TARGET, build, print_header, print_row

HOME = TARGET / "bench" / "reruns"
SAVED, OUT = HOME / "saved", HOME / "out"
FILES = 200
ORDERS_PER_MEGABYTE = 6700
WORKLOADS = ["aggregate", "clean", "dedup", "small_files"]


class Job:
    def __init__(self, words: list[str], data: Path) -> None:
        self.data = data
        self.words = [*words, str(data), f"{OUT}/"]

    def start(self, saves: bool) -> subprocess.Popen[bytes]:
        shutil.rmtree(OUT, ignore_errors=True)
        os.sync()
        settings = {"FLUME_THREADS": "2", "FLUME_CHECKPOINT_DIR": str(SAVED) if saves else ""}
        self.started = time.perf_counter()
        return subprocess.Popen(self.words, env=os.environ | settings, stdout=subprocess.DEVNULL)

    def run(self, saves: bool) -> float:
        if self.start(saves).wait() != 0:
            raise SystemExit(f"{self.words} failed")
        return time.perf_counter() - self.started

    def before_the_last_file(self) -> None:
        last = max(self.data.glob("part-*"))
        aside = last.rename(HOME / "aside")
        try:
            self.run(saves=True)
        finally:
            aside.rename(last)

    def until_nine_tenths(self) -> None:
        with self.start(saves=True) as child:
            while len(list(SAVED.glob("*/*.flume-checkpoint"))) < 0.9 * FILES:
                if child.poll() is not None:
                    raise SystemExit("the job ended before it could be killed")
                time.sleep(0.005)
            child.kill()


def digest() -> int:
    """Digest the output's lines: in order, or in any order if they are compressed."""
    ordered, unordered = hashlib.sha1(), 0
    for part in sorted(OUT.glob("part-*")):
        if part.suffix == ".gz":
            with subprocess.Popen(["zcat", part], stdout=subprocess.PIPE) as lines:
                unordered += sum(map(zlib.crc32, lines.stdout or []))
        else:
            ordered.update(part.read_bytes())
    return int.from_bytes(ordered.digest()) + unordered


def compare(name: str, job: Job, prepare: Callable[[Job], object], runs: int) -> None:
    times: list[list[float]] = [[], [], []]
    digests = set()
    for turn in range(runs):
        for case, taken in enumerate(times):
            shutil.rmtree(SAVED, ignore_errors=True)
            if case == 2:
                prepare(job)
            taken.append(job.run(saves=case > 0))
            if turn == 0:
                digests.add(digest())
    if len(digests) > 1:
        raise SystemExit(f"the outputs of {name} differ")
    full, first, again = map(median, times)
    seconds = (f"{time:.2f}" for time in (full, first, again))
    print_row(name, *seconds, f"{first / full:.2f}", f"{again / full:.3f}")


def sample(name: str, program: Path, count: int, files: int) -> Path:
    folder = HOME / f"{name}-{count}-{files}"
    if not folder.exists():
        subprocess.run([program, "sample", f"{folder}/", str(count), str(files)], check=True)
    return folder


def small_files(count: int) -> Path:
    folder = HOME / f"small-{count}"
    if not folder.exists():
        folder.mkdir(parents=True)
        for n in range(count):
            line = f'{{"id":{n},"shop":"shop-{n % 1000}","email":"","cents":{n},"note":""}}\n'
            (folder / f"{n:06}.jsonl").write_text(line)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    args = parser.parse_args()
    examples = build(HERE.parent / "Cargo.toml", "--example=reruns", "--example=dedup") / "examples"
    reruns, dedup = examples / "reruns", examples / "dedup"

    print_header("job, and its rerun", "no folder s", "first s", "rerun s", "first", "rerun")
    for name in args.only:
        if name == "small_files":
            for count in (25_000, 50_000, 100_000):
                job = Job([str(reruns), "aggregate"], small_files(count))
                compare(f"{count:,} files, unchanged", job, lambda job: job.run(True), args.runs)
        elif name == "dedup":
            data = sample("corpus", dedup, args.megabytes * FAMILIES_PER_MEGABYTE, FILES)
            compare("dedup, one more file", Job([str(dedup)], data), Job.before_the_last_file, 1)
        else:
            data = sample("orders", reruns, args.megabytes * ORDERS_PER_MEGABYTE, FILES)
            job = Job([str(reruns), name], data)
            if name == "aggregate":
                compare("aggregate, one more file", job, Job.before_the_last_file, args.runs)
            else:
                compare("clean, after a kill", job, Job.until_nine_tenths, args.runs)


if __name__ == "__main__":
    main()
