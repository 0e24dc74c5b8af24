- id: cully-verify
  name: cully verify
  description: Refuse a push unless the checks passed on the commit that is pushed.
  entry: cully verify --push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
