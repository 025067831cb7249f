# Beyond the paper: walks that do not turn back, that cannot halt, and that compare vertices,
# beside the paper's kernels. Kernels are normalised, as the marginalized one shrinks with stop².
# That makes them smaller, so the paper's grid of C moves up by a factor of 16.
dataset: ENZYMES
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
