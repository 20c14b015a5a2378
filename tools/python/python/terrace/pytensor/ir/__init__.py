"""Writes Terrace IR. It knows nothing of PyTensor."""
