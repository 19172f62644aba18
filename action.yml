name: context-test
description: Check which instructions and skills coding agents really load.
branding: {icon: check-circle, color: green}

inputs:
  directory:
    description: The folder to check.
    default: .
  contract:
    description: Use this contract only.
    default: ""
  targets:
    description: Agents, separated by spaces or commas, or auto or all. The default is the contract's, or codex and claude.
    default: ""
  strict:
    description: Fail on UNKNOWN and on warnings too.
    default: "false"
  sarif-file:
    description: Also write SARIF to this path.
    default: ""
  base:
    description: The commit that the summary's diff starts from. The default is a pull request's base.
    default: ""
  python:
    description: A Python of version 3.11 or later.
    default: python3

outputs:
  pass:
    description: The number of results that passed.
    value: ${{ steps.check.outputs.pass }}
  fail:
    description: The number of results that failed.
    value: ${{ steps.check.outputs.fail }}
  unknown:
    description: The number of results that are unknown.
    value: ${{ steps.check.outputs.unknown }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.check.outputs.warnings }}

runs:
  using: composite
  steps:
    # -I keeps the checked repository's own venv.py or pip/ from being imported.
    - name: Install context-test
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        "$INPUT_PYTHON" -I -m venv "$RUNNER_TEMP/context-test"
        python="$RUNNER_TEMP/context-test/bin/python"
        [ -e "$python" ] || python="$RUNNER_TEMP/context-test/Scripts/python.exe"
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Check the context
      id: check
      shell: bash
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_BASE: ${{ inputs.base }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        base="${INPUT_BASE:-$PULL_REQUEST_BASE}"
        # A default checkout has one commit. If the base cannot be fetched either, the summary says so.
        if [ -n "$base" ] && ! git -C "$INPUT_DIRECTORY" cat-file -e --end-of-options "$base^{commit}" 2>/dev/null; then
          # A depth would cut a full clone's history short for the steps after this one.
          depth=
          [ "$(git -C "$INPUT_DIRECTORY" rev-parse --is-shallow-repository 2>/dev/null)" = false ] || depth=1
          GIT_TERMINAL_PROMPT=0 git -C "$INPUT_DIRECTORY" fetch --quiet --no-tags ${depth:+"--depth=$depth"} --end-of-options origin "$base" \
            2>/dev/null && base=FETCH_HEAD
        fi
        python="$RUNNER_TEMP/context-test/bin/python"
        [ -e "$python" ] || python="$RUNNER_TEMP/context-test/Scripts/python.exe"
        # This checks as `context-test --isolated` does.
        "$python" -I -m ctxtest _action --directory="$INPUT_DIRECTORY" --contract="$INPUT_CONTRACT" \
          --targets="$INPUT_TARGETS" --strict="${INPUT_STRICT:-false}" --sarif-file="$INPUT_SARIF_FILE" --base="$base"
