"""The compiled walk core: sums of c_l·W_l, where W_l = 1ᵀA×ˡ1, for many pairs and series at once.

Start at `passes`, which prepares a collection and spreads its pairs over threads. In order of use:

- `merging` merges equivalent vertices, and `packing` groups graphs into batches. `layout`
  describes the arrays of both.
- `product` multiplies by A× without forming it.
- `spectrum` bounds the eigenvalues of A×.
- `series`, `extrapolate` and `solve` use those bounds to sum to a proven tolerance.
- There are three short cuts: `unlabelled` for graphs without labels, `counted` for short series,
  and `explicit` for products that are mostly isolated vertices.
"""
