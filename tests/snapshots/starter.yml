# yaml-language-server: $schema=./.context-tests.schema.json
# What coding agents must, and must not, receive here. Check it with `context-test`.
version: 1
targets: [codex, claude]
strict: true  # A new warning fails, and so does an UNKNOWN.
assume: {trust: true}  # People trust the project when their agent asks.
cwd: "**"  # Where the agents start: here, and in every folder below with context of its own.
allow:  # Today's warnings, file by file. Delete an entry to see its warning and the fix.
  - {finding: unread-context, path: "/.agents/skills/cut-release/SKILL.md"}
assertions:
  # These files arrive.
  - {id: agents-md, expect: available, source: "/AGENTS.md"}
  - {id: claude-md, expect: available, source: "/CLAUDE.md", targets: [claude]}
  # A late line is the first that a size limit takes. Put in the rules that matter most to you.
  - {id: last-rule, expect: available, contains: "Run `make check` before you open a pull"}
  # The model is told of these skills.
  - {id: skills-of-codex, expect: skill, name: [cut-release], targets: [codex]}
  # All agents get the same.
  - {id: same-instructions, expect: parity, of: instructions}
  # The context stays lean: today's largest size, and a quarter more.
  - {id: lean, expect: budget, max_bytes: 2000}

  # Keep private notes out, and check a rule that loads only with certain files:
  # - {id: no-notes, expect: unavailable, source: "personal/**"}
  # - {id: sql, expect: available, contains: "Never drop a column", touching: [db/001.sql], targets: [claude]}
