"""Static int8: each quantized layer becomes an integer operator at export, so one file serves hosts and firmware.

source → calibration → layers (weighted, spatial, pointwise, moves, recurrent) → choice → writer. convert.py has the
steps in order. To cover another operator, add one function to the file of its kind.
"""

from .convert import recipe

__all__ = ["recipe"]
