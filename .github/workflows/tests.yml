name: Tests
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Test on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1" # The tests read their own files without naming an encoding.
    steps:
      - name: Keep line ends and links as they are committed
        if: runner.os == 'Windows'
        run: |
          git config --global core.autocrlf false
          git config --global core.symlinks true
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
      - name: Test on the system's own disk
        run: python -m pytest --quiet tests/platforms
      # The recordings are from Linux, so they hold only where the case of a name counts.
      - name: Make a folder in which case counts
        run: |
          mkdir "$RUNNER_TEMP/exact"
          case "$RUNNER_OS" in
            macOS)
              hdiutil create -size 20g -type SPARSE -fs 'Case-sensitive APFS' -volname exact "$RUNNER_TEMP/exact.sparseimage"
              hdiutil attach -nobrowse -mountpoint "$RUNNER_TEMP/exact" "$RUNNER_TEMP/exact.sparseimage"
              ;;
            Windows)
              fsutil.exe file setCaseSensitiveInfo "$RUNNER_TEMP\\exact" enable
              ;;
          esac
      - name: Test everything there
        if: ${{ !cancelled() }}
        run: python -m pytest --quiet --numprocesses auto --basetemp "$RUNNER_TEMP/exact/tests"
