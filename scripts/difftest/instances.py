"""The ways to repeat a resource or call, and the ways to read what is repeated."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from .dice import Dice
from .expressions import LIST_LENGTH, MAP_KEYS, Kind, Value


class Shape(Enum):
    SINGLE = auto()
    # `count` is 0 or 1.
    OPTIONAL = auto()
    # `count` is LIST_LENGTH.
    COUNTED = auto()
    # `for_each` has MAP_KEYS.
    MAPPED = auto()
    # `for_each` has keys that the generator does not know.
    KEYED = auto()


@dataclass(frozen=True)
class Count:
    """What the author of a block with `count` knows, and needs in order to ask for `for_each`."""

    size: int
    # The strings of the list that it counts, if they are known.
    elements: tuple[str, ...] = ()
    # Whether that list is a local constant, so that no keys need be given.
    constant: bool = False


@dataclass
class Repetition:
    shape: Shape
    arguments: dict[str, str] = field(default_factory=dict)
    # What only the block itself can read, such as `each.key`.
    scope: list[Value] = field(default_factory=list)
    count: Count | None = None


def counted_by_number() -> Repetition:
    scope = [Value("count.index", Kind.NUMBER), Value('"node-${count.index}"', Kind.STRING)]
    return Repetition(Shape.COUNTED, {"count": str(LIST_LENGTH)}, scope, Count(LIST_LENGTH))


def counted_by_list(dice: Dice, items: Value, legacy: float) -> Repetition:
    item = f"element({items.text}, count.index)" if dice.chance(legacy) else f"{items.text}[count.index]"
    scope = [Value(item, Kind.STRING)]
    if dice.chance(0.3):
        scope.append(Value("count.index", Kind.NUMBER))
    count = Count(LIST_LENGTH, items.elements, constant=bool(items.elements) and items.text.startswith("local."))
    return Repetition(Shape.COUNTED, {"count": f"length({items.text})"}, scope, count)


def optional(switch: Value) -> Repetition:
    condition = switch.text if switch.kind is Kind.BOOL else f'{switch.text} != ""'
    return Repetition(Shape.OPTIONAL, {"count": f"{condition} ? 1 : 0"}, count=Count(1))


def for_each(collection: Value) -> Repetition:
    shape = Shape.MAPPED if collection.kind is Kind.MAP else Shape.KEYED
    scope = [Value("each.key", Kind.STRING), Value("each.value", Kind.STRING)]
    return Repetition(shape, {"for_each": collection.text}, scope)


def reads(dice: Dice, address: str, shape: Shape, members: list[Value], legacy: float) -> list[Value]:
    """Some ways to read the resource or call at `address`."""
    sensitive = any(member.sensitive for member in members)
    whole = Value(address, Kind.OPAQUE, known=False, sensitive=sensitive)
    values = []

    instance = one_instance(dice, address, shape, legacy)
    if instance:
        values += [replace(member, text=instance + member.text) for member in members]
        # Most modules are only ever read through their outputs.
        if not address.startswith("module.") or dice.chance(0.5):
            has_id = any(member.text == ".id" for member in members)
            kind = Kind.HANDLE if has_id else Kind.OPAQUE
            values.append(replace(whole, text=instance, kind=kind, members=tuple(members)))
    if shape is Shape.SINGLE:
        return values

    if dice.chance(0.3):
        values.append(whole)
    values.append(replace(whole, text=f"length({address})", kind=Kind.NUMBER))
    for member in members:
        if member.kind is Kind.STRING:
            gathered = across_instances(dice, address, shape, member.text, legacy)
            values.append(replace(gathered, known=False, sensitive=sensitive))
    return values


def one_instance(dice: Dice, address: str, shape: Shape, legacy: float) -> str | None:
    match shape:
        case Shape.SINGLE:
            return address
        case Shape.COUNTED:
            index = dice.randrange(LIST_LENGTH)
            return f"{address}.{index}" if dice.chance(legacy) else f"{address}[{index}]"
        case Shape.MAPPED:
            return f'{address}["{dice.choice(MAP_KEYS)}"]'
        case Shape.OPTIONAL | Shape.KEYED:
            return None


def across_instances(dice: Dice, address: str, shape: Shape, member: str, legacy: float) -> Value:
    # An index after `.*` would join the splat, so the old spelling is only used inside a call.
    splat = f"{address}.*{member}" if dice.chance(legacy) else f"{address}[*]{member}"
    loop = f"[for item in {address} : item{member}]"
    match shape:
        case Shape.COUNTED:
            choices = [
                Value(f"({address}[*]{member})", Kind.LIST),
                Value(f"tolist({splat})", Kind.LIST),
                Value(loop, Kind.LIST),
                Value(f'join(",", {splat})', Kind.STRING),
                Value(f"element({splat}, 0)", Kind.STRING),
                Value(splat, Kind.OPAQUE),
                Value(f"{{ for index, item in {address} : index => item{member} }}", Kind.OPAQUE),
            ]
        case Shape.OPTIONAL:
            choices = [
                Value(f'try({address}[0]{member}, "none")', Kind.STRING),
                Value(f'join("", {splat})', Kind.STRING),
                Value(f'element(concat({splat}, [""]), 0)', Kind.STRING),
                Value(f"one({splat})", Kind.OPAQUE),
            ]
        case Shape.MAPPED:
            choices = [
                Value(f"{{ for key, item in {address} : key => item{member} }}", Kind.MAP),
                Value(f"(values({address})[*]{member})", Kind.LIST),
                Value(loop, Kind.LIST),
            ]
        case _:
            choices = [Value(f"toset({loop})", Kind.SET), Value(f'join(",", keys({address}))', Kind.STRING)]
    return dice.choice(choices)
