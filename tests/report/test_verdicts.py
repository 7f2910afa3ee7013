import numpy as np
import pytest
from scipy import stats

from edsf_lib.documents.published import title
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.scorecard import scorecard
from edsf_lib.report.verdicts import claim, interval, number, overall, spread


@pytest.mark.parametrize(
    ("published", "samples", "kind", "verdict"),
    [
        (1.19, [1, 1], "loss", "reproduced"),
        (1.21, [1, 1], "loss", "better"),
        (0.79, [1, 1], "loss", "differs"),
        (5, [0, 2], "loss", "reproduced"),  # inside a wide interval
        (88.1, [90, 90], "efficiency", "reproduced"),
        (87.9, [90, 90], "efficiency", "better"),
        (92.1, [90, 90], "efficiency", "differs"),
        (2, [1, 1], "quantity", "differs"),
    ],
)
def test_the_rule(published, samples, kind, verdict):
    assert number("x", published, samples, kind).verdict == verdict


def test_interval_is_students():
    samples = np.array([1, 2, 4, 8])
    assert samples.mean() + interval(samples) == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval().high)


def test_findings_combine():
    holds, fails, better = claim("a", True, ""), claim("b", False, ""), number("c", 9, [1])
    assert [overall(f) for f in ([holds], [holds, fails], [better], [better, fails])] == [
        "reproduced", "partly reproduced", "better", "differs",
    ]  # fmt: skip
    assert [overall(f, is_statement=True) for f in ([holds], [holds, fails])] == ["verified", "refuted"]


@pytest.mark.parametrize(("cases", "verdict"), [(20, "verified"), (50, "verified"), (19, "not comparable")])
def test_a_reduced_run_is_not_comparable(cases, verdict):
    chapter = Chapter("thesis_background", {"seed": 7, "cases": cases}, cases=20)
    chapter.judge("thesis.table.4.1", claim("a", True, ""))
    assert chapter.verdicts["thesis.table.4.1"]["verdict"] == verdict


def test_uncovered_items_are_missing(tmp_path):
    assert [row["verdict"] for row in scorecard(tmp_path)] == ["missing"] * 69


def test_an_interval_is_as_precise_as_its_mean():
    assert spread([2132, 2134]).split() == ["2133", "±", "13"]
    assert spread([1.237, 1.243]).split() == ["1.24", "±", "0.04"]


def test_figures_drawn_together_share_a_title():
    figures = [f"thesis.figure.4.{number}" for number in (4, 5, 6)]
    assert title(*figures[:2]) == "Thesis, Figures 4.4 and 4.5"
    assert title(*figures) == "Thesis, Figures 4.4 to 4.6"
