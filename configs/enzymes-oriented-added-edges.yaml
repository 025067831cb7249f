# Does the oriented product make K_GR fall as fast as in the paper's Figure 3?
dataset: ENZYMES
kernels: [geometric]
orient_edges: true
added_edges: [0, 10, 20, 50, 100]
redraw_edges: true
