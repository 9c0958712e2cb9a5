"""Lists what a tree declares, without asking tfmod.

This is no parser. It relies on the layout that the generator writes and tfmod keeps: a top-level block starts and ends
in the first column, and its own arguments are indented by two spaces.
"""

import posixpath
import re
from dataclasses import dataclass, field

from .tree import Tree

BLOCK = re.compile(r'^(?P<type>\w+)(?P<labels>(?: "[^"\n]*")*) \{(?P<body>[^\n]*\}$|.*?^\})', re.MULTILINE | re.DOTALL)
ARGUMENT = re.compile(r"^  ([\w-]+) *= *(.*)", re.MULTILINE)
PREFIXES = {"variable": "var", "output": "output", "module": "module"}


@dataclass(frozen=True)
class Place:
    folder: str
    # Such as `var.size` or `terraform_data.web`.
    address: str

    @property
    def prefix(self) -> str:
        return self.address.partition(".")[0]

    @property
    def name(self) -> str:
        return self.address.partition(".")[2]

    @property
    def sort(self) -> str:
        """`var`, `local`, `output`, `module` or `resource`."""
        return self.prefix if self.prefix in ("var", "local", "output", "module") else "resource"

    def named(self, name: str) -> "Place":
        return Place(self.folder, f"{self.prefix}.{name}")


@dataclass
class Call:
    place: Place
    source: str
    # The folder of the module that it calls.
    child: str
    repeated: bool


@dataclass
class Survey:
    places: list[Place] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # The addresses that `moved` blocks lead away from. Terraform lets nothing else take them.
    retired: list[Place] = field(default_factory=list)
    # The resources at either end of a `replace_triggered_by`, which cannot cross a module's border.
    tied: list[Place] = field(default_factory=list)

    # The text between the braces of each resource, call and variable.
    bodies: dict[Place, str] = field(default_factory=dict)
    # What an override file changes. It must be merged by hand before it leaves its module.
    overridden: list[Place] = field(default_factory=list)

    def calls_in(self, folder: str) -> list[Call]:
        return [call for call in self.calls if call.place.folder == folder]

    def taken_names(self, folder: str, prefix: str) -> list[str]:
        return [place.name for place in self.places + self.retired if (place.folder, place.prefix) == (folder, prefix)]


def survey(tree: Tree) -> Survey:
    found = Survey()
    overrides = Survey()
    for path in sorted(tree):
        # An override file declares nothing of its own.
        holder = overrides if path.endswith("override.tf") else found
        if path.endswith(".tf"):
            for block in BLOCK.finditer(tree[path]):
                add_block(holder, posixpath.dirname(path) or ".", block)
    found.overridden = overrides.places
    for origin in list(found.retired):
        found.retired += retired_in_children(found, origin)
    found.retired = [Place(place.folder, ".".join(place.address.split(".")[:2])) for place in found.retired]
    return found


def add_block(found: Survey, folder: str, block: re.Match[str]) -> None:
    labels = re.findall(r'"([^"]*)"', block["labels"])
    arguments = dict(ARGUMENT.findall(block["body"]))
    match block["type"]:
        case "locals":
            found.places += [Place(folder, f"local.{name}") for name in arguments]
        case "moved":
            address = re.sub(r"\[[^]]*\]", "", arguments["from"]).split()[0]
            found.retired.append(Place(folder, address))
        case "resource":
            place = Place(folder, ".".join(labels))
            found.places.append(place)
            found.bodies[place] = block["body"]
            for trigger in re.findall(r"replace_triggered_by *= \[(\w+\.\w+)", block["body"]):
                found.tied += [place, Place(folder, trigger)]
        case "variable" | "output" | "module":
            place = Place(folder, f"{PREFIXES[block['type']]}.{labels[0]}")
            found.places.append(place)
            found.bodies[place] = block["body"]
            if block["type"] == "module" and "source" in arguments:
                source = arguments["source"].split('"')[1]
                child = posixpath.normpath(posixpath.join(folder, source))
                repeated = "count" in arguments or "for_each" in arguments
                found.calls.append(Call(place, source, child, repeated))


def retired_in_children(found: Survey, origin: Place) -> list[Place]:
    """A move from `module.app.random_pet.a` also retires `random_pet.a` in the module that `app` calls."""
    for call in found.calls_in(origin.folder):
        if origin.address.startswith(f"{call.place.address}."):
            inner = Place(call.child, origin.address.removeprefix(f"{call.place.address}."))
            return [inner, *retired_in_children(found, inner)]
    return []
