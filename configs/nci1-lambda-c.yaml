# How much of halting on NCI1 is the cap on C? Walks of length l enter K_GR with weight λˡ, so the
# SVM can use them only once C is large. The paper's grid of C goes on here from 2⁷ to 2²⁹.
dataset: NCI1
kernels:
  histogram: {lambda: [1e-5, 1e-4, 1e-3, 1e-2, max]}
  geometric:
    lambda: [1e-5, 1e-4, 1e-3, 1e-2, max]
    # A large C magnifies the error of cutting the series short, so the default of 1e-10 will not
    # do. A second tolerance as a check, as on ENZYMES, would double the hours that this takes.
    tolerance: 1e-14
C: [0.0078125, 0.03125, 0.125, 0.5, 2, 8, 32, 128, 512, 2048, 8192, 32768, 131072, 524288,
    2097152, 8388608, 33554432, 134217728, 536870912]
repetitions: 10
