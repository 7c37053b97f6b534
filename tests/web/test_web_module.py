"""A bundle as a module with no bundler, its declarations, and the browser's cache."""

import json
import subprocess

import glconv
from glconv.web.bundle import HERE
from tests.servers import static_server
from tests.support import assert_close
from tests.web.site import X, expected

TSC = HERE.parents[1] / "js/node_modules/.bin/tsc"
RUN = """async (x) => {
    const model = await (await import("./index.js")).load();
    return [...(await model.run({ x })).output.data];
}"""


def test_a_second_visit_asks_for_no_weights_unless_they_were_damaged(browser, default_bundle):
    with (
        static_server(default_bundle, [True, True]) as (address, requests),
        browser.new_page() as page,
    ):

        def visit():
            requests.clear()
            page.goto(address + "package.json")
            result = page.evaluate(f"(x) => ({RUN})(x).catch(String)", X.ravel().tolist())
            return result, sum("weights" in path for path in requests)

        message, tries = visit()
        assert "damaged" in message and tries == 2
        for wanted in (1, 0):
            result, downloads = visit()
            assert downloads == wanted
            assert_close(result, expected())


def test_two_modules_share_a_device_in_a_worker(site, default_bundle):
    site.add(default_bundle, "second")
    site.files["worker.js"] = b"""
        import * as first from "./net/index.js";
        import * as second from "./second/index.js";
        onmessage = async ({ data: x }) => {
            const one = await first.load();
            const two = await second.load({ gl: one.gl, device: one.device });
            const { output } = await one.run({ x }, { to: "tensor" });
            postMessage([...(await two.run({ x: output })).output.data]);
        };"""
    found = site.run(
        """const worker = new Worker("worker.js", { type: "module" });
        worker.postMessage(x);
        return (await new Promise((done) => (worker.onmessage = worker.onerror = done))).data;"""
    )
    assert_close(found, expected(expected().reshape(X.shape)))


def test_names_are_declared_as_text_and_a_server_can_import_the_module(tmp_path):
    name = 'a"b\\ */ `${c}`\n\u2028; {é}'
    model = glconv.compile(lambda x: {name: x + 1, "__proto__": x * 2}, shapes=[(3,)])
    model.export(tmp_path / "model", profiles=["webgl2"])
    (tmp_path / "package.json").write_text('{"type": "commonjs"}')
    (tmp_path / "main.ts").write_text(
        f"""import {{ load, type Model, type Tensor }} from "./model";
        const model: Model = await load();
        const x: Tensor = await model.tensor([1, 2, 3], [3]);
        (await model.run({{ x }}))[{json.dumps(name)}].data.length;
        // @ts-expect-error
        await model.run({{ y: x }});
        // @ts-expect-error
        (await model.run({{ x }})).output;"""
    )
    flags = "--strict --noEmit --module esnext --moduleResolution bundler --target es2022"
    subprocess.run([TSC, *flags.split(), "main.ts"], cwd=tmp_path, check=True)

    script = """const names = () => String(Reflect.ownKeys(globalThis).map(String));
        const before = names(), module = await import("./model/index.js");
        console.log(Object.keys(module).join(), names() === before);"""
    command = ["node", "--input-type=module", "--eval", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("load true\n", "")
