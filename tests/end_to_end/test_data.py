"""Fields and arrays from text, NumPy and HDF5 files."""

import io

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SHEET = [[0.5, -20, 1234.5], [7000, 0.125, 3]]
SAVED = {
    "plain": "0.5,-20,1234.5\n7000,0.125,3",
    "Excel": "\ufeff0.5,-20,1234.5\r\n7000,0.125,3\r\n,,\r\n",
    "classic Mac": "0.5,-20,1234.5\r7000,0.125,3\r",
    "tabs": "0.5\t-20\t1234.5\r\n7000\t0.125\t3\r\n",
    "decimal commas": "Höhe;b;c\n0,5;-20;1234,5\n7000;0,125;3\n".encode("cp1252"),
    "decimal commas and tabs": "0,5\t-20\t1234,5\n7000\t0,125\t3\n",
    "quoted decimal commas": '"0,5",-20,"1234,5"\n7000,"0,125",3\n',
    "semicolons and points": "0.5;-20;1234.5\n7000;0.125;3\n",
    "declared separator": "sep=|\n0.5|-20|1234.5\n7000|0.125|3\n",
    "English thousands": '0.5,-20,"1,234.5"\n"7,000",0.125,3\n',
    "German thousands": "0,5;-20;1.234,5\n7.000;0,125;3\n",
    "French thousands": "0,5\t-20\t1\u202f234,5\n7\u00a0000\t0,125\t3\n",
    "Swiss thousands": "0.5;-20;1'234.5\n7'000;0.125;3\n",
    "all quoted": '"a, b","c ""d""","e\nf"\n"0.5","-20","1234.5"\n" 7000 ","0.125","3"\n',
    "headings": "Run 5 data\n2025-01-31,,\n\nx1,x2,x3\nm,-,1/s\n0.5,-20,1234.5\n7000,0.125,3\n",
    "labels that start with digits": "10 m,20 m,30 m\n0.5,-20,1234.5\n7000,0.125,3\n",
    "comments": "# a\n% b\n0.5, -20, 1234.5 # c\n\n  \n// d\n7000, 0.125, 3\n#\n",
    "margins": ",,,,\n,0.5,-20,1234.5,\n,7000,0.125,3,\n",
    "Fortran": "  5.0D-01 -2.0E+01  1234.5\n  7000.    .125    +3\n",
    "typographic minus": "0.5 \u221220 1234.5\n7000 0.125 3\n",
}


def loading(size, source):
    return (
        f"grid = {{ size = {list(size)}; }}; time = {{ steps = 0; }};\n"
        f"fields = {{ u = {{ initial = {{ {source} }}; }}; }};"
    )


def load(cusim, size, name, more="", **how):
    config = loading(size, f'file = "{name}"; {more}')
    return cusim.run(config, "--backend", "reference", "--force", **how)["u"][0]


def refusal(cusim, size, name, more=""):
    config = cusim.write("model.cfg", loading(size, f'file = "{name}"; {more}'))
    message = cusim("run", config, code=2).stderr
    assert name in message and not (cusim.folder / "model.h5").exists()
    return message


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(cusim, form):
    assert_array_equal(load(cusim, [3, 2], cusim.write("Sheet 1.CSV", SAVED[form])), SHEET)


@pytest.mark.parametrize(
    "text", ["1.5,2,3", "u\n1.5\n2\n3\n", "1,5\n2\n3\n", "sep=;\n1,5\n2,0\n3,0"]
)
def test_a_line_is_one_row_or_one_column(cusim, text):
    assert_array_equal(load(cusim, [3], cusim.write("line.txt", text)), [1.5, 2, 3])


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("1,2,3\r\n4,,6\r\n", 2, 2, "empty"),
        ("1,2,\n4,5,6\n", 1, 3, "empty"),
        ("1\t\t3\n4\t5\t6\n", 1, 2, "empty"),
        (",0,1,2\n0,1,2,3\n", 1, 1, "labels"),
        ("1,2,3\n\n4,5\n", 3, 3, "differ in length"),
        ("1,2,3\n4,5,six\n", 2, 3, "`six`"),
        ("1,about 2,3\n4,5,6\n7,8,9\n", 1, 2, "not a number"),
        ("NA,NA,NA\n4,5,6\n7,8,9\n", 1, 1, "not a number"),
        ("1,2,3\n#DIV/0!,5,6\n7,8,9\n", 2, 1, "not a number"),
        ("1,2,3\n4,5,1e999\n", 2, 3, "not a number"),
        ("1,2,3\n4,50%,6\n", 2, 2, "not a number"),
        ("1,5;2;3\n4;5.25;6\n", 2, 2, "ambiguous"),
        ("1;2.345;3\n4;5;6\n", 1, 2, "ambiguous"),
        ("1\t2\t3\n4,567\t5\t6\n", 2, 1, "ambiguous"),
    ],
)
def test_a_bad_table_is_refused_by_line_and_column(cusim, text, line, column, cause):
    message = refusal(cusim, [3, 2], cusim.write("bad.csv", text))
    assert f"bad.csv:{line}:" in message and f"column {column}" in message and cause in message


def test_two_columns_are_not_taken_for_decimal_commas(cusim):
    assert "ambiguous" in refusal(cusim, [3], cusim.write("pairs.csv", "0,5\n1,7\n2,9\n"))


@pytest.mark.parametrize(
    "kind", ["?", "i1", "u1", ">i2", "u4", ">i8", "u8", "f2", ">f4", "f8", "g"]
)
@pytest.mark.parametrize("order", "CF")
def test_every_real_numpy_type_in_either_order(cusim, kind, order):
    whole = np.arange(-9, 15).reshape(2, 3, 4)
    array = (whole / 3 if kind[-2:] in ("f2", "f4", "f8", "g") else whole).astype(kind, order=order)
    name = cusim.write("a.npy", npy(array, (1, 0) if order == "C" else (3, 0)))
    assert_array_equal(load(cusim, [4, 3, 2], name), array.astype(float))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (npy(np.ones((2, 3), complex)), "complex"),
        (npy(np.ones((2, 3), "i4,f4")), "records"),
        (npy(np.full((2, 3), "a")), "text"),
        (npy(np.ones((2, 3)))[:-1], "cut short"),
        (npy(np.ones((2, 3)))[:40], "damaged"),
        (npy(np.ones((0, 3))), "empty"),
        (npy(np.ones((1, 1, 2, 3))), "(1, 1, 2, 3)"),
        (npy(np.ones((3, 2))), "shape"),
        (b"PK\x03\x04", ".npz"),
        (b"1,2,3\n4,5,6\n", "not a NumPy file"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_numpy_file_is_refused(cusim, contents, cause):
    message = refusal(cusim, [3, 2], cusim.write("a.npy", contents))
    assert message.startswith("model.cfg:2:") and cause in message


@pytest.fixture
def archive(cusim):
    with h5py.File(cusim.folder / "in.h5", "w", userblock_size=512) as file:
        file["still"] = np.array(SHEET, ">f4")
        file["mask"] = np.array(SHEET) > 1
        file["words"] = np.full((2, 3), b"a")
        file["packed"] = np.arange(6, dtype="i2").reshape(2, 3)
        file["packed"].attrs.update(scale_factor=0.5, add_offset=10)
        file["gaps"] = np.array([[1, -999, 3], [-0.0, 5, 6]], "f4")
        file["gaps"].attrs["_FillValue"] = np.array([-999], "f4")
        frames = np.multiply.outer([1, 2, 3], SHEET)
        file.create_dataset("run/movie", data=frames, chunks=(2, 1, 2), compression="gzip")
    return "in.h5"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('dataset = "still";', SHEET),
        ('dataset = "mask";', [[0, 0, 1], [1, 0, 1]]),
        ('dataset = "packed";', [[10, 10.5, 11], [11.5, 12, 12.5]]),
        ('dataset = "/run/movie";', np.multiply(3, SHEET)),
        ('dataset = "run/movie"; frame = 1;', np.multiply(2, SHEET)),
        ('dataset = "run/movie"; frame = -3;', SHEET),
    ],
)
def test_hdf5_datasets_and_frames(cusim, archive, settings, expected):
    assert_array_equal(load(cusim, [3, 2], archive, settings), expected)


def test_a_fill_value_is_not_taken_for_a_number(cusim, archive):
    out = cusim.run(
        f"""grid = {{ size = [3, 2]; }}; time = {{ steps = 0; }};
        fields = {{ u = {{ initial = {{ file = "{archive}"; dataset = "gaps"; }}; }}; }};
        diagnostics = {{ allow_nonfinite = true; }};""",
        "--backend=reference",
    )
    assert_array_equal(out["u"][0], [[1, np.nan, 3], [0, 5, 6]])
    assert np.signbit(out["u"][0, 1, 0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "run/movie"),
        ('dataset = "stil";', "did you mean `still`"),
        ('dataset = "words";', "real numbers"),
        ('dataset = "still"; frame = 0;', "time axis"),
        ('dataset = "run/movie"; frame = 3;', "3 frame(s)"),
        ('dataset = "run/movie"; frame = -4;', "3 frame(s)"),
    ],
)
def test_a_bad_choice_of_dataset_is_refused(cusim, archive, settings, cause):
    assert cause in refusal(cusim, [3, 2], archive, settings)


def test_an_earlier_result_ends_at_its_last_complete_frame(cusim):
    counting = """grid = { size = [3, 2]; }; fields = { n = { }; }; update = "n = n + 1";
        time = { steps = 3; }; output = { every = 1; };"""
    cusim("run", cusim.write("count.cfg", counting), "--backend", "reference")
    assert (load(cusim, [3, 2], "count.h5", 'dataset = "n";') == 3).all()
    with h5py.File(cusim.folder / "count.h5", "r+") as file:
        file["time"].resize((3,))  # as a kill within a commit leaves it
    assert (load(cusim, [3, 2], "count.h5", 'dataset = "n";') == 2).all()


def test_files_that_hold_no_data(cusim):
    (cusim.folder / "folder.csv").mkdir()
    assert "folder" in refusal(cusim, [3], "folder.csv")
    assert "No such file" in refusal(cusim, [3], "absent.npy")
    assert "no row of numbers" in refusal(cusim, [3], cusim.write("head.csv", "a,b,c\n"))
    assert "text file" in refusal(cusim, [3], cusim.write("raw.dat", np.ones(3).tobytes()))
    assert "for HDF5" in refusal(cusim, [3], cusim.write("a.csv", "1,2,3"), "frame = 0;")


@pytest.mark.parametrize("name", ["a.txt", "a.npy", "a.h5"])
def test_ranks_read_their_own_rows(cusim, name):
    array = np.random.default_rng(0).normal(size=(23, 7))
    np.savetxt(cusim.folder / "a.txt", array)
    np.save(cusim.folder / "a.npy", np.asfortranarray(array))
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["a"] = array
    more = 'dataset = "a";' if name == "a.h5" else ""
    assert_array_equal(load(cusim, [7, 23], name, more, ranks=3), array)
