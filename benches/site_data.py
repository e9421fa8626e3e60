"""Make SiteData's four inputs from the events: each URL becomes a host with ten pages."""

import argparse
from pathlib import Path

import polars as pl
from polars import col


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    host = pl.format("site{}.example", col("url").str.extract(r"(\d+)$"))
    events = pl.read_ndjson(args.data / "events.jsonl").select(
        host=host,
        url=pl.format("{}/page{}", host, col("bytes") % 10),
        owner="user",
        seconds=col("ts") % 60,
    )
    sites = events.unique("host", keep="first", maintain_order=True)
    sites.select("url", "owner").write_csv(args.out / "sites.csv")
    visits, half = events.select("url", "seconds"), events.height // 2
    visits[:half].write_csv(args.out / "desktop.csv")
    visits[half:].write_ndjson(args.out / "mobile.jsonl")
    events.select("url").write_csv(args.out / "links.txt", include_header=False)


if __name__ == "__main__":
    main()
