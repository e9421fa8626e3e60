"""Time the debug build of a user's crate: from clean, and as its one job grows."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import time
from statistics import median
from typing import NamedTuple

from measure import HERE, TARGET, print_header, print_row

CRATE = TARGET / "bench" / "build_time"
OPERATIONS_PER_SHUFFLE = 20
SHUFFLES = [1, 10, 20, 41]
STEPS = [
    ".map(|(k, v)| (k, v.wrapping_mul({n})))",
    ".filter(|(k, v)| (k ^ v) % {n} != 1)",
    ".map_values(|v| v % 1000 + {n})",
    ".flat_map(|(k, v)| (v != {n}).then_some((k, v)))",
    ".map(|(k, v)| ((k + v) % {n}, v))",
]


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def job(shuffles: int) -> str:
    """Each round has its own closures. The source and `len` stand in for two of the operations."""
    text = "let table = from_iter((0..rows).map(|n| (n, n)));\n"
    for index in range(shuffles):
        count = OPERATIONS_PER_SHUFFLE - 1 - (2 if index == 0 else 0)
        steps = (STEPS[i % len(STEPS)].format(n=100 + index * 20 + i) for i in range(count))
        text += f"let table = table{''.join(steps)}.reduce_by_key(|a, b| a.wrapping_add(b));\n"
    return f"""flume_runtime::pipeline! {{ fn job(rows: u64) -> u64 {{\n{text}table.len() }} }}

fn main() {{
    assert_eq!(job(0).plan().shuffle_count(), {shuffles});
    assert!(job(1000).run().unwrap() > 0);
}}
"""


def run(*words: str) -> str:
    # Without the incremental cache, a build does all of its work each time.
    environment = os.environ | {"CARGO_INCREMENTAL": "0", "CARGO_TARGET_DIR": str(CRATE / "target")}
    done = subprocess.run(words, cwd=CRATE, env=environment, check=True, stdout=subprocess.PIPE)
    return done.stdout.decode()


def timed(*words: str) -> Timing:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, cpu_start = time.perf_counter(), cpu()
    run(*words)
    return Timing(time.perf_counter() - start, cpu() - cpu_start)


def create_crate(features: list[str]) -> None:
    (CRATE / "src").mkdir(parents=True, exist_ok=True)
    runtime = json.dumps(str(HERE.parent / "flume-runtime"), ensure_ascii=False)
    package = '[package]\nname = "user"\nedition = "2024"\n[workspace]\n'
    dependencies = (
        f"[dependencies]\nflume-runtime = {{ path = {runtime}, features = {features} }}\n"
    )
    (CRATE / "Cargo.toml").write_text(package + dependencies)
    (CRATE / "src" / "main.rs").write_text(job(1))
    shutil.copy(HERE.parent / "Cargo.lock", CRATE)
    run("cargo", "fetch", "--quiet")


def build(shuffles: int) -> Timing:
    (CRATE / "src" / "main.rs").write_text(job(shuffles))
    return timed("cargo", "build", "--quiet")


def expand() -> Timing:
    """Asked only for a file's dependencies, rustc stops once it has expanded and resolved names."""
    folder = CRATE / "target" / "debug" / "deps"
    runtime = max(folder.glob("libflume_runtime-*.rlib"), key=lambda path: path.stat().st_mtime)
    libraries = ["-L", str(folder), "--extern", f"flume_runtime={runtime}"]
    return timed("rustc", "--edition=2024", "--emit=dep-info", *libraries, "src/main.rs")


def middle(timings: list[Timing]) -> Timing:
    return Timing(median(t.seconds for t in timings), median(t.cpu_seconds for t in timings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--warm", action="store_true", help="leave out the clean build")
    parser.add_argument("--features", nargs="+", default=[], help="of flume-runtime")
    args = parser.parse_args()

    create_crate(args.features)
    if not args.warm:
        run("cargo", "clean", "--quiet")
    first = build(1)
    if not args.warm:
        tree = run("cargo", "tree", "--edges=normal,build", "--prefix=none", "--no-dedupe")
        count = len(set(tree.splitlines())) - 1
        print(f"Clean build: {first.seconds:.0f} s ({first.cpu_seconds:.0f} s of CPU), ", end="")
        print(f"{count} crates with Flume's own.\n")

    print_header("Operations", "Shuffles", "Build s", "ratio", "CPU s", "ratio", "Expansion CPU s")
    smallest = None
    for shuffles in SHUFFLES:
        built = middle([build(shuffles) for _ in range(args.runs)])
        expanded = middle([expand() for _ in range(args.runs)])
        run(str(CRATE / "target" / "debug" / "user"))
        smallest = smallest or built
        cells = [str(shuffles * OPERATIONS_PER_SHUFFLE), str(shuffles)]
        for taken, base in zip(built, smallest, strict=True):
            cells += [f"{taken:.2f}", f"{taken / base:.1f}x"]
        print_row(*cells, f"{expanded.cpu_seconds:.2f}")


if __name__ == "__main__":
    main()
