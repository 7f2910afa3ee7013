# The settings at which a chapter's verdicts count. They are its defaults, kept here too so that
# editing a notebook's parameters cell cannot move them.
theory:
  sizes: [3, 6, 10]
  directions: 16
coverage:
  steps: 10000
  trials: 60
  large_trials: 20
  extra_trials: 20
  shape_trials: 5
  samples: 1024
r_sweep:
  steps: 10000
  trials: 5
  wide_trials: 1
  r_values: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
cut:
  steps: 10000
  trials: 12
  graph: erdos_renyi
  vertices: 50
  density: 0.2
welfare:
  steps: 10000
  ascent_steps: 5000
  instances: 40
  plain_instances: 15
  samples: 64
  universes: [50, 500, 1000]
continuous_greedy:
  steps: 10000
  trials: 20
  scaling_trials: 5
  sizes: [8, 16, 32, 64, 100]
  ascent_steps: 5000
  greedy_steps: 200
  greedy_samples: 10
thesis_background:
  cases: 20
thesis_autoencoder:
  models: 5
  small_models: 1
  iterations: 3500
  epochs: 40
  epoch_size: 15000
  repaired: true
  c: 0.5
  n_good: 20
  n_bad: 100
thesis_optimizer:
  models: 5
  small_models: 1
  iterations: 3500
  epochs: 40
  epoch_size: 15000
  repaired: true
  c: 0.5
  n_good: 20
  n_bad: 100
  step_sizes: [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 10000.0]
  trials: 10
  sample_counts: [200, 800]
  hard_targets: [coverage, cut]
  hard_trials: 3
  hard_samples: 2000
  rounds: 300
