"""netCDF files, whose values are those that netCDF4-python gives."""

import itertools
import socket
import warnings

import numpy as np
import pytest
from loading import array, counting, load, load_with_gaps, refusal
from numpy.testing import assert_array_equal

netcdf = pytest.importorskip("netCDF4")
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]
U = 'dataset = "u";'


@pytest.fixture(autouse=True)
def needs_the_library(cusim):
    if "netCDF" not in cusim.features():
        pytest.skip("built without netCDF")


def save(cusim, cells, axes, kind="NETCDF4", coordinates=None, **attributes):
    """`coordinates` holds the values, or the attributes, of some axes' variables."""
    with netcdf.Dataset(cusim.folder / "a.nc", "w", format=kind) as file:
        for name, size in zip(axes.split(), cells.shape):
            file.createDimension(name, size)
        for name, given in (coordinates or {}).items():
            variable = file.createVariable(name, "f8", (name,))
            variable.setncatts(given if isinstance(given, dict) else {})
            variable[:] = range(len(variable)) if isinstance(given, dict) else given
        fill = attributes.pop("_FillValue", None)
        u = file.createVariable("u", cells.dtype, axes.split(), fill_value=fill, zlib=True)
        u.set_auto_maskandscale(False)
        u.setncatts(attributes)
        u[:] = cells
    return "a.nc"


def conventions(kind):
    """Attributes that may go with cells of that type."""
    own = np.dtype(kind).type
    return [
        {"_FillValue": own(7)},
        {"_FillValue": False},
        {"missing_value": own([3, 100])},
        {"valid_range": own([2, 99])},
        {"valid_range": np.float64([2.1, 99.9])},
        {"valid_min": own(3)},
        {"valid_max": own(7), "_Unsigned": "true"},
        {"_Unsigned": "true", "missing_value": np.array(-2).astype(kind)},
        {"scale_factor": np.float32(0.1), "add_offset": np.float32(-0.7)},
        {"add_offset": np.float32(0.1)},
        {"scale_factor": 0.1, "add_offset": 273.15} if kind != "f4" else {},
    ]


@pytest.mark.parametrize("form", ["NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "i8", "f4", "f8"])
def test_values_and_gaps_are_those_of_netcdf4_python(cusim, form, kind):
    cells = np.array([-2, 0, 1, 3, 7, 99, 100]).astype(kind)
    cells = np.append(cells, np.array(netcdf.default_fillvals[kind], kind))
    with netcdf.Dataset(cusim.folder / "a.nc", "w", format=form) as file:
        file.createDimension("x", cells.size)
        for number, attributes in enumerate(conventions(kind)):
            fill = attributes.pop("_FillValue", None)
            u = file.createVariable(f"u{number}", kind, ("x",), fill_value=fill)
            u.set_auto_maskandscale(False)
            u.setncatts(attributes)
            u[:] = cells
    with netcdf.Dataset(cusim.folder / "a.nc") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wanted = {n: u[:].astype(float).filled(np.nan) for n, u in file.variables.items()}
    fields = "".join(
        f'{n} = {{ initial = {{ file = "a.nc"; dataset = "{n}"; }}; }};' for n in wanted
    )
    found = cusim.run(
        f"""grid = {{ size = 8; }}; time = {{ steps = 0; }}; fields = {{ {fields} }};
        diagnostics = {{ allow_nonfinite = true; }};""",
        "--backend=reference",
    )
    for name, values in wanted.items():
        assert_array_equal(found[name][0], values, name)


def test_a_mark_that_is_a_double_matches_float32_cells(cusim):
    with netcdf.Dataset(cusim.folder / "a.nc", "w") as file:
        file.createDimension("x", 2)
        file.createVariable("u", "f4", ("x",))[:] = [1, -999.9]
        file["u"].setncattr("mark", -999.9)
        file["u"].renameAttribute("mark", "missing_value")
    assert_array_equal(load_with_gaps(cusim, [2], "a.nc", U), [1, np.nan])


@pytest.mark.parametrize("order", itertools.permutations(range(3)))
def test_names_put_the_axes_in_order_and_coordinates_rise(cusim, order):
    cells, names = counting(3, 3, 3), np.take(["depth", "Latitude", "x_rho"], order)
    falling = {"depth": [9, 5, 1], "Latitude": [60, 50, 40], "x_rho": [1, 2, 3]}
    name = save(cusim, cells[::-1, ::-1].transpose(order), " ".join(names), coordinates=falling)
    assert_array_equal(load(cusim, [3, 3, 3], name, U), cells)
    assert_array_equal(load(cusim, [3, 3, 3], name, U, array), cells)


@pytest.mark.parametrize(
    ("axes", "coordinates", "is_transposed"),
    [
        ("a b", {"a": {"axis": "X"}, "b": {"axis": "Y"}}, True),
        ("a b", {"a": {"units": "degrees_east"}}, True),
        ("a b", {"b": {"positive": "down"}}, True),
        ("x y", {"x": {"axis": "Y"}, "y": {"axis": "X"}}, False),
        ("lat lev", {}, True),
        ("theta lat", {}, False),
        ("time x", {}, False),
        ("row col", {}, False),
        ("lat lon", {"lon": [350, 355, 0]}, False),
    ],
)
def test_what_tells_an_axis(cusim, axes, coordinates, is_transposed):
    cells = counting(3, 3)
    name = save(cusim, cells, axes, coordinates=coordinates)
    assert_array_equal(load(cusim, [3, 3], name, U), cells.T if is_transposed else cells)


def test_a_shuffled_coordinate_is_refused(cusim):
    name = save(cusim, counting(3, 2), "y x", coordinates={"y": [1, 3, 2]})
    assert "`y`" in refusal(cusim, [2, 3], name, U)


def test_the_spare_axis_is_time_or_needs_a_frame(cusim):
    cells = counting(4, 2, 3)
    for axes in ("time y x", "dim_0 dim_1 dim_2"):
        assert_array_equal(load(cusim, [3, 2], save(cusim, cells, axes), U), cells[-1])
    name = save(cusim, cells.T, "x y n", coordinates={"n": {"units": "days since 2000-01-01"}})
    assert_array_equal(load(cusim, [3, 2], name, U), cells[-1])
    for spare, stored, axes in [
        ("depth", cells, "depth j i"),
        ("band", np.moveaxis(cells, 0, 2), "y x band"),
        ("member", cells, "member z x"),
        ("lev", cells[None], "time lev lat lon"),
    ]:
        name = save(cusim, stored, axes)
        assert f"`{spare}` is not time" in refusal(cusim, [3, 2], name, U)
        assert_array_equal(load(cusim, [3, 2], name, U + "frame = 1;"), cells[1])
    name = save(cusim, cells[:, None], "time zlev lat lon")
    assert_array_equal(load(cusim, [3, 2], name, U), cells[-1])
    assert "shape" in refusal(cusim, [3, 4], save(cusim, cells[:, :1], "time y x"), U)


def test_groups_enumerations_and_listed_coordinates(cusim):
    with netcdf.Dataset(cusim.folder / "a.h5", "w") as file:
        file.createDimension("row", 3)
        file.createVariable("lat", "f4", ("row",))[:] = [3, 2, 1]
        group = file.createGroup("land")
        kind = group.createEnumType("u1", "kind", {"sea": 0, "rock": 1, "ice": 255})
        group.createVariable("use", kind, ("row",))[:] = np.uint8([0, 1, 255])
        group["use"].coordinates = "time lat"
        group.createVariable("name", str, ("row",))
    assert_array_equal(load(cusim, [3], "a.h5", 'dataset = "/land/use";'), [255, 1, 0])
    assert "it has: lat, land/use" in refusal(cusim, [3], "a.h5")
    assert "real numbers" in refusal(cusim, [3], "a.h5", 'dataset = "land/name";')


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_is_refused(cusim, kind):
    name = save(cusim, counting(2, 3), "y x", kind, {"x": {"units": "m"}}, title="a plate")
    assert_array_equal(load(cusim, [3, 2], name, U), counting(2, 3))
    cut = cusim.write("cut.nc", (cusim.folder / name).read_bytes()[:-1])
    assert ("truncated" if kind == "NETCDF4" else "cut short") in refusal(cusim, [3, 2], cut, U)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_name_like_a_url_is_a_local_file(cusim, kind):
    contents = (cusim.folder / save(cusim, counting(3), "x", kind)).read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.nc"
        assert "No such file" in refusal(cusim, [3], url, U)
        for name in (url, url + "#mode=bytes", "file:///b.nc#mode=nczarr", " c:/d.nc"):
            cusim.write(name, contents)
            assert_array_equal(load(cusim, [3], name, U, timeout=20), counting(3))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_ranks_read_their_own_part(cusim):
    cells = counting(23, 7)
    name = save(cusim, cells[::-1].T, "x y", coordinates={"y": range(23, 0, -1)})
    assert_array_equal(load(cusim, [7, 23], name, U, ranks=3), cells)
