"""Limits on what comes in. Each is set well above what a plant really sends."""

MEGABYTE = 1024 * 1024

MAX_JSON_BYTES = 1 * MEGABYTE
MAX_IMAGE_BYTES = 64 * MEGABYTE
MAX_IMAGE_PIXELS = 150_000_000
MAX_TEXT_LENGTH = 256
MAX_IDS_IN_MESSAGE = 10_000
MAX_BANDS = 4096
MAX_SPECTRA_FILE_BYTES = 64 * MEGABYTE
MAX_TABLE_CELLS = 10_000_000
MAX_XML_TAGS = 4_000_000
MAX_IMPORT_ROWS = 200_000

# Fluorescent samples pass 1, but none reaches 2; noise takes a black one a little below 0.
MAX_REFLECTANCE = 2.0
MIN_REFLECTANCE = -0.05

# Clocks differ a little; only a time further ahead than this counts as in the future.
CLOCK_TOLERANCE_S = 60
