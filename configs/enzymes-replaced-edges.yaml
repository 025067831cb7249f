# A control for Figure 3 on ENZYMES: every edge is first moved to a random place. What accuracy
# remains comes from the labels of the vertices and the number of edges, not from the structure.
dataset: ENZYMES
kernels: [vertex-histogram, histogram, geometric]
replace_edges: true
added_edges: [0, 10, 20, 50, 100]
redraw_edges: true
