"""Classifiers of graphs that can be saved: a kernel setting and a fitted C-SVC."""

from halting.models.model import Model
from halting.models.storage import load_model, load_models, save_model

__all__ = ["Model", "load_model", "load_models", "save_model"]
