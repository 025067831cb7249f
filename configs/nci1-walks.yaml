# The study of enzymes-walks.yaml, on NCI1. Its 8.4 million pairs make the newer kernels costly, so
# there is no K_GR without backtracking, walks take at most six steps, and the marginalized kernel
# is summed to a looser tolerance.
dataset: NCI1
kernels:
  histogram: {lambda: max}
  geometric: {lambda: [1e-2, max]}
  k-step: {steps: [2, 4, 6], backtracking: [true, false]}
  marginalized: {stop: [0.05, 0.2, 0.5], tolerance: 1e-7}
  node-centric: {steps: [2, 4], alpha: [0.01, 0.1, 1, 1000], beta: 0}
  weisfeiler-lehman: {iterations: [2, 4, 6, 8]}
C: [0.125, 0.5, 2, 8, 32, 128, 512, 2048]
normalize: true
repetitions: 10
