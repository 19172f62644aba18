- id: context-test
  name: context-test
  description: Check what coding agents really load against .context-tests.yml.
  entry: context-test --isolated --quiet
  language: python
  # Any change can move context, and pre-commit passes no name for a deleted file.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: context-test-fix
  name: context-test fix
  description: Make the proven, safe edits that bring the context to every agent.
  # pre-commit notices no new untracked file, and hides the output of a hook that passes.
  entry: context-test fix --exit-non-zero-on-fix
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
