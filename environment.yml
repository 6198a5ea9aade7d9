# conda supplies Python; pip installs the project, so its dependencies are listed once.
name: dnt_core
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .
