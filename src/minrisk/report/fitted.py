"""Pictures of the distributions fitted to a column."""

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from minrisk.arrays import Floats
from minrisk.distributions import Categorical
from minrisk.errors import InputError
from minrisk.models.density import Candidate, Ranking
from minrisk.models.density.sample import Observations
from minrisk.report.pictures import write

_ROWS, _LINES = "#c9ced6", ("#0072b2", "#d55e00", "#009e73")
_MOST_CLASSES, _MOST_POINTS = 25, 500


def plot_fit(ranking: Ranking, ax: Axes) -> None:
    """The rows as bars, and the best few candidates over them."""
    ax.spines[["top", "right"]].set_visible(False)
    if (sample := ranking.sample) is None:
        return _plot_shares(ranking, ax)
    edges = _bin_edges(sample, ranking)
    seen = np.histogram(sample.tally.values, edges, weights=sample.tally.counts)[0]
    ax.stairs(seen, edges, fill=True, color=_ROWS, label="rows")
    for each, colour in zip(ranking.candidates, _LINES, strict=False):
        x, expected = _expected(each, sample, edges)
        style = "o-" if len(x) <= 40 else "-"
        label = f"{each.name} ({each.weight:.0%})"
        ax.plot(x, expected, style, color=colour, markersize=4, label=label, zorder=2 + each.weight)
    ax.set_ylim(0, 1.4 * seen.max())  # room for the legend
    beyond = round(sample.rows - seen.sum())
    label = _short(ranking.column) + f" ({beyond:,} beyond this range)" * (beyond > 0)
    ax.set_xlabel(label, parse_math=False)
    ax.set_ylabel("rows")
    ax.set_title("The best fits" if ranking.fits else "None of these fits", loc="left")
    ax.legend(frameon=False, loc="upper center", ncols=2, fontsize="small")


def plot_quantiles(ranking: Ranking, ax: Axes) -> None:
    """The rows' quantiles against the best fit's. Each falls in the band 95% of the time."""
    if ranking.sample is None:
        raise InputError("a Q-Q plot needs a column of numbers")
    n, fit = ranking.rows, ranking.sample.observed(ranking.best.fitted)
    # Even in log odds, so that every row in the tails is kept.
    spaced = (n + 1) * special.expit(np.linspace(-1, 1, _MOST_POINTS) * np.log(n))
    k = np.arange(1, n + 1) if n <= _MOST_POINTS else np.unique(spaced.round())
    x, y = fit.ppf((k - 0.5) / n), ranking.empirical.ppf((k - 0.5) / n)
    low, high = (fit.ppf(special.betaincinv(k, n + 1 - k, level)) for level in (0.025, 0.975))
    ax.plot(x[[0, -1]], x[[0, -1]], color="0.4", linewidth=1)
    ax.plot(x, y, "o", color=_LINES[0], markersize=3)
    ax.set_ylim(ax.get_ylim())  # a heavy tail's band would dwarf the rows
    ax.fill_between(x, low, high, color=_ROWS, alpha=0.6, linewidth=0, zorder=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(f"quantiles of the {ranking.best.name}")
    ax.set_ylabel(_short(ranking.column), parse_math=False)
    ax.set_title("Q-Q plot, with a 95% band for each point", loc="left")


def save_fit(ranking: Ranking, path: str | os.PathLike[str]) -> None:
    """Write the fit and, for numbers, the Q-Q plot beside it."""
    plots = [plot_fit] if ranking.sample is None else [plot_fit, plot_quantiles]
    figure = Figure(figsize=(2 + 4.5 * len(plots), 4.2), layout="constrained")
    for place, plot in enumerate(plots, 1):
        plot(ranking, figure.add_subplot(1, len(plots), place))
    write(figure, path)


def _bin_edges(sample: Observations, ranking: Ranking) -> Floats:
    """Bins that each span the same number of rounded values, over all but far outliers."""
    first, third = ranking.empirical.ppf([0.25, 0.75])
    reach = 8 * (third - first) or np.inf
    values = sample.tally.values
    low, high = values[(values >= first - reach) & (values <= third + reach)][[0, -1]]
    bins = int(np.clip(2 * sample.rows**0.5, 5, 50))
    if not sample.step:
        return np.linspace(low, high, bins + 1)
    width = sample.step * np.ceil((high - low + sample.step) / sample.step / bins - 1e-9)
    return low - sample.step / 2 + width * np.arange((high - low + sample.step / 2) // width + 2)


def _expected(each: Candidate, sample: Observations, edges: Floats) -> tuple[Floats, Floats]:
    """The rows that a candidate expects in a bin, at each bin or along a smooth curve."""
    width = edges[1] - edges[0]
    if sample.coarse and width < 10 * sample.step:
        return edges[1:] - width / 2, sample.rows * np.diff(sample.observed(each.fitted).cdf(edges))
    x = np.linspace(edges[0], edges[-1], 400)
    return x, sample.rows * width * each.fitted.pdf(x)


def _plot_shares(ranking: Ranking, ax: Axes) -> None:
    shares = ranking.empirical
    assert isinstance(shares, Categorical)
    shown = np.argsort(-shares.probabilities, kind="stable")[:_MOST_CLASSES]
    ax.barh(range(len(shown)), shares.probabilities[shown], color=_LINES[0])
    ax.set_yticks(range(len(shown)), map(_short, shares.classes[shown]), parse_math=False)
    ax.invert_yaxis()
    ax.set_xlabel("share of rows")
    rest = len(shares.classes) - len(shown)
    title = _short(ranking.column) + f" ({rest:,} rarer classes not shown)" * (rest > 0)
    ax.set_title(title, loc="left", parse_math=False)


def _short(name: object) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= 40 else text[:37] + "..."
