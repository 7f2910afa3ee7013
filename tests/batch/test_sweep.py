import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from toy import RECORD, write_toy


def write_sweep(text):
    write_toy()
    Path("s.yml").write_text(f"notebook: toy.ipynb\n{text}")
    return "sweep", "s.yml", "--out", "out"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def kernels(pattern="started-*"):
    return [int(path.name.split("-")[-1]) for path in Path().glob(pattern)]


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {seed: [1, 2, x]}", "whole number"),
        ("grid: {seed: 1}", "must be a list"),
        ("gird: {seed: [1]}", "Did you mean 'grid'"),
        ("grid: {seed: [1], seed: [2]}", "given twice"),
        ("parameters: {seed: 1}\ngrid: {seed: [1]}", "under both"),
        ("cases: [{seed: 1}]\ngrid: {seed: [1]}", "under both"),
        ("cases: {seed: 1}", "must be a list"),
        ("cases: [{seed: 1}, {sede: 2}]", "Did you mean 'seed'"),
        (f"grid: {{seed: {list(range(200))}, rate: {list(range(200))}}}", "limit is 10,000"),
    ],
)
def test_the_whole_grid_is_checked_first(edsf, text, message):
    done = edsf(*write_sweep(text))
    assert done.returncode == 2 and message in done.stderr and not kernels()


def test_dry_run_lists_typed_runs(edsf):
    lines = edsf(*write_sweep("grid: {rate: [1e-3], name: [007, no]}"), "--dry-run").stdout.splitlines()
    assert [json.loads(line.split(" ", 1)[1]) for line in lines] == [{"rate": 0.001, "name": n} for n in ("007", "no")]
    assert not Path("out").exists()


def test_each_case_is_crossed_with_the_grid(edsf):
    command = write_sweep("cases: [{seed: 1, name: a}, {seed: 2, name: b}]\ngrid: {flag: [yes, no]}")
    runs = [json.loads(line.split(" ", 1)[1]) for line in edsf(*command, "--dry-run").stdout.splitlines()]
    assert [tuple(run.values()) for run in runs] == [(1, "a", True), (1, "a", False), (2, "b", True), (2, "b", False)]


def test_damaged_runs_are_run_again(edsf):
    command = write_sweep("grid: {seed: [0, 1, 2, 3]}")
    edsf(*command)
    folders = sorted(Path("out/runs").iterdir())
    for folder, (name, kept) in zip(folders, [("outcome.json", 0), ("outcome.json", 20), ("toy.ipynb", 20)]):
        (folder / name).write_bytes((folder / name).read_bytes()[:kept])
    assert edsf(*command).returncode == 0 and len(kernels()) == 7
    assert pd.read_csv("out/results.csv").square.tolist() == [0, 1, 4, 9]


def test_failures_do_not_stop_the_rest(edsf):
    done = edsf(*write_sweep("timeout: 12\nparameters: {name: =1+1}\ngrid: {ending: [hang, raise, kill, ok]}"))
    results = pd.read_csv("out/results.csv")
    assert done.returncode == 1 and results.status.tolist() == ["timeout", "failed", "failed", "ok"]
    assert "=the cause" in results.cause[1] and results.name[0] == "'=1+1"
    assert all(Path("out", run, "toy.ipynb").exists() for run in results.run)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_finishes_only_what_is_left(edsf, how):
    command = write_sweep("parameters: {gate: open}\ngrid: {seed: [0, 1, 2, 3, 4]}")
    # A test run started in the background would pass on a SIGINT that is ignored.
    driver = subprocess.Popen(
        ["edsf", *command, "--jobs", "2"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        wait_until(lambda: len(kernels()) == 4 and len(list(Path().glob("out/runs/*/outcome.json"))) == 2)
        assert "another sweep" in edsf(*command).stderr
        driver.send_signal(how)
        assert driver.wait(60) != 0
    finally:
        driver.kill()
    wait_until(lambda: not any(map(is_running, kernels())))
    Path("open").touch()
    assert edsf(*command).returncode == 0
    assert pd.read_csv("out/results.csv").square.tolist() == [0, 1, 4, 9, 16]
    assert len(kernels("started-[01]-*")) == 2


def test_changed_input_or_code_is_run_again(edsf):
    command = write_sweep("parameters: {data: data.txt}")
    for content, record, length, runs in [
        ("abc", RECORD, 3, 1),
        ("abc", RECORD + "# a comment", 3, 1),
        ("abcd", RECORD, 4, 2),
        ("abcd", RECORD.replace("len(", "2 * len("), 8, 3),
    ]:
        Path("data.txt").write_text(content)
        write_toy(record=record)
        edsf(*command)
        assert pd.read_csv("out/results.csv").length.tolist() == [length] and len(kernels()) == runs


class Cluster:
    """A Dask scheduler on this machine, and whatever else a test starts."""

    LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def __init__(self):
        self.processes = []

    def start(self, *command, **options):
        self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def start_scheduler(self):
        self.start("dask", "scheduler", "--port", "0", "--scheduler-file", "dask.json", *self.LOCAL)
        wait_until(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
        self.address = json.loads(Path("dask.json").read_text())["address"]

    def start_worker(self, name, **environment):
        Path(name).mkdir()  # a folder of its own, without the notebook or the data
        command = ["dask", "worker", self.address, "--nthreads", "1", "--no-nanny", *self.LOCAL]
        return self.start(*command, cwd=name, env=os.environ | environment)


@pytest.fixture
def cluster():
    cluster = Cluster()
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()


def test_on_dask_with_a_worker_killed(cluster):
    Path("data.txt").write_text("abc")
    command = write_sweep("parameters: {gate: ../open, data: data.txt}\ngrid: {seed: [0, 1, 2, 3, 4, 5]}")
    doomed = cluster.start_worker("a")
    driver = cluster.start("edsf", *command, "--scheduler", cluster.address)
    wait_until(lambda: kernels("a/started-[2-5]-*"))
    # A result that the driver has not yet fetched would rightly be computed again.
    wait_until(lambda: len(list(Path("out").glob("runs/*/outcome.json"))) == len(kernels("a/started-[01]-*")))
    cluster.start_worker("b")
    doomed.kill()
    wait_until(lambda: not any(map(is_running, kernels("a/started-*"))))
    Path("open").touch()
    assert driver.wait(180) == 0
    results = pd.read_csv("out/results.csv")
    assert results.square.tolist() == [0, 1, 4, 9, 16, 25] and (results.length == 3).all()
    assert len(kernels("?/started-*")) == 7


def test_dask_waits_for_a_worker_with_the_same_library(cluster, library_copy, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    (library_copy / "edsf_lib/added.py").write_text("ADDED = 1")
    with Path("log").open("w") as log:
        driver = cluster.start("edsf", *write_sweep("grid: {seed: [0, 1]}"), "--scheduler", cluster.address, stderr=log)
    wait_until(lambda: "Waiting for workers" in Path("log").read_text())
    cluster.start_worker("other", PYTHONPATH=str(library_copy))
    wait_until(lambda: "Leaving out the worker tcp://127.0.0.1" in Path("log").read_text())
    cluster.start_worker("same")
    assert driver.wait(180) == 0
    assert len(kernels("same/started-*")) == 2 and not kernels("other/started-*")
