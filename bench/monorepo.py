#!/usr/bin/env python3
"""Writes a Terraform monorepo to measure with. The same seed and size give the same bytes.

Teams own services, and each service has a root module for each environment. As in a real repository,
most files hold nothing for a given codemod: pitfalls and old syntax turn up in a few per cent of roots.
"""

import argparse
import itertools
from pathlib import Path
from random import Random

# The module that most roots pin, and a version newer than any of their pins.
PINNED_MODULE = "github.com/example/terraform-queue"
NEXT_VERSION = "5.2.0"

TEAMS = ["accounts", "catalogue", "checkout", "data", "identity", "logistics", "mobile", "search", "support", "web"]
NOUNS = ["api", "audit", "billing", "events", "export", "gateway", "ledger", "mailer", "portal", "worker"]
ENVIRONMENTS = ["dev", "staging", "prod"]
REGIONS = ["eu-west-1", "eu-west-2", "us-east-2", "ap-southeast-2"]
PINS = ["4.11.0", "5.0.0", "5.1.2", "5.1.2", "5.1.2"]

# File contents by path.
Files = dict[str, str]


def block(header: str, *nested: str, **attributes: object) -> str:
    """A block as `terraform fmt` writes it. Values are HCL source, on one line."""
    parts = [assignments(**attributes), *nested]
    lines = "\n".join(part for part in parts if part).splitlines()
    return "".join([f"{header} {{\n", *(f"  {line}\n" if line else "\n" for line in lines), "}\n"])


def assignments(**attributes: object) -> str:
    width = max(map(len, attributes), default=0)
    return "".join(f"{key:<{width}} = {value}\n" for key, value in attributes.items())


def quote(text: str) -> str:
    return f'"{text}"'


def variable(name: str, kind: str = "string", **more: object) -> str:
    return block(f'variable "{name}"', description=quote(f"The {name.replace('_', ' ')} to use"), type=kind, **more)


def versions(constraint: str) -> str:
    aws = block("aws =", source='"hashicorp/aws"', version=quote(constraint))
    return block("terraform", block("required_providers", aws), required_version='">= 1.5"')


def shared_modules() -> Files:
    vpc = block('resource "aws_vpc" "this"', cidr_block="var.cidr")
    subnets = block(
        'resource "aws_subnet" "private"',
        count=3,
        vpc_id="aws_vpc.this.id",
        cidr_block="cidrsubnet(var.cidr, 4, count.index)",
    )
    # Uses an alias that it does not declare, and that no caller passes.
    certificate = block(
        'resource "aws_acm_certificate" "this"',
        provider="aws.virginia",
        domain_name="var.domain",
        validation_method='"DNS"',
    )
    return {
        "modules/network/main.tf": "\n".join([variable("cidr"), vpc, subnets]),
        "modules/network/outputs.tf": "\n".join(
            [
                block('output "vpc_id"', value="aws_vpc.this.id"),
                block('output "subnet_ids"', value="aws_subnet.private[*].id"),
            ]
        ),
        "modules/network/versions.tf": versions(">= 5.0"),
        "modules/certificate/main.tf": "\n".join([variable("domain"), certificate]),
        "modules/certificate/versions.tf": versions(">= 5.0"),
    }


def queues(random: Random) -> str:
    return "\n".join(
        f"# Messages for the {name} consumer.\n"
        + block(
            f'module "{name}_queue"',
            source=quote(f"{PINNED_MODULE}?ref={random.choice(PINS)}"),
            name=quote(f"${{local.name}}-{name}"),
            retention_seconds=random.choice([3600, 86400, 1209600]),
            tags="local.tags",
        )
        for name in random.sample(NOUNS, random.randint(1, 3))
    )


def alarms(random: Random) -> str:
    is_old_style = random.random() < 0.1
    return "\n".join(
        block(
            f'resource "aws_cloudwatch_metric_alarm" "{name}"',
            alarm_name=quote(f"${{local.name}}-{name}"),
            namespace='"${var.team}"' if is_old_style else "var.team",
            metric_name=quote(f"{name.title()}Errors"),
            comparison_operator='"GreaterThanThreshold"',
            statistic='"Sum"',
            period=60,
            evaluation_periods=random.randint(1, 5),
            threshold=f'lookup(var.thresholds, "{name}"{"" if is_old_style else ", 10"})',
            tags="local.tags",
        )
        for name in random.sample(NOUNS, random.randint(2, 10))
    )


def role(random: Random) -> str:
    trust = """assume_role_policy = <<-JSON
  {
    "Version": "2012-10-17",
    "Statement": [{ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": { "Service": "ec2.amazonaws.com" } }]
  }
JSON
"""
    statements = (
        block(
            "statement",
            actions=f'["{service}:Get*", "{service}:List*"]',
            resources=f'[for name in ["in", "out"] : "arn:aws:{service}:*:*:${{local.name}}-${{name}}"]',
        )
        for service in random.sample(["dynamodb", "kms", "logs", "sns", "sqs", "ssm"], random.randint(2, 6))
    )
    policy = block(
        'resource "aws_iam_role_policy" "app"',
        role="aws_iam_role.app.id",
        policy="data.aws_iam_policy_document.app.json",
    )
    return "\n".join(
        [
            block('resource "aws_iam_role" "app"', trust, name="local.name"),
            block('data "aws_iam_policy_document" "app"', *statements),
            policy,
        ]
    )


def bucket(random: Random) -> str:
    inline = block("versioning", enabled="true") if random.random() < 0.3 else ""
    return block('resource "aws_s3_bucket" "files"', inline, bucket='"${local.name}-files"', tags="local.tags")


def instance(random: Random) -> str:
    argument = "security_groups" if random.random() < 0.3 else "vpc_security_group_ids"
    group = block('resource "aws_security_group" "host"', name="local.name", vpc_id="module.network.vpc_id")
    host = block(
        'resource "aws_instance" "host"',
        ami=quote(f"ami-{random.getrandbits(32):08x}"),
        instance_type='"t3.small"',
        subnet_id="module.network.subnet_ids[0]",
        **{argument: "[aws_security_group.host.id]"},
    )
    address = block('resource "aws_eip" "host"', instance="aws_instance.host.id", vpc="true")
    return "\n".join([group, host, address])


def target_group(name: str) -> str:
    """One that a listener uses, and that lacks `create_before_destroy`."""
    group = block(
        f'resource "aws_lb_target_group" "{name}"',
        block("health_check", path='"/healthz"'),
        name=quote(name),
        port=8080,
        protocol='"HTTP"',
        vpc_id="module.network.vpc_id",
    )
    action = block("default_action", type='"forward"', target_group_arn=f"aws_lb_target_group.{name}.arn")
    listener = block(f'resource "aws_lb_listener" "{name}"', action, load_balancer_arn="aws_lb.front.arn", port=80)
    return "\n".join([group, listener])


def load_balancer(random: Random) -> str:
    front = block('resource "aws_lb" "front"', name="local.name", subnets="module.network.subnet_ids")
    return "\n".join([front, target_group(random.choice(NOUNS))])


def certificate(_: Random) -> str:
    call = block(
        'module "certificate"', source='"../../../../modules/certificate"', domain='"${local.name}.example.com"'
    )
    return "\n".join([block('provider "aws"', alias='"virginia"', region='"us-east-1"'), call])


# The files that only some roots have, and the share of roots that do.
OPTIONAL_FILES = [
    ("alarms.tf", 0.8, alarms),
    ("iam.tf", 0.7, role),
    ("queues.tf", 0.4, queues),
    ("storage.tf", 0.4, bucket),
    ("host.tf", 0.06, instance),
    ("load-balancer.tf", 0.06, load_balancer),
    ("certificate.tf", 0.02, certificate),
]


def root(random: Random, team: str, service: str, environment: str) -> Files:
    tags = block("tags =", team="var.team", environment="var.environment")
    network = block(
        'module "network"', source='"../../../../modules/network"', cidr=quote(f"10.{random.randrange(256)}.0.0/16")
    )
    values = {"team": quote(team), "environment": quote(environment)}
    if random.random() < 0.02:
        values["pager_rotation"] = '"weekly"'
    files = {
        "versions.tf": versions(random.choice(["~> 5.0", "~> 5.40", "~> 5.80"])),
        "main.tf": "\n".join(
            [
                block('provider "aws"', region=quote(random.choice(REGIONS))),
                block("locals", tags, name=quote(f"{service}-${{var.environment}}")),
                network,
            ]
        ),
        "variables.tf": "\n".join(
            [variable("team"), variable("environment"), variable("thresholds", "map(number)", default="{}")]
        ),
        "outputs.tf": block('output "vpc_id"', value="module.network.vpc_id"),
    }
    if random.random() < 0.1:
        files["terragrunt.hcl"] = block("inputs =", **values)
    else:
        files["terraform.tfvars"] = assignments(**values)
    return files | {name: write(random) for name, share, write in OPTIONAL_FILES if random.random() < share}


def generate(top: Path, services: int, seed: int = 0) -> int:
    """Writes the repository, and returns how many files it has."""
    random = Random(seed)
    files = shared_modules()
    files["CODEOWNERS"] = "".join(f"/teams/{team}/ @example/{team}\n" for team in TEAMS)
    for number, team in zip(range(services), itertools.cycle(TEAMS)):
        service = f"{random.choice(NOUNS)}-{number}"
        for environment in ENVIRONMENTS:
            folder = f"teams/{team}/{service}/{environment}"
            files |= {f"{folder}/{name}": text for name, text in root(random, team, service, environment).items()}
    for path, text in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(text)
    return len(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to write it; must not exist")
    parser.add_argument("--services", type=int, default=1100, help="the default gives about 25,000 files")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists")
    print(f"{generate(options.folder, options.services, options.seed)} files in {options.folder}")


if __name__ == "__main__":
    main()
