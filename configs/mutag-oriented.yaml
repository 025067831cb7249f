# The test of enzymes-oriented.yaml, on MUTAG. The Gaussian kernel differs from the paper's here
# too, and the authors' released code orients its edges.
dataset: MUTAG
kernels: [gaussian-vertex-edge-histogram, geometric, k-step]
orient_edges: true
