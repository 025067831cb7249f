# The paper's Figure 1 on MUTAG, with its grids and protocol.
dataset: MUTAG
kernels:
  vertex-histogram: {}
  edge-histogram: {}
  vertex-edge-histogram: {}
  histogram: {lambda: [1e-5, 1e-4, 1e-3, 1e-2, max]}
  gaussian-vertex-edge-histogram: {sigma: [0.01, 0.1, 1, 10, 100]}
  geometric: {lambda: [1e-5, 1e-4, 1e-3, 1e-2, max]}
  k-step: {steps: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
  weisfeiler-lehman: {iterations: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
C: [0.0078125, 0.03125, 0.125, 0.5, 2, 8, 32, 128]
outer_folds: 10
inner_folds: 10
repetitions: 10
seed: 0
normalize: false
solver: auto
pair_survey: true
