"""What `cluster` and `reduce` share with each other, and with `decide` and `show`."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from minrisk.cli.destinations import TO_A_FILE, Writing, check_model_output, check_output
from minrisk.cli.options import Columns, Plot
from minrisk.cli.output import note, print_json, print_table, say
from minrisk.errors import InputError, listing
from minrisk.passwords import SCHEME
from minrisk.words import counted, figure

if TYPE_CHECKING:
    from minrisk.structure import Clustering, Reduction
    from minrisk.tables import Parts

Ignore = Annotated[Columns, Parameter(help="Columns not to use: --ignore A B, after DATA.")]
Keep = Annotated[Columns, Parameter(help="Columns to use though they look like codes.")]

_TABLE = re.compile(r"-|.*\.(csv|tsv|xlsx|parquet|jsonl|ndjson)(\.gz)?", re.IGNORECASE)
_PICTURE = re.compile(r".*\.(png|svg|pdf|jpe?g)", re.IGNORECASE)
_TEXT = re.compile(r".*\.(json|txt|xls|html)", re.IGNORECASE)  # surely not meant as a model file
_FORMS = {
    "full": "a covariance for each cluster",
    "tied": "one shared covariance",
    "diag": "columns independent within a cluster",
    "spherical": "round clusters",
    "round": "read as equal, round Gaussians",
}
_MOST_COLUMNS, _MOST_ACROSS, _FEW_ROWS = 20, 8, 20


@Parameter(name="*", group=Group("Output", sort_key=1))
@dataclass(frozen=True)
class Outputs:
    output: Annotated[
        str | None,
        Parameter(
            alias="-o",
            help="By its extension, the same as --rows or --plot; with any other, as --save.",
            metavar="FILE",
            allow_leading_hyphen=True,
        ),
    ] = None
    rows: Annotated[
        str | None,
        Parameter(
            help="Write the rows to a CSV, xlsx, Parquet or JSON Lines file, to a database with "
            "--into, or - to print them.",
            metavar="FILE",
            allow_leading_hyphen=True,
        ),
    ] = None
    save: Annotated[str | None, Parameter(help="The model file to write.", metavar="MODEL")] = None
    plot: Plot = None
    writing: Writing = TO_A_FILE

    def checked(self, data: str, json: bool) -> "Outputs":
        """Return these with `output` put in its place, once every file is known to be writable."""
        into = self.writing.into is not None
        if (name := self.output) is not None:
            is_file = _TABLE.fullmatch(name) or _TEXT.fullmatch(name)
            is_table = is_file or SCHEME.match(name) or (into and self.rows is None)
            option = "rows" if is_table else "plot" if _PICTURE.fullmatch(name) else "save"
            if getattr(self, option) is not None:
                raise InputError(f"-o names the same thing as --{option}")
            moved: dict[str, Any] = {"output": None, option: name}
            return replace(self, **moved).checked(data, json)
        rows, save = self.rows, self.save
        if rows is not None and not (into or SCHEME.match(rows)):
            check_table(rows, "rows")
        if rows == "-" and json:
            raise InputError("the rows and --json can't both go to standard output")
        if self.plot is not None:
            from minrisk.report.pictures import picture_format

            picture_format(self.plot)
        self.writing.check(None if rows == "-" else rows, data)
        check_model_output(save, data, rows)
        check_output(self.plot, data, rows, save)
        return self

    def write(self, found: "Clustering | Reduction", parts: "Parts") -> None:
        if found.sampled is None:
            placed = found.decided(parts.whole())  # even if not written, for its notes on cells
            if self.rows is not None:
                self.writing.whole(placed, self.rows)
        elif self.rows is not None:  # the fit has already given those notes
            blocks = parts.map(partial(found.decided, notes=False), "writing")
            self.writing.blocks(blocks, self.rows, parts)
        if self.plot is not None:
            _draw(found, parts, self.plot)
        if self.save is not None:
            found.save(self.save)

    def print(self, found: "Clustering | Reduction", json: bool, verbose: bool) -> None:
        if self.rows == "-":
            note(found.verdict, *_heading(found))
        else:
            print_structure(found, json, verbose)
        rows = self.rows and self.writing.place(self.rows)
        note(*(f"Wrote {name}" for name in (rows, self.plot) if name not in (None, "-")))
        if self.save is not None:
            note(f"Saved {self.save}")
        elif self.rows is None:
            note("-o ROWS.csv writes each row's result; -o MODEL.minrisk saves the model.")


NOTHING = Outputs()


def _draw(found: "Clustering | Reduction", parts: "Parts", path: str) -> None:
    from minrisk.report import clusters, coordinates
    from minrisk.structure import Clustering

    if isinstance(found, Clustering):
        clusters.save_clusters(found, parts, path)
    else:
        coordinates.save_coordinates(found, parts, path)


def check_table(name: str, what: str) -> None:
    if not _TABLE.fullmatch(name):
        raise InputError(f"the {what} need a .csv, .tsv, .xlsx, .parquet or .jsonl file")


def print_structure(found: "Clustering | Reduction", json: bool, verbose: bool) -> None:
    from minrisk.structure import Clustering

    keys = ["model", "rows", "sampled", "columns", "left_out", "k", "k_weights", "verdict"]
    if isinstance(found, Clustering):
        keys += ["form", "log_likelihood", "bic", "clusters"]
        more: dict[str, Any] = {}
    else:
        keys += ["target", "explained"]
        more = {"loadings": dict(zip(found.columns, found.loadings.T, strict=True))}
    if json:
        return print_json({key: getattr(found, key) for key in keys} | more)
    say(*[found.verdict] * (found.model != "fisher"), *_heading(found))
    if isinstance(found, Clustering):
        _print_clusters(found, verbose)
    else:
        _print_loadings(found, verbose)


def _heading(found: "Clustering | Reduction") -> list[str]:
    from minrisk.structure.measurements import FEW, HEAPED

    lines = [f"{counted(found.rows, 'row')}, measured by {listing(found.columns, 12)}."]
    if found.sampled is not None:
        lines.append(_from_the_sample(found))
    if found.left_out:
        hint = " --keep COL uses a column of numbers anyway."
        codes = bool({FEW, HEAPED} & set(found.left_out.values()))
        lines.append(f"Left out: {found.measurements.reasons}.{hint * codes}")
    return lines


def _from_the_sample(found: "Clustering | Reduction") -> str:
    from minrisk.structure import Clustering

    sample = f"A uniform sample of {found.sampled:,} (see --sample)"
    if not isinstance(found, Clustering):
        return f"{sample} chose the columns; the loadings are from every row."
    chosen = "the columns" + " and the number of clusters" * (found.size_weights is not None)
    if found.model == "agglomerative":
        return f"{sample} chose {chosen}, and grew the clusters; every row was then counted."
    return f"{sample} chose {chosen}; the clusters were then fitted to every row."


def _print_clusters(found: "Clustering", verbose: bool) -> None:
    from minrisk.structure.profiles import distinctive_columns, mean_and_sd

    names = [found.columns[j] for j in distinctive_columns(found.clusters, _MOST_COLUMNS)]
    measured = sum(each.rows for each in found.clusters)
    for start in range(0, found.k, 5):
        some = found.clusters[start : start + 5]
        sizes = [f"{each.rows:,} ({each.rows / measured:.0%})" for each in some]
        means = [[n, *(" ± ".join(filter(None, mean_and_sd(c, n))) for c in some)] for n in names]
        say()
        print_table(["cluster", *(str(each.cluster) for each in some)], [["rows", *sizes], *means])
    shown = f", in the {len(names)} most telling columns" * (len(names) < len(found.columns))
    say(f"(mean ± standard deviation{shown})", indent="  ")
    if described := [each for each in found.clusters if each.traits]:
        say()
        among = "all rows" if found.sampled is None else "the sample"
        say(f"By categories that the fit never saw (and their share of {among}):")
    for each in described:
        traits = (f"{t.share:.0%} {t.column} = {t.value} ({t.overall:.0%})" for t in each.traits)
        say(f"{each.cluster}: {'; '.join(traits)}", indent="  ")
    say()
    if found.k > 1:
        doubt = " They overlap, and may be one lopsided group." * (found.clear < 0.6)
        say(f"{found.clear:.0%} of rows are in their cluster with a chance of 90% or more.{doubt}")
        heaps = [n for n in found.columns if sum(each.sd[n] == 0 for each in found.clusters) > 1]
        if heaps and "mixture" in found.model:
            say(
                f"Several clusters each sit on one value of {listing(heaps)}. "
                "For broader groups, use --ignore, or --model k-means with --k."
            )
        if measured < _FEW_ROWS:
            say("In so few rows, chance alone often looks like clusters.")
    if not verbose:
        return
    fit = f"log-likelihood {figure(found.log_likelihood, 7)}, BIC {figure(found.bic, 7)}"
    form = f", {_FORMS[found.form]}" * (found.k > 1)
    say(f"Model: {found.model}{form}; {fit}.")
    if "mixture" not in found.model and found.size_weights is not None:
        say("Gaussian mixtures chose the number of clusters; --k sets it.")


def _print_loadings(found: "Reduction", verbose: bool) -> None:
    say()
    for k, name in enumerate(found.coordinates[:_MOST_ACROSS]):
        weights = abs(found.loadings[k])
        leading = [
            found.columns[j] for j in (-weights).argsort()[:3] if weights[j] >= weights.max() / 2
        ]
        of = "separation of the classes" if found.model == "fisher" else "variation"
        holds = (
            "" if found.explained is None else f" holds {found.explained[k]:.0%} of the {of}, and"
        )
        say(f"{name}{holds} goes most by {listing(leading)}.")
    if not verbose:
        return
    say()
    shown, across = found.leading_columns(_MOST_COLUMNS), slice(_MOST_ACROSS)
    some = len(shown) < len(found.columns) or found.k > _MOST_ACROSS
    say(
        f"{counted(found.k, 'coordinate')} by {found.model}. "
        f"Loadings, for a standard deviation of each column{' (--json has all)' * some}:"
    )
    say()
    rows = [[found.columns[j], *(f"{x: z.3f}" for x in found.loadings[across, j])] for j in shown]
    if found.explained is not None:
        of = "separation" if found.model == "fisher" else "variance"
        rows.append([f"share of {of}", *(f"{x:6.1%}" for x in found.explained[across])])
    print_table(["", *(f"{name:>6}" for name in found.coordinates[across])], rows)
