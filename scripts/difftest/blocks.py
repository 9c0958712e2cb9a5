"""Writes HCL blocks, laid out much as `terraform fmt` would."""

from dataclasses import dataclass, field


@dataclass
class Block:
    header: str
    arguments: dict[str, str] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)
    comment: str = ""
    # Comments at the ends of lines, by argument.
    remarks: dict[str, str] = field(default_factory=dict)

    def lines(self) -> list[str]:
        width = max(map(len, self.arguments), default=0)
        body = []
        for name, value in self.arguments.items():
            remark = f" # {self.remarks[name]}" if name in self.remarks else ""
            body += f"{name:<{width}} = {value}{remark}".splitlines()
        for block in self.blocks:
            if body:
                body.append("")
            body += block.lines()

        above = [f"# {self.comment}"] if self.comment else []
        if not body:
            return [*above, f"{self.header} {{}}"]
        return [*above, f"{self.header} {{", *(f"  {line}".rstrip() for line in body), "}"]


def render(blocks: list[Block]) -> str:
    return "\n\n".join("\n".join(block.lines()) for block in blocks) + "\n"
