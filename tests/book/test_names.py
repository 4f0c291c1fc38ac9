"""The names that the README, the manual and the API page give are those of things that exist."""

import pkgutil
import re
from pathlib import Path

import pytest

from companion import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/*.md")), *sorted(ROOT.glob("book/**/*.inc"))]
TARGETS = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)


def python_names(text):
    """Dotted names, what an example imports, and the members that the API page asks for."""
    yield from re.findall(r"(?<![\w/-])companion(?:\.\w+)+", text)
    imports = re.findall(r"from (companion[\w.]*) import \(?\s*(\w+(?:,\s+\w+)*)", text)
    members = re.findall(r":: (companion[\w.]*)\n +:members: (.+)", text)
    for parent, children in imports + members:
        for child in re.findall(r"\w+", children):
            yield f"{parent}.{child}"


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def missing(text, helps):
    """What `text` names and the project lacks. `helps` has each subcommand's help."""
    lost = [name for name in python_names(text) if not exists(name)]
    targets = re.findall(r"(?:`|^)make ([\w-]+)(?=`|$| +[A-Z]+=| +#)", text, re.MULTILINE)
    lost += [f"make {target}" for target in targets if target not in TARGETS]
    paths = re.findall(
        r"(?<![\w./-])(?:benchmarks|book|companion|notebooks|tests)/[\w./-]+\w", text
    )
    lost += [path for path in paths if not list(ROOT.glob(f"{path}*"))]
    for command, words in re.findall(r"companion (audit|apply|book) ((?:\\\n|[^\n`|])+)", text):
        flags = re.findall(r"--[\w-]+", words)
        lost += [flag for flag in flags if flag not in re.findall(r"--[\w-]+", helps[command])]
    return lost


@pytest.fixture
def helps(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    found = {}
    for command in ("audit", "apply", "book"):
        with pytest.raises(SystemExit):
            cli.main([command, "--help"])
        found[command] = capsys.readouterr().out
    return found


def test_every_name_in_the_docs_exists(helps):
    lost = {page.name: missing(page.read_text("utf-8"), helps) for page in PAGES}
    assert {page: names for page, names in lost.items() if names} == {}


def test_a_name_of_each_kind_would_be_missed(helps):
    text = (
        "`companion.grid.pears`, `make tea`, `benchmarks/absent.py` and `companion.grid.pairs`\n"
        "from companion import RatioBounds, Gone\n"
        ".. automodule:: companion.grid\n   :members: pairs, triples\n"
        "companion book --out x \\\n  --colour red\n"
    )
    assert missing(text, helps) == [
        "companion.grid.pears",
        "companion.Gone",
        "companion.grid.triples",
        "make tea",
        "benchmarks/absent.py",
        "--colour",
    ]
