"""Stored results: the entries of a journal, its file, and the runs that it holds."""
