"""The lessons: marimo notebooks, what they display with, and how they are served and copied."""

from pathlib import Path

NOTEBOOKS = tuple(sorted((Path(__file__).parent / "notebooks").glob("[1-9]_*.py")))
