"""PyIceberg's access to a table's files."""

import posixpath
from collections.abc import Mapping
from typing import Any, cast

from pyiceberg.io import FileIO, InputFile, InputStream, OutputFile, OutputStream
from pyiceberg.typedef import EMPTY_DICT

from icekeel._native import Warehouse
from icekeel._registry import Tree, Trees
from icekeel._streams import ReadStream, WriteStream


def as_text(properties: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in properties.items() if value is not None}


class HadoopFileIO(FileIO):
    """Reaches HDFS, object stores and local disk through the Rust library, and registered schemes through PyArrow."""

    def __init__(self, properties: Mapping[str, Any] = EMPTY_DICT) -> None:
        super().__init__(as_text(properties))
        self._trees = Trees(self.properties)
        self.warehouse = Warehouse(self.properties, self._trees.find)

    def __reduce__(self) -> tuple[type["HadoopFileIO"], tuple[dict[str, str]]]:
        return type(self), (self.properties,)

    def _file(self, location: str) -> "_NativeFile":
        scheme, netloc, path = self.warehouse.qualify(location)
        tree = self._trees.find(scheme, netloc)
        return (
            _RegisteredFile(location, self.warehouse, tree, path)
            if tree
            else _NativeFile(location, self.warehouse)
        )

    def new_input(self, location: str) -> InputFile:
        return self._file(location)

    def new_output(self, location: str) -> OutputFile:
        return self._file(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        name = location if isinstance(location, str) else location.location
        if not self.warehouse.is_file(name):
            raise FileNotFoundError(f"{name}: the file does not exist")
        self.warehouse.remove_file(name)


class _NativeFile(InputFile, OutputFile):
    def __init__(self, location: str, warehouse: Warehouse) -> None:
        super().__init__(location)
        self._warehouse = warehouse

    def __len__(self) -> int:
        return self._warehouse.open(self.location).size()

    def exists(self) -> bool:
        return self._warehouse.is_file(self.location)

    def open(self, seekable: bool = True) -> InputStream:
        return cast(InputStream, ReadStream(self._warehouse.open(self.location)))

    def create(self, overwrite: bool = False) -> OutputStream:
        if not overwrite and self.exists():
            raise FileExistsError(f"{self.location}: the file exists already")
        return self._create(overwrite)

    def _create(self, overwrite: bool) -> OutputStream:
        return cast(OutputStream, WriteStream(self._warehouse.create(self.location), overwrite))

    def to_input_file(self) -> InputFile:
        return self


class _RegisteredFile(_NativeFile):
    """Its bytes do not pass through Rust."""

    def __init__(self, location: str, warehouse: Warehouse, tree: Tree, path: str) -> None:
        super().__init__(location, warehouse)
        self._files = tree.files
        self._path = path

    def __len__(self) -> int:
        size = self._files.get_file_info(self._path).size
        if size is None:
            raise FileNotFoundError(f"{self.location}: the file does not exist")
        return int(size)

    def open(self, seekable: bool = True) -> InputStream:
        return cast(InputStream, self._files.open_input_file(self._path))

    def _create(self, overwrite: bool) -> OutputStream:
        self._files.create_dir(posixpath.dirname(self._path), recursive=True)
        return cast(OutputStream, self._files.open_output_stream(self._path, compression=None))
