"""Prints faults as they are found, and the tally at the end."""

import re
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .steps import Outcome
from .tree import diff
from .trial import ALL_REFACTORS, Trial

LEAST_SHARE_MADE = 0.9
# With fewer refactors, chance alone moves the share by more than a point or two.
ENOUGH_TO_JUDGE = 500
REASONS_SHOWN = 15
SEEDS_SHOWN = 5


def print_section(title: str, text: str) -> None:
    print(f"  {title}:")
    print(textwrap.indent(text.strip("\n"), "    "), flush=True)


def print_trouble(trial: Trial) -> None:
    if trial.rejection is not None:
        print(f"seed {trial.seed}: the generated repository is at fault")
        print_section("Said", trial.rejection)
    elif trial.fault:
        last = trial.steps[-1]
        print(f"seed {trial.seed}: {last.refactor}: {trial.fault.summary}")
        print_section("Commands", "\n".join(f"{step.command}  # {step.outcome.value}" for step in trial.steps))
        if last.changed:
            print_section("Diff of the last", diff(last.before, last.after))
        print_section("Said", trial.fault.words)


def without_names(reason: str) -> str:
    """Makes reasons equal that differ only in what they are about."""
    return re.sub(r"[\w/-]+(\.[\w-]+|\[[^]]*\])+(:\d+)*|modules/\w+", "_", reason)


@dataclass
class Tally:
    seeds: int = 0
    # By refactor.
    outcomes: dict[str, Counter[Outcome]] = field(default_factory=lambda: defaultdict(Counter))
    # Seeds, by what happened in them.
    refusals: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    rejected: list[int] = field(default_factory=list)

    def add(self, trial: Trial) -> None:
        self.seeds += 1
        if trial.rejection is not None:
            self.rejected.append(trial.seed)
        for step in trial.steps:
            self.outcomes[step.refactor][step.outcome] += 1
            if step.fault:
                self.faults[f"{step.refactor}: {step.fault.summary}"].append(trial.seed)
            for reason in sorted({without_names(reason) for reason in step.reasons}):
                self.refusals[reason].append(trial.seed)

    @property
    def total(self) -> Counter[Outcome]:
        return sum(self.outcomes.values(), Counter())

    @property
    def made(self) -> int:
        return self.total[Outcome.MADE] + self.total[Outcome.PARTLY_MADE]

    @property
    def asked(self) -> int:
        return self.total.total() - self.total[Outcome.NOTHING_TO_DO]

    @property
    def too_few_made(self) -> bool:
        return self.asked >= ENOUGH_TO_JUDGE and self.made < LEAST_SHARE_MADE * self.asked

    @property
    def passed(self) -> bool:
        return not (self.faults or self.rejected or self.too_few_made)


def print_row(name: str, counts: Counter[Outcome]) -> None:
    print(f"{name:<24}" + "".join(f"{counts[outcome]:>9}" for outcome in Outcome))


def print_commonest(title: str, seeds_by_text: dict[str, list[int]], limit: int | None) -> None:
    if not seeds_by_text:
        return
    print(f"\n{title}:")
    for text in sorted(seeds_by_text, key=lambda text: -len(seeds_by_text[text]))[:limit]:
        seeds = seeds_by_text[text]
        print(f"{len(seeds):>6}  {text} (seeds {', '.join(map(str, sorted(set(seeds))[:SEEDS_SHOWN]))})")


def print_tally(tally: Tally) -> None:
    print(f"{'':<24}" + "".join(f"{outcome.value:>9}" for outcome in Outcome))
    for refactor in ALL_REFACTORS:
        print_row(refactor.name, tally.outcomes[refactor.name])
    print_row("total", tally.total)
    print_commonest("Commonest reasons for refusing", tally.refusals, REASONS_SHOWN)
    print_commonest("Wrong edits", tally.faults, None)

    print(f"\nSeeds: {tally.seeds}. Wrong edits: {tally.total[Outcome.WRONG]}.", end=" ")
    print(f"Refactors made: {tally.made} of {tally.asked} ({tally.made / max(tally.asked, 1):.1%}).")
    if tally.too_few_made:
        print(f"At least {LEAST_SHARE_MADE:.0%} must be made.")
    if tally.rejected:
        print(f"The generated repository is at fault in seeds {', '.join(map(str, tally.rejected))}.")
