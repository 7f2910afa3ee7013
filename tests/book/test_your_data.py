from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from edsf_lib import load
from edsf_lib.functions.sampling import all_sets

NAMES = ["=1+1", "<script>", "$x_$", "茶", "plain"]
SETS = pd.DataFrame(all_sets(5), columns=NAMES)


@pytest.fixture
def report(edsf):
    def run(table, *arguments):
        table.to_csv("table.csv", index=False)
        done = edsf("run", "your_data", "-p", "table", "table.csv", *arguments, "--out", "out")
        assert done.returncode == 0, done.stderr
        assert '"stderr"' not in Path("out/your_data.ipynb").read_text()
        return pd.read_csv("out/chosen.csv"), Path("out/report.html").read_text()

    return run


def test_names_stay_text_and_extrapolation_is_flagged(report):
    small = SETS[SETS.sum(axis=1) <= 2]
    chosen, page = report(small.assign(value=small @ [9, 8, 7, 1, 2]), "-p", "k", 3)
    assert chosen.item.tolist() == ["'=1+1", "<script>", "$x_$"]
    assert "<script" not in page and "&lt;script&gt;" in page and 'src="data:image/png;base64,iVBOR' in page
    assert "outside the sizes seen" in page and "not measured" in page
    assert list(load("out/model.safetensors").feature_names_in_) == NAMES


def test_budget_and_a_better_baseline(report):
    pd.DataFrame({"item": NAMES, "cost": [5, 1, 1, 1, 1]}).to_csv("costs.csv", index=False)
    chosen, page = report(SETS.assign(value=SETS @ [20, 8, 7, -6, -5]), "-p", "costs", "costs.csv", "-p", "budget", 2)
    assert chosen.item.tolist() == ["<script>", "$x_$"]
    assert "A baseline predicts better than the EDSF" in page


def test_bidders_share_the_items(report):
    tastes = {"../Ann": np.array([9, 9, 1, 1, 1]), "Bob": np.array([1, 1, 9, 9, 9])}
    chosen, _ = report(pd.concat(SETS.assign(bidder=name, value=SETS @ taste) for name, taste in tastes.items()))
    assert chosen.bidder.tolist() == ["../Ann"] * 2 + ["Bob"] * 3
    assert load("out/model-2.safetensors").predict(SETS) == pytest.approx(SETS @ tastes["Bob"], abs=0.01)


def test_a_bad_table_fails_with_its_cause(edsf):
    Path("table.csv").write_text("a,b,value\n1,7,3\n")
    done = edsf("run", "your_data", "-p", "table", "table.csv")
    assert done.returncode == 1 and "row 2, column 'b'" in done.stderr
