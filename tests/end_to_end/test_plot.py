"""`cusim plot`, judged by the pixels that it draws."""

import numpy as np
import pytest
from made_result import make_result
from scipy import ndimage

Image = pytest.importorskip("PIL.Image")

LOW, MIDDLE, HIGH, NAN = (68, 1, 84), (33, 144, 140), (253, 231, 37), (255, 0, 255)
COOL, NEUTRAL, WARM = (59, 76, 192), (221, 221, 221), (180, 4, 38)
BLUE, ORANGE = (0, 114, 178), (213, 94, 0)


def load(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB")).astype(int)


@pytest.fixture
def plot(cusim):
    """Draws a.h5, which is made of any fields given, and returns what is inside the frame."""
    if "cairo" not in cusim.features():
        pytest.skip("built without cairo")

    def draw(*options, series=None, **fields):
        if fields:
            make_result(cusim.folder / "a.h5", fields, series, title="Größe")
        cusim("plot", "a.h5", "-o", "a.png", *options)
        return inside_frame(load(cusim.folder / "a.png"))

    return draw


def inside_frame(pixels):
    """The frame is the largest black shape, and its sides are its longest lines."""
    labels, _ = ndimage.label(pixels.sum(axis=2) < 60)
    frame = labels == np.bincount(labels[labels > 0]).argmax()
    ys, xs = (np.flatnonzero(frame.sum(axis) > frame.sum(axis).max() / 2) for axis in (1, 0))
    return pixels[ys[0] + 2 : ys[-1] - 1, xs[0] + 2 : xs[-1] - 1]


def colours(pixels, rows, columns):
    """At the middles of a table's cells, bottom row first."""
    height, width, _ = pixels.shape
    ys = ((np.arange(rows)[::-1] + 0.5) * height / rows).astype(int)
    xs = ((np.arange(columns) + 0.5) * width / columns).astype(int)
    return [[tuple(pixels[y, x]) for x in xs] for y in ys]


def trace(pixels, colour):
    """Where a colour is, as fractions across and up."""
    ys, xs = np.nonzero((pixels == colour).all(axis=2))
    return xs / pixels.shape[1], 1 - ys / pixels.shape[0]


def test_a_map_is_to_scale_with_y_upward(plot):
    pixels = plot(u=[[[1, 2, 3, 3], [np.nan, 1, 1, np.inf]]])
    assert colours(pixels, 2, 4) == [[LOW, MIDDLE, HIGH, HIGH], [NAN, LOW, LOW, NAN]]
    assert pixels.shape[1] / pixels.shape[0] == pytest.approx(2, rel=0.01)


def test_signed_data_is_neutral_at_zero(plot):
    assert colours(plot(u=[[[-2, 0, 2]]]), 1, 3) == [[COOL, NEUTRAL, WARM]]
    assert colours(plot(u=[[[-1, 0, 2]]]), 1, 3)[0][1:] == [NEUTRAL, WARM]


def test_range_and_log(plot):
    cells = [[[0, 1, 10, 100]]]
    assert colours(plot("--range", "5,15", u=cells), 1, 4) == [[LOW, LOW, MIDDLE, HIGH]]
    assert colours(plot("--log"), 1, 4) == [[NAN, LOW, MIDDLE, HIGH]]


def test_fine_detail_is_averaged_unless_nothing_would_be_left(plot):
    stripes = np.tile([1.0, 0.0], (1, 300, 2048))
    assert colours(plot(u=stripes), 1, 3) == [[HIGH] * 3]
    stripes[..., :1800], stripes[..., -1800:] = 0, 1
    assert colours(plot(u=stripes), 1, 3) == [[LOW, MIDDLE, HIGH]]


def test_slices_of_a_block(plot):
    block = np.zeros((1, 3, 2, 2))
    block[0, 1, 0, 1] = 1
    assert colours(plot(u=block), 2, 2) == [[LOW, HIGH], [LOW, LOW]]
    assert colours(plot("--slice", "x=1"), 3, 2) == [[LOW, LOW], [HIGH, LOW], [LOW, LOW]]


@pytest.mark.parametrize(
    "cells, expected",
    [([5, 5], [MIDDLE] * 2), ([np.nan] * 2, [NAN] * 2), ([-1.7e308, 1.7e308], [COOL, WARM])],
)
def test_fields_without_an_ordinary_range(plot, cells, expected):
    assert colours(plot(u=[[cells]]), 1, 2) == [expected]


@pytest.mark.usefixtures("plot")
def test_all_frames_share_a_scale_and_an_even_size(cusim):
    make_result(cusim.folder / "a.h5", {"u": [[[0, 0]], [[1, np.nan]], [[2, 1]]]})
    assert not cusim("plot", "a.h5", "--frame", "all", "-o", "film/%s.png", "-q").stderr
    paths = sorted((cusim.folder / "film").iterdir())
    assert [path.name for path in paths] == ["%s_0000.png", "%s_0001.png", "%s_0002.png"]
    frames = [load(path) for path in paths]
    assert [colours(inside_frame(frame), 1, 2)[0][0] for frame in frames] == [LOW, MIDDLE, HIGH]
    ((height, width, _),) = {frame.shape for frame in frames}
    assert height % 2 == width % 2 == 0

    make_result(cusim.folder / "a.h5", {"u": [[[0, 1]]]})
    log = cusim("plot", "a.h5", "--frame=all", "-o", "film/%s.png").stderr
    assert "%s_0001.png is left" in log and "\033" not in log


def test_a_line_is_a_curve(plot):
    x, y = trace(plot("--range", "0,1", u=[np.linspace(0, 1, 5000) ** 2]), BLUE)
    assert np.ptp(x) > 0.98 and abs(y - x**2).max() < 0.015


def test_series_on_a_logarithmic_scale(plot):
    t = np.linspace(0, 1, 300)
    series = {"up": 10 ** (4 * t), "unused": t, "down": 10 ** (4 - 4 * t)}
    pixels = plot("--series", "down,up", "--log", "--range", "1,1e4", u=[[0]], series=series)
    x, y = trace(pixels, BLUE)
    assert np.ptp(x) > 0.98 and abs(x + y - 1).max() < 0.015
    x, y = trace(pixels, ORANGE)
    assert np.ptp(x) > 0.98 and abs(x - y).max() < 0.015


def test_gaps_and_single_samples_show(plot):
    x, _ = trace(plot("--series", "a", u=[[0]], series={"a": [1, 2, np.nan, 2, 1]}), BLUE)
    assert x.min() < 0.1 and x.max() > 0.9 and abs(x - 0.5).min() > 0.2
    assert trace(plot("--series", "a", u=[[0]], series={"a": [1]}), BLUE)[0].size > 50
    assert trace(plot("--series", "a", u=[[0]], series={"a": [1, np.nan]}), BLUE)[0].size > 50


@pytest.mark.parametrize("name, start", [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml")])
def test_vector_formats(cusim, plot, name, start):
    plot(u=[[[0, 1]]])
    cusim("plot", "a.h5", "-o", name)
    assert (cusim.folder / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "options, code, words",
    [
        ("-o a.h5", 2, ".png"),
        ("-o b.png --series enrgy", 2, "Did you mean energy?"),
        ("-o b.png --series ,", 2, "needs a name"),
        ("-o b.png --series energy --log", 2, "positive"),
        ("-o a.h5/b.png", 1, "a.h5/b.png"),
    ],
)
def test_refusals_leave_no_picture(cusim, plot, options, code, words):
    plot(u=[[[0, 1]]], series={"energy": [0, -1]})
    assert words in cusim("plot", "a.h5", *options.split(), code=code).stderr
    assert sorted(path.name for path in cusim.folder.iterdir()) == ["a.h5", "a.png"]
