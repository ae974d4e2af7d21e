"""Every example in the manual runs, and its site builds."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import snn_causal as sc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(text, mark):
    return re.findall(rf"^```{mark}\n(.*?)^```", text, re.M | re.S)


def run_examples(page, folder):
    """Run a page's `python` and `sh run` blocks in a folder, and give what they print.

    A block marked `toml NAME` is first saved there as NAME.
    """
    text = page.read_text(encoding="utf-8")
    for name, content in blocks(text, r"toml (\S+)"):
        (folder / name).write_text(content, encoding="utf-8")
    (folder / "page.py").write_text("\n".join(blocks(text, "python")), "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "MPLBACKEND": "agg"}
    printed = ""
    for command in ([sys.executable, "page.py"], ["sh", "-ec", "\n".join(blocks(text, "sh run"))]):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    return printed


def thumbnail(path):
    """Coarse enough that another version of Matplotlib draws the same."""
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L").resize((24, 12), Image.Resampling.BILINEAR), float)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.slow
def test_the_tutorial_shows_what_its_code_prints_and_draws(tmp_path):
    printed, text = run_examples(TUTORIAL, tmp_path), TUTORIAL.read_text(encoding="utf-8")
    assert printed == "".join(blocks(text, "text"))
    shown = re.findall(r"\]\(\.\./figures/(.+?)\)", text)
    assert sorted(shown) == sorted(path.name for path in tmp_path.glob("*.png")) != []
    for name in shown:
        difference = abs(thumbnail(tmp_path / name) - thumbnail(ROOT / "figures" / name))
        assert difference.max() < 10, f"the picture has changed; copy {tmp_path / name} to figures/"


@pytest.mark.slow
def test_the_site_builds_strictly_with_its_pictures_and_every_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "figures" / "tutorial_answer.png").exists()
    reference = (tmp_path / "reference.html").read_text(encoding="utf-8")
    assert [name for name in sc.__all__ if not re.search(rf"\bsc\.{name}(\.\w+)?\s*<", reference)] == []
    assert [page.name for page in tmp_path.glob("*.html") if "```" in page.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
