name: Prompt Gate for applications
description: Prompt Gate on the runner itself, where it can run your application's own code.

# The inputs and outputs are those of ../action.yml.
inputs:
  github-token:
    description: Writes the comment, and fetches and pushes where the checkout's credential cannot.
    default: ${{ github.token }}
  mode:
    description: auto, check or refresh. auto refreshes on the default branch and checks elsewhere.
    default: auto
  fail-on:
    description: The verdict that fails the step, one of regression, inconclusive or never.
    default: regression
  on-outage:
    description: fail, or warn to pass with a warning when something could not be measured.
    default: fail
  suites:
    description: Suite names, separated by commas or white space. Empty means all.
  classes:
    description: Case classes to check, separated by commas or white space. Empty means all.
  concurrency:
    description: Calls in flight to one provider.
    default: "8"
  max-calls:
    description: The most calls to make. Empty means no limit, or 2000 for a fork's commit.
  timeout:
    description: Seconds for one call.
    default: "60"
  all:
    description: true checks unchanged cases too, or records fresh baselines again.
    default: "false"
  remeasure:
    description: true measures again where an earlier verdict would be reused.
    default: "false"
  blame:
    description: false skips the search for the line that causes a loss.
    default: "true"
  shard:
    description: I/N. Measures one share of the cases and saves the replies for the merge job.
  merge:
    description: The folder that holds every shard's file. Gives the verdict on them.
  comment-key:
    description: Names this configuration's comment. Needed where a matrix runs one job many ways.
  run-apps:
    description: true lets suites run your application, and your checks in code.
    default: "false"
  url:
    description: The address of a deployed service to check, such as the pull request's preview.
  base-url:
    description: The address of the default branch's deployed service.

outputs:
  verdict:
    description: pass, regression, inconclusive, error or skipped.
    value: ${{ steps.gate.outputs.verdict }}
  calls:
    description: The number of calls made to models.
    value: ${{ steps.gate.outputs.calls }}
  report:
    description: The path of the JSON report, or of a shard's file, from the workspace.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ON_OUTAGE: ${{ inputs.on-outage }}
        INPUT_SUITES: ${{ inputs.suites }}
        INPUT_CLASSES: ${{ inputs.classes }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_MAX_CALLS: ${{ inputs.max-calls }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_REMEASURE: ${{ inputs.remeasure }}
        INPUT_BLAME: ${{ inputs.blame }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_RUN_APPS: ${{ inputs.run-apps }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
