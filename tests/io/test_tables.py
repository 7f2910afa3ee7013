import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from edsf_lib import read_table
from edsf_lib.io import sheets
from edsf_lib.io.tables import read_costs, read_measurements, read_survey

CLEAN = pd.DataFrame({"NA": [1, 0, 1, 0], "größe": [0, 1, 1, 0]})
VALUES = [1.5, -2, 1234.25, 0]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", **options)

    return write_and_read


def assert_clean(X, y):
    pd.testing.assert_frame_equal(X, CLEAN, check_dtype=False, check_column_type=False)
    assert y.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "NA,größe,value\n1,0,1.5\n0,1,-2\n1,1,1234.25\n0,0,0\n",
        "\ufeffNA;größe;VALUE\r\n1;0;1,5\r\n0;1;-2\r\n1;1;1.234,25\r\n0;0;0\r\n",
        'Sales, by value in May\n\nNA , größe , Value,\nyes,No,1.5,\n\n,,,\n FALSE,true,-2,\n1.0,1,"1,234.25",\n0,0,0,',
        "id\tNA\tgro\u0308ße\tvalue\n0\t1\t0\t1.5\n1\t0\t1\t−2\n2\t1\t1\t1.23425e3\n3\t0\t0\t0\n",
        ",NA,größe,value\n0,1,0,1.5\n1,0,1,-2\n2,1,1,1234.25\n3,0,0,0\n",
        "Items,value,note\nNA,1.5,x\ngröße,-2,\ngröße; NA; NA,1234.25,\n,0,nothing\n",
        "items,value\n['NA'],1.5\n['größe'],-2\n\"['NA', 'größe']\",1234.25\n[],0\n",
        "NA,größe,value\nx,,1.5\n,X,-2\nx,x,1234.25\n,,0\n",
        "NA,größe,value\n✓,x,1.5\n✗,✔️,-2\n✓,✓,1234.25\nx,x,0\n",
        'NA,größe,value\nY,N,$1.50\nN,Y,-$2\nY,Y,"$1,234.25"\nN,N,0\n',
        "NA;größe;value\n1;;1,5 %\n;1;-2 %\n1;1;1234,25 %\n;;0 %\n",
        "basket,price paid,value\nNA,3,1.5\ngröße,4,-2\nNA|größe,5,1234.25\n(none),0,0\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert_clean(*read(text))


@pytest.mark.parametrize(
    "written",
    [list, tuple, set, frozenset, np.array, json.dumps, lambda names: list(np.array(names)), lambda n: n or None],
)
def test_lists_as_pandas_writes_them(read, written):
    sets = [["a, (b)"], ["it's"], ["a, (b)", "it's"], []]
    X, y = read(pd.DataFrame({"items": list(map(written, sets)), "value": VALUES}).to_csv())
    assert list(X) == sets[2]
    assert_clean(X.set_axis(list(CLEAN), axis=1), y)


def as_sets(X):
    return [list(X.columns[row == 1]) for row in X.to_numpy()]


@pytest.mark.parametrize(
    ("text", "options", "sets"),
    [
        ('items,value\n"(np.int64(1),)",1\n"(np.int64(1), np.int64(2))",2\n', {}, [["1"], ["1", "2"]]),
        ('items,value\n"frozenset({1, 2})",1\nfrozenset(),2\n', {}, [["1", "2"], []]),
        ("items,value\nnone,0\nNA,0\n-,0\na;b,4\n", {}, [[], [], [], ["a", "b"]]),
        ("items,value\nmean;none,3\nnone,0\nmean,4\n", {}, [["mean", "none"], ["none"], ["mean"]]),
        ("items,value\na b;c,3\na  b,4\na\xa0b,4\n", {}, [["a b", "c"], ["a b"], ["a b"]]),
        ("journey,value\na,1\nb > a,3\n", {"item_separator": ">"}, [["a"], ["a", "b"]]),
        ("first,second,value\nash,-,1\nelm,,2\nash,elm,3\n", {}, [["ash"], ["elm"], ["ash", "elm"]]),
        ("main,side,value\nfish,rice,1\nfish,,2\n", {"items": ["main", "side"]}, [["fish", "rice"], ["fish"]]),
        ("a,weight,fold,value\n1,1,0,1\n1,0,1,2\n", {"items": "a,Weight"}, [["a", "weight"], ["a"]]),
        ("set_id,items,value\n1,a;b,1\n1,a;b,2\n", {}, [["a", "b"], ["a", "b"]]),
    ],
)
def test_other_ways_to_write_sets(read, text, options, sets):
    assert as_sets(read(text, **options)[0]) == sets


def test_each_measurement_gets_a_row(read):
    for value in (["run1", "run2"], "Run1, run2"):
        X, y = read("bidder_id,a,run1,run2\n7,1,10%,11%\n8,0,,21%\n", value=value)
        assert X.a.tolist() == [1, 1, 0] and y.tolist() == [10, 11, 21] and y.attrs["unit"] == "%"
        assert list(X.index) == list(y.index) == ["7", "7", "8"]
    assert read('a,"price, net"\n1,2\n', value="price, net")[1].tolist() == [2]


def test_merged_and_error_cells():
    sheet = Workbook().active
    for row in [["items", "value"], ["a;b", 1], [None, 2], ["a", 3]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.parent.save("t.xlsx")
    assert as_sets(read_table("t.xlsx")[0]) == [["a", "b"], ["a", "b"], ["a"]]
    sheet["A4"] = "#N/A"
    sheet.parent.save("t.xlsx")
    with pytest.raises(ValueError, match="row 4, column 'items' holds '#N/A'"):
        read_table("t.xlsx")


def test_a_misspelt_option_is_an_error(read):
    for option in ("ignore", "items"):
        with pytest.raises(ValueError, match=f"`{option}` names 'nte'.*'note'"):
            read("a,note,value\n1,1,1\n", **{option: ["nte"]})


def test_workbook_with_a_title():
    with pd.ExcelWriter("t.xlsx") as writer:
        pd.DataFrame([["notes"]]).to_excel(writer, sheet_name="about")
        CLEAN.astype(bool).assign(Price=VALUES).to_excel(writer, sheet_name="data", startrow=3, index=False)
    assert_clean(*read_table("t.xlsx", "price"))


def test_bidders_ids_and_options(read):
    X, y = read("Bidder,order_id,a,note,value\nAnn,0,1,x,1\nBob,1,0,y,2\n", ignore=["Note"])
    assert list(X) == ["a"] and list(y.index) == ["Ann", "Bob"] and X.attrs["ignored"] == ["order_id", "note"]
    assert read("a;value\n1;1.234\n", decimal=".")[1][0] == 1.234
    assert list(read("items,value\nice cream,1\n", item_separator=";")[0]) == ["ice cream"]
    assert list(read("é,value\n1,1\n".encode("cp1252"), encoding="cp1252")[0]) == ["é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\na,value\n1,1\n\n0,\n", "row 6, column 'value'.*missing"),
        ("a,value\n1,nan\n", "row 2, column 'value'.*not a number"),
        ("a,b,value\n1,2,3\n", "row 2, column 'b' holds '2'"),
        ("a,b,value\n0,,3\n", "row 2, column 'b'"),
        ("a,fold,value\n1,0,3\n0,1,3\n", "'fold' is named like.*`items`"),
        ("a,value\n1,5%\n0,0.3\n", "row 3.*lacks the unit"),
        ("a,value\n1,$5\n0,€3\n", "row 3.*lacks the unit"),
        ("a,b,value\nin,in,3\nin,out,2\n", "holds 'in' twice"),
        ("basket,note,value\na;b,good,3\n", "name them in `items`"),
        ("items,value\na,1\na_b,3\n", "no set has two items.*item_separator"),
        ("set_id,items,value\n1,a,3\n2,a,4\n2,b,4\n", "row 4.*list its items in one row"),
        ("user_id,a,value\n7,1,3\n7,0,4\n", "call the column 'bidder'"),
        ("items,value\na;b,1\nAverage,1\na,2\n", "row 3 looks like a totals row"),
        ("items,value\n\"['a', 'b']\",1\na,1\n", "not written like the others"),
        ("items,value\na;b,1\n#REF!,1\n", "spreadsheet's error"),
        ("a,b,A,value\n1,0,1,3\n", "'A' is repeated"),
        ("id,a,value\n0,1,1\n1,0,2\n1,1,3\n", "named like an id"),
        ("a;value\n1;1.234\n", "give decimal"),
        ("a;value\n1;1.5\n0;2,5\n", "not written like the others"),
        ("a,value\n1,1\n0,1,5\n", "Expected 2 fields"),
        ('items,value\n"a, b; c",1\n', "item_separator"),
        ("items,value\na b,1\n", "one item or several"),
        ("items,value\na;b,1\nA,2\n", "letter case"),
        ("items,value\na;b,1\nTotal,1\n", "totals row"),
        ("bidder,items,value\nAnn,a;b,1\nTotal,,1\n", "row 3 looks like a totals row"),
        ("a,b,items,value\n1,1,2,5\n", "could count"),
        ("a,b\n1,0\n", "no header with a 'value' column"),
        ("a,value\n", "no rows"),
        ("", "no header"),
        ("é,value\n1,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_limits(read, tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 50,000,000"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="limit is 20,000"):
        read(",".join(map(str, np.arange(20_001))) + ",value\n")


def test_costs(tmp_path):
    (tmp_path / "c.csv").write_text("Item;Cost\ntea;1,5\nmilk;2\n")
    assert read_costs("c.csv") == {"tea": 1.5, "milk": 2}


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("id;tea;jam;value\n1;Y;N;1,5\n2;Y;Y;2\n", ";N;Y;\n;Y;Y;\n"),
        ("tea,jam,value\nx,,1\nx,x,2\n", ",x,\nx,x,\n"),
        ("bidder,value,items\nAnn,1,tea\nAnn,2,tea; jam\n", "Ann,,jam\nAnn,,tea; jam\n"),
        ("items\tvalue\n['tea']\t1\n['tea', 'jam']\t2\n", "['jam']\t\n['tea', 'jam']\t\n"),
        ("first,second,value\ntea,,1\njam,tea,2\n", "jam,,\ntea,jam,\n"),
    ],
)
def test_new_sets_are_written_in_the_shape_of_the_table(text, written):
    Path("t.csv").write_text(text)
    read_measurements("t.csv").layout.write([("Ann", ["jam"]), ("Ann", ["tea", "jam"])], Path("next.csv"))
    assert Path("next.csv").read_text() == text.splitlines(keepends=True)[0] + written


@pytest.mark.parametrize(
    ("text", "options", "weights"),
    [
        ("ash,elm\n1,0\n1,1\n0,1\n", {}, [1, 1, 1]),
        ("Survey, March\n\nRespondent;Weight;ash;elm\nA;0,5;x;\nB;2;x;x\n;;;\nC;1;;x\n", {}, [0.5, 2, 1]),
        ("Survey,,\n,ash,elm\n0,yes,no\n1,yes,yes\n2,no,yes\n", {}, [1, 1, 1]),
        ("id,likes\n1,ash\n2,ash;elm\n3,elm\n", {}, [1, 1, 1]),
        ("age,size,ash,elm\n30,1,1,0\n40,0,1,1\n50,1,0,1\n", {"weight": "size", "ignore": "age"}, [1, 0, 1]),
    ],
)
def test_surveys(text, options, weights):
    Path("s.csv").write_text(text)
    likes, found = read_survey("s.csv", **options)
    assert as_sets(likes) == [["ash"], ["ash", "elm"], ["elm"]] and found.tolist() == weights


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weight,ash\n-1,1\n", "cannot be negative"),
        ("weight,ash\n0,1\n", "every weight is 0"),
        ("weight,ash\n,1\n1,0\n", "row 2, column 'weight'"),
        ("age,ash,elm\n30,1,0\n", "list it in `ignore`"),
        ("respondent,likes\nAnn,ash\nAnn,elm\n", "one row"),
        ("ash\n1\n", "two or more columns"),
    ],
)
def test_surveys_that_are_refused(text, message):
    Path("s.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_survey("s.csv")
