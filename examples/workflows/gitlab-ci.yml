# For .gitlab-ci.yml. Set these CI/CD variables:
#   PROMPT_GATE_IMAGE       an image built from Prompt Gate's Dockerfile
#   PROMPT_GATE_PUSH_TOKEN  a project access token with write_repository
#   OPENAI_API_KEY          or your provider's; merge requests do not get protected variables
.prompt-gate:
  image:
    name: $PROMPT_GATE_IMAGE
    entrypoint: [""]
  variables:
    GIT_DEPTH: "0"

prompt-check:
  extends: .prompt-gate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # A fork's pipeline runs in the fork, whose copy of the target branch may be old.
    - target="$CI_SERVER_PROTOCOL://gitlab-ci-token:$CI_JOB_TOKEN@$CI_SERVER_HOST:$CI_SERVER_PORT/$CI_MERGE_REQUEST_PROJECT_PATH.git"
    - if [ "$CI_MERGE_REQUEST_PROJECT_PATH" = "$CI_PROJECT_PATH" ]; then target=origin; fi
    - git fetch "$target" "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - prompt-gate check --base FETCH_HEAD --junit prompt-gate.xml --html prompt-gate.html
  artifacts:
    when: always
    paths: [prompt-gate.html]
    reports:
      junit: prompt-gate.xml

prompt-refresh:
  extends: .prompt-gate
  resource_group: prompt-baselines
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - git remote set-url --push origin "$CI_SERVER_PROTOCOL://gate:$PROMPT_GATE_PUSH_TOKEN@$CI_SERVER_HOST:$CI_SERVER_PORT/$CI_PROJECT_PATH.git"
    - prompt-gate refresh --push --branch "$CI_DEFAULT_BRANCH"
  after_script:
    - git config --unset remote.origin.pushurl
