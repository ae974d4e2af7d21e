"""The package's shape: which module imports which, and what users see of its public names."""

import ast
import doctest
import inspect
import io
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache, cached_property
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import snn_causal as sc

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "snn_causal"
# A folder imports only from its own row and those below.
LEVELS = [
    {"cli", "lessons"},
    {"sweeps", "learning", "plot", "importing"},
    {"simulation", "attaching", "estimators"},
    {"engine", "trials"},
    {"build"},
    {"model"},
    {"support"},
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


# The stub stands for the package, since it holds the imports that `__init__.py` makes lazily.
SOURCES = {module_name(path): path for path in PACKAGE.rglob("*.py")} | {
    "snn_causal": PACKAGE / "__init__.pyi"
}


@cache
def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imports(node, package):
    """The dotted name of all that is imported under a node, even in functions or for type checkers."""
    for child in ast.walk(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            origin = resolve_name("." * child.level + (child.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in child.names)


@cache
def import_graph():
    """The modules of ours that each module imports, leaving out what `Network.to_brian2` does."""
    graph = {}
    for module, path in SOURCES.items():
        package = module_name(path.parent)
        names = list(imports(parsed(path), package))
        if module == "snn_causal.model.network":
            (export,) = (node for node in ast.walk(parsed(path)) if getattr(node, "name", "") == "to_brian2")
            for name in imports(export, package):
                names.remove(name)
        ours = {name for name in names if name.startswith("snn_causal")}
        graph[module] = {name if name in SOURCES else name.rpartition(".")[0] for name in ours}
    return graph


def folder_of(module):
    return module.partition(".")[2].partition(".")[0]


def folders_reached(folder):
    """The folders that a folder's modules import, directly or through others."""
    reached = {module for module in SOURCES if folder_of(module) == folder}
    while new := {other for module in reached for other in import_graph()[module]} - reached:
        reached |= new
    return {folder_of(module) for module in reached}


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(import_graph()).static_order()) == set(SOURCES)


def test_imports_run_one_way():
    depth = {folder: place for place, level in enumerate(LEVELS) for folder in level}
    assert set(depth) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    depth |= {"__main__": 0, "": 0.5}  # only the commands and the lessons may go through the public names
    upward = [
        (module, other)
        for module, others in import_graph().items()
        for other in others
        if depth[folder_of(other)] < depth[folder_of(module)]
    ]
    assert upward == []


@pytest.mark.parametrize("folder", ["estimators", "trials"])
def test_estimates_need_neither_engine_nor_model(folder):
    assert folders_reached(folder) <= {"estimators", "trials", "support"}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, path in SOURCES.items():
        for node in parsed(path).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def public_members(module, prefix):
    """What a module lists in `__all__`, and what its listed modules do, by the names that users write."""
    members = {}
    for name in module.__all__:
        member = members[f"{prefix}.{name}"] = getattr(module, name)
        if inspect.ismodule(member):
            members |= public_members(member, f"{prefix}.{name}")
    return members


def own_methods(kind):
    """The public methods and properties that a class itself defines, as functions."""
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield name, member.fget if isinstance(member, property) else member.func
        elif inspect.isroutine(member):
            yield name, getattr(kind, name)


PUBLIC = public_members(sc, "sc")
CALLABLES = {name: member for name, member in PUBLIC.items() if callable(member)}
METHODS = {
    f"{name}.{method}": function
    for name, kind in CALLABLES.items()
    if inspect.isclass(kind)
    for method, function in own_methods(kind)
}
DOCUMENTED = CALLABLES | METHODS


def private_uses(path):
    """What a script imports from the package, or looks up in it, that is not a public name."""
    imported = imports(parsed(path), module_name(path.parent))
    used = {re.sub(r"^snn_causal\b", "sc", name) for name in imported}
    used |= {ast.unparse(node) for node in ast.walk(parsed(path)) if isinstance(node, ast.Attribute)}
    for name in used - {*PUBLIC, "sc.__version__"}:
        owner, _, attribute = name.rpartition(".")
        if re.fullmatch(r"sc(\.\w+)+", name):
            is_public_object = owner in PUBLIC and not inspect.ismodule(PUBLIC[owner])
            if attribute.startswith("_") or not is_public_object:
                yield name


def test_experiments_use_public_names_only():
    uses = {module_name(path): sorted(private_uses(path)) for path in (ROOT / "experiments").rglob("*.py")}
    assert {script: names for script, names in uses.items() if names} == {}


def sections(docstring):
    """A NumPy-style docstring's sections, by their titles."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def missing_from_docstring(name):
    """The parameters and sections that a public name's docstring should have, and lacks."""
    member = DOCUMENTED[name]
    docstring = inspect.getdoc(member)  # a method that has none takes that of the method it overrides
    if not docstring:
        return ["a docstring"]
    found, signature = sections(docstring), inspect.signature(member)
    headings = re.findall(r"^(\S.*?)(?: :.*)?$", found.get("Parameters", ""), re.MULTILINE)
    described = {"self", *re.findall(r"\w+", " ".join(headings))}
    missing = [parameter for parameter in signature.parameters if parameter not in described]
    if name in CALLABLES:
        returns = not inspect.isclass(member) and signature.return_annotation is not None
        missing += [title for title in ["Returns"] * returns + ["Examples"] if title not in found]
    return missing


def test_public_docstrings_describe_every_parameter():
    gaps = {name: missing_from_docstring(name) for name in DOCUMENTED}
    assert {name: missing for name, missing in gaps.items() if missing} == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in DOCUMENTED if ">>>" in (DOCUMENTED[name].__doc__ or "")])
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = inspect.getdoc(DOCUMENTED[name])
    examples = doctest.DocTestParser().get_doctest(docstring, {"sc": sc, "np": np}, name, None, None)
    report = io.StringIO()
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(examples, out=report.write)
    plt.close("all")
    assert not outcome.failed, report.getvalue()


def test_help_loads_neither_brian2_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "snn_causal", "--help"]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split()[-1] for line in timings.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"brian2", "numba"}


@pytest.mark.slow
def test_a_type_checker_sees_every_public_name(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("\n".join(["import snn_causal as sc", *(f"reveal_type({name})" for name in CALLABLES)]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    types = dict(zip(CALLABLES, re.findall(r'Revealed type is "(.*)"', done.stdout), strict=True))
    assert [name for name, revealed in types.items() if revealed == "Any"] == []
    assert "Network" in types["sc.simulate"]
