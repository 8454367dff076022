"""Runs the manual's examples in order, in one directory."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def test_examples(tmp_path):
    subprocess.run([sys.executable, "-c", "\n".join(blocks("python.md", "python"))], cwd=tmp_path, check=True)
    path = f"{Path(os.environ['ICEKEEL_CLI']).parent}:{os.environ['PATH']}"
    for example in re.split(r"^\$ ", "".join(blocks("cli.md", "console")), flags=re.MULTILINE)[1:]:
        command, expected = example.split("\n", 1)
        shown = subprocess.check_output(
            command, shell=True, cwd=tmp_path, env={**os.environ, "PATH": path}, text=True
        )
        assert re.fullmatch(re.escape(expected).replace("…", ".*"), shown, re.DOTALL), shown
