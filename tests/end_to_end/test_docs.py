"""The manual's configs and commands run, and its links lead somewhere."""

import re
import shlex

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def is_whole(config):
    return all(re.search(rf"^{key}\s*[=:]", config, re.M) for key in ("grid", "time"))


CONFIGS = [
    pytest.param(config, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, config in enumerate(filter(is_whole, fences(page, "cfg")))
]


@pytest.mark.parametrize("config", CONFIGS)
def test_every_whole_config_runs(cusim, config):
    (cusim.folder / "data").symlink_to(ROOT / "data")
    assert "warning" not in cusim("run", cusim.write("configs/shown.cfg", config)).stderr


def test_the_tutorial_from_top_to_bottom(cusim):
    """A whole config starts the file again, and a fragment is added to it."""
    if "cairo" not in cusim.features():
        pytest.skip("built without cairo")
    page, config, commands = (ROOT / "docs/tutorial.md").read_text(), "", 0
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.M | re.S):
        if language == "cfg":
            config = block if is_whole(block) else config + block
            cusim.write("drop.cfg", config)
        for line in re.findall(r"^cusim (.*)", block, re.M) if language == "sh" else []:
            cusim(*shlex.split(line, comments=True))
            commands += 1
    assert commands > 5 and (cusim.folder / "drop.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    links = re.findall(r'(?:\]\(|src=")([^:#)"]+)[#)"]', prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
