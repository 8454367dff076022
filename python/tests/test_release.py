"""What the packages say of themselves."""

import importlib.metadata
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from conftest import cli

import icekeel

ROOT = Path(__file__).parents[2]
VERSION = re.search(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[1]


def test_every_package_has_the_one_version_and_its_notices():
    wheel = importlib.metadata.distribution("icekeel")
    assert (wheel.version, cli("--version").stdout) == (VERSION, f"icekeel {VERSION}\n")
    assert wheel.read_text("licenses/licenses/python.txt") == (ROOT / "licenses/python.txt").read_text()
    assert cli("licenses").stdout == (ROOT / "licenses/cli.txt").read_text()
    jars = list(ROOT.glob(f"dist/*-{VERSION}.jar"))
    assert jars
    for jar in jars:
        assert (
            zipfile.Path(jar, "META-INF/licenses/jar.txt").read_bytes()
            == (ROOT / "licenses/jar.txt").read_bytes()
        )


def test_the_notices_name_every_crate_that_is_linked():
    subprocess.run([sys.executable, "dev/licenses.py", "--check"], cwd=ROOT, check=True)


def test_the_wheel_needs_no_newer_glibc_than_its_tag_says():
    assert "-manylinux_2_17_" in importlib.metadata.distribution("icekeel").read_text("WHEEL")
    library = (Path(icekeel.__file__).parent / "_native.abi3.so").read_bytes()
    assert max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", library))) <= 17
