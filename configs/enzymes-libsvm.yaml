# Does LIBSVM give the paper's low accuracies at k = 1 and 2? Its fits grow slow with C, so this
# has the paper's three smallest C, and two inner folds.
# If these do well, the paper's search, which includes them, had no need of a capped fit.
dataset: ENZYMES
kernels:
  k-step: {steps: [1, 2]}
orient_edges: true
solver: libsvm
C: [0.0078125, 0.03125, 0.125]
inner_folds: 2
