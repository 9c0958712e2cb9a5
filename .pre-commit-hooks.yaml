# One process gets all the names, since a fix may span files and tfmod is parallel by itself.
- id: tfmod-check
  name: tfmod check
  description: Report what the repository's codemods find in the staged files
  entry: tfmod check
  language: rust
  files: &terraform '\.(tf|tofu|tfvars|tftest|tofutest)(\.json)?$|\.hcl$'
  require_serial: true

- id: tfmod-apply
  name: tfmod apply
  description: Make the safe fixes of the repository's codemods in the staged files
  entry: tfmod apply
  language: rust
  files: *terraform
  require_serial: true
