import pytest

from tests.ui.browser.driving import serving


@pytest.fixture(scope="session")
def address():
    with serving() as url:
        yield url
