"""Writes the notices in `licenses/`, or with `--check` fails if they do not name just the crates that are linked.

`cargo-bundle-licenses` finds each crate's licences. The arguments are the jars that are shaded into ours.
"""

import itertools
import json
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PACKAGES = {"jar": "icekeel-jni", "python": "icekeel-python", "cli": "icekeel-cli"}
RULE = "=" * 100
START = (
    "This package holds Rust's standard library, under the MIT licence or Apache-2.0, and the libraries below.\n"
    "`make licenses` writes this file.\n"
)


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def linked_crates(package: str) -> set[str]:
    """Each as its name and version, for both platforms."""
    targets = [f"--target={machine}-unknown-linux-gnu" for machine in ("x86_64", "aarch64")]
    tree = output_of(
        *["cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"],
        *targets,
        "-p",
        package,
    )
    return {f"{name} {version}" for name, version in re.findall(r"(?m)^(?!icekeel-)(\S+) v(\S+)", tree)}


def crate_notices() -> Iterator[tuple[str, str]]:
    for crate in json.loads(output_of("cargo-bundle-licenses", "--format=json"))["third_party_libraries"]:
        for found in crate["licenses"]:
            text = found["text"] if found["text"] != "NOT FOUND" else f"The licence is {found['license']}."
            yield f"{crate['package_name']} {crate['package_version']}", text
    # Apache-2.0 asks for NOTICE files too, and a -sys crate's C library has a licence of its own.
    for crate in json.loads(output_of("cargo", "metadata", "--locked", "--format-version=1"))["packages"]:
        folder = Path(crate["manifest_path"]).parent
        inner = folder.glob("*/**/LICENSE") if crate["name"].endswith("-sys") else []
        for file in sorted([*folder.glob("NOTICE*"), *inner]):
            yield f"{crate['name']} {crate['version']}", file.read_text()


def jar_notices(path: str) -> Iterator[tuple[str, str]]:
    with zipfile.ZipFile(path) as jar:
        for name in jar.namelist():
            if re.fullmatch(r"(META-INF/)?(LICENSE|NOTICE)[.\w]*", name):
                yield Path(path).name, jar.read(name).decode()
            # The jar of protobuf has its licence only at the top of its sources.
            elif name == "google/protobuf/any.proto":
                lines = itertools.takewhile(
                    lambda line: line.startswith("//"), jar.read(name).decode().splitlines()
                )
                yield Path(path).name, "\n".join(line[3:] for line in lines)


def page(notices: list[tuple[str, str]]) -> str:
    """Texts that differ only in their spacing stand once."""
    users: dict[str, set[str]] = defaultdict(set)
    first: dict[str, str] = {}
    for library, text in notices:
        users[first.setdefault(" ".join(text.split()), text.replace("\r", "").strip("\n"))].add(library)
    sections = sorted(
        ("".join(f"* {name}\n" for name in sorted(names)), text) for text, names in users.items()
    )
    return START + "".join(f"\n{RULE}\n{names}{RULE}\n{text}\n" for names, text in sections)


def named_crates(text: str) -> set[str]:
    return set(re.findall(r"(?m)^\* (\S+ \S+)$", "".join(text.split(RULE + "\n")[1::2])))


if sys.argv[1:] == ["--check"]:
    for kind, package in PACKAGES.items():
        if differing := named_crates(Path(f"licenses/{kind}.txt").read_text()) ^ linked_crates(package):
            sys.exit(f"licenses/{kind}.txt is wrong about {', '.join(sorted(differing))}: run make licenses")
else:
    all_notices = list(crate_notices())
    for kind, package in PACKAGES.items():
        crates = linked_crates(package)
        shaded = [notice for jar in sys.argv[1:] if kind == "jar" for notice in jar_notices(jar)]
        Path(f"licenses/{kind}.txt").write_text(
            page([notice for notice in all_notices if notice[0] in crates] + shaded)
        )
