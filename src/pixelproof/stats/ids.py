"""Arrays of one whole number an image. Each kind has a name, so that a signature says which."""

import numpy as np
from numpy.typing import NDArray

ClassIds = NDArray[np.intp]  # positions in a list of classes
GroupIds = NDArray[np.intp]  # equal for images that must stay together
FoldIds = NDArray[np.intp]
Strata = NDArray[np.intp]  # what a split spreads evenly, such as classes or bins of a value
Rows = NDArray[np.intp]  # positions in a set of images
Mask = NDArray[np.bool_]
