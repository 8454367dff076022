"""Puts the Rust library into the wheel."""

import json
import os
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeLibrary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # `make wheel` names the workspace's own build. For one package, as maturin builds it, Cargo would
        # compile the dependencies again, since their features differ.
        portable = os.environ.get("ICEKEEL_PYTHON_LIBRARY")
        library = portable or self._build()
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if portable:
            # That build is linked against glibc 2.17, and needs no other library.
            platform = platform.replace("linux_", "manylinux_2_17_")
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")
        build_data["force_include"][library] = "icekeel/_native.abi3.so"

    def _build(self) -> str:
        command = (
            "cargo build --release --locked --package icekeel-python --message-format json-render-diagnostics"
        )
        try:
            output = subprocess.run(command.split(), cwd=self.root, check=True, stdout=subprocess.PIPE).stdout
        except FileNotFoundError:
            raise RuntimeError("building icekeel needs Rust's cargo on the PATH") from None
        messages = map(json.loads, output.splitlines())
        return next(
            str(m["filenames"][0]) for m in messages if m.get("target", {}).get("name") == "icekeel_python"
        )
