"""The compiled walk core: sums of c_l·W_l, where W_l = 1ᵀA×ˡ1, for many pairs and series at once.

`packing` arranges the graphs, `product` multiplies by A× without forming it, `series`,
`extrapolate` and `solve` sum to a proven tolerance, `spectrum` bounds the eigenvalues that those
proofs need, and `passes` spreads the pairs over threads. `unlabelled` is a short cut for graphs
without labels.
"""
