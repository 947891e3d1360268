"""Imports run one way. tests/daemon/test_real_faces.py checks what the running daemon loads."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import edgeface

PACKAGE = Path(edgeface.__file__).parent

# Each may import from the rows above its own, and from nowhere else.
LAYERS = [
    {"errors", "events"},
    {"common"},
    {"kernels", "config", "control"},
    {"learned"},
    {"networks"},
    {"model", "cameras", "locks", "voice"},
    {"vision"},
    {"recognition", "audit", "rules"},
    {"notify"},
    {"store", "training", "api"},
    {"enrolment", "moving"},
    {"people"},
    {"door", "transfer"},
    {"home_assistant"},
    {"service"},
    {"provision"},
    {"web"},
    {"demo"},
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = f"{prefix}{alias.name}".partition(".")
                if package == "edgeface" and rest:
                    yield rest.partition(".")[0]


def test_every_part_imports_only_from_below():
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not own.startswith("__"):
            upward = {part for part in imported_parts(file) if LEVEL[part] >= LEVEL[own]}
            assert upward <= {own}, file


@pytest.mark.parametrize(("own", "other"), [("tests", "benchmarks"), ("benchmarks", "tests")])
def test_tests_and_benchmarks_do_not_import_each_other(own, other):
    for file in (PACKAGE.parent / own).rglob("*.py"):
        assert not re.search(rf"(?m)^ *(from|import) {other}\b", file.read_text("utf-8")), file


def test_the_config_s_modules_import_each_other_in_no_circle():
    imports = {
        file.stem: set(re.findall(r"from edgeface\.config\.(\w+)", file.read_text("utf-8")))
        for file in (PACKAGE / "config").glob("*.py")
    }
    order = list(TopologicalSorter(imports).static_order())  # it raises on a circle
    assert order.index("file") < order.index("settings")
