"""Time SiteData and `multi` with each pass off, beside versions that are fused by hand."""

import argparse
import subprocess
from pathlib import Path

from measure import (
    HERE,
    TARGET,
    Command,
    build,
    compare,
    prepare_data,
    print_header,
    print_row,
    script,
)

VARIANTS = {
    "all": "every pass",
    "no_sink_flattens": "without `sink_flattens`",
    "no_lift_combiners": "without `lift_combiners`",
    "no_fuse": "without `fuse`",
    "no_mscr": "without `mscr`",
    "none": "no pass",
    "by_hand": "fused by hand",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that generate.py has filled")
    parser.add_argument("--scale", type=float, default=1.0, help="of the data to generate")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    data, sites = prepare_data(args.data, args.scale), TARGET / "bench" / "site_data"
    subprocess.run(script("site_data.py", data, sites), check=True)
    program = build(HERE.parent / "Cargo.toml", "--example", "passes") / "examples" / "passes"
    threads = {"FLUME_THREADS": str(args.threads)}
    columns = []
    for workload, folder in [("site_data", sites), ("multi", data)]:
        commands = {name: Command([str(program), name, workload], threads) for name in VARIANTS}
        columns.append(compare(commands, workload, folder, args.runs))

    print_header("Plan", "SiteData s", "ratio", "MiB", "`multi` s", "ratio", "MiB")
    for name, title in VARIANTS.items():
        cells = []
        for column in columns:
            seconds, memory = column[name]
            cells += [f"{seconds:.2f}", f"{seconds / column['all'].seconds:.2f}x", f"{memory:.0f}"]
        print_row(title, *cells)


if __name__ == "__main__":
    main()
