name: Drift
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  record:
    name: Record every case with the newest agents
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          # Ubuntu keeps unprivileged programs from making the namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 22 # Pi needs 22.19.
      # All of fixtures/agents/package.json: Claude Code, Cline, Codex, Copilot CLI, Gemini CLI, OpenCode and Pi.
      - name: Install the newest agents
        run: | # zizmor: ignore[adhoc-packages] Unpinned releases are the point, and they run only in the sandbox.
          mkdir -p .tools/newest
          jq '.dependencies[] = "latest"' fixtures/agents/package.json > .tools/newest/package.json
          npm install --prefix .tools/newest --ignore-scripts --no-audit --no-fund
          npm ls --prefix .tools/newest | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
      - name: Record
        shell: bash
        run: make --silent record AGENTS_DIR=.tools/newest | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
