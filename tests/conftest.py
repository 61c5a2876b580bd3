import os

from hypothesis import HealthCheck, settings

# PRUNUS_EXAMPLES lengthens the property tests, as .ci/sanitize does.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PRUNUS_EXAMPLES", 40)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
