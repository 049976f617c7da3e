"""An identity as a networkx graph and as data frames, with analyses and their plots. It only reads."""

from substrate.analysis import plot
from substrate.analysis.snapshot import Snapshot, load, use_sample

__all__ = ["Snapshot", "load", "plot", "use_sample"]
