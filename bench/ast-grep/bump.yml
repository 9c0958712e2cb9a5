# The nearest that ast-grep comes to `tfmod bump module`: it cannot compare versions, so it lowers newer pins too.
# bench/compare fills in the module, as a regular expression, and the version.
id: module-pin
language: hcl
rule:
  kind: template_literal
  pattern: $ADDRESS
  regex: '@MODULE@(\.git)?(//.*)?\?(.*&)?ref='
  not: { regex: 'ref=v?@VERSION@\b' }
  inside:
    stopBy: end
    kind: attribute
    has: { kind: identifier, regex: ^source$ }
transform:
  BUMPED:
    replace: { source: $ADDRESS, replace: 'ref=[\w.-]+', by: "ref=@VERSION@" }
fix: $BUMPED
