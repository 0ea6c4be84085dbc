"""Options, their mistakes, and the three places that must list them all."""

import re
import shlex
import subprocess

import pytest
from terminal import on_terminal, without_escapes

COMMANDS = ["run", "check", "show", "plot", "devices"]
MODEL = """grid = { size = [16, 8]; }; parameters = { k = 0.5; };
fields = { u = { initial = "ix + 2"; }; }; update = "u = k * u"; time = { steps = 2; };"""
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def options_of(cusim, *command):
    return set(re.findall(r"^  (?:-., |    )(--[a-z-]+)", cusim(*command, "-h").stdout, re.M))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(cusim, command):
    assert f"\n  {command} " in cusim("--help").stdout
    page = cusim(command, "--help").stdout
    assert page == cusim("help", command).stdout
    assert max(map(len, page.splitlines())) <= 80
    examples = re.findall(r"cusim ([^>\n]*)", page.split("Examples:")[1])
    assert examples
    for example in examples:
        assert "--help" not in cusim(*shlex.split(example), code=None).stderr


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/cusim.1"])
def test_manuals_list_exactly_the_options(cusim, page):
    options = options_of(cusim).union(*(options_of(cusim, command) for command in COMMANDS))
    text = (cusim.root / page).read_text().replace("\\fB", " ").replace("\\-", "-")
    assert set(OPTION.findall(text)) - {"--name"} == options


def complete(cusim, *words):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
        _cusim "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "-", cusim.root / "app/completion.bash", cusim.program, *words]
    return set(subprocess.check_output(command, cwd=cusim.folder, text=True).split())


def test_completion(cusim):
    for name in ["a.cfg", "a.h5", "more/b.cfg"]:
        cusim.write(name, "")
    assert complete(cusim, "") == {*COMMANDS, *options_of(cusim)}
    for command in COMMANDS:
        assert complete(cusim, command, "--") == options_of(cusim, command)
    assert complete(cusim, "run", "") == {"a.cfg", "more"}
    assert complete(cusim, "plot", "a") == {"a.h5"}
    assert complete(cusim, "run", "--backend", "c") == {"cpu", "cuda"}
    assert complete(cusim, "run", "--backend", "=", "r") == {"reference"}
    assert complete(cusim, "check", "--tune", "o") == {"on", "off"}
    assert complete(cusim, "run", "--threads", "") == set()


@pytest.mark.parametrize(
    "line, words",
    [
        ("", "a command is needed"),
        ("rnu a.cfg", "did you mean run?"),
        ("a.cfg", "run, check, show"),
        ("run", "config file"),
        ("show", "result file"),
        ("plot a.h5", "-o OUT.png"),
        ("run a.cfg b.cfg", "'b.cfg'"),
        ("run a.cfg -s k=1 j=2", "its own --set"),
        ("run a.cfg --thread 2", "did you mean --threads?"),
        ("run a.cfg --f", "no option '--f'"),
        ("run a.cfg --forc=1", "did you mean --force?"),
        ("run a.cfg --outpu", "did you mean --output?"),
        ("run a.cfg -x", "'-x'"),
        ("run a.cfg -qx", "'-x'"),
        ("run a.cfg -é", "'-é'"),
        ("--force run a.cfg", "no option '--force'"),
        ("run a.cfg --output=", "needs a value"),
        ("run a.cfg --tune fast", "auto, on or off"),
        ("run a.cfg --emit c", "no option '--emit'"),
        ("run a.cfg -o", "needs a value"),
        ("run a.cfg -o --force", "needs a value"),
        ("run a.cfg --force=no", "no value"),
        ("run a.cfg --threads 0", "--threads"),
        ("run a.cfg --fuse 2.5", "--fuse"),
        ("run a.cfg --device -1", "--device"),
        ("run a.cfg --backend gpu", "cuda"),
        ("run a.cfg --max-wall 90", "90s"),
        ("check a.cfg --emit fortran", "c or cuda"),
        ("show a.h5 --frame all", "whole number"),
        ("show a.h5 --slice 3", "z=16"),
        ("show a.h5 --csv --config", "exclude"),
        ("plot a.h5 -o a.png --range 2,1", "--range"),
        ("plot a.h5 -o a.png --series a --field u", "combined"),
        ("devices now", "'now'"),
    ],
)
def test_mistakes_are_named(cusim, line, words):
    done = cusim(*line.split(), code=2)
    assert words in done.stderr and "--help" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "line",
    [
        "./-a.cfg -o b.h5 -s k=3 -q",
        "--output=b.h5 --set=k=3 --quiet -- -a.cfg",
        "-qob.h5 ./-a.cfg -sk=3 --backend REFERENCE",
        "./-a.cfg -o=b.h5 -qs k=3 --tune off",
    ],
)
def test_ways_to_write_options(cusim, line):
    cusim.write("-a.cfg", MODEL)
    done = cusim("run", *line.split(), env={"POSIXLY_CORRECT": "1"})
    assert cusim.read("b.h5")["u"][-1, 0, 0] == 18
    assert done.stdout + done.stderr == ""


def test_the_summary_is_the_result_of_a_run(cusim):
    summary = cusim("run", cusim.write("a.cfg", MODEL), "--backend", "reference").stdout
    assert "a.h5: finished, 2 frames" in summary and "reference" in summary
    assert re.search(r"min +max +mean +diagonal min\n +u +0.5 +4.25 +2.375 +0.5\n", summary)
    assert re.search(r"compile .*, update .*, reduce .*, output .*\n.*cell/s", summary)


def test_lost_output_is_a_failure(cusim):
    with open("/dev/full", "w") as full:
        assert "standard output" in cusim("--help", stdout=full, code=1).stderr


def test_ranks_report_a_mistake_once(cusim):
    assert cusim("run", "a.cfg", "--fast", ranks=2, code=2).stderr.count("'--fast'") == 1


def test_devices_lists_every_back_end(cusim):
    assert re.search(r"cuda.*cpu.*reference", cusim("devices").stdout, re.S)


def test_colour_is_for_terminals_that_want_it(cusim):
    assert "\x1b[1;31m" in on_terminal(cusim, "run", code=2)
    assert "\x1b" not in on_terminal(cusim, "run", code=2, NO_COLOR="1")
    assert "\x1b" not in on_terminal(cusim, "run", code=2, TERM="dumb")


@pytest.mark.parametrize("columns", [30, 100])
def test_the_bar_fits_the_terminal_and_is_removed(cusim, columns):
    endless = ["-s", "time.steps=1e9", "-s", "diagnostics.every=1e7", "--backend", "reference"]
    command = ["run", cusim.write("a.cfg", MODEL), *endless, "--max-wall", "3s"]
    output = on_terminal(cusim, *command, columns=columns, code=75)
    bars = [without_escapes(line) for line in output.split("\r") if "%, step" in line]
    assert bars and all(len(bar) < columns and "\n" not in bar for bar in bars)
    assert columns < 100 or re.search(r"━.* of 1000000000, .*cell/s, .* left", bars[-1])
    assert output.rsplit("\r", 1)[1].startswith("\x1b[K")
