"""Random expressions that are valid by construction.

Each kind of value has a fixed shape, so an index or attribute is valid whatever a caller passes.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from .dice import Dice

LIST_LENGTH = 2
MAP_KEYS = ["green", "blue"]
WORDS = ["west", "east", "ops", "dev", "prod", "red", "ann", "bob", "small", "large"]


class Kind(Enum):
    STRING = auto()
    NUMBER = auto()
    BOOL = auto()
    # LIST_LENGTH strings.
    LIST = auto()
    # At least one string.
    SET = auto()
    # A string for each of MAP_KEYS.
    MAP = auto()
    # A string `name` and a number `size`.
    OBJECT = auto()
    # A whole resource or module with a string `id`.
    HANDLE = auto()
    # Anything else. It can only be stored or exported.
    OPAQUE = auto()


@dataclass(frozen=True)
class Value:
    text: str
    kind: Kind
    # Whether it is surely known before the first apply, as `count` and `for_each` require.
    known: bool = True
    # Whether it may be sensitive, which `for_each` forbids and a root's output must declare.
    sensitive: bool = False
    # The strings of a list, where they are the same for every caller.
    elements: tuple[str, ...] = ()
    # For a whole resource or module, what can be read from it. Their texts are suffixes, such as `.id`.
    members: tuple["Value", ...] = ()


def constant(dice: Dice, kind: Kind) -> Value:
    words = dice.sample(WORDS, LIST_LENGTH)
    strings = "[" + ", ".join(f'"{word}"' for word in words) + "]"
    texts = {
        Kind.STRING: f'"{words[0]}"',
        Kind.NUMBER: str(dice.randint(1, 9)),
        Kind.BOOL: "true" if dice.chance(0.75) else "false",
        Kind.LIST: strings,
        Kind.SET: f"toset({strings})",
        Kind.MAP: f'{{ green = "{words[0]}", blue = "{words[1]}" }}',
        Kind.OBJECT: f'{{ name = "{words[0]}", size = {dice.randint(1, 9)} }}',
        Kind.HANDLE: f'{{ id = "{words[0]}" }}',
        Kind.OPAQUE: "[{ port = 80 }, { port = 443 }]",
    }
    return Value(texts[kind], kind, elements=tuple(words) if kind is Kind.LIST else ())


@dataclass
class Writer:
    """Writes one expression from the values in scope, and notes which it used."""

    dice: Dice
    scope: list[Value]
    # The share of expressions that are spelt as in Terraform 0.11.
    legacy: float
    used: list[Value] = field(default_factory=list)

    def value(self, kind: Kind) -> Value:
        text = self.expression(kind, 2)
        if len(self.used) == 1 and self.used[0].text == text:
            return self.used[0]
        return Value(
            text,
            kind,
            known=all(value.known for value in self.used),
            sensitive=any(value.sensitive for value in self.used),
        )

    def expression(self, kind: Kind, depth: int) -> str:
        in_scope = any(value.kind is kind for value in self.scope)
        if depth == 0 or self.dice.chance(0.55 if in_scope else 0.1):
            return self.reference(kind)
        match kind:
            case Kind.STRING:
                return self.string(depth - 1)
            case Kind.NUMBER:
                return self.number()
            case Kind.BOOL:
                # `==` does not convert, so it shows whether a variable's type did.
                return f'{self.reference(Kind.STRING)} {self.dice.choice(["==", "!="])} "{self.dice.randint(1, 3)}"'
            case Kind.LIST:
                return self.strings(depth - 1)
            case Kind.SET:
                return f"toset({self.expression(Kind.LIST, depth - 1)})"
            case Kind.MAP:
                return self.mapping(depth - 1)
            case Kind.OBJECT:
                name = self.expression(Kind.STRING, depth - 1)
                return f"{{\n  name = {name}\n  size = {self.expression(Kind.NUMBER, depth - 1)}\n}}"
            case Kind.HANDLE | Kind.OPAQUE:
                return self.reference(kind)

    def reference(self, kind: Kind) -> str:
        """A value in scope, or else a constant."""
        candidates = [value for value in self.scope if value.kind is kind]
        value = self.dice.choice(candidates) if candidates else constant(self.dice, kind)
        self.used.append(value)
        return value.text

    def string(self, depth: int) -> str:
        if self.dice.chance(self.legacy):
            return self.legacy_string()
        key = self.dice.choice(MAP_KEYS)
        match self.dice.randrange(11):
            case 0 | 1:
                return f'"${{{self.reference(Kind.STRING)}}}-{self.dice.choice(WORDS)}"'
            case 2:
                return f'"${{{self.expression(Kind.STRING, depth)}}}-${{{self.reference(Kind.NUMBER)}}}"'
            case 3:
                return f"upper({self.expression(Kind.STRING, depth)})"
            case 4:
                return self.joined(depth)
            case 5:
                return f'{self.reference(Kind.BOOL)} ? {self.reference(Kind.STRING)} : "none"'
            case 6:
                return f"{self.reference(Kind.LIST)}[{self.dice.randrange(LIST_LENGTH)}]"
            case 7:
                return f'lookup({self.reference(Kind.MAP)}, "{self.dice.choice([key, "grey"])}", "none")'
            case 8:
                return f"{self.reference(Kind.OBJECT)}.name"
            case 9:
                return f"{self.reference(Kind.HANDLE)}.id"
            case _:
                # This shows the value's type, as a template would not.
                kind = self.dice.choice([Kind.STRING, Kind.NUMBER, Kind.LIST, Kind.MAP])
                return f"jsonencode({self.reference(kind)})"

    def joined(self, depth: int) -> str:
        earlier = len(self.used)
        kind = self.dice.choice([Kind.LIST, Kind.SET])
        collection = self.expression(kind, depth)
        parts = self.used[earlier:]
        # Terraform rejects `join` of a sensitive value whose type is not known yet.
        if any(part.sensitive for part in parts) and not all(part.known for part in parts):
            return f"jsonencode({collection})"
        # It also rejects a set that is made in this module of elements whose types are not known yet.
        if kind is Kind.SET and collection.startswith(("local.", "toset(")) and '"' not in collection:
            collection = f"tolist({collection})"
        return f'join(",", {collection})'

    def legacy_string(self) -> str:
        key = self.dice.choice(MAP_KEYS)
        match self.dice.randrange(12):
            case 0 | 1 | 2:
                return f'"${{{self.reference(Kind.STRING)}}}"'
            case 3 | 4:
                return f'lookup({self.reference(Kind.MAP)}, "{key}")'
            case 5 | 6:
                # The last index wraps around.
                return f"element({self.reference(Kind.LIST)}, {self.dice.choice([0, 0, 1, LIST_LENGTH])})"
            case 7:
                return f"element({self.reference(Kind.LIST)}, {self.reference(Kind.NUMBER)})"
            case 8:
                return f'lookup({self.reference(Kind.HANDLE)}, "id")'
            case 9:
                return f'lookup({self.reference(Kind.MAP)}, {self.secret()} == "" ? "blue" : "{key}")'
            case 10:
                return f'try(lookup({self.reference(Kind.HANDLE)}, "arn"), "none")'
            case _:
                return f"{self.reference(Kind.LIST)}.0"

    def secret(self) -> str:
        """A string that may be sensitive, if there is one. As a key it marks the result of `lookup`."""
        secrets = [value for value in self.scope if value.kind is Kind.STRING and value.sensitive]
        return replace(self, scope=secrets or self.scope, used=self.used).reference(Kind.STRING)

    def number(self) -> str:
        match self.dice.randrange(3):
            case 0:
                return f"{self.reference(Kind.NUMBER)} + 1"
            case 1:
                return f"length({self.reference(self.dice.choice([Kind.LIST, Kind.SET, Kind.MAP]))})"
            case _:
                return f"{self.reference(Kind.OBJECT)}.size"

    def strings(self, depth: int) -> str:
        match self.dice.randrange(5):
            case 0 | 1:
                return "[" + ", ".join(self.expression(Kind.STRING, depth) for _ in range(LIST_LENGTH)) + "]"
            case 2:
                return f'[for item in {self.reference(Kind.LIST)} : "${{item}}-${{{self.reference(Kind.STRING)}}}"]'
            case 3:
                return f"sort({self.reference(Kind.LIST)})"
            case _:
                return f"values({self.reference(Kind.MAP)})"

    def mapping(self, depth: int) -> str:
        match self.dice.randrange(4):
            case 0:
                return f"merge({self.reference(Kind.MAP)}, {{ blue = {self.expression(Kind.STRING, depth)} }})"
            case 1:
                return f"{{ for key, item in {self.reference(Kind.MAP)} : key => upper(item) }}"
            case _:
                return "{ " + ", ".join(f"{key} = {self.expression(Kind.STRING, depth)}" for key in MAP_KEYS) + " }"
