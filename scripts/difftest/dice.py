"""Random choices. Nothing may be chosen from a set, whose order differs between runs."""

import random
from collections.abc import Collection
from typing import TypeVar

T = TypeVar("T")

# Few enough that modules and namespaces often share a name. The last four also mean something to Terraform.
NAMES = [
    *["app", "api", "web", "db", "cache", "queue", "jobs", "logs", "edge", "core", "main", "this", "primary", "backup"],
    *["name", "size", "zone", "zones", "tags", "owner", "env", "team", "label", "prefix", "config", "users", "tier"],
    *["target", "from", "type", "input"],
]


class Dice(random.Random):
    def chance(self, share: float) -> bool:
        return self.random() < share

    def weighted(self, weights: dict[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def free_name(self, taken: Collection[str]) -> str:
        name = self.choice(NAMES)
        while name in taken:
            name = f"{self.choice(NAMES)}_{self.choice(NAMES)}"
        return name
