"""The public corpora, which live outside the project."""

import pytest

from benchmarks.harness import CORPORA

needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason=f"no corpora at {CORPORA}")
