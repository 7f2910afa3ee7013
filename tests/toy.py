"""A tiny notebook that can end in every way."""

from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

PARAMETERS = """
seed = 0  # 0 and up; 0..1000
rate: float = 0.1
flag = True
name = "x"
sizes = [1, 2]  # counts; 1..10
data = ""  # read in; a file
ending = "ok"  # how it goes; one of ok, raise, exit, kill, hang
gate = ""  # runs from seed 2 on wait for this file
"""
WORK = """
import os, sys, time
from pathlib import Path
from IPython.display import display
from edsf_lib.io.records import MEDIA_TYPE
print("partial output")
"""
ENDING = """
Path(f"started-{seed}-{os.getpid()}").touch()
while ending == "hang" or gate and seed >= 2 and not Path(gate).exists():
    time.sleep(0.05)
if ending == "raise":
    raise KeyError("=the cause")
if ending == "exit":
    sys.exit(0)
if ending == "kill":
    os.kill(os.getpid(), 9)
"""
RECORD = """
metrics = {"square": seed**2, "length": len(Path(data).read_text()) if data else 0}
record = {"format_version": 1, "answer": repr([rate, flag, name, sizes]), "metrics": metrics}
display({MEDIA_TYPE: record}, raw=True)
"""


def write_toy(path="toy.ipynb", record=RECORD):
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), *map(new_code_cell, (WORK, ENDING, record))]
    nbformat.write(new_notebook(cells=cells), path)
    return Path(path)
