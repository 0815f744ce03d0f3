"""The manual's links, settings and command lines, checked without running them."""

import re
import shlex
import tomllib

import pytest
import typer

from slabtrace_app.cli import app
from tests.manual.pages import PAGES, blocks

COMMON = {"--plant", "--json", "--help"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_settings_are_toml(page):
    assert all(tomllib.loads(block) for block in blocks(page, "toml"))


@each_page
def test_commands_and_their_options_exist(page):
    for block in blocks(page, "sh"):
        for line in re.findall(r"^slabtrace (.*)", block.replace("\\\n", " "), re.MULTILINE):
            words = shlex.split(re.sub(r"--plant \S+|[|>].*", "", line), comments=True)
            command = typer.main.get_command(app)
            for word in (word for word in words if not word.startswith("-")):
                if hasattr(command, "commands"):
                    assert word in command.commands, line
                    command = command.commands[word]
            known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
            used = {word.partition("=")[0] for word in words if word.startswith("--")}
            assert used <= known | COMMON, line
