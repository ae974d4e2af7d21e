"""Learning: the loop, and one file for each family of rules."""

from .curves import learned_network, load_curves, save_curves
from .loop import learn
from .rule import Rule
from .task import Task
from .weights import Weights

__all__ = ["Rule", "Task", "Weights", "learn", "learned_network", "load_curves", "save_curves"]
