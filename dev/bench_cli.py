"""Times the command line against DuckDB on the benchmark's `lineitem`, and checks that they agree.

Icekeel's time is its whole process. DuckDB's is one query, in a process that is already running.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import duckdb

RUNS = 7
QUERIES = {
    "sums": "select sum(l_orderkey), sum(l_partkey), sum(l_suppkey), sum(l_linenumber) from {}",
    "q6": """select sum(l_extendedprice * l_discount) from {} where l_shipdate >= date '1994-01-01'
        and l_shipdate < date '1995-01-01' and l_discount between 0.05 and 0.07 and l_quantity < 24""",
}

program, table = sys.argv[1:]


def by_icekeel(query: str) -> str:
    command = [program, "sql", "--format", "csv", query.format(f"'{table}'")]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[1]


def by_duckdb(query: str) -> str:
    files = f"read_parquet('{table}/data/*.parquet')"
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    return ",".join(map(str, database.sql(query.format(files)).fetchall()[0]))


def seconds(run: Callable[[str], str], query: str) -> float:
    start = time.perf_counter()
    run(query)
    return time.perf_counter() - start


print("| Case | DuckDB, s | icekeel, s | icekeel's time over DuckDB's |\n|---|--:|--:|--:|")
for name, query in QUERIES.items():
    if by_icekeel(query) != by_duckdb(query):
        sys.exit(f"{name}: icekeel answers {by_icekeel(query)} where DuckDB answers {by_duckdb(query)}")
    pairs = [(seconds(by_duckdb, query), seconds(by_icekeel, query)) for _ in range(RUNS)]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |")
