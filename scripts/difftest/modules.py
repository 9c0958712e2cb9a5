"""Generates one module. Each item reads only earlier ones, so there are no cycles."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field, replace

from . import instances
from .blocks import Block
from .dice import Dice
from .expressions import Kind, Value, Writer, constant
from .instances import Count, Repetition, Shape

KINDS: dict[Kind, float] = {
    Kind.STRING: 10,
    Kind.NUMBER: 2,
    Kind.BOOL: 1.5,
    Kind.LIST: 4,
    Kind.SET: 1,
    Kind.MAP: 2.5,
    Kind.OBJECT: 2,
    Kind.HANDLE: 0.7,
}
TYPES = {
    Kind.STRING: "string",
    Kind.NUMBER: "number",
    Kind.BOOL: "bool",
    Kind.LIST: "list(string)",
    Kind.SET: "set(string)",
    Kind.MAP: "map(string)",
    Kind.OBJECT: "object({ name = string, size = optional(number, 2) })",
    Kind.HANDLE: "object({ id = string })",
}
# Constants that only become a value of the kind through the variable's type.
CONVERTED = {
    Kind.STRING: "2",
    Kind.NUMBER: '"3"',
    Kind.BOOL: '"true"',
    Kind.LIST: "[80, 443]",
    Kind.SET: '["west", "east", "west"]',
    Kind.MAP: "{ green = 1, blue = true }",
    Kind.OBJECT: '{ name = "ops" }',
    Kind.HANDLE: '{ id = 7, dropped = "yes" }',
}
COMMENTS = ["Agreed with the platform team.", "Keep in step with staging.", "TODO: tidy up", "See the runbook."]


@dataclass
class Variable:
    name: str
    # What the module relies on, and so what every caller must provide.
    value: Value
    typed: bool
    required: bool
    # Whether null stands for the default.
    takes_null: bool


@dataclass
class Module:
    folder: str
    files: dict[str, list[Block]] = field(default_factory=lambda: defaultdict(list))
    variables: list[Variable] = field(default_factory=list)
    # As members of a call: their texts are `.NAME`.
    outputs: list[Value] = field(default_factory=list)
    # For a root, the values that its variables get from outside, by name.
    settings: dict[str, str] = field(default_factory=dict)
    # By address.
    counts: dict[str, Count] = field(default_factory=dict)
    # What can be read from each resource or call that is not repeated, by address.
    singles: dict[str, list[Value]] = field(default_factory=dict)
    # The modules that it calls.
    children: list["Module"] = field(default_factory=list)
    # The ephemeral variables, which no caller sets.
    tokens: list[str] = field(default_factory=list)


class ModuleBuilder:
    def __init__(self, dice: Dice, folder: str, uses_random: bool) -> None:
        self.dice = dice
        self.module = Module(folder)
        self.is_root = folder == "."
        self.uses_random = uses_random
        self.legacy = dice.choice([0.05, 0.2, 0.5])
        self.one_file = dice.chance(0.4)
        self.scope: list[Value] = []
        self.names: dict[str, list[str]] = defaultdict(list)
        # The resources and calls so far, by address.
        self.shapes: dict[str, Shape] = {}

    def build(self, children: list[Module]) -> Module:
        """`children` has an entry for each call to make."""
        self.module.children = children
        if self.dice.chance(0.5):
            self.add_requirements()
        for _ in range(self.dice.randint(2, 4)):
            self.add_variable()
        self.add_locals()
        for child in children:
            for _ in range(self.dice.randint(0, 1)):
                self.add_resource()
            self.add_call(child)
            if self.dice.chance(0.3):
                self.add_locals()
        for _ in range(self.dice.randint(2, 3)):
            self.add_resource()
        if self.dice.chance(0.4):
            self.add_locals()
        if not self.is_root and self.dice.chance(0.5):
            self.names["output"].append("id")
            self.add_output("id", Kind.STRING)
        for _ in range(self.dice.randint(3, 5) if self.is_root else self.dice.randint(1, 3)):
            self.add_output(self.new_name("output"), self.stored_kind())
        return self.module

    def new_name(self, namespace: str) -> str:
        name = self.dice.free_name(self.names[namespace])
        self.names[namespace].append(name)
        return name

    def stored_kind(self) -> Kind:
        return Kind.OPAQUE if self.dice.chance(0.05) else self.dice.weighted(KINDS)

    def value(self, kind: Kind, scope: list[Value]) -> Value:
        return Writer(self.dice, scope, self.legacy).value(kind)

    def scope_within(self, repetition: Repetition) -> list[Value]:
        # Instances usually differ by their key or index, so those are made likelier.
        return self.scope + repetition.scope * (1 + len(self.scope) // 2)

    def add(self, file: str, block: Block) -> None:
        if self.dice.chance(0.15):
            block.comment = self.dice.choice(COMMENTS)
        if block.arguments and self.dice.chance(0.1):
            block.remarks[self.dice.choice(list(block.arguments))] = self.dice.choice(COMMENTS)
        self.module.files["main.tf" if self.one_file else file].append(block)

    def assign(self, block: Block, name: str, value: Value) -> None:
        """Sets an argument, now and then through an override file."""
        if self.dice.chance(0.025):
            block.arguments[name] = constant(self.dice, value.kind).text
            self.module.files["override.tf"].append(Block(block.header, {name: value.text}))
        else:
            block.arguments[name] = value.text

    def add_requirements(self) -> None:
        block = Block("terraform", {"required_version": '">= 1.10"'})
        if self.uses_random:
            block.blocks.append(Block("required_providers", {"random": '{ source = "hashicorp/random" }'}))
        self.add("versions.tf", block)

    def add_variable(self) -> None:
        name = self.new_name("var")
        kind = self.dice.weighted(KINDS)
        block = Block(f'variable "{name}"')
        # A default cannot call `toset`, so a set needs its type.
        typed = kind is Kind.SET or self.dice.chance(0.75)
        if typed:
            block.arguments["type"] = TYPES[kind]

        default = self.setting(kind, typed)
        required = self.dice.chance(0.3 if self.is_root else 0.5)
        if not required:
            block.arguments["default"] = default.text
        takes_null = not required and self.dice.chance(0.15)
        if takes_null:
            block.arguments["nullable"] = "false"
        sensitive = self.dice.chance(0.15)
        if sensitive:
            block.arguments["sensitive"] = "true"
        if kind is Kind.STRING and self.dice.chance(0.1):
            rule = {"condition": f'var.{name} != "forbidden"', "error_message": '"That is not allowed."'}
            block.blocks.append(Block("validation", rule))

        value = Value(f"var.{name}", kind, sensitive=sensitive)
        if self.is_root:
            setting = default
            if required or self.dice.chance(0.3):
                setting = self.setting(kind, typed)
                self.module.settings[name] = setting.text
            value = replace(value, elements=setting.elements)
        else:
            known = kind is not Kind.HANDLE and self.dice.chance(0.5)
            value = replace(value, known=known, sensitive=sensitive or self.dice.chance(0.1))
        self.module.variables.append(Variable(name, value, typed, required, takes_null))
        self.scope.append(value)
        self.add("variables.tf", block)

    def setting(self, kind: Kind, typed: bool) -> Value:
        """A constant for a default or a value file."""
        if typed and (kind is Kind.SET or self.dice.chance(0.25)):
            return Value(CONVERTED[kind], kind)
        return constant(self.dice, kind)

    def add_locals(self) -> None:
        block = Block("locals")
        for _ in range(self.dice.randint(1, 3)):
            name = self.new_name("local")
            wholes = [value for value in self.scope if value.members]
            if wholes and self.dice.chance(0.25):
                value = self.dice.choice(wholes)
            elif self.dice.chance(0.3):
                value = constant(self.dice, Kind.LIST)
            else:
                value = self.value(self.dice.weighted(KINDS), self.scope)
            self.assign(block, name, value)
            self.scope.append(replace(value, text=f"local.{name}"))
            self.scope += [replace(member, text=f"local.{name}{member.text}") for member in value.members]
        self.add("main.tf", block)

    def repetition(self, share: float) -> Repetition:
        if not self.dice.chance(share):
            return Repetition(Shape.SINGLE)
        known = [value for value in self.scope if value.known]
        plain = [value for value in known if not value.sensitive]
        lists = [value for value in plain if value.kind is Kind.LIST]
        switches = [value for value in known if value.kind in (Kind.BOOL, Kind.STRING)]
        ways = {"list": 5 if lists else 0, "switch": 2 if switches else 0, "number": 1.5, "map": 1.5, "set": 1}
        way = self.dice.weighted(ways)
        match way:
            case "list":
                return instances.counted_by_list(self.dice, self.dice.choice(lists), self.legacy)
            case "number":
                return instances.counted_by_number()
            case "switch":
                return instances.optional(self.dice.choice(switches))
            case _:
                return instances.for_each(self.value(Kind.MAP if way == "map" else Kind.SET, plain))

    def add_resource(self) -> None:
        resource_type = "terraform_data"
        if self.uses_random and self.dice.chance(0.4):
            resource_type = self.dice.choice(["random_pet", "random_id", "random_integer"])
        name = self.new_name("resource")
        repetition = self.repetition(0.45)
        block = Block(f'resource "{resource_type}" "{name}"', dict(repetition.arguments))
        scope = self.scope_within(repetition)
        if resource_type == "terraform_data":
            members = self.fill_data(block, scope)
        else:
            members = self.fill_random(block, resource_type, scope)
        self.add_lifecycle(block)
        if self.dice.chance(0.06):
            block.blocks.append(self.provisioner(scope))
        self.declare(f"{resource_type}.{name}", block, repetition, members)

    def fill_data(self, block: Block, scope: list[Value]) -> list[Value]:
        stored = self.value(self.stored_kind(), scope)
        self.assign(block, "input", stored)
        members = [
            Value(".id", Kind.STRING, known=False),
            Value(".output", stored.kind, known=False, sensitive=stored.sensitive),
        ]
        if self.dice.chance(0.3):
            members.append(Value(".input", stored.kind, known=stored.known, sensitive=stored.sensitive))
        if self.dice.chance(0.3):
            trigger = self.value(self.dice.weighted(KINDS), scope)
            block.arguments["triggers_replace"] = trigger.text
            members.append(Value(".triggers_replace", trigger.kind, known=False, sensitive=trigger.sensitive))
        return members

    def fill_random(self, block: Block, resource_type: str, scope: list[Value]) -> list[Value]:
        members = [Value(".id", Kind.STRING, known=False)]
        if resource_type == "random_id":
            block.arguments["byte_length"] = "4"
            members.append(Value(".hex", Kind.STRING, known=False))
        elif resource_type == "random_integer":
            block.arguments.update(min="1", max="99")
            members.append(Value(".result", Kind.NUMBER, known=False))
        keepers = self.value(Kind.MAP, scope)
        self.assign(block, "keepers", keepers)
        return [*members, Value(".keepers", Kind.MAP, known=False, sensitive=keepers.sensitive)]

    def add_lifecycle(self, block: Block) -> None:
        lifecycle = Block("lifecycle")
        # Terraform cannot plan a trigger that has no instance.
        present = [address for address, shape in self.shapes.items() if shape is not Shape.OPTIONAL]
        resources = [address for address in present if not address.startswith("module.")]
        if resources and self.dice.chance(0.05):
            address = self.dice.choice(resources)
            index = "[0]" if self.shapes[address] is Shape.COUNTED and self.dice.chance(0.5) else ""
            lifecycle.arguments["replace_triggered_by"] = f"[{address}{index}]"
        if self.dice.chance(0.05):
            lifecycle.arguments["create_before_destroy"] = "true"
        strings = [value for value in self.scope if value.kind is Kind.STRING]
        if strings and self.dice.chance(0.05):
            checked = self.dice.choice(strings).text
            rule = {"condition": f'{checked} != "forbidden"', "error_message": '"That is not allowed."'}
            lifecycle.blocks.append(Block("precondition", rule))
        if lifecycle.arguments or lifecycle.blocks:
            block.blocks.append(lifecycle)

    def provisioner(self, scope: list[Value]) -> Block:
        block = Block('provisioner "local-exec"', {"command": '"true"'})
        match self.dice.randrange(3):
            case 0:
                block.arguments["when"] = '"destroy"' if self.dice.chance(self.legacy) else "destroy"
                block.arguments["command"] = '"echo ${path.module} ${self.id}"'
            case 1:
                name = self.new_name("var")
                self.module.tokens.append(name)
                self.add("variables.tf", Block(f'variable "{name}"', {"default": '"token"', "ephemeral": "true"}))
                block.arguments["environment"] = f"{{ TOKEN = var.{name} }}"
            case _:
                block.arguments["environment"] = f"{{ NAME = {self.value(Kind.STRING, scope).text} }}"
        return block

    def add_call(self, child: Module) -> None:
        name = self.new_name("module")
        source = posixpath.relpath(child.folder, self.module.folder)
        if not source.startswith("../"):
            source = f"./{source}"
        repetition = self.repetition(0.25)
        block = Block(f'module "{name}"', {"source": f'"{source}"', **repetition.arguments})
        for variable in child.variables:
            if variable.required or self.dice.chance(0.6):
                self.assign(block, variable.name, self.argument(variable, self.scope_within(repetition)))
        self.declare(f"module.{name}", block, repetition, child.outputs)

    def argument(self, variable: Variable, scope: list[Value]) -> Value:
        wanted = variable.value
        if variable.takes_null and self.dice.chance(0.4):
            return Value("null", wanted.kind)
        if wanted.known:
            scope = [value for value in scope if value.known]
        if not wanted.sensitive:
            scope = [value for value in scope if not value.sensitive]
        if variable.typed and self.dice.chance(0.3):
            if wanted.kind is Kind.STRING:
                return self.value(Kind.NUMBER, scope)
            if wanted.kind is Kind.SET:
                return self.value(Kind.LIST, scope)
            return Value(CONVERTED[wanted.kind], wanted.kind)
        return self.value(wanted.kind, scope)

    def declare(self, address: str, block: Block, repetition: Repetition, members: list[Value]) -> None:
        """Finishes a resource or call, and lets later items read it."""
        if self.shapes and self.dice.chance(0.1):
            earlier = self.dice.choice(list(self.shapes))
            block.arguments["depends_on"] = f'["{earlier}"]' if self.dice.chance(self.legacy) else f"[{earlier}]"
        self.add("main.tf", block)
        if self.dice.chance(0.12):
            self.add_older_move(address, repetition.shape)

        self.shapes[address] = repetition.shape
        if repetition.shape is Shape.SINGLE:
            self.module.singles[address] = members
        if repetition.count:
            self.module.counts[address] = repetition.count
        self.scope += instances.reads(self.dice, address, repetition.shape, members, self.legacy)

    def add_older_move(self, address: str, shape: Shape) -> None:
        """Adds a move that was applied long ago."""
        prefix = address.partition(".")[0]
        if shape in (Shape.OPTIONAL, Shape.COUNTED) and self.dice.chance(0.3):
            move = {"from": address, "to": f"{address}[0]"}
        else:
            old_name = self.new_name("module" if prefix == "module" else "resource")
            move = {"from": f"{prefix}.{old_name}", "to": address}
        self.add("moved.tf", Block("moved", move))

    def add_output(self, name: str, kind: Kind) -> None:
        # Outputs mostly show resources and calls, which are the later part of the scope.
        value = self.value(kind, self.scope[len(self.scope) // 4 :])
        block = Block(f'output "{name}"')
        self.assign(block, "value", value)
        sensitive = (value.sensitive and self.is_root) or self.dice.chance(0.04)
        if sensitive:
            block.arguments["sensitive"] = "true"
        # Callers may not count on an output, which `depends_on` or a repeated call can leave unknown.
        self.module.outputs.append(Value(f".{name}", kind, known=False, sensitive=sensitive or value.sensitive))
        self.add("outputs.tf", block)
