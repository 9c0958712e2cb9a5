# Annotates a pull request with what tfmod finds in the folders that it changes.
# Set the variable TFMOD_GIT to the address of tfmod's repository, and TFMOD_REV to a commit of it.
name: tfmod

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The checkout is the merge of the pull request, and HEAD^ is its base.
          fetch-depth: 2
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/tfmod
          key: tfmod-${{ runner.os }}-${{ runner.arch }}-${{ vars.TFMOD_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$TFMOD_GIT" --rev "$TFMOD_REV" tfmod
        env:
          TFMOD_GIT: ${{ vars.TFMOD_GIT }}
          TFMOD_REV: ${{ vars.TFMOD_REV }}
      - run: tfmod check --since HEAD^ --format github
