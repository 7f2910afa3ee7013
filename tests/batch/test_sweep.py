import json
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


def test_on_dask_with_a_worker_killed(tmp_path):
    Path("data.txt").write_text("abc")
    command = write_sweep("parameters: {gate: ../open, data: data.txt}\ngrid: {seed: [0, 1, 2, 3, 4, 5]}")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen(["dask", "scheduler", "--port", "0", "--scheduler-file", "dask.json", *local])]
    try:
        wait_until(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
        address = json.loads(Path("dask.json").read_text())["address"]
        for name in "ab":  # each has a folder of its own, without the notebook or the data
            Path(name).mkdir()
            worker = ["dask", "worker", address, "--nthreads", "1", "--no-nanny", *local]
            processes.append(subprocess.Popen(worker, cwd=name))
        processes.append(driver := subprocess.Popen(["edsf", *command, "--scheduler", address]))
        wait_until(lambda: kernels("a/started-[2-5]-*"))
        processes[1].kill()
        wait_until(lambda: not any(map(is_running, kernels("a/started-*"))))
        Path("open").touch()
        assert driver.wait(180) == 0
    finally:
        for process in processes:
            process.kill()
    results = pd.read_csv("out/results.csv")
    assert results.square.tolist() == [0, 1, 4, 9, 16, 25] and (results.length == 3).all()
    assert len(kernels("?/started-*")) == 7
