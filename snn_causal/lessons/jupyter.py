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
    """The text of the .ipynb file for the text of a lesson."""
    cells: list[dict[str, Any]] = [
        {"id": f"cell-{place}", "cell_type": kind, "metadata": {}, "source": text}
        | ({"outputs": [], "execution_count": None} if kind == "code" else {})
        for place, (kind, text) in enumerate(_cells(source))
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def _cells(source: str) -> Iterator[tuple[str, str]]:
    lines, settings = source.splitlines(), {}

    def text(first: int, last: int | None) -> str:
        return textwrap.dedent("\n".join(lines[first - 1 : last]))

    for node in ast.parse(source).body:
        match node:
            case ast.With():
                setup = text(node.body[0].lineno, node.end_lineno)
                yield "code", setup.replace("import marimo as mo\n", "")
            case ast.FunctionDef(decorator_list=[ast.Attribute(attr="function"), *others]):
                yield "code", text(others[0].lineno if others else node.lineno, node.end_lineno)
            case ast.FunctionDef(body=[ast.Assign([ast.Name(name)], ast.Call(args=[ast.Dict() as ui])), *_]):
                settings[f"**{name}.value"] = "".join(map(_setting, ui.keys, ui.values))
            case ast.FunctionDef(body=[ast.Expr(ast.Call(ast.Attribute(attr="md"), [prose])), *_]):
                markdown = textwrap.dedent(ast.literal_eval(prose)).strip()
                yield "markdown", _ANSWER.sub(r"<details><summary>\1</summary>\n\n\2\n\n</details>", markdown)
            case ast.FunctionDef(body=body):
                kept = [statement for statement in body if not isinstance(statement, ast.Return)]
                code = text(kept[0].lineno, kept[-1].end_lineno)
                for use, values in settings.items():
                    code = code.replace(use, f"  {_HINT}\n{values}")
                yield "code", code


def _setting(key: Any, control: Any) -> str:
    """One keyword argument, with the control's label and choices as its comment."""
    given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in control.keywords}
    if "options" in given:
        choices = " or ".join(map(repr, given["options"]))
    else:
        low, *_, high = given.get("steps") or (given["start"], given["stop"])
        choices = f"{low} to {high}"
    return f"    {key.value}={given['value']!r},  # {given['label']}: {choices}\n"
