import numpy as np

from minrisk.models import LeastSquares, SplineFeatures


def test_a_line_on_the_steps_follows_a_curve_and_a_flag_gets_none():
    x = np.linspace(-3, 3, 200)
    X = np.column_stack([x, np.arange(200) % 2])
    splines = SplineFeatures().fit(X)
    steps = splines.transform(X)
    assert [len(knots) for knots in splines.knots_] == [8, 0]
    assert LeastSquares().fit(steps, np.sin(x)).score(steps, np.sin(x)) > 0.999
