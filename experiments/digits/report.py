"""Make the table and the pictures from a folder of records."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import snn_causal as sc

from . import commands, pictures, records, table


def products(results: list[records.Record]) -> dict[str, Figure | pd.DataFrame]:
    """By file name. Fields and confusions are those of the longest runs, at their lowest seed."""
    groups = table.grouped(results)
    if not groups:
        raise ValueError("no record is of a run on the test set; make some with --out and without --validate")
    curves = table.curves(groups)
    tables = {"digits": table.table(groups), "digits_curves": curves, "digits_tuning": table.tuning(results)}
    made = {f"{name}.csv": frame for name, frame in tables.items() if len(frame)}
    for study, points in curves.groupby("study") if len(curves) else ():
        name, draw = ("curves", pictures.learning) if study == "single" else (study, pictures.comparison)
        made[f"digits_{name}.png"] = draw(points)
    singles = {
        f"{pictures.LABELS[key.rule]}, {key.readout} read-out,\n{key.budget}": runs[0]
        for key, runs in sorted(groups.items(), key=lambda pair: pair[1][0]["showings"])
        if key.study == "single"
    }
    for title, longest in list(singles.items())[-1:]:
        made["digits_confusion.png"] = pictures.confusion(title, longest)
        made["digits_confusion.csv"] = pd.DataFrame(longest["confusion"]).reset_index(names="true")
    panels = dict([(title, run) for title, run in singles.items() if run["fields"]][-2:])
    panels |= {
        f"{key.rule} STDP, {key.budget}": runs[0] for key, runs in groups.items() if key.readout == "vote"
    }
    return made | ({"digits_fields.png": pictures.fields(panels)} if panels else {})


def main(arguments: list[str] | None = None) -> None:
    parser = commands.parser(__doc__, data=False)
    parser.add_argument("records", type=Path, help="the folder of JSON records")
    parser.add_argument("--out", type=Path, default=Path("figures"))
    parser.add_argument("--overwrite", action="store_true")
    given = parser.parse_args(arguments)
    with sc.plot.style():
        made = products([records.read(path) for path in sorted(given.records.glob("*.json"))])
        if not given.overwrite and (taken := [name for name in made if (given.out / name).exists()]):
            raise FileExistsError(f"{given.out / taken[0]} exists; give another --out, or --overwrite")
        for name, product in made.items():
            with sc.atomic(given.out / name, given.overwrite) as scratch:
                if isinstance(product, Figure):
                    product.savefig(scratch, format="png", dpi=150)
                else:
                    product.to_csv(scratch, index=False)
            print(given.out / name)


if __name__ == "__main__":
    commands.run(main)
