"""The plots as they stand on the page: each an image, with a title and a line on how to read it."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minrisk.errors import listing
from minrisk.insights import Coverage, Crosstab, Insights
from minrisk.policy import Policy
from minrisk.report import gains, limits, plots
from minrisk.report.drawing import label, signed
from minrisk.words import counted

_WIDTH = 4.7  # inches: the text can still be read when that is shrunk to a phone
_STYLE = {
    "svg.fonttype": "none",  # the reader's own fonts draw the text, in any script
    "svg.hashsalt": "minrisk",
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
}
# Matplotlib lays text out in its own font, which is wider than any of these.
_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial"


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    source: str  # a data address: as an image, an SVG can run nothing and style nothing else


def charts(policy: Policy) -> dict[str, Chart]:
    """Those that this policy can show, by name."""

    def chart(
        plot: Callable[[Policy, Axes], Axes], title: str, reading: str, height: float = 3.2
    ) -> Chart:
        return Chart(title, reading, image(partial(plot, policy), height))

    sign, kind = signed(policy)
    made = {
        "leaderboard": chart(
            plots.plot_leaderboard,
            "The leading models",
            f"Further {'left is cheaper' if sign > 0 else 'right gains more'}, and blue is the one "
            "that decides. Lines are 95% intervals.",
            0.9 + 0.27 * min(len(policy.leaderboard) + 1, plots.MOST_BARS),
        )
    }
    for k, curve in enumerate(policy.tradeoffs):
        made[f"limit {k}"] = chart(
            partial(limits.plot_limit, limit=k),
            str(curve.limit),
            "Each point of the line is another choice of decisions, with any other limits held. "
            "The one chosen keeps a margin from the limit, for the luck of the sample.",
        )
    if policy.gains:
        made["gain"] = chart(
            gains.plot_gain,
            "The gain, as more rows get an action",
            f"The gain is against giving every row {listing([policy.gains.default])}, with a 95% "
            "band at each share. Above the dashed line, picking rows beats taking them at random.",
        )
    if policy.gains and policy.gains.who:
        made["who"] = chart(
            gains.plot_who_gains,
            "Who gains",
            "What a row of each kind gains from its best other action, with a 95% interval. Grey "
            "may be chance, and so may one blue in twenty.",
            0.9 + 0.27 * len(policy.gains.who),
        )
    if shown := limits.bounded_segments(policy):
        actions = list(shown[0].shares)
        for k, action in enumerate([None, *(actions[:1] if len(actions) == 2 else actions)]):
            made[f"segment {k}"] = chart(
                partial(limits.plot_segments, action=action),
                kind.capitalize()
                if action is None
                else f"How often the decision is {listing([action])}",
                "Each dot is a segment's mean, and its line is its range.",
                1.0 + 0.42 * len(shown),
            )
    if (found := policy.insights) is None:
        return made
    if found.outcomes:
        title = "Decisions against outcomes"
        made["outcomes"] = chart(plots.plot_outcomes, title, *_outcomes(found))
    if rivals := found.comparison:
        made["saving"] = chart(
            plots.plot_saving,
            "Against other ways to decide",
            f"{'Shorter is cheaper' if sign > 0 else 'Further right gains more'}. These are means "
            f"over {counted(rivals.rows, 'row')}, with no cap on a row's cost; "
            "lines are 95% intervals.",
            1.1 + 0.42 * (len(rivals.constants) + bool(rivals.baseline)),
        )
    if found.costs:
        made["costs"] = chart(
            plots.plot_costs,
            f"Expected against realised {kind}",
            "Each dot is a bin of rows, with a rough 95% interval. Above the dashed line, they "
            f"{'cost' if sign > 0 else 'gained'} more than the model expected.",
        )
    if found.calibration:
        made["calibration"] = chart(
            plots.plot_calibration, "Can its chances be believed?", _calibration(found)
        )
    if importance := found.importance:
        names = importance.columns[: plots.MOST_BARS]
        spacing = 0.42 if any("\n" in label(name) for name in names) else 0.29
        made["importance"] = chart(
            plots.plot_importance,
            "Which columns matter",
            f"How much the {importance.measure} rises when one column is shuffled, with a 95% "
            "interval. Grey may be chance.",
            max(0.8 + spacing * len(names), 1.8),
        )
    if shift := found.sensitivity:
        moves = (
            "The dearer it is to fall short, the higher the decisions go."
            if shift.outcome is None
            else f"Each band is a decision's share, as the stakes on {listing([shift.outcome])} "
            "rise from left to right."
        )
        made["decision_shift"] = chart(plots.plot_decision_shift, "How the decisions move", moves)
        made["cost_shift"] = chart(
            plots.plot_cost_shift,
            f"How the {kind} moves",
            "The gap between the lines is the price of deciding by the wrong costs.",
        )
    return made


def _outcomes(found: Insights) -> tuple[str, float]:
    if not isinstance(found.outcomes, Crosstab):
        return (
            "Each dot is a bin of rows, with a 95% interval. Below the dashed line, the decisions "
            "ran higher than what happened.",
            3.2,
        )
    large = max(found.outcomes.rows.shape) > plots.MOST_CELLS
    return "The rows that met each decision and outcome. Darker is more.", 4.6 if large else 3.2


def _calibration(found: Insights) -> str:
    if isinstance(found.calibration, Coverage):
        return (
            "Above the grey 95% band the predictions run too high, and below it too low. An "
            "outcome that ties with a quantile, as a count can, is placed at random."
        )
    return (
        "On the dashed line, things happened as often as predicted. Each dot is a bin of rows, "
        "with a 95% interval."
    )


def image(plot: Callable[[Axes], Axes], height: float) -> str:
    """Return the plot as the data address of an SVG."""
    stream = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height), layout="constrained")
        plot(figure.add_subplot())
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(stream, format="svg", dpi=200, metadata=unsigned)
    svg = stream.getvalue().replace("'DejaVu Sans', sans-serif", f"{_FONTS}, sans-serif")
    return (
        "data:image/svg+xml;base64," + base64.b64encode(svg[svg.index("<svg") :].encode()).decode()
    )
