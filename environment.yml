# From the repository's root: micromamba create -f environment.yml
name: edsf
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.6
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - jupytext
  - papermill
  - matplotlib-base
  - networkx
  - numba
  - pandas
  - scikit-learn
  - pip
  - pip:
      - .
