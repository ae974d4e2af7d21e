"""Make the paper's figures from fresh simulation, with a verdict on each claim."""

import argparse
import io
import sys
import time
from contextlib import redirect_stderr
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from .paper import ALL, EXTRA, PAPER

GROUPS = {"paper": PAPER, "extra": EXTRA} | {name.lower(): (name,) for name in ALL}
LARGEST_SEED = 2**32


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m experiments", description=__doc__)
    add = parser.add_argument
    add("figures", nargs="*", help=f"any of {', '.join(ALL)}; or paper, or extra (default: all but figS3)")
    add("--seed", type=int, default=0, help="the same seed gives the same numbers (default: 0)")
    add("--quick", action="store_true", help="short runs on coarse grids, to try the scripts out")
    add("--out", type=Path, metavar="DIR", help="default: figures, or with --quick, figures/quick")
    add("--pdf", action="store_true", help="write a PDF beside each PNG")
    add("--redraw", action="store_true", help="draw and judge the stored numbers, with no simulation")
    add("--overwrite", action="store_true", help="replace figures that another seed made")
    return parser.parse_args(arguments)


def make(options: argparse.Namespace) -> None:
    asked = [name.lower() for name in options.figures or ("paper", "extra")]
    if unknown := [name for name in asked if name not in GROUPS]:
        raise ValueError(f"figure {unknown[0]!r} is unknown; choose from: paper, extra, {', '.join(ALL)}")
    names = list(dict.fromkeys(name for group in asked for name in GROUPS[group]))
    if not 0 <= (seed := options.seed) <= LARGEST_SEED:
        raise ValueError(f"seed is {seed}; it must be from 0 to {LARGEST_SEED}")
    out = options.out or Path("figures", "quick" if options.quick else "")
    from .paper import claims, folder  # after the checks, which then answer at once

    if not options.redraw:
        folder.prepare(out, names, seed, options.quick, options.overwrite)
    elif missing := [name for name in names if not (out / f"{name}.csv").exists()]:
        raise FileNotFoundError(f"{out / missing[0]}.csv is missing; make it first, without --redraw")
    console = Console(file=sys.stderr, markup=False, highlight=False, soft_wrap=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=len(names))
        for name in names:
            bar.update(task, description=name)
            started = time.perf_counter()
            with redirect_stderr(io.StringIO()) as messages:  # off the terminal, no step draws its own bar
                if not options.redraw:
                    tables = folder.script(name).measure(seed, options.quick)
                    folder.save(out / f"{name}.csv", tables, seed, options.quick)
            folder.draw(out, name, options.pdf)
            console.print(f"{messages.getvalue()}{out / name}.png  {time.perf_counter() - started:.1f} s")
            bar.advance(task)
    print(claims.report(folder.write_claims(out)))


def main(arguments: list[str] | None = None) -> None:
    try:
        make(parse(arguments))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")


if __name__ == "__main__":
    main()
