# The quick profile: each notebook's overrides. It checks that everything runs; its numbers mean little.
coverage: {steps: 200, trials: 2, large_trials: 2, extra_trials: 2, shape_trials: 1}
r_sweep: {steps: 200, trials: 2, r_values: [1, 4, 16, 64]}
cut: {steps: 500, trials: 2}
dsf_baseline: {steps: 150, trials: 2}
welfare: {steps: 150, ascent_steps: 100, instances: 2}
continuous_greedy: {steps: 150, trials: 2, scaling_trials: 2, sizes: [8, 32, 100], ascent_steps: 300, greedy_steps: 12}
thesis_autoencoder: {iterations: 60, epochs: 3, epoch_size: 500}
thesis_optimizer: {iterations: 60, epochs: 3, epoch_size: 500, trials: 1, hard_trials: 1, sample_counts: [100, 200], hard_samples: 100, step_sizes: [3, 10]}
better_learning: {instances: 1, curve_instances: 1, auctions: 1, effort: 0.01, samples: 100, sample_counts: [32, 64], noise_levels: [0.05]}
real_data: {trials: 1, samples: 48}
sweep_results: {profile: quick}
