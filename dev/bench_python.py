"""Times Python's reader against PyIceberg's on the benchmark's tables, and watches the memory of a streamed read.

Each time includes loading the table and planning the read.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import StaticTable

import icekeel

RUNS = 5
FULL_READS = ["part", "position_deletes", "small_files"]
STREAMS = ["lineitem_tenth", "lineitem"]


def by_icekeel(location: str) -> pa.Table:
    return icekeel.HadoopCatalog("bench", {}).read(location).to_arrow()


def by_pyiceberg(location: str) -> pa.Table:
    # With PyIceberg's own file system, so that none of Icekeel's code is in its time.
    metadata = icekeel.HadoopCatalog("bench", {}).load_table(location).metadata_location
    return StaticTable.from_metadata(metadata).scan().to_arrow()


def digest(rows: pa.Table) -> tuple[int, int, int]:
    letters = pc.sum(pc.binary_length(rows["l_comment"])).as_py()
    return rows.num_rows, pc.sum(rows["l_partkey"]).as_py(), letters


def seconds(read: Callable[[str], pa.Table], location: str) -> float:
    start = time.perf_counter()
    read(location)
    return time.perf_counter() - start


def stream(location: str) -> tuple[int, int]:
    """Returns the rows, and the peak of the process in MiB."""
    rows = sum(batch.num_rows for batch in icekeel.HadoopCatalog("bench", {}).read(location))
    return rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main(directory: str) -> None:
    # A child inherits its parent's peak, so these come before the parent has held any rows.
    print("| Streamed table | Rows | Peak of the process, MiB |\n|---|--:|--:|")
    for name in STREAMS:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            rows, peak = process.apply(stream, [f"{directory}/{name}"])
        print(f"| {name} | {rows:,} | {peak} |")

    print("\n| Table | PyIceberg, s | Icekeel, s | Ratio |\n|---|--:|--:|--:|")
    for name in FULL_READS:
        location = f"{directory}/{name}"
        if digest(by_icekeel(location)) != digest(by_pyiceberg(location)):
            sys.exit(f"{name}: Icekeel and PyIceberg read different rows")
        pairs = [(seconds(by_pyiceberg, location), seconds(by_icekeel, location)) for _ in range(RUNS)]
        theirs, ours = map(statistics.median, zip(*pairs, strict=True))
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1])
