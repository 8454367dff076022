"""The result of a read or a query."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from icekeel._native import Query

if TYPE_CHECKING:
    import pandas
    import polars


class Rows:
    """A stream of Arrow batches, for whatever takes Arrow's PyCapsule interface.

    It holds no rows. Each use reads them anew, from the snapshots that it was made with.
    """

    def __init__(self, query: Query) -> None:
        self._query = query
        self.schema: pa.Schema = pa.schema(query)

    def __repr__(self) -> str:
        return f"icekeel.Rows({', '.join(f'{field.name}: {field.type}' for field in self.schema)})"

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        run = self._query.run()
        while (batch := run.next()) is not None:
            yield pa.record_batch(batch)

    def __arrow_c_schema__(self) -> object:
        return self._query.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self))

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_batches(self, self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        return self.to_arrow().to_pandas()

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_arrow())
