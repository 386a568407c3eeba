name: stackwright
description: One stack for each root object in your manifests
runtime:
  name: python
  options:
    virtualenv: .venv
main: program/
