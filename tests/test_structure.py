"""The shape that docs/architecture.md promises, checked on the source."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import streambow

PACKAGE = Path(streambow.__file__).parent
LAYERS = [
    "extras interrupts kernel lazy options threads",
    "ranking records store",
    "mail sections",
    "sources",
    "text writers",
    "counting timeline rows",
    "vocabulary",
    "vectorizer",
    "state river sklearn",
    "compiling dask report",
    "cli",
    "__main__",
]
TREES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(file.read_text("utf-8"))
    for file in PACKAGE.rglob("*.py")
}


def running(node):
    """The nodes below this one, less those that only a type checker sees."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from running(child)


def home_of(module, name):
    if f"{module}.{name}" in TREES:
        return f"{module}.{name}"
    if module == "streambow" and name in dir(streambow) and name != "__version__":
        return getattr(streambow, name).__module__
    return module


def imports(nodes):
    """The package's modules that these nodes import, in any spelling."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            found |= {home_of(node.module, alias.name) for alias in node.names}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "streambow":
            found.add(home_of("streambow", node.attr))
    return found & TREES.keys() - {"streambow"}


def folder(module):
    return module.split(".")[1]


def test_every_spelling_of_an_import_is_seen():
    for line in (
        "from streambow import Snapshot",
        "from streambow.vocabulary import snapshot",
        "import streambow.vocabulary.snapshot as module",
        "import streambow; streambow.Snapshot",
    ):
        assert imports(ast.walk(ast.parse(line))) == {"streambow.vocabulary.snapshot"}


def test_imports_point_one_way():
    height = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
    upward = {
        (folder(module), folder(target))
        for module, tree in TREES.items()
        if module != "streambow"
        for target in imports(running(tree))
        if height[folder(target)] > height[folder(module)]
    }
    assert upward == {("counting", "vocabulary")}  # `OnlineCounter.freeze` gives a `Snapshot`


def test_no_files_import_each_other():
    graph = {module: imports(running(tree)) - {module} for module, tree in TREES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # which raises, and names the cycle


def test_no_two_files_or_public_classes_share_a_name():
    files = Counter(file.name for file in PACKAGE.rglob("[!_]*.py"))
    classes = Counter(
        node.name
        for tree in TREES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in (files + classes).items() if count > 1] == []


def test_only_the_command_spells_a_flag():
    flags = [
        (module, flag)
        for module, tree in TREES.items()
        if not module.startswith("streambow.cli")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", node.value)
    ]
    assert flags == []
