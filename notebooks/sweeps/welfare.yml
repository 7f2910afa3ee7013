# How efficiency depends on the samples from each bidder.
notebook: welfare
timeout: 1800
parameters:
  instances: 3
  plain_instances: 1
  steps: 2000
  ascent_steps: 2000
grid:
  universes: [50, 500]
  samples: [8, 16, 64]
