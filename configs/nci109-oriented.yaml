# The test of enzymes-oriented.yaml, on NCI109. The idea came from ENZYMES, so this can refute it.
dataset: NCI109
kernels: [geometric, k-step]
orient_edges: true
repetitions: 3
