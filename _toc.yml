format: jb-book
root: book/start
parts:
  - caption: Foundations
    chapters:
      - file: notebooks/theory
      - file: notebooks/from_scratch
  - caption: The paper
    chapters:
      - file: notebooks/coverage
      - file: notebooks/r_sweep
      - file: notebooks/cut
      - file: notebooks/dsf_baseline
      - file: notebooks/welfare
      - file: notebooks/continuous_greedy
  - caption: The thesis
    chapters:
      - file: notebooks/thesis_background
      - file: notebooks/thesis_autoencoder
      - file: notebooks/thesis_optimizer
  - caption: Beyond both
    chapters:
      - file: notebooks/better_learning
      - file: notebooks/real_data
      - file: notebooks/search
      - file: notebooks/auctions
  - caption: How-to
    chapters:
      - file: book/rerun
      - file: notebooks/your_data
      - file: notebooks/reach
      - file: book/tables
      - file: book/sweeps
      - file: notebooks/sweep_results
  - caption: Reference
    chapters:
      - file: book/scorecard
      - file: book/errata
      - file: book/api
      - file: book/command_line
      - file: book/benchmarks
      - file: book/architecture
      - file: book/bibliography
