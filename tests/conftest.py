"""Settings for the whole suite. `HYPOTHESIS_PROFILE=long` makes the long, unseeded run."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.kinds import KINDS

os.environ["MPLBACKEND"] = "agg"

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=int(os.getenv("EXAMPLES", "20000")), **_COMMON)
settings.load_profile(os.getenv("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=KINDS, ids=lambda kind: kind.name, scope="session")
def kind(request):
    """Runs a test once for each kind of number."""
    return request.param
