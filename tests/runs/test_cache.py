"""After any ordinary edit, a trial gives what calling it would give."""

# ruff: noqa: E501

import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edsf_lib import run_trials

# Each is a notebook in which @ stands for the edited digit. Its trial must return that digit.
IN_THE_NOTEBOOK = {
    "a constant": "trial = lambda: @",
    "a global": "a = @\ntrial = lambda: a",
    "a helper's helper": "def g(): return @\ndef h(): return g()\ntrial = lambda: h()",
    "a default": "trial = lambda a=@: a",
    "a keyword default": "def h(*, a=@): return a\ntrial = lambda: h()",
    "a closure": "trial = (lambda a: lambda: a)(@)",
    "a function's attribute": "def h(): return h.a\nh.a = @\ntrial = lambda: h()",
    "a lambda in a dict": "d = {'f': lambda: @}\ntrial = lambda: d['f']()",
    "a set": "s = {'a', 'b', 'c' * 9, 'd' * 20 * @}\ntrial = lambda: max(map(len, s)) // 20",
    "a comprehension": "a = @\ntrial = lambda: [a for _ in 'x'][0]",
    "functools.cache": "import functools\nh = functools.cache(lambda: @)\ntrial = lambda: h()",
    "a recursive lru_cache": "import functools\nh = functools.lru_cache(9)(lambda n: h(n - 1) if n else @)\ntrial = lambda: h(3)",
    "functools.partial": "import functools\nh = functools.partial(max, 0, @)\ntrial = lambda: h()",
    "functools.wraps": "import functools\nh = functools.wraps(abs)(lambda: @)\ntrial = lambda: h()",
    "np.vectorize": "import numpy as np\nh = np.vectorize(lambda x: @)\ntrial = lambda: h([0])[0]",
    "an array": "import numpy as np\na = np.zeros(5000)\na[2500] = @\ntrial = lambda: a.sum()",
    "a generator's state": "import random\nr = random.Random(0)\nr.gauss_next = @\ntrial = lambda: r.gauss(0, 1)",
    "a bound method": "class A:\n  def m(self): return @\nh = A().m\ntrial = lambda: h()",
    "a bound method's object": "h = [@].copy\ntrial = lambda: h()[0]",
    "a property": "class A:\n  p = property(lambda self: @)\ntrial = lambda: A().p",
    "a cached property": "import functools\nclass A:\n  p = functools.cached_property(lambda self: @)\ntrial = lambda: A().p",
    "a static method": "class A:\n  m = staticmethod(lambda: @)\ntrial = lambda: A.m()",
    "a class method": "class A:\n  m = classmethod(lambda cls: @)\ntrial = lambda: A.m()",
    "a base class's private attribute": "class A: _a = @\nclass B(A): pass\ntrial = lambda: B._a",
    "a dataclass": "import dataclasses\nclass A: a: int = @\nA = dataclasses.dataclass(A)\ntrial = lambda: A().a",
    "an enum": "import enum\nclass A(enum.Enum): a = @\ntrial = lambda: A.a.value",
    "a namespace": "import types\nn = types.SimpleNamespace(f=lambda: @)\ntrial = lambda: n.f()",
    "a tensor": "import torch\nm = torch.nn.Linear(1, 1).requires_grad_(False)\nm.weight[:] = m.bias[:] = @\ntrial = lambda: m.bias.item()",
    "a set function": "from edsf_lib import Coverage\nf = Coverage([[1]], [@])\ntrial = lambda: f([1])",
    "a setting on a module": "import helper\nhelper.VALUE = @\ntrial = lambda: helper.value()",
}
# These stay the same, while `write_surroundings` changes what they read.
AROUND_THE_NOTEBOOK = {
    "an imported module": "import helper\ntrial = lambda: helper.VALUE",
    "a function from a module": "from helper import value\ntrial = lambda: value()",
    "a module imported inside": "def trial():\n  import helper\n  return helper.VALUE",
    "a module's module": "def trial():\n  import outer\n  return outer.value()",
    "a module imported by name": "import importlib\ntrial = lambda: importlib.import_module('hel' + 'per'[:3]).VALUE",
    "a file that a module read": "def trial():\n  import loader\n  return loader.VALUE",
    "a database that a module names": "def trial():\n  import loader\n  return loader.size()",
    "a file": "trial = lambda: int(open('value.txt').read())",
    "a computed path": "trial = lambda: int(open('%s.txt' % 'VALUE'.lower()).read())",
    "an array's file": "import numpy as np\ntrial = lambda: np.load('value.npy')",
    "a folder's listing": "import glob\ntrial = lambda: len(glob.glob('parts/*.txt'))",
    "whether a file is there": "import os\ntrial = lambda: 1 + os.path.exists('parts/2.txt')",
    "a named file that C reads": "import os\ntrial = lambda: os.path.getsize('sized.bin')",
    "a Path that C reads": "from pathlib import Path\np = Path('sized.bin').resolve()\ntrial = lambda: p.stat().st_size",
    "a file in a named folder": "import os\nfolder = 'parts'\ntrial = lambda: os.path.getsize(f'{folder}/{0}.bin')",
    "a database": "import sqlite3\ntrial = lambda: sqlite3.connect('VALUE.DB'.lower()).execute('select * from t').fetchone()[0]",
    "a variable": "import os\ntrial = lambda: int(os.environ['DIGIT'])",
    "another program": "import os\ntrial = lambda: int(os.popen('cat value.*xt').read())",
}
EDITS = IN_THE_NOTEBOOK | AROUND_THE_NOTEBOOK
ENDING = """
def counted():
    with open("calls.log", "a") as calls:
        calls.write(".")
    return {"y": trial()}
"""


def write_surroundings(digit, monkeypatch):
    Path("helper.py").write_text(f"VALUE = {digit}\ndef value(): return VALUE")
    os.utime("helper.py", (1e9, 1e9))  # an edit within the same second, which Python's own cache misses
    Path("outer.py").write_text("from helper import value")
    Path("loader.py").write_text(
        "import os\nVALUE = int(open('value.txt').read())\ndef size(): return os.path.getsize('sized.bin')"
    )
    Path("value.txt").write_text(str(digit))
    np.save("value.npy", digit)
    Path("parts").mkdir(exist_ok=True)
    Path(f"parts/{digit}.txt").touch()
    for name in ("sized.bin", "parts/0.bin"):
        Path(name).write_bytes(bytes(digit))
    with closing(sqlite3.connect("value.db")) as database:
        database.executescript(f"drop table if exists t; create table t as select {digit}")
    monkeypatch.setenv("DIGIT", str(digit))


def run(source):
    """As a new kernel would."""
    for module in ("helper", "outer", "loader"):
        sys.modules.pop(module, None)
    exec(source + ENDING, notebook := {"__name__": "__main__"})
    return run_trials(notebook["counted"], [{}]).y[0]


@pytest.fixture(autouse=True)
def beside_the_notebook(monkeypatch, tmp_path):
    monkeypatch.setenv("EDSF_JOBS", "1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.filterwarnings("error::edsf_lib.runs.trials.UncachedTrialWarning")
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_never_missed_and_nothing_else_retrains(edit, monkeypatch):
    write_surroundings(1, monkeypatch)
    assert run(EDITS[edit].replace("@", "1")) == 1
    assert run("# a comment\nplot = 'red'\n" + EDITS[edit].replace("@", "1")) == 1
    assert Path("calls.log").read_text() == (".." if edit == "another program" else ".")
    if edit in AROUND_THE_NOTEBOOK:
        write_surroundings(2, monkeypatch)
    assert run(EDITS[edit].replace("@", "2")) == 2


def test_stale_bytecode_is_not_trusted(monkeypatch):
    write_surroundings(1, monkeypatch)
    subprocess.run([sys.executable, "-m", "py_compile", "helper.py"], check=True)
    write_surroundings(2, monkeypatch)
    assert run(EDITS["a module imported inside"]) == 2


def test_the_same_code_in_another_folder_reads_that_folders_file(monkeypatch):
    for digit in (1, 2):
        Path(str(digit)).mkdir()
        with monkeypatch.context() as inside:
            inside.chdir(str(digit))
            Path("value.txt").write_text(str(digit))
            assert run(EDITS["a computed path"]) == digit


def test_a_script_hits_the_cache_in_a_new_process_and_after_editing_its_plot():
    script = textwrap.dedent("""
        from edsf_lib import run_trials
        class Shape:
            names = {"a", "b", "c", "d"}
        trial = lambda: len(Shape.names)
    """)
    for colour in ("red", "blue"):
        Path("script.py").write_text(f"{script}{ENDING}\nrun_trials(counted, [{{}}])\nprint({colour!r})")
        subprocess.run([sys.executable, "script.py"], check=True, env=os.environ | {"PYTHONHASHSEED": str(len(colour))})
    assert Path("calls.log").read_text() == "."


def test_an_edit_of_the_library_retrains_only_what_uses_it(library_copy):
    script = (
        "from edsf_lib import run_trials\nfrom edsf_lib.runs import intervals\ntrial = lambda: intervals.CONFIDENCE"
    )
    Path("script.py").write_text(f"{script}{ENDING}\nprint(run_trials(counted, [{{}}]).y[0])")
    for name, old, new, printed, calls in [
        ("runs/intervals.py", '"""The mean', '# A comment.\n"""A mean', "0.95", "."),
        ("runs/intervals.py", "A mean", "The mean", "0.95", "."),
        ("report/plots.py", "7.6", "7.7", "0.95", "."),
        ("runs/intervals.py", "= 0.95", "= 0.875", "0.875", ".."),
    ]:
        path = library_copy / "edsf_lib" / name
        path.write_text(path.read_text().replace(old, new, 1))
        assert subprocess.check_output([sys.executable, "script.py"], text=True).strip() == printed
        assert Path("calls.log").read_text() == calls
