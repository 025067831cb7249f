# The control for enzymes-oriented.yaml: each repetition first numbers the vertices at random.
dataset: ENZYMES
kernels: [geometric, k-step]
orient_edges: true
renumber_vertices: true
redraw_edges: true
