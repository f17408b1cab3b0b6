# One check spread over four runners. Use it instead of the ordinary workflow, and require only
# the job prompt-gate. OWNER is a placeholder: Prompt Gate has no published home yet.
# On GitHub Enterprise Server, use shards-enterprise.yml.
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
    runs-on: ubuntu-latest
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
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.shard.outputs.report != '' }}
        with:
          name: prompt-gate-shard-${{ matrix.shard }}
          path: ${{ steps.shard.outputs.report }}
          overwrite: true
          retention-days: 3

  prompt-gate:
    needs: shard
    # Otherwise a failed or cancelled shard would skip this job, and a skipped job passes.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push baselines after a merge
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        if: github.event_name != 'push'
        with:
          pattern: prompt-gate-shard-*
          # Outside the checkout, where the pull request cannot put files of its own.
          path: ${{ runner.temp }}/shards
      - uses: OWNER/prompt-gate@v0
        with:
          merge: ${{ runner.temp }}/shards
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
