"""Sums of c_l·W_l, where W_l counts the matching walks of l steps, for many pairs and sums at once.

Start at `driver`, which arranges the pairs and spreads them over threads. `series` says what is
summed and when a sum stops, `spectrum` finds eigenvalues, and `limits` refuses what diverges.

The driver runs one of two products, each of which is the faster on its own ground:

- `plain` matches labels exactly. It merges the graphs into `quotients`, packs those in `batches`,
  and runs the loops of `_plain`, or one of the `short_cuts`.
- `weighted` takes soft matches, attributes and weights, and can divide a value among vertices.
  It packs a `network` into a `layout`, and runs the loops of `_weighted`.
"""
