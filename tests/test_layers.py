"""Imports run one way, and the heavy ones wait until they are needed."""

import ast
import re
import socket
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import urllib3

import corpuslab as cl

ROOT = Path(__file__).parents[1]
PACKAGE = Path(cl.__file__).parent
BELOW = {
    "language": set(),
    "store": {"language"},
    "index": {"language", "store"},
    "query": {"index", "language", "store"},
    "formats": {"index", "language", "store"},
    "stages": {"formats", "index", "language", "store"},
    "collect": {"formats", "index", "language", "store"},
    "practice": {"formats", "language", "store"},
    "analyse": {"query", "formats", "index", "language", "store"},
    "show": {"analyse", "query", "stages", "formats", "index", "language", "store"},
}
EVERYONES = {"arrays", "errors", "memory", "validate", "parallel", "models", "watching", "__version__"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def test_imports_run_one_way():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for layer, below in BELOW.items()
        for path in (PACKAGE / layer).rglob("*.py")
        if "widgets" not in path.parts  # they sit on the public API
        for name in imported(path)
        if (name[0] == "corpuslab" and name[1:2] != [layer] and not set(name[1:2]) & (below | EVERYONES))
        or (name[0] in ("matplotlib", "ipywidgets") and layer != "show")
    ]
    assert not wrong


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    needs = {
        module: {".".join(name if ".".join(name) in files else name[:-1]) for name in imported(path)}
        - {module}
        for module, path in files.items()
    }
    assert set(TopologicalSorter(needs).static_order()) >= set(files)  # it raises at a circle, and names it


@pytest.mark.parametrize(("folder", "extra"), [("corpuslab", "dask"), ("tests", "test")])
def test_all_that_is_imported_is_declared(folder, extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    optional = [one for name in ("dask", "japanese", "segmenter", extra) for one in extras[name]]
    declared = {package_name(one) for one in project["dependencies"] + optional}
    ours = {"corpuslab", *(path.stem for path in (ROOT / "tests" / "support").glob("*.py"))}
    used = {name[0] for path in (ROOT / folder).rglob("*.py") for name in imported(path)}
    givers = packages_distributions()
    assert not [
        module
        for module in used - ours - sys.stdlib_module_names
        if not declared & set(map(package_name, givers.get(module, [module])))
    ]


def package_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_no_private_name_of_a_library_is_used():
    public = {"_replace", "_fields", "_make", "_asdict"}  # of named tuples
    nodes = [node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    ours = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    ours |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    ours |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    used = {node.attr for node in attributes}
    used |= {part for path in PACKAGE.rglob("*.py") for name in imported(path) for part in name}
    assert not {name for name in used - ours - public if re.match("_[^_]", name)}


def test_urllib3_still_connects_through_the_private_method_that_we_override():
    class Connected(Exception):
        pass

    def new_conn(self):
        raise Connected

    for base in (urllib3.connection.HTTPConnection, urllib3.connection.HTTPSConnection):
        with pytest.raises(Connected), socket.create_server(("127.0.0.1", 0)) as server:
            type("Connection", (base,), {"_new_conn": new_conn})(*server.getsockname()).connect()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, corpuslab; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numpy", "pandas", "polars", "matplotlib", "requests"}


def test_every_public_name_exists_and_is_explained():
    public = [getattr(module, name) for module in (cl, cl.plot) for name in module.__all__]
    assert [one for one in public if not one.__doc__] == []
