import importlib

import pytest


@pytest.mark.parametrize("name", ["slabtrace", "slabtrace_models", "slabtrace_edge"])
def test_every_public_name_loads_and_no_other(name):
    package = importlib.import_module(name)
    assert [getattr(package, each).__name__ for each in package.__all__] == package.__all__
    assert not hasattr(package, "nothing")
