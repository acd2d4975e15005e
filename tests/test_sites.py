"""Site lists, and with them tables as people save them."""

import numpy as np
import pytest

from vecsim import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.sites import read_sites
from vecsim.inputs.tables import Role, TableOptions, delimited, read_table


@pytest.fixture(params=[1, 500], ids=["as if long", "short"])
def read(tmp_path, request, monkeypatch):
    monkeypatch.setattr(delimited, "FEW_ROWS", request.param)

    def read(text, **options):
        (tmp_path / "sites.csv").write_bytes(text.encode())
        return np.array(read_sites(tmp_path / "sites.csv", Plane(), **options))

    return read


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x,y\n1200.5,300\n-4,500.125\n", None),
        ("\ufeffName,Y,X\r\nCafé,300,1200.5\r\n\r\n,,\r\nB,500.125,-4", None),
        ("Masts, by x and y\n\nX (m);Y (m)\n1.200,5;300\n-4;500,125\n", None),
        ('x,y\n"1,200.5",300\n-4,500.125\n', None),
        ('name\tx\ty\n"two\nlines"\t1200,5\t300\n\t-4\t500,125\n', None),
        ('name, x, y\n"a", "1,200.5", 300\nb, -4, 500.125\n', None),
        ("x,y,name\n1200.5,300\n−4,500.125,b,\n", None),
        ("```\nx_cm,y_cm,note\n-,-,-\n120050,3e4,a\n-400,50012.5,b\n```", None),
        ("x|y\n1'200.500|300\n-4|500.125\n", None),
        ("Masts\n1200.5,300,\n-4,500.125,b\n,,\n", ["x", "y", "note"]),
        ("E|N\n1200.5|300\n-4|500.125\n", {"x": "e", "y": "n"}),
        ("Masts\n  a  300 1200.5\n  b 500.125 -4\n", ["name", "y", "x"]),
        ("1200,5;300\n-4;500,125\n", ["x", "y"]),
    ],
)
def test_spellings(read, text, columns):
    assert read(text, columns=columns).tolist() == [[1200.5, -4], [300, 500.125]]


def test_a_site_may_be_the_sum_of_the_others(read):
    assert read("x,y\n" + "500,600\n" * 4 + "2000,2400\n").shape == (2, 5)


def test_degrees(read):
    # At the equator, a degree is 111,319 m of longitude and 110,574 m of latitude.
    expected = np.array([[0, 111.319], [0, 110.574]])
    assert read("LATITUDE,LONGITUDE\n0,10\n0.001,10.001\n") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n", "no sites"),
        ("x,y\n13.5,52.4\n", "metres or degrees"),
        ("lon,lat\n-37.8,144.9\n", "line 2.*swapped"),
        ("x,y\n500,600\n\n700,\n", "line 4: y '' is not a finite"),
        ("x,y\n500.5,inf\n", "line 2: y 'inf'"),
        ("x;y\n1.234;500\n", r"line 2: x '1\.234' could have a decimal mark"),
        ("x\ty\n1,234\t500\n", "line 2: x '1,234' could have a decimal mark"),
        ("x,y,X\n1,2,3\n", "two columns"),
        ("name,x,y\nmast,500,600\nTotal:,500,600\n", "line 3.*row of totals"),
        ("x,height\n1,2\n", "`columns`"),
        ("x,y\n" + "500.25,600.25\n" * 9 + "500.25,6", "cut off"),
    ],
)
def test_bad_sites(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_cell_may_run_from_one_batch_into_the_next(read, monkeypatch):
    monkeypatch.setattr("vecsim.inputs.text.BATCH", 3)
    text = "x,y,name\n" + "".join(f'{500 + n},600,"a\nb"\n' for n in range(5))
    assert read(text)[0].tolist() == [500, 501, 502, 503, 504]
    with pytest.raises(InputError, match="line 12: y 'far'"):
        read(text + "500,far,c\n")


def test_a_long_table_comes_in_runs(tmp_path):
    (tmp_path / "tasks.csv").write_text("Kind,Size\n" + "".join(f"k{n},{n}\n" for n in range(60_000)))
    roles = {"kind": Role(("kind",)), "bits": Role(("bits", "size"))}
    runs = list(read_table(tmp_path / "tasks.csv", roles, TableOptions()))
    assert len(runs) > 1
    assert np.concatenate([rows.numbers("bits") for rows in runs]).tolist() == list(range(60_000))
    assert (runs[-1].names("kind")[0][-1], runs[-1].lines[-1]) == ("k59999", 60_001)
