from halting.arrays import Floats, Indices

def find_nearest(
    offsets: Indices,
    columns: Indices,
    sums: Indices,
    holder_offsets: Indices,
    holders: Indices,
    entries: Indices,
    rows: Indices,
    met: Indices,
    held: Indices,
    nearest: Indices,
    similarity: Floats,
) -> None: ...
