import os
from pathlib import Path

import pytest

from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.io import fingerprint

SOURCE = """
from pathlib import Path
from edsf_lib import Coverage
offset, f, lookup = 1, Coverage([[1, 1]]), {"double": lambda x: 2 * x}
class Box:
    def size(self):
        return 5
def helper(x, power=2):
    return lookup["double"](x) ** power
def trial(x):
    with Path("calls").open("a") as calls:
        calls.write(".")
    if Path(f"fail{x}").exists():
        raise RuntimeError
    return {"y": helper(x) + offset + Box().size() + f([1])}
"""


def run(source=SOURCE):
    exec(source, notebook := {"__name__": "__main__"})
    return run_trials(notebook["trial"], grid(x=[1, 2, 3])).y.tolist()


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("EDSF_JOBS", "1")


def test_a_stopped_run_resumes_and_comments_do_not_count():
    Path("fail3").touch()
    with pytest.raises(RuntimeError):
        run()
    Path("fail3").unlink()
    assert run() == run("# a comment\nunrelated = 1\n" + SOURCE) == [12, 24, 44]
    assert Path("calls").read_text() == "...."


@pytest.mark.parametrize(
    "edit",
    [
        ("= 1,", "= 9,"),
        ("2 * x", "3 * x"),
        ("power=2", "power=3"),
        ("+ offset", "- offset"),
        ("5", "6"),
        ("[1, 1]", "[1, 0]"),
    ],
)
def test_any_change_that_a_trial_reads_misses_the_cache(edit):
    assert run() != run(SOURCE.replace(*edit))


def test_library_digest_follows_imports(tmp_path, monkeypatch):
    (package := tmp_path / "edsf_lib").mkdir()
    monkeypatch.setattr(fingerprint, "PACKAGE", package)
    (package / "a.py").write_text("from edsf_lib.b import x")
    digests = []
    for source in ("x = 1", '"""A docstring."""\nx = 1', "x = 2"):
        (package / "b.py").write_text(source)
        with pytest.raises(RuntimeError, match="restart"):
            fingerprint.library_digest("edsf_lib.b")
        for file in package.iterdir():
            os.utime(file, (0, 0))
        digests.append(fingerprint.library_digest("edsf_lib.a"))
    assert digests[0] == digests[1] != digests[2]
