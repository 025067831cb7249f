"""How far the geometric kernel is from halting on a collection of graphs."""
