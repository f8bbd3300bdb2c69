# Copy this to .github/workflows/vibe.yml. docs/ci.md lists the keys and settings that it needs.
name: git vibe

on:
  pull_request:
  pull_request_target:
  workflow_dispatch:
    inputs:
      tasks:
        description: A folder of the repository with a file for each task, or one such file
      seal:
        description: Or the id of a merged run, to seal it

permissions:
  contents: read

env:
  GIT_VIBE_SOURCE: ${{ vars.GIT_VIBE_SOURCE }}
  GIT_AUTHOR_NAME: git vibe CI
  GIT_AUTHOR_EMAIL: ci@example.invalid
  GIT_COMMITTER_NAME: git vibe CI
  GIT_COMMITTER_EMAIL: ci@example.invalid
  # git can reach the remote only in the steps that are given PUSH_TOKEN.
  GIT_CONFIG_COUNT: 1
  GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
  GIT_CONFIG_VALUE_0: "!f() { echo username=x-access-token; echo password=$PUSH_TOKEN; }; f"

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: pipx install --python python3.15 "$GIT_VIBE_SOURCE" # and whatever your tests need
      - name: Prove the pull request
        env:
          BASE_BRANCH: ${{ github.base_ref }}
        run: git vibe check --base "$(git merge-base "origin/$BASE_BRANCH" HEAD)" --markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # which sets pipefail

  # This job checks out your own branch. The pull request is only fetched, and its code runs in the sandbox alone.
  record:
    if: github.event_name == 'pull_request_target'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: pipx install --python python3.15 "$GIT_VIBE_SOURCE" # and whatever your tests need
      - name: Fetch the ledger
        env:
          RUNNER_KEY: ${{ secrets.VIBE_RUNNER_KEY }}
          PUSH_TOKEN: ${{ github.token }}
        run: |
          export VIBE_KEY="$RUNNER_TEMP/runner-key"
          (umask 077 && printenv RUNNER_KEY >"$VIBE_KEY")
          echo "VIBE_KEY=$VIBE_KEY" >>"$GITHUB_ENV"
          git vibe sync
      - name: Fetch the pull request
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          PUSH_TOKEN: ${{ github.token }}
        run: git fetch origin "refs/pull/$NUMBER/head:refs/proposal"
      - name: Prove it, and record the verdict
        env:
          AUTHOR: ${{ github.event.pull_request.user.login }}
          BASE_BRANCH: ${{ github.base_ref }}
        run: |
          base=$(git merge-base "origin/$BASE_BRANCH" refs/proposal)
          git vibe record refs/proposal --base "$base" --agent "$AUTHOR" --deliver-to "origin/$BASE_BRANCH"
      - name: Publish the verdict, whatever it is
        if: always()
        env:
          PUSH_TOKEN: ${{ github.token }}
        run: git vibe sync

  run:
    if: inputs.tasks != ''
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        runner: [1, 2, 3, 4]
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: pipx install --python python3.15 "$GIT_VIBE_SOURCE" # and your agent, and whatever your tests need
      - name: Fetch the ledger
        env:
          RUNNER_KEY: ${{ secrets.VIBE_RUNNER_KEY }}
          PUSH_TOKEN: ${{ github.token }}
        run: |
          export VIBE_KEY="$RUNNER_TEMP/runner-key"
          (umask 077 && printenv RUNNER_KEY >"$VIBE_KEY")
          echo "VIBE_KEY=$VIBE_KEY" >>"$GITHUB_ENV"
          git vibe sync
      - name: Run this runner's share of the tasks, and prove the work
        env:
          TASKS: ${{ inputs.tasks }}
          RUNNER: ${{ strategy.job-index }}
          RUNNERS: ${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # or what your agent needs
        run: |
          mapfile -d '' files < <(git ls-files -z --error-unmatch -- "$TASKS")
          test "${#files[@]}" -gt 0
          share=()
          for ((n = RUNNER; n < ${#files[@]}; n += RUNNERS)); do share+=(-f "${files[n]}"); done
          if ((${#share[@]})); then git vibe run "${share[@]}" --deliver-to "origin/$GITHUB_REF_NAME"; fi
      - name: Publish the verdict, whatever it is
        if: always()
        env:
          PUSH_TOKEN: ${{ github.token }}
        run: |
          git vibe sync
          git vibe board -o "$RUNNER_TEMP/board.html"
      - uses: actions/upload-artifact@v5
        if: always()
        with:
          name: board-${{ matrix.runner }}
          path: ${{ runner.temp }}/board.html

  seal:
    if: inputs.seal != ''
    runs-on: ubuntu-latest
    environment: seal # it alone has VIBE_SHIP_KEY; give it required reviewers, and limit it to the default branch
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: pipx install --python python3.15 "$GIT_VIBE_SOURCE" # and whatever your tests need
      - name: Fetch the ledger
        env:
          RUNNER_KEY: ${{ secrets.VIBE_RUNNER_KEY }}
          SHIP_KEY: ${{ secrets.VIBE_SHIP_KEY }}
          PUSH_TOKEN: ${{ github.token }}
        run: |
          export VIBE_KEY="$RUNNER_TEMP/runner-key"
          (umask 077 && printenv RUNNER_KEY >"$VIBE_KEY" && printenv SHIP_KEY >"$RUNNER_TEMP/ship-key")
          echo "VIBE_KEY=$VIBE_KEY" >>"$GITHUB_ENV"
          git config gpg.format ssh
          git config user.signingkey "$RUNNER_TEMP/ship-key"
          git vibe sync
      - name: Check the delivery, prove it afresh, and seal it
        env:
          RUN_ID: ${{ inputs.seal }}
          PUSH_TOKEN: ${{ github.token }} # both commands ask the remote for its branch
        run: |
          git vibe deliver -- "$RUN_ID"
          git vibe ship seal -- "$RUN_ID"
      - name: Publish the outcome, whatever it is
        if: always()
        env:
          PUSH_TOKEN: ${{ github.token }}
        run: git vibe sync
