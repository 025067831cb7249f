"""How to read a user's files."""

from dataclasses import dataclass
from itertools import chain

from halting.errors import HaltingError
from halting.graphs.molecules import Chemistry
from halting.io.edgelist import EdgeColumns
from halting.io.tables import Dialect, find_names, spellings

_SMILES = (
    *("smiles", "canonical_smiles", "isomeric_smiles", "cxsmiles"),
    *("canonicalsmiles", "isomericsmiles", "connectivitysmiles"),  # PubChem's
)


@dataclass(frozen=True)
class ReadOptions(Dialect):
    """How to read a user's files. Each field is also a flag, and a key of configs.

    Attributes
    ----------
    vertex_label, edge_label : str
        The GraphML attribute or the column that holds the labels.
    class_file : str, optional
        A table of graph ids and classes, used in place of the dataset's own classes.
    class_column, target_column : str or sequence of str, optional
        The column of classes, or of numbers to regress on. For several, see `Dataset.by_column`.
    id_column, smiles_column, from_column, to_column : str, optional
        Columns, where they do not have the usual names.
    undirected : bool
        Read directed graphs as undirected instead of refusing them.
    merge_edges : bool
        Keep the first of several edges between two vertices instead of refusing them.
    directed : bool
        Read each edge as leading from its first vertex to its second.
    vertex_attributes, edge_attributes : str or tuple of str
        The GraphML attributes or columns that hold numbers; in one string, separated by commas.
    weight : str
        The GraphML attribute or the column that holds the edges' weights.
    atom_details : bool
        Label atoms by aromaticity and number of hydrogens, as well as by element and charge.
    largest_fragment : bool
        Strip salts and solvents: keep each molecule's largest fragment, and neutralise it.
    stereo : bool
        Label atoms by R or S, and by E or Z, which tells stereoisomers apart.
    skip_invalid : bool
        List and leave out the graphs that cannot be read, instead of refusing the dataset.
    header : bool, optional
        Whether the first row names the columns, where that is ambiguous.
    decimal : {"point", "comma"}, optional
        The decimal mark, where numbers such as 1.250 are ambiguous.
    literal : bool
        Read NA, ``-`` and ``#name`` as names, and not as missing values or comments.
    """

    vertex_label: str = "label"
    edge_label: str = "label"
    class_file: str | None = None
    class_column: str | tuple[str, ...] | None = None
    id_column: str | None = None
    smiles_column: str | None = None
    undirected: bool = False
    merge_edges: bool = False
    directed: bool = False
    target_column: str | tuple[str, ...] | None = None
    from_column: str | None = None
    to_column: str | None = None
    vertex_attributes: str | tuple[str, ...] = "attributes"
    edge_attributes: str | tuple[str, ...] = "attributes"
    weight: str = "weight"
    atom_details: bool = False
    largest_fragment: bool = False
    stereo: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("class_column", "target_column"):  # a list of one name is that name
            names = tuple(spellings(getattr(self, key) or ()))
            object.__setattr__(self, key, names if names[1:] else next(iter(names), None))

    def check(self) -> None:
        """Refuse options that contradict each other."""
        if self.directed and self.undirected:
            raise HaltingError("Give either --directed or --undirected, not both.")
        if self.class_column and self.target_column:
            raise HaltingError(
                "Give either --class-column, to classify, or --target-column, to regress."
            )
        for name in self.outcome_columns:
            if len(find_names(self.outcome_columns, name)) > 1:
                raise HaltingError(f"The column {name!r} is named twice. Name each once.")

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The columns of classes or targets that were named."""
        return spellings(self.class_column or self.target_column or ())

    @property
    def label_and_number_names(self) -> tuple[str, ...]:
        """The columns that may give the labels and attributes of vertices and edges."""
        given = (self.vertex_attributes, self.edge_attributes)
        numbers = (one.split(",") if isinstance(one, str) else one for one in given)
        return self.vertex_label, self.edge_label, "vertex_label", "edge_label", *chain(*numbers)

    @property
    def chemistry(self) -> Chemistry:
        """The options that hold for molecules."""
        return Chemistry(self.atom_details, self.largest_fragment, self.stereo)

    @property
    def edge_columns(self) -> EdgeColumns:
        """The options that hold for a table of edges."""
        return EdgeColumns(self, self.from_column, self.to_column, self.weight)

    @property
    def id_names(self) -> tuple[str, ...]:
        """The spellings of the column of ids, in a table with a row per graph."""
        return (self.id_column,) if self.id_column else ("graph", "graph_id", "id", "name")

    @property
    def graph_names(self) -> tuple[str, ...]:
        """The same in a table of edges, where a column "id" would be the row's own."""
        return self.id_names[:2]

    @property
    def class_names(self) -> tuple[str, ...]:
        """The spellings of the column of classes, or the names of several."""
        return spellings(self.class_column or ("class", "label"))

    @property
    def smiles_names(self) -> tuple[str, ...]:
        """The spellings of the column of SMILES."""
        return (self.smiles_column,) if self.smiles_column else _SMILES
