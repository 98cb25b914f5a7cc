- id: scaffold-audit
  name: scaffold audit
  description: Cross-check a build's four files and its seal. Runs no gate.
  entry: scaffold audit
  language: python
  files: '(?i)(^|/)(BUILD|PROGRESS|CHECKLIST|PLAYBOOK)_[^/]+\.md$|(^|/)\.scaffold/'
  pass_filenames: false
