"""Handwritten digits, learned from a scalar reward and by unsupervised STDP."""
