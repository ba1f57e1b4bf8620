"""The manual agrees with the repository: its links, the paths that it names, and its list of config keys."""

import re
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from edge.core.config import Config
from edge.core.section import Section

PROJECT = Path(__file__).parents[1]
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), PROJECT / "models/README.md"]
SOURCE_PATH = re.compile(r"(?<![\w/.-])(?:edge|firmware_bridge|models|systemd|tests|docs)/[\w/.@-]*[\w/]")
MODULE = re.compile(r"(?:python -m|--pyargs|from) ((?:edge|firmware_bridge|models|tests)(?:\.\w+)+)")
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+|e-\d+)?")
SAME_KEYS = ("camera.depth", "card_reader.osdp")  # as those of another table

each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(PROJECT)))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_source_paths_and_modules_exist(page):
    text = page.read_text(encoding="utf-8")
    assert [path for path in SOURCE_PATH.findall(text) if not (PROJECT / path).exists()] == []
    if page.name != "CHANGELOG.md":  # its upgrade steps name modules that have gone
        modules = [PROJECT / name.replace(".", "/") for name in MODULE.findall(text)]
        assert [path for path in modules if not (path.is_dir() or path.with_suffix(".py").exists())] == []


def test_the_readme_lists_each_page_once():
    table = "".join(re.findall(r"^\|.*", prose(PROJECT / "README.md"), re.M))
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", table)
    assert sorted(listed) == sorted(page.name for page in PROJECT.glob("docs/*.md"))


def config_keys(section=Config, prefix=""):
    for field in msgspec.structs.fields(section):
        kinds = [kind for kind in (field.type, *get_args(field.type)) if isinstance(kind, type)]
        if f"{prefix}{field.name}" in SAME_KEYS:
            assert f"`[{prefix}{field.name}]`" in prose(PROJECT / "docs/configuration.md")
        elif tables := [kind for kind in kinds if issubclass(kind, Section)]:
            yield from config_keys(tables[0], f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.default


def documented_keys():
    """Each key of a `Key | Default | Meaning` table, with the text of its default."""
    for section in prose(PROJECT / "docs/configuration.md").split("\n## "):
        name = re.match(r"`\[([\w.]+)\]`", section)
        for table in re.findall(r"^\| Key \| Default.*\n((?:\|.*\n)+)", section, re.M):
            for keys, default in re.findall(r"^\| (.*?) \|(.*?)\|", table, re.M):
                for key in re.findall(r"`(\w+)`", keys):
                    yield (f"{name[1]}.{key}" if name else key), default


def test_the_reference_lists_each_config_key_once():
    assert sorted(key for key, _ in documented_keys()) == sorted(key for key, _ in config_keys())


def test_the_reference_gives_the_real_defaults():
    documented = dict(documented_keys())
    for key, default in config_keys():
        text = documented[key]
        if isinstance(default, bool):
            assert f"`{str(default).lower()}`" in text, key
        elif isinstance(default, int | float):
            assert default in [float(number.replace(",", "")) for number in NUMBER.findall(text)], key
        elif isinstance(default, str):
            assert default in re.findall(r'`"?(.*?)"?`', text), key
