"""Every example in the manual runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    """A block marked `toml NAME` is saved as NAME; `python` and `sh run` blocks are run."""
    text = page.read_text(encoding="utf-8")
    for name, content in re.findall(r"^```toml (\S+)\n(.*?)^```", text, re.M | re.S):
        (tmp_path / name).write_text(content, encoding="utf-8")
    (tmp_path / "page.py").write_text(
        "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)), "utf-8"
    )
    shell = "\n".join(re.findall(r"^```sh run\n(.*?)^```", text, re.M | re.S))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in ([sys.executable, "page.py"], ["sh", "-ec", shell]):
        environment = {**os.environ, "PATH": path, "MPLBACKEND": "agg"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
