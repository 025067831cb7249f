# Beyond the paper: walks that compare ENZYMES' 18 vertex attributes. With no steps the kernel sees
# no edge, which is the control. The protocol is that of enzymes-walks.yaml.
dataset: ENZYMES
kernels:
  k-step: {steps: [0, 1, 2, 3], vertex_gamma: [0, auto, 16*auto]}
C: [0.125, 0.5, 2, 8, 32, 128, 512, 2048]
normalize: true
repetitions: 10
