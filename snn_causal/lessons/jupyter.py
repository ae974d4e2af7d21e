"""A lesson as a Jupyter notebook.

marimo's own export keeps its controls, which are dead in Jupyter. Here they become plain values to edit.
"""

import ast
import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

_ANSWER = re.compile(r"^/// details \| (.*?)\n(.*?)\n///$", re.MULTILINE | re.DOTALL)
_HINT = "# Change a value, then run this cell again."


def as_jupyter(source: str) -> str:
    """Turn a lesson into a Jupyter notebook.

    Parameters
    ----------
    source : str
        The text of one of the package's marimo notebooks.

    Returns
    -------
    str
        The text of the .ipynb file.

    Examples
    --------
    >>> from snn_causal.lessons import NOTEBOOKS
    >>> notebook = as_jupyter(NOTEBOOKS[0].read_text(encoding="utf-8"))
    """
    cells: list[dict[str, Any]] = [
        {"id": f"cell-{place}", "cell_type": kind, "metadata": {}, "source": text}
        | ({"outputs": [], "execution_count": None} if kind == "code" else {})
        for place, (kind, text) in enumerate(_cells(source))
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def _cells(source: str) -> Iterator[tuple[str, str]]:
    """The kind and text of each Jupyter cell. Controls join the next cell, which draws their picture."""
    lines = source.splitlines()
    values: list[str] = []

    def text(first: int, last: int | None) -> str:
        return textwrap.dedent("\n".join(lines[first - 1 : last]))

    for node in ast.parse(source).body:
        match node:
            case ast.With():  # the imports
                setup = text(node.body[0].lineno, node.end_lineno)
                yield "code", setup.replace("import marimo as mo\n", "")
            case ast.FunctionDef(decorator_list=[ast.Attribute(attr="function"), *others]):
                yield "code", text(others[0].lineno if others else node.lineno, node.end_lineno)
            case ast.FunctionDef(body=[ast.Expr(ast.Call(ast.Attribute(attr="md"), [prose])), *_]):
                markdown = textwrap.dedent(ast.literal_eval(prose)).strip()
                yield "markdown", _ANSWER.sub(r"<details><summary>\1</summary>\n\n\2\n\n</details>", markdown)
            case ast.FunctionDef(body=[ast.Assign(), *_]):  # the controls
                values = [_plain_value(line) for line in node.body if isinstance(line, ast.Assign)]
            case ast.FunctionDef(body=[drawing, ast.Return()]):
                call = text(drawing.lineno, drawing.end_lineno).replace(".value", "")
                yield "code", "\n".join([_HINT, *values, call])


def _plain_value(assignment: Any) -> str:
    """`name = mo.ui.slider(...)` as `name = value`, with the control's label and choices as a comment."""
    given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in assignment.value.keywords}
    if "options" in given:
        choices = " or ".join(map(repr, given["options"]))
    else:
        low, *_, high = given.get("steps") or (given["start"], given["stop"])
        choices = f"{low} to {high}"
    return f"{assignment.targets[0].id} = {given['value']!r}  # {given['label']}: {choices}"
