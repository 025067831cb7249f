from halting.arrays import Indices

def number_signatures(
    colours: Indices, offsets: Indices, views: Indices, first_holder: Indices, numbers: Indices
) -> None: ...
