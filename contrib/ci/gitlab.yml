# Copy this into .gitlab-ci.yml. docs/ci.md lists the keys and settings that it needs.

.vibe:
  image: python:3.15
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone # a reused checkout would keep the last job's ledger and keys
    GIT_AUTHOR_NAME: git vibe CI
    GIT_AUTHOR_EMAIL: ci@example.invalid
    GIT_COMMITTER_NAME: git vibe CI
    GIT_COMMITTER_EMAIL: ci@example.invalid
  before_script:
    - pip install "$GIT_VIBE_SOURCE" # and your agent, and whatever your tests need

vibe-check:
  extends: .vibe
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git vibe check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"

# Start a pipeline with the variable TASK.
vibe-run:
  extends: .vibe
  rules:
    - if: $TASK && $CI_COMMIT_BRANCH
  script:
    - git vibe sync
    - >
      env -u CI_JOB_TOKEN -u CI_REPOSITORY_URL -u CI_REGISTRY_PASSWORD -u CI_DEPENDENCY_PROXY_PASSWORD
      git vibe run -p "$TASK" --deliver-to "origin/$CI_COMMIT_BRANCH" || outcome=$?
    - git vibe sync
    - git vibe board -o board.html
    - exit "${outcome:-0}"
  artifacts:
    when: always
    paths: [board.html]

# Start a pipeline on the default branch with the variable SEAL, the id of a merged run.
vibe-seal:
  extends: .vibe
  environment: seal # it alone has VIBE_SHIP_KEY; protect it, so that only those who may seal can start this job
  rules:
    - if: $SEAL && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  script:
    - ship_key=$(mktemp)
    - printf '%s\n' "$(cat "$VIBE_SHIP_KEY")" >"$ship_key" # ssh-keygen demands a private file and a final newline
    - git config gpg.format ssh
    - git config user.signingkey "$ship_key"
    - git vibe sync
    - git vibe deliver -- "$SEAL" && git vibe ship seal -- "$SEAL" || outcome=$?
    - rm "$ship_key"
    - git vibe sync
    - exit "${outcome:-0}"
