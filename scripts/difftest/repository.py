"""Generates a repository: a root, the modules that it calls, and the files around them."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from .blocks import render
from .dice import Dice
from .instances import Count
from .modules import Module, ModuleBuilder
from .surroundings import test_files, value_files
from .survey import Place
from .tree import Tree

# Starting the provider doubles the cost of a seed.
SHARE_WITH_RANDOM = 0.15
FOLDERS = ["modules/network", "modules/service", "modules/storage"]


@dataclass
class Repository:
    tree: Tree
    uses_random: bool
    counts: dict[Place, Count]


# Each gives files that are no part of a module, but that a refactor must keep in step.
SURROUNDINGS: list[Callable[[Dice, Module], Tree]] = [value_files, test_files]


def generate(seed: int) -> Repository:
    dice = Dice(f"repository {seed}")
    uses_random = dice.chance(SHARE_WITH_RANDOM)

    # Children come first, so that a caller knows what to pass and what it can read.
    modules: list[Module] = []
    uncalled: list[Module] = []
    for folder in FOLDERS[: dice.choice([1, 2, 2, 3, 3])]:
        children = [uncalled.pop()] if uncalled and dice.chance(0.4) else []
        module = ModuleBuilder(dice, folder, uses_random).build(children)
        modules.append(module)
        uncalled.append(module)
    shared = [dice.choice(modules)] if dice.chance(0.3) else []
    root = ModuleBuilder(dice, ".", uses_random).build(uncalled + shared)

    repository = Repository({}, uses_random, {})
    for module in [root, *modules]:
        for name, blocks in module.files.items():
            repository.tree[posixpath.normpath(f"{module.folder}/{name}")] = render(blocks)
        for address, count in module.counts.items():
            repository.counts[Place(module.folder, address)] = count
    for surrounding in SURROUNDINGS:
        repository.tree.update(surrounding(dice, root))
    return repository
