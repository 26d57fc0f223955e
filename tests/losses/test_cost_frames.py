"""A dataframe of costs is read as a file is, and never the wrong way round."""

import pandas as pd
import polars as pl
import pytest

import minrisk as mr
from minrisk.losses import as_loss

COSTS = {"go": {"good": 0.0, "bad": "0.6*amount"}, "stop": {"good": 1.125, "bad": 0.0}}
BY_ROW = pd.DataFrame(COSTS).T
SQUARE = pd.DataFrame([[0, 5], [1, 0]], ["good", "bad"], ["good", "bad"])


@pytest.mark.parametrize(
    "frame",
    [
        BY_ROW,
        BY_ROW.rename_axis("Action"),
        BY_ROW.reset_index(names="action"),
        pl.DataFrame({"good": [0.0, 1.125], "bad": ["0.6*amount", "0"], "action": ["go", "stop"]}),
    ],
)
def test_a_frame_gives_the_costs_of_a_dict(frame):
    assert as_loss(frame) == mr.CostMatrix(frame) == mr.CostMatrix(COSTS)


def test_actions_keep_their_type():
    frame = pd.DataFrame({"action": [0, 1], 0: [0, 1], 1: [5, 0]})
    assert as_loss(frame).choices == [0, 1]
    assert as_loss(frame)([0, 1], [True, False]).tolist() == [5, 1]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (SQUARE, "either way round"),
        (SQUARE.rename_axis(columns="action"), "actions as its columns"),
        (SQUARE.rename_axis("outcome"), "index 'outcome', not 'action'"),
        (pd.DataFrame([[0, 5], [1, 0]]), "no column or index named 'action'"),
        (pl.DataFrame({"good": [0], "bad": [5]}), "no column 'action'"),
        (BY_ROW.assign(bad=[5, None]), "row 2, column 'bad': there is no cost"),
        (pl.DataFrame({"action": ["go", "Go"], "bad": [1, 2]}), r"'Go' twice \(row 2"),
    ],
)
def test_a_doubtful_frame_is_refused(frame, cause):
    with pytest.raises(mr.InputError, match=cause):
        as_loss(frame)
