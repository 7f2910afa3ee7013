import numpy as np
import pandas as pd
import pytest

from edsf_lib import read_table
from edsf_lib.io import sheets
from edsf_lib.io.tables import read_costs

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
    ],
)
def test_files_as_people_save_them(read, text):
    assert_clean(*read(text))


def test_workbook_with_a_title():
    with pd.ExcelWriter("t.xlsx") as writer:
        pd.DataFrame([["notes"]]).to_excel(writer, sheet_name="about")
        CLEAN.astype(bool).assign(Price=VALUES).to_excel(writer, sheet_name="data", startrow=3, index=False)
    assert_clean(*read_table("t.xlsx", "price"))


def test_bidders_ids_and_options(read):
    X, y = read("Bidder,order_id,a,note,value\nAnn,0,1,x,1\nBob,1,0,y,2\n", ignore=["Note"])
    assert list(X) == ["a"] and list(y.index) == ["Ann", "Bob"] and X.attrs["ignored"] == ["note", "order_id"]
    assert read("a;value\n1;1.234\n", decimal=".")[1][0] == 1.234
    assert list(read("items,value\nice cream,1\n", item_separator=";")[0]) == ["ice cream"]
    assert list(read("é,value\n1,1\n".encode("cp1252"), encoding="cp1252")[0]) == ["é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\na,value\n1,1\n\n0,\n", "row 6, column 'value'.*missing"),
        ("a,value\n1,nan\n", "row 2, column 'value'.*not a number"),
        ("a,b,value\n1,2,3\n", "row 2, column 'b' holds '2'"),
        ("a,b,value\n1,,3\n", "row 2, column 'b'"),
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
