import numpy as np
import pytest
from scipy import stats

from edsf_lib.runs.digests import cells_digest, code_digest
from edsf_lib.runs.intervals import interval, spread, surely_below

SOURCE = '''
class Box:
    def show(self, width, *, flag=False):
        """Its words."""
        return f"{self!r:>{width}} é {1.5:.{width}f}{width=}", b"a", [x for x in (0, None) if not x]
'''


def test_a_digest_is_the_same_in_every_version_of_python():
    assert code_digest(SOURCE) == "de942b30d57d5f223a6d"


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("Its words.", "Others.", False),
        ("(0, None)", "(0,   None,  # why\n)", False),
        ("(0, None)", "(0.0, None)", True),
        ("False", "0", True),
        ("!r", "!s", True),
        ("not x", "x", True),
    ],
)
def test_only_code_counts(old, new, counts):
    assert (code_digest(SOURCE.replace(old, new)) != code_digest(SOURCE)) == counts


def test_a_magic_counts_as_the_kernel_ran_it():
    assert cells_digest(["%time 1", ""]) == cells_digest(["get_ipython().run_line_magic('time', '1')"])


def test_interval_is_students():
    samples = np.array([1, 2, 4, 8])
    assert samples.mean() + interval(samples) == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval().high)


def test_an_interval_is_as_precise_as_its_mean():
    assert spread([2132, 2134]).split() == ["2133", "±", "13"]
    assert spread([1.237, 1.243]).split() == ["1.24", "±", "0.04"]


def test_sure_gaps_are_paired():
    assert surely_below([1, 50, 100], [2, 51, 101.1])
    assert not surely_below([1, 2, 3], [9, 2, 3]) and not surely_below([1], [9])
