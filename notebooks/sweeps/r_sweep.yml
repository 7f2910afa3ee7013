# Table 2, one run for each number of heads and seed.
notebook: r_sweep
parameters:
  trials: 1
grid:
  r_values: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
  seed: [0, 1, 2]
