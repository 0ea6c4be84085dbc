"""Fields and arrays from NumPy, raw and HDF5 files, pictures and ESRI grids."""

import io
import re
import shlex
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
from loading import array, counting, field, load, load_with_gaps, refusal
from numpy.testing import assert_array_equal

SHEET = [[0.5, -20, 1234.5], [7000, 0.125, 3]]


def npy(cells, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(cells), version)
    return stream.getvalue()


@pytest.mark.parametrize(
    "kind", ["?", "i1", "u1", ">i2", "u4", ">i8", "u8", "f2", ">f4", "f8", "g"]
)
@pytest.mark.parametrize("order", "CF")
def test_every_real_numpy_type_in_either_order(cusim, kind, order):
    whole = np.arange(-9, 15).reshape(2, 3, 4)
    cells = (whole / 3 if kind[-2:] in ("f2", "f4", "f8", "g") else whole).astype(kind, order=order)
    name = cusim.write("a.npy", npy(cells, (1, 0) if order == "C" else (3, 0)))
    assert_array_equal(load(cusim, [4, 3, 2], name), cells.astype(float))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (npy(np.ones((2, 3), complex)), "complex"),
        (npy(np.ones((2, 3), "i4,f4")), "records"),
        (npy(np.full((2, 3), "a")), "text"),
        (npy(np.ones((2, 3)))[:-1], "cut short"),
        (npy(np.ones((2, 3)))[:40], "damaged"),
        (npy(np.ones((0, 3))), "empty"),
        (npy(np.ones((2, 2, 2, 3))), "(2, 2, 2, 3)"),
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
    cells = load_with_gaps(cusim, [3, 2], archive, 'dataset = "gaps";')
    assert_array_equal(cells, [[1, np.nan, 3], [0, 5, 6]])
    assert np.signbit(cells[1, 0])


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


def test_missing_and_infinite_cells_are_counted(cusim):
    name = cusim.write("a.npy", npy([np.nan, 1, np.nan]))
    for into in (field, array):
        assert "2 missing cell(s) among 3" in refusal(cusim, [3], name, into=into)
        assert_array_equal(load(cusim, [3], name, 'missing = "-1/2";', into), [-0.5, 1, -0.5])
    assert "1 infinite" in refusal(
        cusim, [2], cusim.write("b.npy", npy([1, -np.inf])), "missing = 0;"
    )
    name = cusim.write("c.npy", npy([1e39, np.finfo("f4").max]))
    config = cusim.write("c.cfg", field([2], f'file = "{name}";', 'precision = "float32";'))
    assert "1 infinite cell(s) in float32" in cusim("run", config, code=2).stderr


@pytest.mark.parametrize("shape", [(1, 2, 3), (2, 1, 3), (2, 3, 1), (1, 1, 2, 1, 3)])
def test_axes_of_length_1_do_not_count(cusim, shape):
    np.save(cusim.folder / "a.npy", np.asfortranarray(np.reshape(SHEET, shape)))
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["a"] = np.reshape(SHEET, shape)
    assert_array_equal(load(cusim, [3, 2], "a.npy"), SHEET)
    assert_array_equal(load(cusim, [3, 1, 2], "a.h5", 'dataset = "a";')[:, 0], SHEET)


def test_a_column_is_a_line_and_no_series_of_frames(cusim):
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["a"] = counting(3, 1)
    for into in (field, array):
        assert_array_equal(load(cusim, [3], "a.h5", 'dataset = "a";', into), counting(3))


def test_hdf5_labels_and_scales_place_the_axes(cusim):
    cells = counting(3, 3)
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["labelled"], file["scaled"], file["lat"] = cells.T, cells[::-1], [30, 20, 10]
        file["labelled"].dims[0].label, file["labelled"].dims[1].label = "x", "y"
        file["lat"].make_scale()
        file["scaled"].dims[0].attach_scale(file["lat"])
    assert_array_equal(load(cusim, [3, 3], "a.h5", 'dataset = "labelled";'), cells)
    assert_array_equal(load(cusim, [3, 3], "a.h5", 'dataset = "scaled";'), cells)


def test_matlab_arrays_read_as_they_are_indexed(cusim):
    movie = counting(2, 3, 4)
    with h5py.File(cusim.folder / "a.mat", "w", userblock_size=512) as file:
        for name, cells in {"A": SHEET, "M": movie, "row": [[1, 2, 4]], "s": [[97, 98]]}.items():
            file[name] = np.transpose(cells)
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if name == "s" else "double")
    for into in (field, array):
        assert_array_equal(load(cusim, [3, 2], "a.mat", 'dataset = "A";', into), SHEET)
        assert_array_equal(load(cusim, [3], "a.mat", 'dataset = "row";', into), [1, 2, 4])
    assert_array_equal(load(cusim, [4, 3, 2], "a.mat", 'dataset = "M";'), movie)
    assert_array_equal(load(cusim, [3, 2], "a.mat", 'dataset = "M"; frame = 1;'), movie[..., 1])
    assert "real numbers" in refusal(cusim, [2], "a.mat", 'dataset = "s";')


def test_what_a_dataset_needs_elsewhere_must_be_there(cusim):
    (cusim.folder / "far").mkdir()
    layout = h5py.VirtualLayout((3, 2, 3), "f8")
    for frame, source in enumerate([("part.h5", "u"), ("part.h5", "v"), ("lost.h5", "u")]):
        layout[frame] = h5py.VirtualSource(*source, (2, 3))
    with h5py.File(cusim.folder / "far/part.h5", "w") as file:
        file["u"] = SHEET
    with h5py.File(cusim.folder / "far/all.h5", "w") as file:
        file.create_virtual_dataset("u", layout)
        file["link"] = h5py.ExternalLink("lost.h5", "u")
        file.create_dataset("raw", (3,), "f8", external=[(cusim.write("raw", bytes(23)), 0, 99)])
        file.create_dataset("tight", data=np.ones((20, 30)), compression="lzf")
    assert_array_equal(load(cusim, [3, 2], "far/all.h5", 'dataset = "u"; frame = 0;'), SHEET)
    assert "part.h5" in refusal(cusim, [3, 2], "far/all.h5", 'dataset = "u"; frame = 1;')
    assert "lost.h5" in refusal(cusim, [3, 2], "far/all.h5", 'dataset = "u";')
    assert "lost.h5" in refusal(cusim, [3, 2], "far/all.h5", 'dataset = "link";')
    assert "cut short" in refusal(cusim, [3], "far/all.h5", 'dataset = "raw";')
    cusim.write("raw", np.ones(3).tobytes())
    assert_array_equal(load(cusim, [3], "far/all.h5", 'dataset = "raw";'), [1, 1, 1])
    message = refusal(cusim, [30, 20], "far/all.h5", 'dataset = "tight";')
    assert "`lzf`" in message
    convert(cusim, message)
    assert (load(cusim, [30, 20], "data.npy") == 1).all()


def convert(cusim, message):
    """Runs the Python line that a message offers."""
    line = re.search(r"^  python3 (.*)", message, re.M)[1]
    subprocess.run([sys.executable, *shlex.split(line)], cwd=cusim.folder, check=True)


def test_an_old_matlab_file_comes_with_the_line_that_converts_it(cusim):
    scipy.io.savemat(cusim.folder / "a.mat", {"VARIABLE": SHEET})
    message = refusal(cusim, [3, 2], "a.mat", 'dataset = "VARIABLE";')
    assert "MATLAB v5" in message
    convert(cusim, message)
    assert_array_equal(load(cusim, [3, 2], "data.npy"), SHEET)


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("a.dat", b"MM\0*", "TIFF file; convert it with\n  gdal_translate -of netCDF a.dat"),
        ("$(a).tif", b"II*\0", "netCDF NAME "),
        ("a.dat", "C 1 CLIENT".encode("cp500"), "SEG-Y"),
        ("a.SGY", b"C 1 CLIENT\0", "segyio"),
        ("a.asc", b"north: 2\nsouth: 0\n1 2 3\n4 5 6\n", "GRASS"),
        ("a.csv", "1,2,3\n4,5,6\n".encode("utf-16"), "-t UTF-8"),
        ("a.csv", "1,2,3\n4,5,6\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_other_formats_are_named(cusim, name, start, words):
    assert words in refusal(cusim, [3, 2], cusim.write(name, start))


@pytest.mark.parametrize(("kind", "order"), [("<f4", "C"), (">i2", "F"), ("uint8", "F")])
def test_raw_cells(cusim, kind, order):
    cells = counting(3, 5, 7).astype(kind)
    name = cusim.write("a.bin", cells.tobytes(order))
    keys = f'type = "{kind}"; order = "{order}";'
    assert_array_equal(load(cusim, [7, 5, 3], name, keys), cells)
    assert_array_equal(load(cusim, [7, 5, 3], name, keys + "size = [7, 5, 3];", array), cells)


def test_raw_cells_need_a_type_and_shape_that_fit(cusim):
    name = cusim.write("a.bin", np.ones(8, "f4").tobytes())
    assert 'type = "<f4"' in refusal(cusim, [8], name)
    assert "32 bytes, but 8 cells" in refusal(cusim, [8], name, 'type = "<f8";')
    assert "Fortran" in refusal(cusim, [6], name, 'type = "<f4";')
    assert "`size`" in refusal(cusim, [8], name, 'type = "<f4";', array)
    assert "header" in refusal(cusim, [8], cusim.write("a.npy", npy(np.ones(8))), 'type = "<f8";')
    for keys, words in {'type = "<c8";': "real type", 'order = "F";': "goes with `type`"}.items():
        config = cusim.write("a.cfg", field([4], f'file = "a.bin"; {keys}'))
        assert words in cusim("run", config, code=2).stderr


def esri(cells, header="NODATA_value -1\n", width=None):
    words = [repr(cell) for cell in np.ravel(cells[::-1]).tolist()]
    width = width or cells.shape[1]
    lines = [" ".join(words[i : i + width]) for i in range(0, len(words), width)]
    size = "ncols {1}\nNROWS {0}\n".format(*cells.shape)
    return f"{size}xllcorner 0\nyllcorner 0\ncellsize 30\n{header}" + "\n".join(lines)


@pytest.mark.parametrize(
    ("mark", "header", "width"),
    [
        (-1, "NODATA_value -1\n", None),
        (-9999, "", 7),
        (-3.4028235e38, "nodata_value -3.40282e+38\n", None),
    ],
)
def test_an_esri_grid_has_north_at_high_y(cusim, mark, header, width):
    cells = counting(50, 60)
    cells[3, 4] = mark
    name = cusim.write("a.txt", esri(cells, header, width))
    assert "1 missing" in refusal(cusim, [60, 50], name)
    cells[3, 4] = 0
    assert_array_equal(load(cusim, [60, 50], name, "missing = 0;"), cells)


def test_a_cut_esri_grid_is_refused(cusim):
    assert "5 cell(s)" in refusal(cusim, [3, 2], cusim.write("a.asc", esri(counting(2, 3))[:-4]))


@pytest.fixture
def image(cusim):
    if "PNG" not in cusim.features():
        pytest.skip("built without libpng")
    return pytest.importorskip("PIL.Image")


def test_a_picture_gives_grey_levels_with_its_top_at_high_y(cusim, image):
    grey = np.uint8([[0, 255, 51], [255, 102, 0]])
    for mode in ("L", "LA", "P", "RGB", "RGBA"):
        image.fromarray(grey).convert(mode).save(cusim.folder / "a.png")
        assert_array_equal(load(cusim, [3, 2], "a.png"), grey[::-1] / 255)
    image.fromarray(grey > 99).save(cusim.folder / "a.png")
    assert_array_equal(load(cusim, [3, 2], "a.png"), grey[::-1] > 99)
    deep = np.uint16([[1, 40000, 65535]])
    image.fromarray(deep).save(cusim.folder / "a.png")
    assert_array_equal(load(cusim, [3], "a.png"), deep[0] / 65535)


def test_colours_are_weighed_and_a_clear_pixel_is_missing(cusim, image):
    image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 0, 255, 9], [0] * 4]])).save(
        cusim.folder / "a.png"
    )
    assert_array_equal(load_with_gaps(cusim, [3], "a.png"), [0.299, 0.114, np.nan])
    whole = (cusim.folder / "a.png").read_bytes()
    for length in (20, 50):
        assert "cut short" in refusal(cusim, [3], cusim.write("cut.png", whole[:length]))


def test_a_large_transposed_file_is_read_in_several_pieces(cusim):
    cells = counting(20, 300, 301)
    np.save(cusim.folder / "a.npy", np.asfortranarray(cells, "f4"))
    assert_array_equal(load(cusim, [301, 300, 20], "a.npy"), cells)


def test_ranks_read_their_own_rows(cusim):
    cells = np.random.default_rng(0).normal(size=(23, 7))
    np.savetxt(cusim.folder / "a.txt", cells)
    np.save(cusim.folder / "a.npy", np.asfortranarray(cells))
    cusim.write("a.asc", esri(cells))
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["a"] = cells
    sources = {"txt": "", "npy": "", "asc": "", "h5": 'dataset = "a";'}
    fields = "".join(
        f'{n} = {{ initial = {{ file = "a.{n}"; {k} }}; }};' for n, k in sources.items()
    )
    config = f"grid = {{ size = [7, 23]; }}; time = {{ steps = 0; }}; fields = {{ {fields} }};"
    found = cusim.run(config, "--backend", "reference", ranks=3)
    for name in sources:
        assert_array_equal(found[name][0], cells)
    cusim.write("a.txt", "nan " * 7 + "\n" + ("1 " * 7 + "\n") * 22)
    assert cusim("run", "model.cfg", ranks=3, code=2).stderr.count("7 missing") == 1
