# From the repository's root: micromamba create -f environment.yml
# The libraries come from pip, as conda-forge does not yet build them all for this Python.
name: edsf
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - .[lab]
