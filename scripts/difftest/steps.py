"""Runs one refactor with tfmod, and judges what can be judged without a plan."""

import json
import shlex
import subprocess
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from .refactors import Refactor, Request
from .tree import Tree, read_tree

TIMEOUT_SECONDS = 60


class Outcome(Enum):
    MADE = "made"
    PARTLY_MADE = "partly"
    REFUSED = "refused"
    NOTHING_TO_DO = "nothing"
    WRONG = "wrong"


@dataclass
class Fault:
    # A few words, the same for faults of one kind.
    summary: str
    # What Terraform or tfmod said.
    words: str


@dataclass
class Step:
    refactor: str
    command: str
    before: Tree
    after: Tree
    # Why tfmod left something undone.
    reasons: list[str] = field(default_factory=list)
    left_something: bool = False
    fault: Fault | None = None

    @property
    def changed(self) -> bool:
        return self.before != self.after

    @property
    def outcome(self) -> Outcome:
        if self.fault:
            return Outcome.WRONG
        if self.left_something:
            return Outcome.PARTLY_MADE if self.changed else Outcome.REFUSED
        return Outcome.MADE if self.changed else Outcome.NOTHING_TO_DO


def run_step(tfmod: Path, folder: Path, refactor: Refactor, request: Request) -> Step:
    before = read_tree(folder)
    step = Step(refactor.name, shlex.join(["tfmod", *request.arguments]), before, after=before)
    command = [str(tfmod), *request.arguments, "--format", "json", "--jobs", "1"]
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        step.fault = Fault("tfmod did not finish", f"It was stopped after {TIMEOUT_SECONDS} seconds.")
        return step

    step.after = read_tree(folder)
    if result.returncode not in (0, 1) or "panicked at" in result.stderr:
        step.fault = Fault(f"tfmod failed with status {result.returncode}", result.stderr)
        return step
    step.left_something = result.returncode == 1
    step.reasons = reasons(result.stdout)
    if step.left_something and step.changed and not refactor.divisible:
        step.fault = Fault("tfmod refused, but changed files", "\n".join(step.reasons))
    return step


def reasons(report: str) -> list[str]:
    found = []
    for repository in json.loads(report)["repositories"]:
        for finding in repository["findings"]:
            if finding["status"] == "held":
                found.append("assumes " + finding["assumes"][0])
            elif finding["status"] == "unfixed":
                found.append(finding["reason"] or finding["message"])
    return found
