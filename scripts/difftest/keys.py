"""Requests about instances and inputs: keys, `terraform/merge`, `terraform/add-count` and `terraform/expose`."""

import itertools
import re

from .expressions import MAP_KEYS
from .refactors import CARELESS, Refactor, Request, Situation
from .survey import ARGUMENT, Place, Survey

# Some sort before, between and after the generator's keys, and one is no identifier.
NEW_KEYS = ["amber", "cyan", "teal", "eu west.1"]


def arguments(survey: Survey, place: Place) -> dict[str, str]:
    return dict(ARGUMENT.findall(survey.bodies[place]))


def blocks(survey: Survey) -> list[Place]:
    return [place for place in survey.places if place.sort in ("resource", "module")]


def singles(survey: Survey) -> list[Place]:
    return [place for place in blocks(survey) if not {"count", "for_each"} & arguments(survey, place).keys()]


def written_keys(survey: Survey, place: Place) -> list[str]:
    """The keys that a user can read off the block's `for_each`."""
    for_each = arguments(survey, place).get("for_each", "")
    if for_each == "{":
        return re.findall(r"^    (\w+) *= \{", survey.bodies[place].partition("\n  }")[0], re.MULTILINE)
    if for_each.startswith('toset(["'):
        return re.findall(r'"([^"$]+)"', for_each.partition("]")[0])
    if swapped := re.search(r'\? "([^"]+)" : key\) => value }$', for_each):
        return [swapped[1]]
    if for_each.startswith("{ ") and not for_each.startswith("{ for "):
        return [key for key in MAP_KEYS + NEW_KEYS if re.search(rf'[{{,] "?{key}"? =', for_each)]
    variable = Place(place.folder, for_each)
    is_map = variable in survey.bodies and arguments(survey, variable).get("type") == "map(string)"
    return MAP_KEYS if is_map else []


def kind(survey: Survey, place: Place) -> tuple[str, str, str]:
    """What blocks must share to be instances of one."""
    return place.folder, place.prefix, arguments(survey, place).get("source", "")


def are_independent(survey: Survey, places: list[Place]) -> bool:
    """As far as a glance at the blocks tells."""
    pairs = itertools.permutations(places, 2)
    return not any(re.search(rf"{re.escape(one.address)}\b", survey.bodies[other]) for one, other in pairs)


def fits(survey: Survey, single: Place, host: Place) -> bool:
    """Whether the host's `for_each` is written out and takes any value, or has a place for each that differs."""
    own, shared = arguments(survey, single), arguments(survey, host)
    for_each = shared.pop("for_each")
    if has_settings(survey, single) or has_settings(survey, host):
        return False
    if for_each == "{" or (for_each.startswith('toset(["') and "each." not in survey.bodies[host]):
        return True
    return own.keys() == shared.keys() and all(shared[name] in (own[name], "each.value") for name in own)


def has_settings(survey: Survey, place: Place) -> bool:
    """Whether a block has settings that must be the same for all instances."""
    return bool(re.search("lifecycle|provisioner", survey.bodies[place]))


def rename_key(situation: Situation) -> Request | None:
    survey, dice = situation.survey, situation.dice
    places = [place for place in blocks(survey) if written_keys(survey, place)]
    if not places:
        return None
    place = situation.pick(places)
    keys = written_keys(survey, place)
    new = dice.choice([key for key in NEW_KEYS + MAP_KEYS[:1] if key not in keys])
    return Request(["rename", f'{place.address}["{dice.choice(keys)}"]', f'{place.address}["{new}"]', place.folder])


def into_new_for_each(situation: Situation) -> Request | None:
    survey, dice = situation.survey, situation.dice
    if not singles(survey):
        return None
    old = situation.pick(singles(survey))
    new = old if dice.chance(0.5) else old.named(dice.free_name(survey.taken_names(old.folder, old.prefix)))
    return Request(["rename", old.address, f'{new.address}["{dice.choice(NEW_KEYS)}"]', old.folder])


def into_existing_for_each(situation: Situation) -> Request | None:
    survey, dice = situation.survey, situation.dice
    is_careless = dice.chance(CARELESS)
    pairs = []
    for old, host in itertools.product(singles(survey), blocks(survey)):
        is_alike = "for_each" in arguments(survey, host) and kind(survey, old) == kind(survey, host)
        if is_alike and are_independent(survey, [old, host]):
            pairs += [(old, host)] if is_careless or fits(survey, old, host) else []
    if not pairs:
        return None
    old, host = dice.choice(pairs)
    return Request(["rename", old.address, f'{host.address}["{old.name}"]', old.folder])


def merge(situation: Situation) -> Request | None:
    survey, dice = situation.survey, situation.dice
    places = singles(survey)
    if not dice.chance(CARELESS):
        places = [place for place in places if not has_settings(survey, place)]
    groups = [
        list(group)
        for size in (2, 3)
        for group in itertools.combinations(places, size)
        if len({kind(survey, place) for place in group}) == 1 and are_independent(survey, list(group))
    ]
    if not groups:
        return None
    group = dice.choice(groups)
    dice.shuffle(group)
    first = group[0]
    name = group[-1].name if dice.chance(0.2) else dice.free_name(survey.taken_names(first.folder, first.prefix))
    addresses = ",".join(place.address for place in group)
    return codemod("merge", first.folder, addresses=addresses, name=name)


def add_count(situation: Situation) -> Request | None:
    """The condition is true, so that the plan must stay empty."""
    survey, dice = situation.survey, situation.dice
    places = [place for place in singles(survey) if place not in survey.tied]
    if not places:
        return None
    place = situation.pick(places)
    conditions = ['terraform.workspace != "off" || true']
    if place.folder == ".":
        for other in survey.places:
            if other.folder == "." and other.sort == "var" and arguments(survey, other).get("type") == "string":
                conditions.append(f'{other.address} != "off"')
    return codemod("add-count", place.folder, address=place.address, when=dice.choice(conditions))


def expose(situation: Situation) -> Request | None:
    survey, dice = situation.survey, situation.dice
    if not survey.calls:
        return None
    route = [dice.choice(survey.calls)]
    while survey.calls_in(route[-1].child) and dice.chance(0.7):
        route.append(dice.choice(survey.calls_in(route[-1].child)))
    variables = [place for place in survey.places if place.folder == route[-1].child and place.sort == "var"]
    if not variables:
        return None
    address = ".".join([*(call.place.address for call in route), dice.choice(variables).address])
    return codemod("expose", route[0].place.folder, address=address)


def codemod(codemod_name: str, folder: str, **parameters: str) -> Request:
    settings = [word for key, value in parameters.items() for word in ("--set", f"{key}={value}")]
    return Request(["apply", "-c", f"terraform/{codemod_name}", *settings, folder])


KEY_REFACTORS = [
    Refactor("rename key", 3, rename_key),
    Refactor("into a new for_each", 1, into_new_for_each),
    Refactor("into an old for_each", 4, into_existing_for_each),
    Refactor("merge", 3, merge),
    Refactor("add count", 2, add_count),
    Refactor("expose", 2, expose),
]
