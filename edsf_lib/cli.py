"""The `edsf` command. Imports wait until they are needed, so that help and refusals are instant."""

import argparse
import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from edsf_lib.report.scorecard import Result, older_code_notice, read_results, scorecard
from edsf_lib.runs.parameters import PROFILES, RefusedInput, check_parameters, find_notebook
from edsf_lib.shipped import NOTEBOOKS, ROOT

TICK_SECONDS = 60
LONGEST_TIMEOUT = 1e7
MOST_QUICK_NOTEBOOKS = 4  # at a time
SLOWEST_QUICK = ("better_learning", "sweep_results")  # started first, or one would be left to run alone


def _execute(source: Path, parameters: dict[str, Any], target: Path, timeout: float | None = None) -> int:
    """Gives the exit code."""
    from edsf_lib.batch.runner import run_notebook

    def tick() -> None:  # a single trial can take minutes
        for minutes in count(1):
            if ended.wait(TICK_SECONDS):
                return
            print(f"  {source.stem}: running for {minutes} min", file=sys.stderr)

    ended = threading.Event()
    threading.Thread(target=tick, daemon=True).start()
    outcome = run_notebook(source, parameters, target, timeout, {"EDSF_PROGRESS": "1"})
    ended.set()
    if outcome.status == "ok":
        print(f"{source.stem}: done in {outcome.seconds:.0f} s", file=sys.stderr)
        return 0
    kind, _, message = outcome.cause.partition(": ")
    if kind == RefusedInput.__name__:
        print(f"edsf: {message}", file=sys.stderr)
        return 2
    print(f"edsf: {source.stem} failed: {outcome.cause}\nIts partial output is in {target}", file=sys.stderr)
    return 1


def _run(args: argparse.Namespace) -> int:
    from edsf_lib.io.records import read_record

    source = find_notebook(args.notebook)
    if len(given := dict(args.parameter)) < len(args.parameter):
        raise ValueError("a parameter is given twice")
    if args.timeout is not None and not 0 < args.timeout < LONGEST_TIMEOUT:
        raise ValueError("--timeout must be a positive number of seconds")
    parameters = check_parameters(source, given, args.profile)
    out = args.out or Path("runs") / f"{source.stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    if code := _execute(source, parameters, out / source.name, args.timeout):
        return code
    print(f"{read_record(out / source.name)['answer']}\nResults: {out}")
    return 0


def _reproduce(args: argparse.Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from joblib import cpu_count

    from edsf_lib.runs.worker import ONE_THREAD

    results = (args.out or Path("_build") / args.profile) / "notebooks"
    chapters = map(find_notebook, re.findall(r"notebooks/(\w+)", (ROOT / "_toc.yml").read_text()))
    runs = {source: check_parameters(source, {}, args.profile) for source in chapters}
    # A quick notebook mostly imports and draws, so notebooks go side by side; a full one fills the cores itself.
    if quick := args.profile == "quick":
        for name, value in (ONE_THREAD | {"EDSF_JOBS": "1"}).items():
            os.environ.setdefault(name, value)
        runs = {source: runs[source] for source in sorted(runs, key=lambda source: source.stem not in SLOWEST_QUICK)}
    pool = ThreadPoolExecutor(min(MOST_QUICK_NOTEBOOKS, cpu_count()) if quick else 1)
    if any(list(pool.map(lambda source: _execute(source, runs[source], results / source.name), runs))):
        return 1
    _print_scorecard(results)
    return _build(results.parent, results, quick)


def _build(out: Path, results: Path = NOTEBOOKS, quick: bool = False) -> int:
    from edsf_lib.batch.book import build_book

    print("Building the book", file=sys.stderr)
    print(f"Open {build_book(out, results, quick).resolve().as_uri()}")
    return 0


def _adopt(args: argparse.Namespace) -> int:
    from edsf_lib.batch.adopt import adopt
    from edsf_lib.report.headline import redraw_headline

    for chapter in adopt(args.notebooks):
        print(f"Replaced the outputs of {chapter}")
    results = read_results()
    redraw_headline(ROOT, results)  # the README shows it
    _warn_of_older_code(results, [path.stem for path in args.notebooks])
    return 0


def _sync(_: argparse.Namespace) -> int:
    from edsf_lib.batch.adopt import sync

    for chapter in sync():
        print(f"Brought {chapter} and its twin into step")
    return 0


def _sweep(args: argparse.Namespace) -> int:
    from edsf_lib.batch.sweep import run_sweep
    from edsf_lib.batch.sweep_file import read_sweep

    if args.jobs is not None and args.jobs < 1:
        raise ValueError("--jobs must be at least 1")
    example = NOTEBOOKS / "sweeps" / f"{args.file}.yml"
    sweep = read_sweep(example if not args.file.is_file() and example.is_file() else args.file)
    if args.dry_run:
        for run in sweep.runs:
            print(run.key, json.dumps(run.parameters, ensure_ascii=False))
        return 0
    out = args.out or Path("runs") / args.file.stem
    failed = run_sweep(sweep, out, args.jobs, args.scheduler)
    print(f"{len(sweep.runs) - failed} of {len(sweep.runs)} runs succeeded: {out / 'results.csv'}")
    return int(failed > 0)


def _warn_of_older_code(results: dict[str, Result], names: Iterable[str]) -> None:
    for name in names:
        if results[name].changed:
            print(f"{name}: {older_code_notice(results[name].changed)}", file=sys.stderr)


def _print_scorecard(folder: Path = NOTEBOOKS, as_json: bool = False) -> int:
    results = read_results(folder)
    rows = scorecard(results)
    if as_json:
        print(json.dumps(rows, indent=1))
    else:
        for row in rows:
            mark = " (from older code)" if row["older_code"] else ""
            print(f"{row['id']:34}{row['verdict']:20}{row['notebook'] or ''}{mark}")
    _warn_of_older_code(results, results)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edsf", description="Run the EDSF book's notebooks and build the book.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, summary: str, out: str = "") -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        if out:
            sub.add_argument("--out", type=Path, metavar="DIR", help=f"output folder (default: {out})")
        return sub

    sub = command("reproduce", _reproduce, "run every notebook, then build the book from them", "_build/PROFILE")
    sub.add_argument("--profile", choices=PROFILES, default="quick", help="default: quick")
    command(
        "book", lambda a: _build(a.out or Path("_build/book")), "build the book from the shipped results", "_build/book"
    )
    sub = command("run", _run, "run one notebook", "a new folder under runs/")
    sub.add_argument("notebook", help="a chapter's name, or the path of a notebook")
    sub.add_argument("--profile", choices=PROFILES, default="paper", help="default: paper")
    sub.add_argument("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    sub.add_argument("--timeout", type=float, metavar="SECONDS", help="stop the notebook after this long")
    sub = command("sweep", _sweep, "run one notebook over a grid of parameters", "runs/FILE")
    sub.add_argument("file", type=Path, help="a YAML file, or the name of an example: r_sweep or welfare")
    sub.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one per core)")
    sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    sub.add_argument("--dry-run", action="store_true", help="check the grid and list its runs")
    sub = command("scorecard", lambda a: _print_scorecard(as_json=a.json), "print every published item's verdict")
    sub.add_argument("--json", action="store_true", help="with the published numbers and ours")
    sub = command("adopt", _adopt, "give shipped notebooks the outputs of full runs of them")
    sub.add_argument("notebooks", type=Path, nargs="+")
    command("sync", _sync, "bring each chapter's notebook and its text twin into step")
    return parser


def main() -> int:
    args = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.action(args)
    except (ValueError, OSError, SyntaxError) as error:
        print(f"edsf: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        import psutil

        print("edsf: stopped; the same command resumes", file=sys.stderr, flush=True)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        os._exit(130)  # worker threads would otherwise start further kernels
