"""Datasets of graphs: downloads, and one reader per format."""

from halting.datasets.dataset import Dataset, Skipped
from halting.datasets.download import data_directory
from halting.datasets.load import load_batches, load_dataset
from halting.datasets.options import ReadOptions

__all__ = ["Dataset", "ReadOptions", "Skipped", "data_directory", "load_batches", "load_dataset"]
