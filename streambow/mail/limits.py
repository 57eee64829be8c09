"""Past these a message is refused. Each lies well above what mail servers accept."""

MAX_SIZE = 256 * 2**20
MAX_DEPTH = 100
MAX_PARTS = 10_000
