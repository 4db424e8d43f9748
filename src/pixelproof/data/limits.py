"""The limits on input: above what people bring, below what would exhaust a laptop."""

MAX_PIXELS = 250_000_000  # in one image; the largest phone cameras give 200 million
MAX_BYTES = 2_000_000_000  # of one file, and of one stack or IDX file once unpacked
MAX_FILES = 2_000_000  # and folders, below DATA
MAX_DEPTH = 100  # of folders, below DATA
MAX_METADATA_BYTES = 64 * 2**20  # in one PNG, once unpacked
MAX_TABLE_BYTES = 200_000_000

# Blank images pack very well, so an archive is refused only when it passes both of these.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 500_000_000
