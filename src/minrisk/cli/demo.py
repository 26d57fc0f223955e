import shlex
import sys
from contextlib import chdir, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from minrisk.atomic import replacing
from minrisk.cli.options import Json
from minrisk.cli.output import print_json, say
from minrisk.cli.summary import certificate_json
from minrisk.errors import InputError, listing

# Made-up costs, for illustration only.
_COSTS = """\
action,benign,malignant
treat,10,0
refer,2,3
discharge,0,30
"""
_STEPS = (
    "fit patients.csv --target diagnosis --costs costs.csv -o model.minrisk --report report.html",
    "decide model.minrisk new_patients.csv -o decisions.csv",
    "certify model.minrisk new_patients.csv",
)


def demo(
    folder: Annotated[str, Parameter(help="Where to write the demo's files.")] = "demo",
    /,
    *,
    json: Json = False,
) -> int:
    """Fit, decide and certify on the Wisconsin breast cancer table."""
    import minrisk
    from minrisk.cli import main

    _write(Path(folder))
    with chdir(folder):
        with redirect_stdout(sys.stderr) if json else nullcontext():
            say(
                f"Wrote to {folder}: the Wisconsin breast cancer table (Wolberg, Street and "
                "Mangasarian), in two parts, and these made-up costs:"
            )
            say(*_COSTS.splitlines(), indent="  ")
            for step in _STEPS:
                say()
                say(f"$ minrisk {step}")
                sys.stdout.flush()
                if status := main(shlex.split(step)):
                    return status
        if json and (certificate := minrisk.load("model.minrisk").certificate):
            print_json({"folder": folder, "certificate": certificate_json(certificate)})
    return 0


def _write(folder: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    source = load_breast_cancer()
    table = pl.DataFrame(source.data, [name.replace(" ", "_") for name in source.feature_names])
    table = table.with_columns(diagnosis=pl.Series(source.target_names[source.target].tolist()))
    later = pl.int_range(pl.len()) % 4 == 3
    files = {
        "costs.csv": _COSTS,
        "patients.csv": table.filter(~later).write_csv(),
        "new_patients.csv": table.filter(later).write_csv(),
    }
    # Only an earlier demo's files are replaced.
    same = [
        n
        for n in files
        if (folder / n).is_file() and (folder / n).read_bytes() == files[n].encode()
    ]
    made = ["model.minrisk", "report.html", "decisions.csv"]
    at_risk = [*files] if len(same) == len(files) else [*files, *made]
    if taken := [name for name in at_risk if name not in same and (folder / name).exists()]:
        raise InputError(
            f"{str(folder)!r} already has its own {listing(taken)}; name another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with replacing(folder / name) as stream:
            stream.write(text.encode())
