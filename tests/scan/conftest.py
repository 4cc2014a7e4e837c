import pytest


@pytest.fixture
def stdlib_forms():
    return ("scanned",)
