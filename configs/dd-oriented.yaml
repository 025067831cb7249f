# The test of enzymes-oriented.yaml, on D&D. The idea came from ENZYMES, so this can refute it.
dataset: DD
kernels: [geometric, k-step]
orient_edges: true
repetitions: 3
