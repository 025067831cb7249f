# Were the paper's walk curves computed on a product graph that matches edges only in the order of
# their vertex numbers? Grids and protocol default to the paper's.
dataset: ENZYMES
kernels: [geometric, k-step]
orient_edges: true
