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


def test_a_budget_and_the_sets_to_measure_next(report):
    pd.DataFrame({"item": NAMES, "cost": [5, 1, 1, 1, 1]}).to_csv("costs.csv", index=False)
    table = SETS.assign(value=SETS @ [20, 8, 7, -6, -5]).drop(index=[6, 10])
    chosen, page = report(table, "-p", "costs", "costs.csv", "-p", "budget", 3)
    assert chosen.item.tolist() == ["<script>", "$x_$"] and "It costs 2 of the budget of 3." in page
    upcoming = pd.read_csv("out/next.csv")
    assert upcoming.iloc[:, :5].to_numpy().tolist() == SETS.loc[[6, 10]].to_numpy().tolist()
    assert list(upcoming)[1:] == list(table)[1:] and upcoming.value.isna().all()


def test_bidders_share_the_items(report):
    tastes = {"../Ann": np.array([9, 9, 1, 1, 1]), "Bob": np.array([1, 1, 9, 9, 9])}
    chosen, _ = report(pd.concat(SETS.assign(bidder=name, value=SETS @ taste) for name, taste in tastes.items()))
    assert chosen.bidder.tolist() == ["../Ann"] * 2 + ["Bob"] * 3
    assert load("out/model-2.safetensors").predict(SETS) == pytest.approx(SETS @ tastes["Bob"], abs=0.01)


def test_a_bad_table_is_refused_with_its_cause_and_leaves_no_old_answer(edsf):
    Path("table.csv").write_text("a,b,value\n1,7,3\n")
    Path("out").mkdir()
    for name in ("report.html", "chosen.csv", "next.csv", "model-2.safetensors", "mine.txt"):
        Path("out", name).write_text("old")
    done = edsf("run", "your_data", "-p", "table", "out/next.csv", "--out", "out")
    assert done.returncode == 2 and "its own table" in done.stderr and Path("out/next.csv").read_text() == "old"
    done = edsf("run", "your_data", "-p", "table", "table.csv", "--out", "out")
    assert done.returncode == 2 and "row 2, column 'b'" in done.stderr
    assert {path.name for path in Path("out").iterdir()} == {"mine.txt", "your_data.ipynb"}


def test_an_option_for_a_table_is_refused_without_one(edsf):
    done = edsf("run", "your_data", "-p", "ignore", "notes")
    assert done.returncode == 2 and "ignore does not apply without a table" in done.stderr


def test_reach(edsf):
    rows = ["id,weight,<b>,elm,=oak", "1,1,1,0,0", "2,1,1,1,0", "3,2,0,1,0", "4,5,0,0,1", "5,1,1,0,1"]
    Path("survey.csv").write_text("\n".join(rows))
    done = edsf("run", "reach", "-p", "table", "survey.csv", "-p", "k", 2, "-p", "draws", 20, "--out", "out")
    assert "Offer elm and =oak, to reach 90.0% of respondents (9 of 10). No 2 items reach more." in done.stdout
    assert pd.read_csv("out/chosen.csv").to_numpy().tolist() == [["'=oak", 6], ["elm", 3]]
    assert "<b>" not in Path("out/report.html").read_text()
