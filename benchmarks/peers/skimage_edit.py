"""The script that people write to trade red and green: negate a* with scikit-image.

Usage: skimage_edit.py PHOTO OUT. It clips the colours that leave the gamut.
"""

import sys

from skimage import color, io, util

lab = color.rgb2lab(io.imread(sys.argv[1]))
lab[..., 1] *= -1
io.imsave(sys.argv[2], util.img_as_ubyte(color.lab2rgb(lab)))
