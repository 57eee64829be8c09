import os

from hypothesis import HealthCheck, settings

# Seeded and quick by default. STREAMBOW_EXAMPLES=5000 searches further, with fresh seeds.
examples = os.environ.get("STREAMBOW_EXAMPLES")
settings.register_profile(
    "streambow",
    max_examples=int(examples or 100),
    derandomize=not examples,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("streambow")
