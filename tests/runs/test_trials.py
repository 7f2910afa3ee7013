import threading
from pathlib import Path

import pytest

from edsf_lib import run_trials
from edsf_lib.runs.trials import UncachedTrialWarning, grid


def square(x):
    with Path("calls").open("a") as calls:
        calls.write(".")
    if Path(f"fail{x}").exists():
        raise RuntimeError("stopped")
    return {"y": x * x}


def squares():
    return run_trials(square, grid(x=[1, 2, 3])).y.tolist()


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("EDSF_JOBS", "1")


def test_a_stopped_run_resumes():
    Path("fail3").touch()
    with pytest.raises(RuntimeError, match="stopped"):
        squares()
    Path("fail3").unlink()
    assert squares() == squares() == [1, 4, 9]
    assert Path("calls").read_text() == "...."


@pytest.mark.parametrize("kept", [0, 40, -1])
def test_a_cut_off_entry_is_recomputed(kept):
    squares()
    entry = next(Path("cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:kept])
    assert squares() == [1, 4, 9] and Path("calls").read_text() == "...."


def test_what_cannot_be_sent_runs_here_every_time():
    lock, calls = threading.Lock(), []

    def trial():
        with lock:
            calls.append(1)
        return [{"calls": len(calls)}]

    with pytest.warns(UncachedTrialWarning, match="lock"):
        assert [run_trials(trial, [{}]).calls[0] for _ in range(2)] == [1, 2]


def test_a_trial_must_return_rows():
    with pytest.raises(TypeError, match="must return a dict"):
        run_trials(lambda: 3, [{}])


def test_jupyterlab_sees_progress_from_the_start(monkeypatch):
    shown = []

    class Line:
        def update(self, bundle, **_):
            shown.append(bundle["text/plain"])
            return self

    monkeypatch.setenv("JPY_SESSION_NAME", "mine.ipynb")
    monkeypatch.setattr("IPython.display.display", Line().update)
    squares()
    assert shown[0] == "square: 0 of 3 trials" and shown[-2:] == ["square: 3 of 3 trials", ""]
