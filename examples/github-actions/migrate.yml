# Runs one codemod in several repositories, and opens a pull request in each that changes.
# It needs the variables of check.yml, and a secret MIGRATION_TOKEN that may push and open pull requests there.
name: migrate

on:
  workflow_dispatch:
    inputs:
      codemod:
        description: The built-in codemod to run
        default: recommended

permissions: {}

jobs:
  migrate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        repository: [acme/network, acme/shop]
    env:
      CODEMOD: ${{ inputs.codemod }}
    steps:
      - run: cargo install --locked --git "$TFMOD_GIT" --rev "$TFMOD_REV" tfmod
        env:
          TFMOD_GIT: ${{ vars.TFMOD_GIT }}
          TFMOD_REV: ${{ vars.TFMOD_REV }}
      - uses: actions/checkout@v4
        with:
          repository: ${{ matrix.repository }}
          token: ${{ secrets.MIGRATION_TOKEN }}
      - run: tfmod apply -c "$CODEMOD" --exit-zero --format markdown >"$RUNNER_TEMP/description.md"
      - run: |
          git add --all
          git diff --cached --quiet && exit
          git switch --create "tfmod/$CODEMOD"
          git -c user.name=tfmod -c user.email=tfmod@example.com commit --message "Run $CODEMOD"
          git push --set-upstream origin HEAD
          gh pr create --title "Run $CODEMOD" --body-file "$RUNNER_TEMP/description.md"
        env:
          GH_TOKEN: ${{ secrets.MIGRATION_TOKEN }}
