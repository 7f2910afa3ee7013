import numpy as np
import pytest
from scipy import stats

from edsf_lib.documents.claims import Claim
from edsf_lib.documents.published import title
from edsf_lib.report.scorecard import scorecard
from edsf_lib.report.verdicts import as_finding, number, overall
from edsf_lib.runs.intervals import interval, spread, surely_below


@pytest.mark.parametrize(
    ("published", "samples", "kind", "control", "verdict"),
    [
        (1, [1.19, 1.19], "loss", 20, "reproduced"),
        (1, [0.79, 0.79], "loss", 20, "better"),
        (1, [1.21, 1.21], "loss", 20, "differs"),
        (1, [1, 1], "loss", 1.1, "inconclusive"),  # a constant would pass too
        (1, [0.5, 1.5], "loss", 20, "inconclusive"),  # the right mean, in a wide interval
        (5, [0, 2], "loss", 20, "inconclusive"),
        (1, [1], "loss", 20, "inconclusive"),
        (88.1, [90, 90], "efficiency", 70, "reproduced"),
        (87.9, [90, 90], "efficiency", 70, "better"),
        (92.1, [90, 90], "efficiency", 70, "differs"),
        ([60, 80, 100], [90, 90], "efficiency", 50, "inconclusive"),  # the published mean is itself unsure
        (2332, [2300, 2300], "welfare", 2196, "reproduced"),
        (2332, [2196, 2196], "welfare", 2196, "differs"),  # a random allocation
        (2, [3, 3], "quantity", 0, "differs"),
    ],
)
def test_the_rule(published, samples, kind, control, verdict):
    assert number("x", published, samples, kind, control=control).verdict == verdict


def test_a_wider_interval_never_makes_passing_easier():
    for mean in np.linspace(0.5, 1.5, 21):
        verdicts = [number("x", 1, [mean - width, mean + width], control=9).verdict for width in (0, 0.01, 0.1, 1)]
        passes = [verdict == "reproduced" for verdict in verdicts]
        assert passes == sorted(passes, reverse=True) and verdicts[-1] == "inconclusive"


def test_interval_is_students():
    samples = np.array([1, 2, 4, 8])
    assert samples.mean() + interval(samples) == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval().high)


def test_a_direction_needs_the_whole_interval():
    assert surely_below([1, 11, 21], [2, 12, 22.1])
    assert not surely_below([1, 11, 21], [2, 10, 30]) and not surely_below([1], [9])


def test_findings_combine():
    holds, fails = (as_finding(Claim("a", outcome, "", "")) for outcome in (True, False))
    better, unsure = number("b", 9, [1, 1], control=20), number("c", 9, [9], control=20)
    for findings, verdict in [
        ([holds], "reproduced"),
        ([holds, fails], "partly reproduced"),
        ([better, unsure], "better"),
        ([better, fails], "differs"),
        ([unsure], "inconclusive"),
    ]:
        assert overall(findings) == verdict
    assert [overall(f, is_statement=True) for f in ([holds], [holds, fails])] == ["verified", "refuted"]


def test_uncovered_items_are_missing():
    assert [row["verdict"] for row in scorecard({})] == ["missing"] * 69


def test_an_interval_is_as_precise_as_its_mean():
    assert spread([2132, 2134]).split() == ["2133", "±", "13"]
    assert spread([1.237, 1.243]).split() == ["1.24", "±", "0.04"]


def test_figures_drawn_together_share_a_title():
    figures = [f"thesis.figure.4.{number}" for number in (4, 5, 6)]
    assert title(*figures[:2]) == "Thesis, Figures 4.4 and 4.5"
    assert title(*figures) == "Thesis, Figures 4.4 to 4.6"
