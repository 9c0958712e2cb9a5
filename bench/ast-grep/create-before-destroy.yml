# The nearest that ast-grep comes to aws/create-before-destroy: target groups only, with no test of safety.
id: new-lifecycle
language: hcl
rule:
  kind: block_end
  inside:
    kind: block
    all:
      - has: { kind: identifier, regex: ^resource$ }
      - has: { kind: string_lit, regex: ^"aws_a?lb_target_group"$ }
  not:
    follows:
      stopBy: end
      kind: body
      has: { kind: block, has: { kind: identifier, regex: ^lifecycle$ } }
fix: "\n  lifecycle {\n    create_before_destroy = true\n  }\n}"
---
id: existing-lifecycle
language: hcl
rule:
  kind: block_end
  inside:
    kind: block
    has: { kind: identifier, regex: ^lifecycle$ }
    not: { regex: create_before_destroy }
    inside:
      kind: body
      follows: { stopBy: end, kind: string_lit, regex: ^"aws_a?lb_target_group"$ }
fix: "  create_before_destroy = true\n  }"
