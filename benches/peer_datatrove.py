"""Clean a corpus with datatrove as examples/dedup does: `peer_datatrove.py INPUT OUTPUT`.

MinHash removes exact copies too, so datatrove is spared a stage for those.
"""

import sys
import tempfile
import time
from typing import Any

from datatrove.executor.local import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.filters import GopherQualityFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers.jsonl import JsonlWriter

WORKERS = 2
CONFIG = minhash.MinhashConfig(n_grams=5, num_buckets=14, hashes_per_bucket=8)


def clean(source: str, output: str, work: str) -> None:
    good, signatures, pairs, removed = (f"{work}/{n}" for n in ("good", "signed", "pairs", "ids"))
    stages: list[tuple[int, list[Any]]] = [
        (
            WORKERS,
            [
                JsonlReader(source, glob_pattern="*.gz"),
                GopherQualityFilter(),
                JsonlWriter(good, compression=None),
                minhash.MinhashDedupSignature(signatures, config=CONFIG),
            ],
        ),
        (CONFIG.num_buckets, [minhash.MinhashDedupBuckets(signatures, pairs, config=CONFIG)]),
        (1, [minhash.MinhashDedupCluster(pairs, removed, config=CONFIG)]),
        (WORKERS, [JsonlReader(good), minhash.MinhashDedupFilter(removed), JsonlWriter(output)]),
    ]
    for number, (tasks, steps) in enumerate(stages):
        logs = f"{work}/logs/{number}"
        LocalPipelineExecutor(steps, tasks, min(tasks, WORKERS), logs, start_method="fork").run()


if __name__ == "__main__":
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        clean(sys.argv[1], sys.argv[2], folder)
    print(time.perf_counter() - started)
