import pytest

from tests.web.scenes import chromium


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as launched:
        yield launched
