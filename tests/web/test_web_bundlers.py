"""A bundle under Vite and webpack with no configuration, in a page and in a worker."""

import json
import subprocess

import pytest

import glconv
from tests.servers import node_server, static_server

TOOLS = ["vite@8", "webpack@5", "webpack-cli@6", "webpack-dev-server@5"]
SOURCES = {
    # The weights are a few bytes, which Vite would put into the script as a data URL.
    "src/run.js": """import { load } from "./model";
        export async function run() {
            const { output } = await (await load()).run({ x: [1, 2] });
            return [...output.data];
        }""",
    "src/worker.js": 'import { run } from "./run"; run().catch(String).then(postMessage);',
    "src/index.js": """import { run } from "./run";
        const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
        const answer = new Promise((done) => (worker.onmessage = worker.onerror = done));
        window.results = Promise.all([run(), answer.then(({ data }) => data)]);""",
    "index.html": '<!doctype html><script type="module" src="/src/index.js"></script>',
    "public/webpack.html": '<!doctype html><script src="main.js"></script>',
    "package.json": json.dumps({"private": True}),
}


pytestmark = pytest.mark.long  # it installs two bundlers


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundlers")
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    model = glconv.compile(lambda x: glconv.linear(x, [[1, 2], [3, 4], [5, 7]]), shapes=[(1, 2)])
    model.export(folder / "src/model")
    subprocess.run(["npm", "install", "--ignore-scripts", *TOOLS], cwd=folder, check=True)
    return folder


def check(browser, address):
    with browser.new_page() as page:
        page.goto(address)
        assert page.evaluate("window.results") == [[5, 11, 19]] * 2


@pytest.mark.parametrize(
    ("command", "page"), [("vite", ""), ("webpack serve --mode development", "webpack.html")]
)
def test_in_development(browser, project, command, page):
    with node_server(project, *command.split(), "--host", "127.0.0.1") as address:
        check(browser, address + page)


@pytest.mark.parametrize(
    ("command", "page"),
    [("vite build --outDir", ""), ("webpack --mode production --output-path", "webpack.html")],
)
def test_in_a_build(browser, project, command, page):
    built = project / f"built-by-{command.split()[0]}"
    subprocess.run(["npx", "--no", "--", *command.split(), built], cwd=project, check=True)
    (built / "webpack.html").write_text(SOURCES["public/webpack.html"])
    suffixes = sorted(file.suffix for file in built.rglob("*") if file.suffix in {".bin", ".json"})
    assert suffixes == [".bin", ".json"]
    assert not any(b"self-check" in file.read_bytes() for file in built.rglob("*.*"))
    with static_server(built) as (address, _):
        check(browser, address + page)
