name: Evals
on: [workflow_dispatch]
permissions:
  contents: read

env:
  # Put in this repository's owner, and a commit of it.
  CONTEXT_TEST: git+https://github.com/OWNER/context-test@0000000000000000000000000000000000000000

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # For the commits that `ref` and `from` name.
          persist-credentials: false
      - name: Install context-test and the agent
        run: |
          pipx install "$CONTEXT_TEST"
          npm ci # With @anthropic-ai/claude-code in the lock file, every shard runs the same release.
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Run this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: context-test eval --agent claude --shard "$SHARD" --jobs 2 --budget 10 --output-dir "$RUNNER_TEMP/runs"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ always() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/runs
          overwrite: true

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: runs
          merge-multiple: true
      - name: Merge the shards
        run: |
          pipx install "$CONTEXT_TEST"
          context-test report runs/*/ --format markdown >> "$GITHUB_STEP_SUMMARY"
      # A missed min_pass fails the job, and that is when the page is needed most.
      - name: Write the page
        if: ${{ !cancelled() }}
        run: context-test report runs/*/ --format html --output report.html
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
          overwrite: true
