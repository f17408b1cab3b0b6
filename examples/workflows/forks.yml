# For a repository that takes pull requests from forks. Use it instead of the ordinary workflow,
# as .github/workflows/prompt-gate.yml, so that one required check serves every pull request.
# OWNER is a placeholder: Prompt Gate has no published home yet.
#
# A fork's commit is evaluated only when a maintainer adds the label prompt-gate:run. Until then,
# one that changes a suite fails the check. Do not skip the job with `if`: a skipped job passes.
#
# This job holds your secrets. Give the checkout no `ref`, and add no step that runs the pull
# request's files. Prompt Gate reads them from git's objects, as data.
name: Prompt Gate

on:
  pull_request_target:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions:
  contents: write # to push baselines after a merge
  pull-requests: write # to comment

# Here github.ref is the default branch, whichever pull request the run is for.
concurrency: prompt-gate-${{ github.event.number || github.ref }}-${{ github.event.label.name == 'prompt-gate:accept' }}

jobs:
  prompt-gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/prompt-gate@v0
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
