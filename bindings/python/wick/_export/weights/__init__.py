"""Weights in 8 and 4 bits, with activations that stay floats or get their scales on each call.

layers.py finds them in a decomposed graph, rounding.py chooses their codes, and compress.py puts the steps together.
"""
