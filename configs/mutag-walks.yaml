# The study of enzymes-walks.yaml, on MUTAG.
dataset: MUTAG
kernels:
  histogram: {lambda: max}
  geometric: {lambda: [1e-2, max], backtracking: [true, false]}
  k-step: {steps: [2, 4, 6, 8], backtracking: [true, false]}
  marginalized: {stop: [0.05, 0.2, 0.5]}
  node-centric: {steps: [2, 4], alpha: [0.01, 0.1, 1, 1000], beta: 0}
  weisfeiler-lehman: {iterations: [2, 4, 6, 8]}
C: [0.125, 0.5, 2, 8, 32, 128, 512, 2048]
normalize: true
repetitions: 10
