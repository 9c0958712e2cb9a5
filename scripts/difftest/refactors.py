"""The refactors to ask for. To add one, write a function that proposes it and give it a row in REFACTORS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from .dice import Dice
from .instances import Count
from .survey import Call, Place, Survey

# How often a request ignores something that a careful user would have seen. tfmod may well have to refuse these.
CARELESS = 0.04


@dataclass(frozen=True)
class Move:
    old: Place
    new: Place


@dataclass
class Request:
    arguments: list[str]
    # What changes its address if the refactor is made.
    move: Move | None = None
    # What loses its `count` if the refactor is made.
    rekeyed: Place | None = None


@dataclass
class Situation:
    """What a user knows when choosing the next refactor."""

    dice: Dice
    survey: Survey
    counts: dict[Place, Count]
    moves: list[Move] = field(default_factory=list)

    def record(self, request: Request) -> None:
        """Takes note of a refactor that was made."""
        if request.rekeyed:
            del self.counts[request.rekeyed]
        if request.move:
            self.moves.append(request.move)
            if request.move.old in self.counts:
                self.counts[request.move.new] = self.counts.pop(request.move.old)

    def forget_what_is_gone(self) -> None:
        self.counts = {place: count for place, count in self.counts.items() if place in self.survey.places}

    def pick(self, places: list[Place]) -> Place:
        """Favours what was just changed, as refactors that build on each other go wrong most."""
        recent = [move.new for move in self.moves if move.new in places]
        return self.dice.choice(recent if recent and self.dice.chance(0.4) else places)


def rename_request(old: Place, new: Place) -> Request:
    return Request(["rename", old.address, new.address, old.folder], Move(old, new))


def rename(sort: str, situation: Situation) -> Request | None:
    survey = situation.survey
    places = [place for place in survey.places if place.sort == sort]
    if sort == "output":
        # A root's outputs are what the plan is judged by.
        places = [place for place in places if place.folder != "."]
    if not places:
        return None
    old = situation.pick(places)
    retired = [place for place in survey.retired if place == old.named(place.name) and place not in survey.places]
    if retired and situation.dice.chance(CARELESS):
        return rename_request(old, situation.dice.choice(retired))
    return rename_request(old, old.named(situation.dice.free_name(survey.taken_names(old.folder, old.prefix))))


def rename_back(situation: Situation) -> Request | None:
    places = situation.survey.places
    for move in reversed(situation.moves):
        if move.old.folder == move.new.folder and move.new in places and move.old not in places:
            return rename_request(move.new, move.old)
    return None


def reuse_name(situation: Situation) -> Request | None:
    """Gives a name just freed to something else. A resource's or call's stays taken by its `moved` block."""
    places = situation.survey.places
    for move in reversed(situation.moves):
        if move.old.sort in ("var", "local", "output") and move.old not in places:
            others = [place for place in places if place != move.new and place.named(move.old.name) == move.old]
            if others:
                return rename_request(situation.dice.choice(others), move.old)
    return None


@dataclass
class Route:
    """The way from a module down to one that has a single instance for each of its own."""

    parent: str
    child: str
    # Such as `module.app.module.db`.
    address: str


def routes(survey: Survey) -> list[Route]:
    def is_sole(call: Call) -> bool:
        return not call.repeated and sum(other.child == call.child for other in survey.calls) == 1

    found = []
    for call in filter(is_sole, survey.calls):
        found.append(Route(call.place.folder, call.child, call.place.address))
        for inner in filter(is_sole, survey.calls_in(call.child)):
            found.append(Route(call.place.folder, inner.child, f"{call.place.address}.{inner.place.address}"))
    return found


def choose_move(situation: Situation, source: str, destination: str) -> Move | None:
    survey = situation.survey
    resources = [place for place in survey.places if place.folder == source and place.sort == "resource"]
    if not situation.dice.chance(CARELESS):
        resources = [place for place in resources if place not in survey.tied]
    if not resources:
        return None
    old = situation.pick(resources)
    new = Place(destination, old.address)
    goes_back = Move(new, old) in situation.moves and new not in survey.places
    taken = survey.taken_names(destination, old.prefix)
    if not goes_back and (old.name in taken or situation.dice.chance(0.2)):
        new = new.named(situation.dice.free_name(taken))
    return Move(old, new)


def move_into_child(situation: Situation) -> Request | None:
    candidates = routes(situation.survey)
    if not candidates:
        return None
    route = situation.dice.choice(candidates)
    move = choose_move(situation, route.parent, route.child)
    if move is None:
        return None
    return Request(["rename", move.old.address, f"{route.address}.{move.new.address}", route.parent], move)


def move_out_of_child(situation: Situation) -> Request | None:
    candidates = routes(situation.survey)
    if not candidates:
        return None
    route = situation.dice.choice(candidates)
    move = choose_move(situation, route.child, route.parent)
    if move is None:
        return None
    return Request(["rename", f"{route.address}.{move.old.address}", move.new.address, route.parent], move)


def rekey_request(place: Place, keys: list[str]) -> Request:
    arguments = ["apply", "-c", "terraform/count-to-for-each", "--set", f"address={place.address}"]
    if keys:
        arguments += ["--set", f"keys={','.join(keys)}"]
    return Request([*arguments, place.folder], rekeyed=place)


def rekey_with_keys(situation: Situation) -> Request | None:
    if not situation.counts:
        return None
    place = situation.pick(list(situation.counts))
    count = situation.counts[place]
    if count.elements and situation.dice.chance(0.5):
        return rekey_request(place, list(count.elements))
    return rekey_request(place, situation.dice.sample(["one", "two", "left", "right"], count.size))


def rekey_without_keys(situation: Situation) -> Request | None:
    careless = situation.dice.chance(CARELESS)
    places = [place for place, count in situation.counts.items() if count.constant or (careless and count.elements)]
    if not places:
        return None
    return rekey_request(situation.pick(places), [])


def modernize(situation: Situation) -> Request:
    return Request(["apply", "-c", "modernize"])


@dataclass(frozen=True)
class Refactor:
    name: str
    weight: float
    # Gives None where the repository offers no occasion.
    propose: Callable[[Situation], Request | None]
    # Whether it is many separate fixes, of which some may be made while others are held.
    divisible: bool = False


REFACTORS = [
    Refactor("rename resource", 2, partial(rename, "resource")),
    Refactor("rename call", 1.5, partial(rename, "module")),
    Refactor("rename variable", 2, partial(rename, "var")),
    Refactor("rename local", 1, partial(rename, "local")),
    Refactor("rename output", 2, partial(rename, "output")),
    Refactor("rename back", 1.5, rename_back),
    Refactor("reuse a name", 1.5, reuse_name),
    Refactor("move into child", 3, move_into_child),
    Refactor("move out of child", 3, move_out_of_child),
    Refactor("for_each, keys given", 2, rekey_with_keys),
    Refactor("for_each, no keys", 2, rekey_without_keys),
    Refactor("modernize", 1.5, modernize, divisible=True),
]
