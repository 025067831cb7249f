# The test of enzymes-oriented.yaml, on NCI1. The idea came from ENZYMES, so this can refute it.
dataset: NCI1
kernels: [geometric, k-step]
orient_edges: true
repetitions: 3
