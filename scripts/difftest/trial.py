"""One seed: generate, apply, refactor, plan."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .dice import Dice
from .keys import KEY_REFACTORS
from .refactors import REFACTORS, Situation
from .repository import Repository, generate
from .restructuring import RESTRUCTURINGS
from .steps import Fault, Step, run_step
from .survey import survey
from .terraform import STATE_FILE, Deployment, TerraformError, Tool
from .tree import ROOT, write_repository

ALL_REFACTORS = REFACTORS + KEY_REFACTORS + RESTRUCTURINGS


@dataclass
class Trial:
    seed: int
    # They end with the first that is at fault, if any is.
    steps: list[Step] = field(default_factory=list)
    # What is wrong with the generated repository itself. This is the generator's fault, not tfmod's.
    rejection: str | None = None

    @property
    def fault(self) -> Fault | None:
        return self.steps[-1].fault if self.steps else None


def run_trial(tfmod: Path, tool: Tool, keep: Path | None, seed: int) -> Trial:
    repository = generate(seed)
    trial = Trial(seed)
    with tempfile.TemporaryDirectory() as scratch:
        deployment = Deployment(tool, Path(scratch, "deployment", ROOT), repository.uses_random)
        try:
            deployment.apply(repository.tree)
            steps = run_series(tfmod, Path(scratch, "repository", ROOT), repository, seed)
            trial.steps = judge(deployment, steps)
        except TerraformError as error:
            trial.rejection = str(error)
    if keep:
        keep_files(keep / f"seed-{seed}", repository, trial, deployment.state)
    return trial


def run_series(tfmod: Path, folder: Path, repository: Repository, seed: int) -> list[Step]:
    write_repository(folder, repository.tree)
    dice = Dice(f"refactors {seed}")
    situation = Situation(dice, survey(repository.tree), dict(repository.counts))
    length = dice.randint(3, 6)
    steps: list[Step] = []
    while len(steps) < length:
        refactor = dice.weighted({refactor: refactor.weight for refactor in ALL_REFACTORS})
        request = refactor.propose(situation)
        if request is None:
            continue
        step = run_step(tfmod, folder, refactor, request)
        steps.append(step)
        if step.fault:
            break
        if step.changed:
            situation.record(request)
            situation.survey = survey(step.after)
            situation.forget_what_is_gone()
    return steps


def judge(deployment: Deployment, steps: list[Step]) -> list[Step]:
    """Plans and tests once, after the last edit. Only if that fails does it try each, to find the first at fault."""
    edits = [step for step in steps if step.changed and not step.fault]
    if not edits or not deployment.objection(edits[-1].after):
        return steps

    original = steps[0].before
    if deployment.objection(original):
        raise TerraformError("The plan or a test fails before any refactor.\n" + deployment.describe(original))
    for index, step in enumerate(steps):
        objection = deployment.objection(step.after) if step.changed else None
        if objection:
            step.fault = Fault(objection, deployment.describe(step.after))
            return steps[: index + 1]
    raise TerraformError("The same files gave two different plans.")


def keep_files(folder: Path, repository: Repository, trial: Trial, state: str) -> None:
    """Writes the generated repository as `0`, and the files after each step as `1`, `2` and so on."""
    if folder.exists():
        shutil.rmtree(folder)
    trees = [repository.tree, *(step.after for step in trial.steps)]
    for number, tree in enumerate(trees):
        write_repository(folder / str(number) / ROOT, tree | {STATE_FILE: state})
    (folder / "commands").write_text("".join(f"{step.command}\n" for step in trial.steps))
