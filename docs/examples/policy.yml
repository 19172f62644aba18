# One policy for unlike repositories. Use it with --contract, or with extends in a repository's own contract.
version: 1
task: organisation policy
targets: [codex, claude]
assume: {trust: true}
assertions:
  - id: agents-md-arrives
    description: Codex gets the root's AGENTS.md, with nothing cut.
    if_exists: /AGENTS.md
    targets: [codex]
    expect: available
    source: /AGENTS.md
    whole: true

  - id: claude-md-arrives
    description: Claude Code gets the root's CLAUDE.md.
    if_exists: /CLAUDE.md
    targets: [claude]
    expect: available
    source: /CLAUDE.md

  - id: shared-skills-arrive
    description: Codex lists each shared skill, unless it is meant for people to invoke.
    if_exists: /.agents/skills/*/SKILL.md
    targets: [codex]
    expect: available
    source: /.agents/skills/*/SKILL.md
    every: true
    manual: true

  - id: lean
    description: No start folder costs more than about 16,000 tokens before the task begins.
    expect: budget
    max_tokens: 16000
    cwd: "**"

  - id: no-private-keys
    description: No private key is sent to a model.
    expect: unavailable
    matches: '-----BEGIN [A-Z ]*PRIVATE KEY-----\s*[A-Za-z0-9+/]{40}'
    cwd: "**"
