"""Generates the files around the modules: value files and tests."""

import posixpath

from .blocks import Block, render
from .dice import Dice
from .expressions import Kind, Value, constant
from .modules import CONVERTED, Module
from .tree import Tree

# Terraform loads the first two by itself, and is given the others with `-var-file`.
VALUE_FILES: dict[str, float] = {
    "terraform.tfvars": 4,
    "site.auto.tfvars": 1,
    "prod.tfvars": 1,
    "env/prod.tfvars": 1,
    "env/eu/prod.tfvars": 1,
    "../values/prod.tfvars": 2,
}
# A test applies and destroys everything once more.
SHARE_WITH_TESTS = 0.3
TEST_FOLDERS = [".", "tests", "tests", "tests/unit", "qa/plans/fast"]
STUB = '"stubbed"'


def value_files(dice: Dice, root: Module) -> Tree:
    """Spreads the root's settings over one or two files."""
    paths = [dice.weighted(VALUE_FILES), dice.weighted(VALUE_FILES)]
    tree: Tree = {}
    for variable, text in root.settings.items():
        path = dice.choice(paths)
        tree[path] = tree.get(path, "") + f"{variable} = {text}\n"
    return tree


def test_files(dice: Dice, root: Module) -> Tree:
    if not dice.chance(SHARE_WITH_TESTS):
        return {}
    folder = dice.choice(TEST_FOLDERS)
    files = {"root": root_test(dice, root)}
    # A test runs the child as a root, which may not have a secret in an output that does not say so.
    children = [child for child in root.children if not any(output.sensitive for output in child.outputs)]
    if children and dice.chance(0.6):
        child = child_run(dice, root, dice.choice(children))
        files.setdefault(dice.choice(["root", "child"]), []).append(child)
    return {posixpath.normpath(f"{folder}/{name}.tftest.hcl"): render(blocks) for name, blocks in files.items()}


def root_test(dice: Dice, root: Module) -> list[Block]:
    """Its variables and its override are each for the whole file or for the run."""
    blocks: list[Block] = []
    run = Block('run "root"')
    chosen = [variable for variable in root.variables if dice.chance(0.6)]
    settings = {variable.name: literal(dice, variable.value.kind) for variable in chosen}
    settings |= tokens(root)
    if settings:
        dice.choice([blocks, run.blocks]).append(Block("variables", settings))

    if root.singles and dice.chance(0.6):
        address = dice.choice(list(root.singles))
        members = root.singles[address]
        dice.choice([blocks, run.blocks]).append(override(dice, address, members))
        strings = [member for member in members if member.kind is Kind.STRING]
        if strings and dice.chance(0.5):
            run.blocks.append(assertion(f"{address}{strings[0].text} == {STUB}"))
    run.blocks += assertions(root, settings)
    return [*blocks, run]


def child_run(dice: Dice, root: Module, child: Module) -> Block:
    # What is set for the root reaches this run too, and under the same name may be of another kind.
    shared = [variable.name for variable in root.variables]
    settings = tokens(child)
    for variable in child.variables:
        if variable.required or variable.name in shared or dice.chance(0.5):
            settings[variable.name] = literal(dice, variable.value.kind)
    module = Block("module", {"source": f'"./{child.folder}"'})
    return Block('run "child"', blocks=[module, Block("variables", settings), *assertions(child, settings)])


def tokens(module: Module) -> dict[str, str]:
    """A test cannot apply with an ephemeral variable that is left to its default."""
    return dict.fromkeys(module.tokens, '"token"')


def override(dice: Dice, address: str, members: list[Value]) -> Block:
    values = {member.text[1:]: STUB if member.kind is Kind.STRING else literal(dice, member.kind) for member in members}
    if address.startswith("module."):
        return Block("override_module", {"target": address, "outputs": object_of(values)})
    computed = {name: text for name, text in values.items() if name in ("id", "output", "hex", "result")}
    return Block("override_resource", {"target": address, "values": object_of(computed)})


def assertions(module: Module, settings: dict[str, str]) -> list[Block]:
    """They fail if a string no longer reaches its variable, or if an output is gone."""
    strings = [variable.name for variable in module.variables if variable.value.kind is Kind.STRING]
    conditions = [f"var.{name} == {settings[name]}" for name in strings if name in settings]
    conditions += [f'output{output.text} != "forbidden"' for output in module.outputs if output.kind is Kind.STRING]
    return [assertion(condition) for condition in conditions]


def assertion(condition: str) -> Block:
    return Block("assert", {"condition": condition, "error_message": '"That is not as it was."'})


def literal(dice: Dice, kind: Kind) -> str:
    """A constant without a function call, which an override cannot have."""
    return CONVERTED[kind] if kind is Kind.SET else constant(dice, kind).text


def object_of(values: dict[str, str]) -> str:
    return "{ " + ", ".join(f"{name} = {text}" for name, text in values.items()) + " }"
