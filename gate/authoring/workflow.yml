name: Prompt Gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions:
  contents: write # to push baselines after a merge
  pull-requests: write # to comment

# One run at a time for each pull request or branch. A newer run replaces one that is waiting,
# so runs for the accept label have a queue of their own.
concurrency: prompt-gate-${{ github.event.number || github.ref }}-${{ github.event.label.name == 'prompt-gate:accept' }}

jobs:
  prompt-gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/prompt-gate@v0
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        continue-on-error: true # a failed upload must not fail the check
        with:
          name: prompt-gate-report
          path: prompt-gate-report/*/report.html
          if-no-files-found: ignore
          overwrite: true
