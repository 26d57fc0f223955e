"""One self-contained page about a policy."""

import os
from html import escape
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from minrisk import __version__
from minrisk.atomic import replacing
from minrisk.policy import Policy
from minrisk.report import wording
from minrisk.report.charts import charts
from minrisk.words import counted, figure

_MOST_COLUMNS = 200
_MOST_COSTS = 12  # actions, and outcomes


def template(name: str) -> Template:
    """Return one of the pages, in which all text is escaped."""
    templates = Environment(
        loader=PackageLoader("minrisk.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": figure, "counted": counted}
    templates.globals["today"] = wording.today
    return templates.get_template(name)


def page(policy: Policy, *, unit: str | None = None, per: int | None = None) -> str:
    """The report as HTML, with no scripts, no network requests and no rows of the table.

    The answer's costs are in the `unit`, for `per` rows: by default, the fit's.
    """
    certificate, answer = policy.certificate, policy.answer(unit, per).parts
    said = [line for own in answer.values() for line in own]
    said += certificate.segment_sentences() if certificate else []
    sentences = certificate.sentences() if certificate else []
    return template("page.html").render(
        answer=answer,
        data=policy.source,
        tiles=wording.tiles(policy, policy.money.unless(unit, per)),
        gains=policy.shows_gains,
        policy=policy,
        certificate=certificate,
        small_print=[line for line in sentences if line not in said],
        wording=wording,
        charts=charts(policy),
        costs=policy.loss if policy.loss and policy.loss.to_dict() else None,
        most_costs=_MOST_COSTS,
        leaderboard=policy.leaderboard.rows(policy.shows_gains),
        columns=_columns(policy),
        version=__version__,
    )


def write_page(policy: Policy, path: str | os.PathLike[str], **options: Any) -> None:
    """Write the report, whole or not at all. The options are those of `page`."""
    content = page(policy, **options).encode(errors="replace")
    with replacing(path) as stream:
        stream.write(content)


def framed_page(policy: Policy) -> str:
    """The report for a notebook. A frame keeps its styles in, and the notebook's out."""
    return (
        '<iframe title="minrisk report" sandbox style="width:100%;height:720px;border:0" '
        f'srcdoc="{escape(page(policy))}"></iframe>'
    )


def _columns(policy: Policy) -> list[tuple[str, str, Any]]:
    """Each column's name, how it was read, and its importance with its error. Leaders first."""
    found = policy.insights and policy.insights.importance
    rises = {}
    if found:
        rises = dict(zip(found.columns, zip(found.rise, found.error, strict=True), strict=True))
    read: dict[str, list[str]] = {}
    for feature in policy.encoder.features:
        if feature.part != "value":
            part = {"present": "filled or not", "sine": "season", "cosine": "season"}
            part |= {"score": "words", "component": "words"}
            detail = part.get(feature.part, feature.part)
        elif feature.kind == "category":
            detail = counted(feature.levels, "level")
        else:
            detail = "some missing" if feature.has_missing else ""
        read.setdefault(feature.column, []).append(detail)

    def reading(name: str) -> str:
        details = dict.fromkeys(filter(None, read.get(name, ["not used"])))
        return ", ".join([policy.columns[name], *details])

    names = islice(dict.fromkeys([*rises, *policy.columns]), _MOST_COLUMNS)
    return [(name, reading(name), rises.get(name)) for name in names]
