"""Time jobs on a user's own formats beside rayon, and word count with a counter beside one without."""

import argparse
import subprocess
import sys

from measure import (
    HERE,
    TARGET,
    Command,
    build,
    output_of,
    prepare_data,
    print_header,
    print_row,
    take_turns,
)

PEERS = {
    "kmers": "kmers_by_hand",
    "shards": "shards_by_hand",
    "parts": "shards_by_hand",
    "counted_words": "words",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", default="2")
    args = parser.parse_args()

    examples = build(HERE.parent / "Cargo.toml", "--example", "own_formats") / "examples"
    program, own = str(examples / "own_formats"), TARGET / "bench" / "own_formats"
    if not (own / "answer.txt").exists():
        subprocess.run([program, "generate", own, own], check=True, stdout=subprocess.DEVNULL)
    limits = {"FLUME_MEMORY": "256MB"}
    limits |= {"FLUME_THREADS": args.threads, "RAYON_NUM_THREADS": args.threads}

    print_header("job", "Flume s", "peer s", "vs peer", "Flume MiB", "peer MiB")
    for job in args.only:
        data = prepare_data(None, 1.0) if job == "counted_words" else own
        commands = {name: Command([program, name], limits) for name in (job, PEERS[job])}
        flume, peer = take_turns(commands, data, args.runs).values()
        if len({(output_of(name) / "answer.txt").read_text() for name in commands}) != 1:
            sys.exit(f"the answers of {job} differ")
        times = (
            f"{flume.seconds:.2f}",
            f"{peer.seconds:.2f}",
            f"{peer.seconds / flume.seconds:.2f}x",
        )
        print_row(job, *times, f"{flume.rss_mib:.0f}", f"{peer.rss_mib:.0f}")


if __name__ == "__main__":
    main()
