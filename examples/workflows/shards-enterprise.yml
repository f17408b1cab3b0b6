# shards.yml for GitHub Enterprise Server, which runs only version 3 of the artifact actions.
# Change `runs-on` to the label of your Linux runners, and OWNER to the owner of your copy.
name: Prompt Gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: read

concurrency: prompt-gate-${{ github.event.number || github.ref }}-${{ github.event.label.name == 'prompt-gate:accept' }}

jobs:
  shard:
    if: github.event_name != 'push'
    runs-on: self-hosted
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/prompt-gate@v0
        id: shard
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v3.2.2
        if: ${{ !cancelled() && steps.shard.outputs.report != '' }}
        with:
          name: prompt-gate-shards
          path: ${{ steps.shard.outputs.report }}
          retention-days: 3

  prompt-gate:
    needs: shard
    # Otherwise a failed or cancelled shard would skip this job, and a skipped job passes.
    if: always()
    runs-on: self-hosted
    permissions:
      contents: write # to push baselines after a merge
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v3.1.0
        if: github.event_name != 'push'
        with:
          name: prompt-gate-shards
          # Outside the checkout, where the pull request cannot put files of its own.
          path: ${{ runner.temp }}/shards
      - uses: OWNER/prompt-gate@v0
        with:
          merge: ${{ runner.temp }}/shards
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v3.2.2
        if: ${{ !cancelled() }}
        continue-on-error: true # a failed upload must not fail the check
        with:
          name: prompt-gate-report
          path: prompt-gate-report/*/report.html
          if-no-files-found: ignore
