"""Arguments that several commands share."""

import tomllib
from typing import Annotated, Any

import typer

Model = Annotated[str, typer.Argument(help="A preset's name, or a TOML model file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help='Change a setting: correlation=0.9, window="50 ms".'),
]
Duration = Annotated[str, typer.Option(metavar="TIME", help='Of each run: seconds, or such as "500 ms".')]
Seed = Annotated[int, typer.Option(help="The same seed gives the same numbers.")]
Threads = Annotated[int | None, typer.Option(help="By default, every core.", show_default=False)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that are already there.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def value_of(text: str) -> Any:
    """A number, a flag or a list as TOML spells it; a list may drop its brackets. All else stays text."""
    for form in (text, f"[{text.strip().strip('()')}]" if "," in text else ""):
        try:
            return tomllib.loads(f"value = {form}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            continue
    return text.strip()


def settings_of(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"--set {pair!r} has no value; write KEY=VALUE, such as correlation=0.9")
        settings[key.strip()] = value_of(text)
    return settings
