"""Requests that move several blocks, or a whole folder, at once."""

import posixpath

from .refactors import CARELESS, Refactor, Request, Situation, routes
from .survey import Place


def some_blocks(situation: Situation, folder: str, leave_out: list[str]) -> list[Place]:
    """One to three resources and calls of a module."""
    survey = situation.survey
    places = [place for place in survey.places if place.folder == folder and place.sort in ("resource", "module")]
    places = [place for place in places if place.address not in leave_out]
    if not situation.dice.chance(CARELESS):
        places = [place for place in places if place not in survey.tied + survey.overridden]
    return situation.dice.sample(places, min(len(places), situation.dice.randint(1, 3)))


def is_free_in(situation: Situation, folder: str, place: Place) -> bool:
    return place.name not in situation.survey.taken_names(folder, place.prefix)


def folders(situation: Situation) -> list[str]:
    return sorted({place.folder for place in situation.survey.places})


def to_file(situation: Situation) -> Request | None:
    folder = situation.dice.choice(folders(situation))
    places = [place for place in situation.survey.places if place.folder == folder]
    addresses = [place.address for place in situation.dice.sample(places, min(len(places), 3))]
    return Request(["move", *addresses, "--to", situation.dice.choice(["main.tf", "other.tf"]), "--in", folder])


def into_module(situation: Situation) -> Request | None:
    candidates = routes(situation.survey)
    if not candidates:
        return None
    route = situation.dice.choice(candidates)
    first_call = ".".join(route.address.split(".")[:2])
    places = some_blocks(situation, route.parent, [first_call])
    addresses = [place.address for place in places if is_free_in(situation, route.child, place)]
    return Request(["move", *addresses, "--to", route.address, "--in", route.parent]) if addresses else None


def out_of_module(situation: Situation) -> Request | None:
    candidates = routes(situation.survey)
    if not candidates:
        return None
    route = situation.dice.choice(candidates)
    places = [place for place in some_blocks(situation, route.child, []) if is_free_in(situation, route.parent, place)]
    addresses = [f"{route.address}.{place.address}" for place in places]
    return Request(["move", *addresses, "--to", ".", "--in", route.parent]) if addresses else None


def extract(situation: Situation) -> Request | None:
    folder = situation.dice.choice(folders(situation))
    addresses = [place.address for place in some_blocks(situation, folder, [])]
    taken = situation.survey.taken_names(folder, "module") + [posixpath.basename(other) for other in folders(situation)]
    return Request(["extract", situation.dice.free_name(taken), *addresses, "--in", folder]) if addresses else None


def inline(situation: Situation) -> Request | None:
    careless = situation.dice.chance(CARELESS)
    survey = situation.survey
    with_overrides = {place.folder for place in survey.overridden}
    plain = [call for call in survey.calls if not call.repeated and call.child not in with_overrides]
    places = [
        call.place for call in (survey.calls if careless else plain) if careless or call.place not in survey.overridden
    ]
    if not places:
        return None
    call = situation.pick(places)
    return Request(["inline", call.address, "--in", call.folder])


def move_folder(situation: Situation) -> Request | None:
    children = sorted({call.child for call in situation.survey.calls if call.child in folders(situation)})
    if not children:
        return None
    name = situation.dice.free_name([part for folder in folders(situation) for part in folder.split("/")])
    place = situation.dice.choice(["library", "library/shared"])
    return Request(["move", situation.dice.choice(children), "--to", f"{place}/{name}"])


RESTRUCTURINGS = [
    Refactor("move to a file", 1, to_file),
    Refactor("move a set into child", 2.5, into_module),
    Refactor("move a set out of child", 2.5, out_of_module),
    Refactor("extract", 3.5, extract),
    Refactor("inline", 3.5, inline),
    Refactor("move a folder", 1, move_folder),
]
