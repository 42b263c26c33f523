# From the checkout: conda env create -f environment.yml
# The dependencies are declared once, in pyproject.toml.
name: corpuslab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      - --editable .
