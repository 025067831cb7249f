"""Datasets of graphs: downloads, and one reader per format."""

from halting.datasets.dataset import Dataset, ReadOptions
from halting.datasets.download import data_directory
from halting.datasets.load import load_dataset

__all__ = ["Dataset", "ReadOptions", "data_directory", "load_dataset"]
