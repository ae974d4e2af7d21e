"""Arguments that several commands share."""

import ast
import math
import re
from contextlib import suppress
from typing import Annotated, Any

import typer

Model = Annotated[str, typer.Argument(help="A preset's name, or a TOML model file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help='Change a setting: correlation=0.9, window="50 ms".'),
]
Duration = Annotated[str, typer.Option(metavar="TIME", help='Of each run: seconds, or such as "500 ms".')]
Seed = Annotated[int, typer.Option(help="The same seed gives the same numbers.")]
Threads = Annotated[int | None, typer.Option(help="By default, every core allowed.", show_default=False)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that are already there.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def value_of(text: str) -> Any:
    """A number, a flag or a list, which may drop its brackets. All else stays text, such as "20 ms"."""
    text = text.strip()
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    with suppress(ValueError):
        return float(text)
    items = text.strip("[]()").split(",")
    if len(items) > 1 and all(re.fullmatch(r"\s*([-+.\d][^()]*|inf\s*)", item) for item in items):
        return [value_of(item) for item in items]
    return text


def horizon_of(texts: list[str] | None) -> Any:
    """One time, or a list where the option was repeated or listed several."""
    times = [value_of(part) for text in texts or () for part in text.strip(" []").split(",")]
    return times[0] if len(times) == 1 else times or None


def settings_of(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"--set {pair!r} has no value; write KEY=VALUE, such as correlation=0.9")
        settings[key.strip()] = value_of(text)
    return settings


def for_json(value: Any) -> Any:
    """JSON has no NaN and no infinity, such as an unlimited bandwidth; they become null."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
