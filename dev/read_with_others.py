"""Reads an Iceberg table with PyIceberg and with DuckDB, and saves what each saw as plain Parquet."""

import sys

import duckdb
import pyarrow.parquet
from pyiceberg.table import StaticTable

metadata_file, output_directory = sys.argv[1:]
scan = StaticTable.from_metadata(metadata_file).scan()
pyarrow.parquet.write_table(scan.to_arrow(), f"{output_directory}/pyiceberg.parquet")

# DuckDB's Iceberg extension is a download, so it gets the data files that the manifests list.
files = [task.file.file_path.removeprefix("file:") for task in scan.plan_files()]
database = duckdb.connect(config={"autoinstall_known_extensions": False})
rows = database.read_parquet(files, hive_partitioning=False)
rows.write_parquet(f"{output_directory}/duckdb.parquet")
