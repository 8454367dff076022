"""Iceberg tables that are kept as directories, for PyIceberg, with no JVM."""

from icekeel._registry import register_file_system
from icekeel.catalog import HadoopCatalog, install_as_pyiceberg_hadoop
from icekeel.file_io import HadoopFileIO
from icekeel.rows import Rows

__all__ = ["HadoopCatalog", "HadoopFileIO", "Rows", "install_as_pyiceberg_hadoop", "register_file_system"]
