"""The demos, and the simulated site that they share with the benchmarks."""
