"""Past these a message is refused. Each lies well above what mail servers accept."""

MAX_SIZE = 256 * 2**20
MAX_DEPTH = 100
MAX_PARTS = 10_000
MAX_TAGS = 1_000_000  # in one HTML part, whose tree takes far more memory than its text
