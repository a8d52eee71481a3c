import pytest
from browsing import CHROMIUM, Panel, chromium


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(
            "there is no `chromium` on the PATH, so the web page is not tested in a browser"
        )
    with chromium() as browser:
        yield browser


@pytest.fixture
def panel(memd):
    with Panel("--no-open") as panel:
        yield panel


@pytest.fixture
def page(browser, panel):
    """The overview. A script's error, or anything that the page's policy blocks, fails the test."""
    page, errors = panel.open(browser), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    yield page
    page.context.close()
    assert errors == []
