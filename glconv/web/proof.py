"""Runs a model's bundle in a real browser, and compares every layer with the reference."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from glconv.arrays import Array
from glconv.engine.compare import Report, compare_layers
from glconv.engine.runner import Runner
from glconv.errors import DeviceError
from glconv.extras import requires
from glconv.target.plan import Layer, Plan
from glconv.web.browser import WEBGPU_FLAGS, serve
from glconv.web.bundle import HERE, host_feeds, with_manifest
from glconv.web.forms import Form
from glconv.web.images import NO_IMAGES
from glconv.web.manifest import describe
from glconv.web.options import ImageOptions
from glconv.web.tab import ENGINES, Engine, PageError, Tab
from glconv.webgl.layout import in_textures
from glconv.webgpu.plan import Dispatch, WebGpuPlan

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_PROBE = "async (targets) => (await import('./probe.js')).probe(targets)"


def compare_in_browser(
    model: Runner,
    *inputs: Any,
    tolerance: float | None = None,
    browser: Engine | Browser | None = "chromium",
) -> Report:
    """As `Model.compare`, but the model's bundle runs in a real browser.

    `browser` is "chromium", "firefox" or "webkit", or a browser that Playwright has started.
    """
    feeds = host_feeds(model, inputs)
    variant = model.variant_for(feeds)
    plan = variant.plan
    options = ImageOptions(data_format=NO_IMAGES)
    # The page gets a plan of open sizes as it ships, and puts the sizes in by itself.
    case, shipped = variant.opened or (None, plan)
    forms = [Form(case)] if case else []
    manifest, weights = describe({plan.profile: [shipped]}, options, is_probe=True, forms=forms)
    files = with_manifest(manifest, weights)
    files["probe.js"] = (HERE / "probe.js").read_bytes()
    for number, port in enumerate(plan.inputs):
        files[f"input-{number}"] = np.asarray(feeds[port.name], "<f4").tobytes()
    files["shapes.json"] = json.dumps([port.shape for port in plan.inputs]).encode()
    ends = {layer: _last_passes(plan, layer) for layer in plan.layers if layer.passes}
    targets = {str(number): _target(plan, number) for parts in ends.values() for number in parts}

    if browser is None or isinstance(browser, str):
        flags = WEBGPU_FLAGS if isinstance(plan, WebGpuPlan) else ()
        renderer = _probe_in_new(browser or "chromium", flags, files, targets)
    else:
        renderer = _probe(browser, files, targets)

    return compare_layers(
        variant.graph,
        feeds,
        plan,
        {layer.name: _unpack(layer, parts, files) for layer, parts in ends.items()},
        {
            port.name: np.frombuffer(files[f"output-{number}"], "<f4").reshape(port.shape)
            for number, port in enumerate(plan.outputs)
        },
        renderer=renderer,
        tolerance=tolerance,
    )


def _last_passes(plan: Plan, layer: Layer) -> list[int]:
    """For each part of a layer's result, the pass that completes it."""
    last = {plan.passes[number].target: number for number in layer.passes}
    return [last[texture] for texture in layer.result.storage]


def _target(plan: Plan, number: int) -> dict[str, Any]:
    """What probe.js needs to read back the result of a pass."""
    if isinstance(step := plan.passes[number], Dispatch):
        binding = [resource for _, resource in step.bindings].index(step.target)
        return {"binding": binding, "bytes": step.layout.part_bytes}
    layout = in_textures(step.layout)
    return {
        **dict(zip(("width", "height", "layers"), layout.texture_size, strict=True)),
        "format": layout.format.name.upper(),
    }


def _unpack(layer: Layer, passes: list[int], files: Mapping[str, bytes]) -> Array:
    port = layer.result
    contents = b"".join(files[f"pass-{number}"] for number in passes)
    # WebGL reads half floats back as float32s, and WebGPU as they are.
    texels = np.frombuffer(contents, f"<f{len(contents) // math.prod(port.layout.packed_shape)}")
    return port.layout.unpack(texels.reshape(port.layout.packed_shape)).reshape(port.shape)


def _probe_in_new(
    engine: Engine, flags: Sequence[str], files: dict[str, bytes], targets: Mapping[str, Any]
) -> str:
    """Run the bundle, which adds its results to `files`. Returns the renderer's name."""
    # Only Chromium tells of a page that crashed, and only its WebGPU may compile for so long.
    with Tab(engine, flags, seconds=3600 if engine == "chromium" else 600) as tab:
        tab.files.update(files)
        tab.open()
        try:
            renderer = str(tab.evaluate(_PROBE, targets))
        except PageError as error:
            raise DeviceError(f"the bundle fails in {ENGINES[engine]}: {error}") from error
        files.update(tab.files)
    # Firefox and WebKit hide the driver's name behind that of some common GPU.
    return renderer if engine == "chromium" else ENGINES[engine]


def _probe(browser: Browser, files: dict[str, bytes], targets: Mapping[str, Any]) -> str:
    """The same in one of Playwright's browsers."""
    with requires("browser"):
        from playwright.sync_api import Error  # noqa: PLC0415

    with serve(files) as address, browser.new_page() as page:
        try:
            page.goto(address)
            return str(page.evaluate(_PROBE, targets))
        except Error as error:
            reason = error.message.partition("\n    at ")[0].removeprefix("Page.evaluate: ")
            name = browser.browser_type.name.capitalize()
            raise DeviceError(f"the bundle fails in {name}: {reason}") from error
