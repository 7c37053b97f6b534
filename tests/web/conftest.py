import pytest

import glconv
from glconv.engine.targets import NAMED_PROFILES
from glconv.web.browser import WEBGPU_FLAGS, chromium, launch, serve
from tests.browsers import AS_A_GPU
from tests.web.site import SHAPE, Site, picture_network


@pytest.fixture(scope="package")
def webgl_browser():
    """Not for the session: while Playwright is open, no other event loop can run on this thread."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="package")
def webgpu_browser(webgl_browser):
    with launch(webgl_browser.browser_type, WEBGPU_FLAGS) as started:
        yield started


@pytest.fixture
def api(request):
    """A test is on WebGPU if one of its parameters says so. A module can override this."""
    parameters = getattr(request.node, "callspec", None)
    names = (
        [value for value in parameters.params.values() if isinstance(value, str)]
        if parameters
        else []
    )
    return "webgpu" if "webgpu" in names else "webgl"


@pytest.fixture
def browser(request, api):
    return request.getfixturevalue(f"{api}_browser")


@pytest.fixture(scope="package")
def open_sites():
    """One page for each browser, which all the tests share."""
    files, sites = {}, {}

    def site_of(browser):
        if browser not in sites:
            page = browser.new_page()
            page.add_init_script(AS_A_GPU)
            sites[browser] = Site(page, address, files)
        return sites[browser]

    with serve(files) as address:
        yield site_of


@pytest.fixture
def site(request, open_sites, browser, api):
    """An empty page, on a server that has the picture network's bundle under `net/`."""
    site = open_sites(browser)
    site.reset()
    site.add(request.getfixturevalue("default_bundle" if api == "webgpu" else "bundle"), "net")
    return site


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    glconv.compile(picture_network, shapes=[SHAPE]).export(folder, profiles=list(glconv.PROFILES))
    return folder


@pytest.fixture(scope="session")
def default_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    return glconv.compile(picture_network, shapes=[SHAPE]).export(folder).folder


@pytest.fixture(params=list(glconv.PROFILES))
def profile(request):
    """The WebGL profiles. A test that is marked `on_every_profile` gets WebGPU's too."""
    return NAMED_PROFILES[request.param]
