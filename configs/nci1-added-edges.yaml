# The paper's Figure 3 on NCI1. Grids and protocol default to the paper's.
# A λ of the grid that added edges put above `max` is left out of that draw.
dataset: NCI1
kernels: [vertex-histogram, histogram, geometric]
added_edges: [0, 10, 20, 50, 100]
redraw_edges: true
