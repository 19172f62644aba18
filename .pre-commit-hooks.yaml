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
