# The paper's Figure 3 on ENZYMES. Grids and protocol default to the paper's.
dataset: ENZYMES
kernels: [vertex-histogram, histogram, geometric]
added_edges: [0, 10, 20, 50, 100]
