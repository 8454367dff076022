"""A PyIceberg catalog over the Rust one, which finds and commits versions. PyIceberg keeps the table model."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

import pyarrow as pa
import pyiceberg.catalog
from pyiceberg.catalog import MetastoreCatalog, PropertiesUpdateSummary
from pyiceberg.exceptions import (
    CommitFailedException,
    NoSuchTableError,
    NoSuchViewError,
    TableAlreadyExistsError,
)
from pyiceberg.expressions import BooleanExpression
from pyiceberg.io import PY_IO_IMPL, FileIO
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableResponse, StagedTable, Table, TableProperties
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil, new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER, SortOrder
from pyiceberg.table.update import (
    AddSnapshotUpdate,
    AssertCreate,
    TableRequirement,
    TableUpdate,
    update_table_metadata,
)
from pyiceberg.typedef import EMPTY_DICT, Identifier, Properties
from pyiceberg.utils.datetime import datetime_to_millis

from icekeel._filters import as_sql
from icekeel._native import Version
from icekeel.file_io import HadoopFileIO
from icekeel.rows import Rows

Name = str | Identifier | os.PathLike[str]


def install_as_pyiceberg_hadoop() -> None:
    """Makes `from pyiceberg.catalog.hadoop import HadoopCatalog` give this catalog."""
    sys.modules["pyiceberg.catalog.hadoop"] = vars(pyiceberg.catalog)["hadoop"] = sys.modules[__name__]


def _levels(name: Name) -> Identifier:
    """A location stays whole."""
    if isinstance(name, os.PathLike):
        return (f"file:{os.path.abspath(name)}",)
    if isinstance(name, str):
        return (name,) if "/" in name else tuple(name.split(".")) if name else ()
    return tuple(name)


def _json(metadata: TableMetadata) -> bytes:
    return metadata.model_dump_json().encode()


def _millis(time: datetime | str) -> int:
    if isinstance(time, str):
        time = datetime.fromisoformat(time.strip().replace("Z", "+00:00"))
    if not isinstance(time, datetime):
        raise TypeError(f"as_of must be a datetime or its ISO text, not a {type(time).__name__}")
    return datetime_to_millis(time)


class HadoopCatalog(MetastoreCatalog):
    """Tables as directories, in the layout of Java's `HadoopCatalog`.

    Wherever a table is named, its directory or one of its metadata files will do, and needs no warehouse.
    """

    def __init__(self, name: str, properties: Mapping[str, Any] = EMPTY_DICT, **more: Any) -> None:
        self._io = HadoopFileIO({**properties, **more})
        super().__init__(name)
        self.properties = self._io.properties

    def _load_file_io(self, properties: Properties = EMPTY_DICT, location: str | None = None) -> FileIO:
        """A table's own properties have no say, since they could send the catalog's keys elsewhere."""
        return super()._load_file_io(location=location) if PY_IO_IMPL in self.properties else self._io

    def _table(self, identifier: Name, version: Version) -> Table:
        metadata = TableMetadataUtil.parse_raw(version.json.decode())
        return Table(
            _levels(identifier),
            metadata,
            version.location,
            self._load_file_io(location=version.location),
            self,
        )

    def _create_staged_table(
        self,
        identifier: Name,
        schema: Schema | pa.Schema,
        location: str | None = None,
        partition_spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        sort_order: SortOrder = UNSORTED_SORT_ORDER,
        properties: Properties = EMPTY_DICT,
    ) -> StagedTable:
        directory = self._io.warehouse.stage_table(_levels(identifier))
        if location and self._io.warehouse.qualify(location) != self._io.warehouse.qualify(directory):
            raise ValueError(f"a Hadoop table cannot have a location other than its directory, {directory}")
        version: Any = int(
            properties.get(TableProperties.FORMAT_VERSION, TableProperties.DEFAULT_FORMAT_VERSION)
        )
        schema = self._convert_schema_if_needed(schema, version)
        metadata = new_table_metadata(schema, partition_spec, sort_order, directory, dict(properties))
        first = f"{directory}/metadata/v1.metadata.json"
        return StagedTable(_levels(identifier), metadata, first, self._load_file_io(location=first), self)

    def create_table(
        self,
        identifier: Name,
        schema: Schema | pa.Schema,
        location: str | None = None,
        partition_spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        sort_order: SortOrder = UNSORTED_SORT_ORDER,
        properties: Properties = EMPTY_DICT,
    ) -> Table:
        staged = self._create_staged_table(
            identifier, schema, location, partition_spec, sort_order, properties
        )
        return self._table(
            identifier, self._io.warehouse.create_table(_levels(identifier), _json(staged.metadata))
        )

    def load_table(self, identifier: Name) -> Table:
        return self._table(identifier, self._io.warehouse.load_table(_levels(identifier)))

    def read(
        self,
        identifier: Name | Table,
        *,
        columns: Sequence[str] | None = None,
        filter: str | BooleanExpression | None = None,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: datetime | str | None = None,
    ) -> Rows:
        """Reads a table with Icekeel's own reader. The rows come in no order.

        `identifier` may be a PyIceberg table of any catalog, whose files are then reached with this catalog's
        settings. `filter` is a condition in SQL or a PyIceberg expression. `ref` is a branch or a tag, and
        `as_of` is in UTC unless it has a zone.
        """
        if sum(choice is not None for choice in (snapshot_id, ref, as_of)) > 1:
            raise ValueError("give only one of snapshot_id, ref and as_of")
        if isinstance(columns, str) or (columns is not None and len(columns) == 0):
            raise ValueError("columns must be a list of one name or more")
        warehouse = self._io.warehouse
        name, metadata = (
            (identifier.name(), _json(identifier.metadata))
            if isinstance(identifier, Table)
            else (_levels(identifier), None)
        )
        table = warehouse.table_at(
            name, metadata, snapshot_id, ref, None if as_of is None else _millis(as_of)
        )
        if filter is not None and not isinstance(filter, str):
            filter = as_sql(filter, pa.schema(warehouse.read(table, None, None)))
        return Rows(warehouse.read(table, None if columns is None else list(columns), filter))

    def sql(self, query: str) -> Rows:
        """Runs a query in the SQL of Icekeel's command line. A table's location goes in single quotes."""
        return Rows(self._io.warehouse.sql(query))

    def commit_table(
        self, table: Table, requirements: tuple[TableRequirement, ...], updates: tuple[TableUpdate, ...]
    ) -> CommitTableResponse:
        is_new = any(isinstance(requirement, AssertCreate) for requirement in requirements)
        metadata, version = (
            self._commit_new(table, updates) if is_new else self._commit_changes(table, requirements, updates)
        )
        return CommitTableResponse.model_validate(
            {"metadata": metadata, "metadata-location": version.location}
        )

    def _commit_new(self, table: Table, updates: tuple[TableUpdate, ...]) -> tuple[TableMetadata, Version]:
        metadata = update_table_metadata(self._empty_table_metadata(), updates, enforce_validation=True)
        try:
            return metadata, self._io.warehouse.create_table(table.name(), _json(metadata))
        except TableAlreadyExistsError as error:
            raise CommitFailedException(str(error)) from error

    def _commit_changes(
        self, table: Table, requirements: tuple[TableRequirement, ...], updates: tuple[TableUpdate, ...]
    ) -> tuple[TableMetadata, Version]:
        base = self._io.warehouse.load_table(table.name())
        current = self._table(table.name(), base).metadata
        if current.table_uuid != table.metadata.table_uuid:
            raise NoSuchTableError(f"the table at {current.location} was dropped, and another has its name")
        for requirement in requirements:
            requirement.validate(current)
        # PyIceberg would fail on a stale snapshot, with an error that is not retried.
        for snapshot in (update.snapshot for update in updates if isinstance(update, AddSnapshotUpdate)):
            base.admit(snapshot.timestamp_ms, snapshot.sequence_number, snapshot.first_row_id)
        metadata = update_table_metadata(current, updates, metadata_location=base.location)
        if metadata == current:
            return metadata, base
        return metadata, self._io.warehouse.commit(table.name(), base, _json(current), _json(metadata))

    @staticmethod
    def _delete_old_metadata(io: FileIO, base: TableMetadata, metadata: TableMetadata) -> None:
        """The commit has done so, in an order that keeps a slow writer from reusing a version."""

    def drop_table(self, identifier: Name) -> None:
        """Removes the table, with its own files in its directory. A warning names what is left there."""
        self._remove(identifier, purge=False)

    def purge_table(self, identifier: Name) -> None:
        """Also removes its files under `write.data.path`. Imported files are left, with a warning."""
        self._remove(identifier, purge=True)

    def _remove(self, identifier: Name, purge: bool) -> None:
        if remark := self._io.warehouse.remove_table(_levels(identifier), purge):
            warnings.warn(remark, stacklevel=3)

    def rename_table(self, from_identifier: Name, to_identifier: Name) -> Table:
        raise NotImplementedError("a Hadoop table cannot be renamed, because its metadata holds its location")

    def register_table(self, identifier: Name, metadata_location: str, overwrite: bool = False) -> Table:
        raise NotImplementedError(
            "a Hadoop catalog holds only the tables in its warehouse: load another by its location"
        )

    def list_tables(self, namespace: str | Identifier) -> list[Identifier]:
        _, tables = self._io.warehouse.list(_levels(namespace))
        return [(*_levels(namespace), name) for name in tables]

    def list_namespaces(self, namespace: str | Identifier = ()) -> list[Identifier]:
        namespaces, _ = self._io.warehouse.list(_levels(namespace))
        return [(*_levels(namespace), name) for name in namespaces]

    def create_namespace(self, namespace: str | Identifier, properties: Properties = EMPTY_DICT) -> None:
        if properties:
            raise ValueError("a Hadoop catalog's namespaces have no properties")
        self._io.warehouse.create_namespace(_levels(namespace))

    def drop_namespace(self, namespace: str | Identifier) -> None:
        self._io.warehouse.drop_namespace(_levels(namespace))

    def load_namespace_properties(self, namespace: str | Identifier) -> Properties:
        return {"location": self._io.warehouse.namespace_location(_levels(namespace))}

    def update_namespace_properties(
        self, namespace: str | Identifier, removals: set[str] | None = None, updates: Properties = EMPTY_DICT
    ) -> PropertiesUpdateSummary:
        raise NotImplementedError("a Hadoop catalog's namespaces have no properties")

    def list_views(self, namespace: str | Identifier) -> list[Identifier]:
        self.load_namespace_properties(namespace)
        return []

    def view_exists(self, identifier: str | Identifier) -> bool:
        return False

    def load_view(self, identifier: str | Identifier) -> NoReturn:
        raise NoSuchViewError("a Hadoop catalog has no views")

    def drop_view(self, identifier: str | Identifier) -> None:
        self.load_view(identifier)

    def register_view(self, identifier: str | Identifier, metadata_location: str) -> NoReturn:
        raise NotImplementedError("a Hadoop catalog has no views")
