# Does LIBSVM give the paper's lower accuracy for K_WL? Orienting edges cannot, as K_WL ignores
# their labels. Grids and protocol default to the paper's.
dataset: MUTAG
kernels: [weisfeiler-lehman]
solver: libsvm
