name: Prompt Gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions:
  contents: write # to push baselines after a merge
  pull-requests: write # to comment

# One run at a time for each pull request or branch.
concurrency: prompt-gate-${{ github.ref }}

jobs:
  prompt-gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/prompt-gate@v0
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
