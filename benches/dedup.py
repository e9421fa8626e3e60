"""Time examples/dedup against datatrove, and check that both remove the same documents."""

import argparse
import gzip
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from measure import HERE, TARGET, Command, build, measure, print_header, print_row, script

FAMILIES_PER_MEGABYTE = 205
# A planted copy is missed by either engine with a chance of about one in a thousand.
MOST_DISAGREEMENT = 0.002


def kept(folder: Path) -> Counter[int]:
    """Count the documents of each family. The engines may keep different members of one."""
    families: Counter[int] = Counter()
    for part in folder.glob("*.gz"):
        with gzip.open(part) as lines:
            families.update(json.loads(line)["metadata"]["family"] for line in lines)
    return families


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="of JSON, before gzip")
    parser.add_argument("--no-peer", action="store_true", help="leave out datatrove")
    args = parser.parse_args()
    dedup = str(build(HERE.parent / "Cargo.toml", "--example=dedup") / "examples" / "dedup")
    corpus, out = TARGET / "bench" / "corpus", TARGET / "bench" / "out"
    families = args.megabytes * FAMILIES_PER_MEGABYTE
    subprocess.run([dedup, "sample", f"{corpus}/", str(families)], check=True)

    # The example prints no time, and takes a final slash to mean a folder.
    ours = ["bash", "-c", 'TIMEFORMAT=%R; { time "$0" "$1" "$2/" >/dev/null; } 2>&1', dedup]
    commands = {
        "Flume": Command(ours, {"FLUME_THREADS": "2"}),
        "Flume, 256 MB": Command(ours, {"FLUME_THREADS": "2", "FLUME_MEMORY": "256MB"}),
    }
    if not args.no_peer:
        requirements = ["--requirement", str(HERE / "requirements-dedup.txt")]
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", *requirements], check=True)
        commands["datatrove"] = Command(script("peer_datatrove.py"), {})
    samples = {name: measure(command, corpus, out / name) for name, command in commands.items()}

    print_header("engine", "s", "time", "MiB", "documents kept", "of those, unlike Flume's")
    expected = kept(out / "Flume")
    for name, (seconds, memory) in samples.items():
        found = kept(out / name)
        unlike = (found - expected).total() + (expected - found).total()
        ratio = f"{seconds / samples['Flume'].seconds:.1f}x"
        print_row(name, f"{seconds:.1f}", ratio, f"{memory:.0f}", f"{found.total()}", f"{unlike}")
        if unlike > (MOST_DISAGREEMENT * families if name == "datatrove" else 0):
            sys.exit(f"{name} disagrees")


if __name__ == "__main__":
    main()
