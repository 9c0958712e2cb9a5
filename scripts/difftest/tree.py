"""A repository's files, held in memory so that any step of a series can be planned again."""

import difflib
from pathlib import Path

# File contents by path from the repository's top.
Tree = dict[str, str]


def read_tree(top: Path) -> Tree:
    return {str(path.relative_to(top)): path.read_text() for path in sorted(top.rglob("*")) if path.is_file()}


def write_tree(top: Path, tree: Tree) -> None:
    for name, text in tree.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def diff(before: Tree, after: Tree) -> str:
    lines: list[str] = []
    for name in sorted(before.keys() | after.keys()):
        old = before.get(name, "").splitlines()
        new = after.get(name, "").splitlines()
        lines += difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm="")
    return "\n".join(lines)
