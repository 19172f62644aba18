<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="context-test" tests="5" failures="1" errors="0" skipped="1">
  <testsuite name=".context-tests.yml" tests="5" failures="1" errors="0" skipped="1">
    <testcase classname="codex" name="tone · codex" />
    <testcase classname="claude" name="tone · claude" />
    <testcase classname="codex" name="release-skill · codex" />
    <testcase classname="claude" name="release-skill · claude">
      <failure message="The skill cut-release is at .agents/skills/cut-release/SKILL.md. Claude Code looks for skills in .claude/skills, not in .agents/skills.">The skill cut-release is at .agents/skills/cut-release/SKILL.md. Claude Code looks for skills in .claude/skills, not in .agents/skills.
Fix: Link .claude/skills/cut-release to .agents/skills/cut-release.</failure>
    </testcase>
    <testcase classname="claude" name="sql-rule · claude">
      <skipped message="The text is at .claude/rules/sql.md:4, which is conditional. Claude Code loads it only once it reads a file that matches `db/**/*.sql`. For a new file it arrives only after the file is written.">The text is at .claude/rules/sql.md:4, which is conditional. Claude Code loads it only once it reads a file that matches `db/**/*.sql`. For a new file it arrives only after the file is written.
Fix: List the files that the task reads under touching, or write touching: [] for none.</skipped>
    </testcase>
  </testsuite>
</testsuites>
