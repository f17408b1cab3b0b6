- id: prompt-gate-validate
  name: Validate Prompt Gate suites
  description: Load every suite with its prompts and cases. No model is called.
  entry: prompt-gate validate
  language: python
  # A suite can read any file, so no pattern of names says when to run.
  always_run: true
  pass_filenames: false
