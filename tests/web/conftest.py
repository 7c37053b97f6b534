import pytest

import glconv
from glconv.web.browser import chromium, serve
from tests.web.site import SHAPE, Site, picture_network


@pytest.fixture(scope="package")
def browser():
    """Not for the session: while Playwright is open, no other event loop can run on this thread."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="package")
def shared_site(browser):
    files = {}
    with serve(files) as address, browser.new_page() as page:
        yield Site(page, address, files)


@pytest.fixture
def site(shared_site, bundle):
    """An empty page, on a server that has the picture network's bundle under `net/`."""
    shared_site.reset()
    shared_site.add(bundle, "net")
    return shared_site


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    glconv.compile(picture_network, shapes=[SHAPE]).export(folder, profiles=list(glconv.PROFILES))
    return folder


@pytest.fixture(params=list(glconv.PROFILES))
def profile(request):
    return glconv.PROFILES[request.param]
