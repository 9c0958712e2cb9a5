"""Runs Terraform or OpenTofu, with as few and as cheap commands as will do."""

import json
import os
import posixpath
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .survey import Survey, survey
from .tree import Tree, write_tree

LOCK_FILE = ".terraform.lock.hcl"
STATE_FILE = "terraform.tfstate"
APPLY = ["apply", "-auto-approve", "-refresh=false", "-lock=false", "-backup=-"]
PLAN = ["plan", "-refresh=false", "-lock=false"]
# These processes are small and brief. Collecting garbage, idle threads and a key pair for each start of a provider
# would take about half of their time.
THRIFT = {"GOGC": "800", "GOMAXPROCS": "1", "TF_DISABLE_PLUGIN_TLS": "1"}


class TerraformError(Exception):
    """Holds what Terraform said."""


@dataclass
class Tool:
    program: str
    # A folder in which the random provider is installed.
    template: Path

    def run(self, folder: Path, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        command = [self.program, *arguments, "-no-color"]
        return subprocess.run(command, cwd=folder, env=os.environ | THRIFT, capture_output=True, text=True, check=False)

    def install_provider(self) -> None:
        write_tree(self.template, {"main.tf": 'resource "random_pet" "a" {}\n'})
        result = self.run(self.template, ["init"])
        if result.returncode != 0:
            raise TerraformError(result.stderr)
        # Given a hash, every command would read the whole provider to check it.
        lock = self.template / LOCK_FILE
        lock.write_text(re.sub(r"hashes = \[[^]]*\]", "", lock.read_text()))


@dataclass
class Deployment:
    """One repository's state. Terraform gets copies of the files, so that tfmod never sees what it leaves."""

    tool: Tool
    folder: Path
    uses_random: bool
    state: str = ""

    def apply(self, tree: Tree) -> None:
        self.lay_out(tree)
        result = self.tool.run(self.folder, [*APPLY, *var_files(tree)])
        if result.returncode != 0:
            raise TerraformError(result.stderr)
        self.state = (self.folder / STATE_FILE).read_text()

    def objection(self, tree: Tree) -> str | None:
        return self.objection_to_plan(tree) or ("a test fails" if self.test_failure(tree) else None)

    def objection_to_plan(self, tree: Tree) -> str | None:
        """Why the plan of this tree is not empty, in a few words. Moves do not count."""
        self.lay_out(tree)
        result = self.tool.run(self.folder, [*PLAN, *var_files(tree), "-json"])
        messages = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        for message in messages:
            if message["type"] == "diagnostic" and message["diagnostic"]["severity"] == "error":
                return "error: " + str(message["diagnostic"]["summary"]).partition(":")[0]
        # Without its summary, a plan that died would pass for an empty one.
        if result.returncode != 0 or not any(message["type"] == "change_summary" for message in messages):
            return "the plan did not finish"

        actions = {message["change"]["action"] for message in messages if message["type"] == "planned_change"}
        actions -= {"move", "noop"}
        if actions:
            return "plans to " + " and ".join(sorted(actions))
        for message in messages:
            if message["type"] == "outputs" and any(item["action"] != "noop" for item in message["outputs"].values()):
                return "an output changes"
        return None

    def test_failure(self, tree: Tree) -> str | None:
        """What Terraform said, if the tree has tests and they do not pass. They are all in one folder."""
        tests = [path for path in tree if path.endswith(".tftest.hcl")]
        if not tests:
            return None
        self.lay_out(tree)
        folder = f"-test-directory={posixpath.dirname(tests[0]) or 'tests'}"
        result = self.tool.run(self.folder, ["get", folder])
        if result.returncode == 0:
            result = self.tool.run(self.folder, ["test", folder, *var_files(tree)])
        said = (result.stdout + result.stderr).strip()
        # An override whose target is gone is only a warning.
        passed = result.returncode == 0 and "... pass" in said and "Invalid override target" not in said
        return None if passed else said

    def describe(self, tree: Tree) -> str:
        """Terraform's own words for the objection."""
        if not self.objection_to_plan(tree):
            return self.test_failure(tree) or ""
        self.lay_out(tree)
        result = self.tool.run(self.folder, [*PLAN, *var_files(tree), "-compact-warnings"])
        return (result.stderr or result.stdout).strip()

    def lay_out(self, tree: Tree) -> None:
        """Leaves the folder as `init` would, without the cost of running it."""
        if self.folder.parent.exists():
            shutil.rmtree(self.folder.parent)
        manifest = {"Modules": [{"Key": "", "Source": "", "Dir": "."}, *installed_modules(survey(tree), ".", "")]}
        write_tree(self.folder, tree | {".terraform/modules/modules.json": json.dumps(manifest)})
        if self.state:
            (self.folder / STATE_FILE).write_text(self.state)
        if self.uses_random:
            shutil.copy(self.tool.template / LOCK_FILE, self.folder)
            (self.folder / ".terraform/providers").symlink_to(self.tool.template / ".terraform/providers")


def var_files(tree: Tree) -> list[str]:
    """The flags for the value files that Terraform does not load by itself."""
    paths = [path for path in sorted(tree) if path.endswith(".tfvars")]
    return [f"-var-file={path}" for path in paths if path != "terraform.tfvars" and not path.endswith(".auto.tfvars")]


def installed_modules(found: Survey, folder: str, prefix: str) -> list[dict[str, str]]:
    records = []
    for call in found.calls_in(folder):
        key = prefix + call.place.name
        records.append({"Key": key, "Source": call.source, "Dir": call.child})
        records += installed_modules(found, call.child, f"{key}.")
    return records
