# The quick profile: each notebook's overrides. It checks that everything runs; its numbers mean little.
from_scratch: {steps: 40}
coverage: {steps: 150, trials: 2, large_trials: 2, extra_trials: 2, shape_trials: 1}
r_sweep: {steps: 150, trials: 2, r_values: [1, 8, 16, 64]}
cut: {steps: 300, trials: 2}
dsf_baseline: {steps: 150, trials: 2, baseline_trials: 1}
welfare: {steps: 100, ascent_steps: 100, instances: 2}
continuous_greedy: {steps: 150, trials: 2, scaling_trials: 2, sizes: [8, 32, 100], ascent_steps: 300, greedy_steps: 12}
thesis_autoencoder: {models: 1, small_models: 1, iterations: 40, epochs: 3, epoch_size: 300}
thesis_optimizer: {models: 1, small_models: 1, iterations: 40, epochs: 3, epoch_size: 300, trials: 1, hard_targets: [cut], hard_trials: 1, sample_counts: [100], hard_samples: 100, step_sizes: [3, 10], rounds: 3}
better_learning: {instances: 1, curve_instances: 1, auctions: 1, wide_items: 30, effort: 0.01, samples: 100, sample_counts: [32], noise_levels: [0.05]}
real_data: {trials: 1, samples: 48}
search: {trials: 1, measurements: 10}
auctions: {instances: 1, curve_instances: 1, query_counts: [5], steps: 20, wide_instances: 1}
reach: {draws: 20}
sweep_results: {profile: quick}
