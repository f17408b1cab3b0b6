name: Prompt Gate
description: Fail a pull request when a prompt edit really makes the model worse.
branding:
  icon: shield
  color: green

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
  calls:
    description: The number of calls made to models.
  report:
    description: The path of the JSON report, or of a shard's file, from the workspace.

runs:
  using: docker
  image: Dockerfile
