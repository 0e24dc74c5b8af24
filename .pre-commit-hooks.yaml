- id: cully-verify
  name: cully verify
  description: Refuse a push unless the work tree's checks passed on this very code.
  entry: cully verify
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
