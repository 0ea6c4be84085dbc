"""Configs as people type them, includes, overrides, and the config that repeats a run."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

PLAIN = """// relaxation
title = "Wärme";
grid = { size = [12, 5]; spacing = [1.0, 0.5]; };
parameters = { rate = 2.0; };
arrays = { taps = ([1.0, -0.125], [0.0, 3.0]); };
fields = { q = { initial = "uniform() + y"; boundary = "mirror"; }; };
update = ( "q = q / rate", "q = convolve(q, taps)" );
time = { steps = 10; };
"""

SPELLINGS = {
    "Windows": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "classic Mac": PLAIN.replace("\n", "\r"),
    "a comment in another code page": PLAIN.encode().replace(b"relax", "Тепло".encode("cp1251")),
    "escaped UTF-8": PLAIN.replace("ä", r"\xC3\xA4"),
    "no-break spaces": PLAIN.replace(" = {", "\u00a0=\u00a0{"),
    "one line": PLAIN.replace("// relaxation", "/* ' */").replace("\n", " ") + '# "',
    "no semicolons": PLAIN.replace(";", ""),
    "commas and colons": PLAIN.replace(";", ",").replace("size =", "size:"),
    "doubled semicolons": PLAIN.replace(";", ";;"),
    "whole among real": PLAIN.replace(".0", ""),
    "real for whole": PLAIN.replace("12", "1.2e1", 1).replace("= 10", "= 10."),
    "leading zeros": PLAIN.replace("[12", "[012").replace("= 10", "= +010"),
    "hex and long": PLAIN.replace("[12", "[0xC").replace("= 10", "= 10L"),
    "Python lists": PLAIN.replace("([1.0", "[[1.0").replace("3.0])", "3.0,],]"),
    "square statements": PLAIN.replace('( "', '[ "').replace('" )', '", ]'),
    "quoted numbers": PLAIN.replace("-0.125", '"-1/8"').replace("= 10", '= "5 * rate"'),
    "joined strings": PLAIN.replace("q / rate", 'q" /* and */\n" / rate'),
    "string over lines": PLAIN.replace("q / rate", "q\n / rate"),
    "capitals": PLAIN.replace("mirror", "MIRROR"),
    "a name that is a word of libconfig": PLAIN.replace("rate", "True"),
    "leading underscore": PLAIN.replace("rate", "_rate"),
}


def run(cusim, config, *options):
    return cusim.run(config, "--backend", "reference", "--force", *options)


def refusal(cusim, config, *options):
    message = cusim("run", cusim.write("model.cfg", config), *options, code=2).stderr
    assert not (cusim.folder / "model.h5").exists()
    return message


def attribute(cusim, name):
    with h5py.File(cusim.folder / "model.h5") as file:
        return file.attrs[name].decode()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_run(cusim, spelling):
    expected = run(cusim, PLAIN)["q"]
    assert_array_equal(run(cusim, SPELLINGS[spelling])["q"], expected)
    assert attribute(cusim, "title") == "Wärme"


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("time", "/* time", 8, "comment is never closed"),
        ('"Wärme"', '"Wärme', 2, "string is never closed"),
        ('taps)"', "taps)", 7, "string is never closed"),
        ('"mirror"', "'mirror'", 6, "single quotes"),
        ('"mirror"', "„mirror“", 6, "curly quotes"),
        ('"mirror"', "mirror", 6, "double quotes"),
        ('"mirror"', '"miror"', 6, 'did you mean "mirror"'),
        ('"mirror"', "0", 6, "{ value = g; }"),
        ('"mirror"', '"neumann"', 6, "{ gradient = g; } (Neumann)"),
        ('"mirror"', "{ valeu = 0; }", 6, "did you mean `value`"),
        ('"mirror"', '{ xmin = "zero"; }', 6, "did you mean `x_min`"),
        ('"mirror"', "{ value = 0; gradient = 0; }", 6, "exactly one"),
        ('"mirror"', "{ value = 0; transfer = 1; }", 6, "goes with `gradient`"),
        ("2.0", "2,5", 4, "decimal point (2.5)"),
        ("2.0", "2e400", 4, "too large"),
        ("2.0", "2e-400", 4, "too small"),
        ("2.0", "1/2", 4, "double quotes"),
        ("2.0", "1 / 2", 4, "double quotes"),
        ("2.0", "\u22122", 4, "typographic minus"),
        ("2.0", "[2]", 4, "not a list"),
        ("2.0", "", 4, "expected a value"),
        ('rate", "', 'rate" "', 7, "comma is missing"),
        ('( "q = q / rate", "q = convolve(q, taps)" )', '"q = q", "q = 1"', 7, "need brackets"),
        ("12, 5", "12 5", 3, "expected a comma"),
        ("12, 5]", "12, 5)", 3, "expected `]`"),
        ("10; };", "10;", 8, "`{` is never closed"),
        ("10; };", "10; }; };", 8, "closes nothing"),
        ("steps", "stesp", 8, "did you mean `steps`"),
        ("time = { steps = 10; }", "steps = 10", 8, "belongs at time.steps"),
        ("time = { steps = 10; }", "time.steps = 10", 8, "time = { steps"),
        ("time = {", "time {", 8, "expected `=`"),
        ("time =", "title = 1;\ntime =", 8, "already set at model.cfg:2"),
        ("time =", "seed = 9007199254740993;\ntime =", 8, "2^53"),
        ("[0.0, 3.0]", "\n[0.0]", 6, "row has 1"),
        ("([1.0, -0.125], [0.0, 3.0])", "[]", 5, "empty"),
        ("([1.0, -0.125], [0.0, 3.0])", "[[[[1]]]]", 5, "at most 3 axes"),
        ("([1.0, -0.125], [0.0, 3.0])", "{ size = 3; }", 5, "both `size` and `value`"),
        ("([1.0, -0.125], [0.0, 3.0])", "(" * 201 + ")" * 201, 5, "200 deep"),
        ('"q = q / rate"', '{ update = "q = 1"; }', 7, "both `repeat` and `update`"),
        ('taps)" )', 'tpas)"\n\n)', 7, "tpas"),
        ("Wärme", "\0", 2, "NUL"),
        ("ä", r"\xE4", 2, "not UTF-8"),
        ("size = [12, 5]", "size [12, 5", 3, "expected `=` after `size`"),
        ("[12, 5]", "[,]", 3, "expected a value"),
        ("[12, 5]", "[12,, 5]", 3, "expected a value"),
        ("[12, 5]", "[12; 5]", 3, "expected a comma"),
        ("[12, 5]", "[x = 12]", 3, "settings go in { }"),
        ("rate = 2.0", '"rate": 2.0', 4, "without quotes"),
        ("rate = 2.0", "rate = pace = 2.0", 4, "expected a value, but found `pace`"),
        ("rate = 2.0", "2x = 2.0", 4, "the name of a setting"),
        ('rate", "q = convolve(q, taps)" )', '\n\nrate"\n1 )', 10, "expected a comma"),
        ("{ steps = 10; };\n", "", 8, "the config ends here"),
    ],
)
def test_a_mistake_is_named_with_its_line(cusim, old, new, line, cause):
    message = refusal(cusim, PLAIN.replace(old, new))
    assert message.startswith(f"model.cfg:{line}: error") and cause in message


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_other_encodings_are_refused(cusim, encoding):
    assert "save the config as UTF-8" in refusal(cusim, PLAIN.encode(encoding))


def test_stray_bytes_in_comments_are_stored_as_replacement_characters(cusim):
    comment = b"# \xe4 \xf4\x90\x80\x80 \xed\xa0\x80 \xc3"
    run(cusim, PLAIN.encode() + comment)
    assert attribute(cusim, "config") == PLAIN + comment.decode(errors="replace")
    (cusim.folder / "model.h5").unlink()
    assert "UTF-8" in refusal(cusim, PLAIN, "--set", "title=W\udce4rme")


@pytest.mark.parametrize(
    ("numbers", "level"),
    [
        ("[1,5, -2,5]", "error"),
        ("[1,024]", "error"),
        ("[1,5, 2]", "warning"),
        ("[1,0,0, 0,1,0]", None),
        ("[0,0.5, 0,1.5]", None),
    ],
)
def test_a_comma_that_may_be_part_of_a_number(cusim, numbers, level):
    config = cusim.write("model.cfg", PLAIN.replace("([1.0, -0.125], [0.0, 3.0])", numbers))
    done = cusim("check", config, "--backend", "reference", code=2 if level == "error" else 0)
    assert f"model.cfg:5: {level}: a comma between" in done.stderr if level else not done.stderr


def test_numbers_keep_every_digit(cusim):
    cells = [5000000000, 2**53, 10**30, 1e-300, 5e-324, 0.1 + 0.2, -0.0]
    config = f"grid = {{ size = 7; }}; fields = {{ u = {{ initial = {cells}; }}; }};"
    found = run(cusim, config + "time = { steps = 0; };")["u"][0]
    assert found.tobytes() == np.array(cells, float).tobytes()


def test_the_most_specific_side_wins_in_any_order(cusim):
    config = """grid = { size = [1, 1]; }; time = { steps = 1; }; fields = { u = { }; };
        boundary = { x_max = { constant = 1; }; x = { constant = 2; }; all = { constant = 3; }; };
        update = "u = 100*u[1] + 10*u[-1] + u[0, 1]";"""
    assert run(cusim, config)["u"][-1].item() == 123


def test_the_size_limit_counts_includes(cusim):
    cusim.write("half.cfg", "#" * (9 << 20))
    assert "16 MiB" in refusal(cusim, PLAIN + '@include "half.cfg"\n' * 2)
    assert "16 MiB" in refusal(cusim, PLAIN + " " * (16 << 20))


def test_includes_and_their_data_are_found_beside_the_file_that_names_them(cusim):
    cusim.write("lib/deep/row.csv", "3,4\n")
    cusim.write("lib/deep/u.cfg", 'u = { initial = { file = "row.csv"; }; }; # no newline')
    cusim.write("lib/base.cfg", 'fields = { @include "deep/u.cfg" };'.encode("utf-8-sig"))
    config = '@include "lib/base.cfg";\ngrid = { size = 2; }; time = { steps = 0; };\n'
    assert_array_equal(run(cusim, config + '# @include "absent.cfg"')["u"], [[3, 4]])
    assert "row.csv" in attribute(cusim, "config")


def test_lines_are_counted_in_each_file(cusim):
    cusim.write("part.cfg", "\n\n\nseed = 1;\n")
    assert refusal(cusim, '@include "part.cfg"\nsede = 1;').startswith("model.cfg:2:")
    assert refusal(cusim, 'seed = 2;\n@include "part.cfg"').startswith("part.cfg:4:")
    assert refusal(cusim, PLAIN + "sede = 1;", "-s", "grid={size=\n3}").startswith("model.cfg:9:")


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.cfg", "No such"), (".", "directory"), ("model.cfg", "itself")]
)
def test_a_bad_include_is_refused(cusim, name, cause):
    message = refusal(cusim, f'\n@include "{name}"\n')
    assert message.startswith("model.cfg:2: error: @include") and cause in message


@pytest.mark.parametrize(
    ("override", "old", "new"),
    [
        ("rate=1e-12", "2.0", "1e-12"),
        ("parameters.rate = (1 + 2) / (3 + 4)", "2.0", '"3/7"'),
        ("grid.size=[3, 2*rate]", "12, 5", "3, 4"),
        ("grid.size=(3,4)", "12, 5", "3, 4"),
        ("precision=float32", "time =", 'precision = "float32"; time ='),
        ("output.every=3", "time =", "output = { every = 3; }; time ="),
        ("time={ steps = 2; }", "= 10", "= 2"),
        ("update=q = max(q, rate)", '"q = q / rate", "q = convolve(q, taps)"', '"q = max(q, 2)"'),
        ("fields.q.boundary.x=nearest", '"mirror"', '{ x = "nearest"; y = "mirror"; }'),
        ("fields.q.boundary.value=1", '"mirror"', "{ value = 1; }"),
    ],
)
def test_an_override_acts_as_an_edit(cusim, override, old, new):
    edited = run(cusim, PLAIN.replace(old, new))["q"]
    assert_array_equal(run(cusim, PLAIN, "--set", override)["q"], edited, strict=True)
    assert attribute(cusim, "config") == PLAIN
    assert attribute(cusim, "overrides").splitlines() == [override]


@pytest.mark.parametrize("title", ["2025", '[draft] 5" disc; C:\\new', "true"])
def test_text_in_an_override_stays_text(cusim, title):
    run(cusim, PLAIN, "--set", "title=first", "--set", f"title={title}")
    assert attribute(cusim, "title") == title


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("rtae=1", "did you mean `rate`"),
        ("parameters.other=1", "`other` is not among"),
        ("fields.p.initial=1", "`p` is not among"),
        ("steps=1", "did you mean time.steps"),
        ("time.setps=1", "did you mean `steps`"),
        ("tmie.steps=1", "did you mean `time`"),
        ("time..steps=1", "joined by dots"),
        ("rate=", "value is missing"),
        ("rate=0,5", "decimal point"),
        ("grid.size=[3,4", "never closed"),
        ("grid={ size = 3; }; seed = 1", "follows the value"),
    ],
)
def test_a_bad_override_is_refused(cusim, override, cause):
    message = refusal(cusim, PLAIN, "--set", override)
    assert message.startswith(f"--set {override}: error") and cause in message


def test_the_shown_config_repeats_the_run_from_another_folder(cusim):
    cusim.write("case/lib/taps.txt", "1 2 1\n")
    cusim.write("case/lib/taps.cfg", 'arrays = { taps = { file = "taps.txt"; }; };')
    cusim.write("start.csv", "1,2,3\n4,5,6\n")
    lines = PLAIN.splitlines()
    lines[4] = '@include "lib/taps.cfg"'
    cusim.write("case/first.cfg", "\n".join(lines) + " # end")
    overrides = ["rate=1.0000000000000002e-12", "grid.size=[3,2]", "output.every=4"]
    overrides.append("fields.q.initial.file=start.csv")
    cusim("run", "case/first.cfg", "--backend", "reference", *[f"--set={o}" for o in overrides])
    shown = cusim("show", "first.h5", "--config").stdout
    assert "// relaxation" in shown and "1.0000000000000002e-12" in shown
    cusim("run", cusim.write("elsewhere/again.cfg", shown), "--backend", "reference")
    assert_array_equal(cusim.read("again.h5")["q"], cusim.read("first.h5")["q"])
