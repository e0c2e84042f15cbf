import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from fir.study.settings import load_settings
from flows.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read_page(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("suffix", ["fir run --source demo", "pytest"])
def test_ci_runs_the_readme_command_on_each_python(suffix):
    (command,) = (line for line in read_page(PAGES[0]).splitlines() if line.endswith(suffix))
    script = read_page(ROOT / ".ci" / "run")
    (loop_body,) = re.findall(r"(?ms)^for version in 3\.14 3\.15; do$(.*?)^done$", script)
    assert command in map(str.strip, loop_body.splitlines())


def test_every_command_shown_has_the_options_shown():
    commands = get_command(app).commands
    documented = re.findall(
        r"(?m)(?:^|`|bin/)fir ([a-z]+)([^`#\n]*)", "\n".join(map(read_page, PAGES))
    )
    assert {name for name, _ in documented} == set(commands)
    for name, rest in documented:
        options = {"--help", *(option for param in commands[name].params for option in param.opts)}
        assert {word for word in shlex.split(rest) if word.startswith("--")} <= options, rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", read_page(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read_page(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_example_settings_load(tmp_path):
    (example,) = re.findall(r"(?s)```toml\n(.*?)```", read_page(ROOT / "docs" / "method.md"))
    (tmp_path / "study.toml").write_text(example)
    assert load_settings(tmp_path / "study.toml").sweep.ami_edges == [[0.5], [0.1, 0.9]]
