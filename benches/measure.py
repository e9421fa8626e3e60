"""Build and time commands of the shape `COMMAND WORKLOAD DATA_DIR OUT_DIR`."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent / "target"
TPCH_SQL = TARGET / "bench" / "tpch-sql"


class Command(NamedTuple):
    words: list[str]
    environment: dict[str, str]


class Sample(NamedTuple):
    seconds: float  # As the command prints it, last.
    rss_mib: float


class Finished(NamedTuple):
    printed: bytes
    elapsed: float  # From the start of the process to its end.
    usage: resource.struct_rusage


def script(name: str, *arguments: str | Path) -> list[str]:
    """Helpers run in their own process: a child's peak memory starts from its parent's."""
    return [sys.executable, str(HERE / name), *map(str, arguments)]


def build(manifest: Path, *arguments: str, target: Path = TARGET) -> Path:
    """Make a plain release build and return its folder."""
    paths = ["--manifest-path", str(manifest), "--target-dir", str(target)]
    subprocess.run(["cargo", "build", "--quiet", "--release", *paths, *arguments], check=True)
    return target / "release"


def run_once(command: Command, data: Path, out: Path) -> Finished:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()  # Keeps the previous run's writeback out of this one.
    words = [*command.words, str(data), str(out)]
    environment = os.environ | command.environment
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as child:
        printed = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{shlex.join(words)} failed")
    return Finished(printed, time.perf_counter() - start, usage)


def measure(command: Command, data: Path, out: Path) -> Sample:
    printed, _, usage = run_once(command, data, out)
    return Sample(float(printed.split()[-1]), usage.ru_maxrss / 1024)


def output_of(name: str) -> Path:
    return TARGET / "bench" / "out" / name


def take_turns(commands: dict[str, Command], data: Path, runs: int) -> dict[str, Sample]:
    """Return each command's median time and highest memory. Drift affects them all alike."""
    samples: dict[str, list[Sample]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            samples[name].append(measure(command, data, output_of(name)))
    return {
        name: Sample(median(s.seconds for s in taken), max(s.rss_mib for s in taken))
        for name, taken in samples.items()
    }


def compare(
    commands: dict[str, Command], workload: str, data: Path, runs: int
) -> dict[str, Sample]:
    """Time the commands, and check that their results agree with the first one's."""
    samples = take_turns(commands, data, runs)
    reference, *others = map(output_of, commands)
    for out in others:
        check = script("check.py", workload, reference, out)
        if subprocess.run(check, check=False, stdout=subprocess.DEVNULL).returncode != 0:
            sys.exit(f"{workload}: {out} disagrees with {reference}")
    return samples


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1), flush=True)


def prepare_data(folder: Path | None, scale: float, name: str = "text") -> Path:
    """Return the given folder, or generate one for this scale unless it is there."""
    if folder:
        if not folder.is_dir():
            sys.exit(f"{folder} is not a folder: fill it with generate.py, or leave out --data")
        return folder.resolve()
    folder = TARGET / "bench" / f"{name}-{scale:g}"
    if not (folder / "complete").exists():
        subprocess.run(
            script("generate.py", folder, f"--scale={scale}", f"--set={name}"), check=True
        )
        (folder / "complete").touch()
    return folder
