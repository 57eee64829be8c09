"""Names for the types of kernels' arguments."""

from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
Struct = Any  # a named tuple of arrays and numbers, defined beside the class that owns it
