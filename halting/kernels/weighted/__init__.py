"""Walks on the weighted product: soft matches, attributes, weights and directions.

For two graphs, κ holds the similarity of each pair of vertices, and E is the linear map

    (Ex)(u, v) = Σ κ(e, e′)·x(u′, v′), over the arcs e = u→u′ and e′ = v→v′.

With y_0 = 1, x_l = κ·y_l and y_l+1 = Ex_l, the walks of length l weigh W_l = Σ x_l. E is never
formed. Each pair is computed alone, so its bits depend on nothing but the pair.

`layout` packs a collection, and `product` applies E with the vector instructions of `lanes`.
`series`, `solve`, `stopping`, `centric` and `spectrum` are the loops over one pair, and `passes`
runs them.
"""
