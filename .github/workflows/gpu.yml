name: GPU runs

# No pull-request trigger: a fork's code must never reach the self-hosted runner.
on:
  schedule:
    - cron: "17 2 * * 6"
  workflow_dispatch:
    inputs:
      profile:
        type: choice
        options: [demo, fast, paper]
        default: paper

permissions:
  contents: read

concurrency:
  group: gpu

jobs:
  book:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 420
    env:
      PROFILE: ${{ inputs.profile || 'paper' }}
    steps:
      - uses: actions/checkout@v7
      - run: make test
      # The runs directory outlives the job, so the next one resumes where this one stops.
      - run: make book PROFILE="$PROFILE" ARGS="--publish --runs-dir $HOME/dnt-runs -p device cuda"
        timeout-minutes: 360 # the most that GitHub allows a step
      - if: always()
        run: mkdir -p "$HOME/dnt-runs" runs && find "$HOME/dnt-runs" -maxdepth 1 -name '*.json' -exec cp {} runs \;
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: records
          path: runs
      - uses: actions/upload-artifact@v7
        with:
          name: book
          path: _build/html
