# The paper's Figure 3 on NCI109. Grids and protocol default to the paper's.
# A λ of the grid that added edges put above `max` is left out at that level.
dataset: NCI109
kernels: [vertex-histogram, histogram, geometric]
added_edges: [0, 10, 20, 50, 100]
# All repetitions share one draw of edges, since the kernels of each further draw take minutes.
# Set this to true to give each repetition its own.
redraw_edges: false
