# Does LIBSVM give the paper's low accuracy for K_EH? The authors count each edge once, so their
# kernel is a quarter of ours, and their smallest C of 2⁻⁷ is our 2⁻⁹. That is LIBSVM's easiest fit
# of the grid. A fit that reaches the cap takes seconds, so this has that C alone.
dataset: DD
kernels: [edge-histogram]
solver: libsvm
C: [0.001953125]
inner_folds: 2
