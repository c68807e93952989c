"""Sources, splits and preprocessing, ending in arrays."""

from qksweep.data.dataset import Dataset

__all__ = ["Dataset"]
