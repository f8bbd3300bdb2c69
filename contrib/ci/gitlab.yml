# Copy this into .gitlab-ci.yml. docs/ci.md lists the keys and settings that it needs.
spec:
  inputs:
    tasks:
      description: A folder of the repository with a file for each task, or one such file
      default: ""
    record:
      description: Or the number of a merge request, to record it
      default: ""
      regex: ^\d*$
    seal:
      description: Or the id of a merged run, to seal it
      default: ""
---
variables:
  TASKS: "$[[ inputs.tasks ]]"
  RECORD: "$[[ inputs.record ]]"
  SEAL: "$[[ inputs.seal ]]"

.vibe:
  image: python:3.15
  variables:
    GIT_DEPTH: "0"
    FF_GIT_URLS_WITHOUT_TOKENS: "true" # or the job's token is in .git/config
    UNPRIVILEGED: env -u CI_JOB_TOKEN -u CI_REPOSITORY_URL -u CI_REGISTRY_PASSWORD -u CI_DEPENDENCY_PROXY_PASSWORD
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

# Start a pipeline on the target branch with the input `record`. The merge request's code runs in the sandbox alone.
vibe-record:
  extends: .vibe
  rules:
    - if: $RECORD && $CI_COMMIT_BRANCH
  script:
    - git vibe sync
    - git fetch origin "refs/merge-requests/$RECORD/head:refs/proposal"
    - base=$(git merge-base HEAD refs/proposal)
    - $UNPRIVILEGED git vibe record refs/proposal --base "$base" --deliver-to "origin/$CI_COMMIT_BRANCH" || outcome=$?
    - git vibe sync
    - exit "${outcome:-0}"

# Start a pipeline with the input `tasks`. Each runner takes its share.
vibe-run:
  extends: .vibe
  parallel: 4
  rules:
    - if: $TASKS && $CI_COMMIT_BRANCH
  script:
    - git vibe sync
    - |
      mapfile -d '' files < <(git ls-files -z --error-unmatch -- "$TASKS")
      test "${#files[@]}" -gt 0
      share=()
      for ((n = CI_NODE_INDEX - 1; n < ${#files[@]}; n += CI_NODE_TOTAL)); do share+=(-f "${files[n]}"); done
      if ((${#share[@]})); then
        $UNPRIVILEGED git vibe run "${share[@]}" --deliver-to "origin/$CI_COMMIT_BRANCH" || outcome=$?
      fi
    - git vibe sync
    - git vibe board -o board.html
    - exit "${outcome:-0}"
  artifacts:
    when: always
    paths: [board.html]

# Start a pipeline on the default branch with the input `seal`, the id of a merged run.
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
