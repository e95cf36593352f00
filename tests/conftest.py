import importlib.util

import pytest

from poolviz.engines import staging
from poolviz.engines.tuning import FASTEST, GENERAL

# The GPU tests also run where there is little but NumPy, Numba, CuPy and pytest.
if importlib.util.find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings
    from hypothesis.internal.conjecture import providers

    # Hypothesis also draws constants from whichever modules a worker has imported, which would undo the seed.
    providers.is_local_module_file = lambda path: False
    quick = {"max_examples": 150, "derandomize": True, "deadline": None, "database": None}
    settings.register_profile("quick", **quick, suppress_health_check=list(HealthCheck))
    settings.register_profile("thorough", settings.get_profile("quick"), max_examples=5000, derandomize=False)
    settings.load_profile("quick")


staging.MODE = "wait"  # so that what runs does not depend on timing. Processes that tests start keep the default.


@pytest.fixture(autouse=True)
def few_fast_kernels(request, monkeypatch):
    """Each new size of window costs a compile, and `tests/engines` holds the fast kernels to the general ones."""
    tuning = FASTEST._replace(takes_small=False) if "engines" in request.path.parts[-3:] else GENERAL
    for module in ("poolviz.api", "poolviz.engines.prepared"):
        monkeypatch.setattr(f"{module}.FASTEST", tuning)
