"""A repository's files, held in memory so that any step of a series can be planned again."""

import difflib
import os
import subprocess
from pathlib import Path

# File contents by path from the root module. Those beside its folder start with `../`.
Tree = dict[str, str]

# The root module's folder. Each is given a parent of its own, to have room beside it.
ROOT = "root"


def read_tree(root: Path) -> Tree:
    files = [path for path in sorted(root.parent.rglob("*")) if path.is_file() and ".git" not in path.parts]
    return {os.path.relpath(path, root): path.read_text() for path in files}


def write_tree(root: Path, tree: Tree) -> None:
    for name, text in tree.items():
        path = Path(os.path.normpath(root / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def write_repository(root: Path, tree: Tree) -> None:
    """Without git tfmod takes the folder that it runs in for the top, so git marks the top."""
    write_tree(root, tree)
    subprocess.run(["git", "init", "--quiet", "--template=", root.parent], check=True)


def diff(before: Tree, after: Tree) -> str:
    lines: list[str] = []
    for name in sorted(before.keys() | after.keys()):
        old = before.get(name, "").splitlines()
        new = after.get(name, "").splitlines()
        lines += difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm="")
    return "\n".join(lines)
