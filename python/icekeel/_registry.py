"""Schemes that users add, each backed by a PyArrow file system."""

import errno
import os
import posixpath
import re
import uuid
from collections.abc import Callable
from contextlib import suppress

from pyarrow import NativeFile
from pyarrow.fs import FileSelector, FileSystem, FileType, FSSpecHandler

Factory = Callable[[str, dict[str, str]], FileSystem]

_factories: dict[str, Factory] = {}


def register_file_system(scheme: str, factory: Factory) -> None:
    """Serves locations `scheme://netloc/path` through `factory(netloc, properties)`.

    The file system receives paths of the form `/path`, for the catalog and for data alike. A catalog asks the
    factory once for each netloc. A registered scheme wins over a built-in one.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*", scheme):
        raise ValueError(f"{scheme!r} is not a scheme, such as 'tbdsfs'")
    if not callable(factory):
        raise TypeError("the factory must be a function of a netloc and the catalog's properties")
    _factories[scheme.lower()] = factory


def _temporary_beside(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), f".icekeel-{uuid.uuid4()}.tmp")


class Tree:
    """The calls that the Rust catalog makes."""

    def __init__(self, files: FileSystem) -> None:
        self.files = files

    def is_file(self, path: str) -> bool:
        return bool(self.files.get_file_info(path).type == FileType.File)

    def is_directory(self, path: str) -> bool:
        return bool(self.files.get_file_info(path).type == FileType.Directory)

    def entries(self, path: str) -> list[tuple[str, bool]]:
        if not self.is_directory(path):
            raise FileNotFoundError(path)
        found = self.files.get_file_info(FileSelector(path))
        return [(info.base_name, info.type == FileType.Directory) for info in found]

    def open(self, path: str) -> tuple[NativeFile, int]:
        if not self.is_file(path):
            raise FileNotFoundError(path)
        file = self.files.open_input_file(path)
        return file, int(file.size())

    def make_directory(self, path: str) -> None:
        self.files.create_dir(path, recursive=True)

    def remove_file(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.files.delete_file(path)

    def remove_tree(self, path: str) -> None:
        self.files.delete_dir(path)

    def remove_empty_directory(self, path: str) -> None:
        """PyArrow removes a directory only with all that it holds, so it is first moved out of writers' reach."""
        handler = getattr(self.files, "handler", None)
        if isinstance(handler, FSSpecHandler):
            # Its move may be a copy and a recursive delete.
            handler.fs.rmdir(path)
            return
        aside = _temporary_beside(path)
        self.files.move(path, aside)
        if not self.entries(aside):
            self.files.delete_dir(aside)
        elif self.is_directory(path):
            raise OSError(
                errno.ENOTEMPTY, f"the directory is being written to, and what it held is in {aside}"
            )
        else:
            self.files.move(aside, path)
            raise OSError(errno.ENOTEMPTY, "the directory is not empty")

    def replace(self, path: str, content: bytes) -> None:
        staged = _temporary_beside(path)
        self.make_directory(posixpath.dirname(path))
        with self.files.open_output_stream(staged, compression=None) as stream:
            stream.write(content)
        # Some file systems refuse to move onto a file. Only the version hint is ever there.
        if self.is_file(path) and not path.endswith(".metadata.json"):
            self.remove_file(path)
        self.files.move(staged, path)


class Trees:
    """One catalog's registered file systems."""

    def __init__(self, properties: dict[str, str]) -> None:
        self._properties = properties
        self._made: dict[tuple[int, str, str], Tree] = {}

    def find(self, scheme: str, netloc: str) -> Tree | None:
        # A forked process must not share its parent's connections.
        key = (os.getpid(), scheme, netloc)
        if key not in self._made and scheme in _factories:
            files = _factories[scheme](netloc, dict(self._properties))
            if not isinstance(files, FileSystem):
                raise TypeError(
                    f"the factory for {scheme} returned a {type(files).__name__}, not a pyarrow.fs.FileSystem"
                )
            self._made.setdefault(key, Tree(files))
        return self._made.get(key)
