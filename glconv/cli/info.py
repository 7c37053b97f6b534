"""`glconv info`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import click

from glconv import __version__
from glconv.boxes import format_shape
from glconv.cli import files, options, terminal
from glconv.cli.job import Job
from glconv.display.tables import Table, format_bytes
from glconv.engine.devices import Device
from glconv.engine.targets import check_plan
from glconv.errors import DeviceError, LimitError
from glconv.frontend.networks import TensorInfo, format_size
from glconv.target.profile import Profile
from glconv.web.own_settings import settings_in_use
from glconv.webgpu.profiles import WebGpuProfile


def _driver(profiles: list[Profile], backend: str | None, index: int) -> dict[str, Any]:
    """WebGPU's driver if all the profiles are of WebGPU, and otherwise WebGL's."""
    is_webgpu = all(isinstance(profile, WebGpuProfile) for profile in profiles)
    try:
        with Device("webgpu" if is_webgpu else "webgl2", backend=backend, index=index) as device:
            return {"backend": device.backend, **device.driver}
    except DeviceError as error:
        return {"error": str(error)}


def _fit(job: Job, profile: Profile) -> dict[str, Any]:
    try:
        plan = job.plan(profile)
        check_plan(plan, profile)
    except LimitError as error:
        return {"profile": profile.name, "fits": False, "reason": str(error)}
    return {
        "profile": profile.name,
        "fits": True,
        "draws": len(plan.passes),
        "programs": len(plan.programs),
        "texture_bytes": plan.texture_bytes,
    }


def _port(info: TensorInfo) -> dict[str, Any]:
    port = {"name": info.name, "shape": info.shape, "dtype": info.dtype}
    if info.signature_name:
        port["signature_name"] = info.signature_name
    return (
        port if info.scale is None else {**port, "scale": info.scale, "zero_point": info.zero_point}
    )


def _model(job: Job) -> dict[str, Any]:
    with terminal.progress() as say:
        say(f"Loading {job.path}")
        sizes, fits = job.sizes(job.shape_sets[0]), []
        fixed: Any = {n: x for n, x in sizes.items() if range not in map(type, x)}
        compiled = {n: fixed.get(n) or [*map(format_size, x)] for n, x in sizes.items()}
        for profile in job.profiles:
            say(f"Compiling for {profile.name}")
            fits.append(_fit(job, profile))
    return {
        "inputs": [{**_port(info), "compiled": compiled[info.name]} for info in job.network.inputs],
        "outputs": [_port(info) for info in job.network.outputs],
        "preprocessing": settings_in_use(
            job.network.inputs, job.network.outputs, job.preprocessing, [fixed]
        ),
        "profiles": fits,
    }


def _print_model(model: dict[str, Any]) -> None:
    def shape(sizes: Any) -> str:
        return "?" if sizes is None else format_shape(["?" if s is None else s for s in sizes])

    ports: list[tuple[object, ...]] = [
        (kind, p["name"], p["dtype"], shape(p["shape"]), shape(p["compiled"]) if fed else "")
        for kind, fed in (("input", True), ("output", False))
        for p in model[f"{kind}s"]
    ]
    terminal.print_table(Table(("", "name", "type", "shape", "compiled as"), ports))
    for port in (*model["inputs"], *model["outputs"]):
        if "signature_name" in port:
            terminal.print_text(f"{port['name']}: the signature calls it {port['signature_name']}")
        if "scale" in port:
            steps = f"scale {port['scale']:.6g}, zero point {port['zero_point']}"
            terminal.print_text(f"{port['name']}: {steps}")
    for name, text in model["preprocessing"].items():
        terminal.print_text(f"{name}: {text}\n")
    fits: list[tuple[object, ...]] = [
        (f["profile"], "yes", f["draws"], f["programs"], format_bytes(f["texture_bytes"]))
        if f["fits"]
        else (f["profile"], f"no: {f['reason']}", None, None, None)
        for f in model["profiles"]
    ]
    terminal.print_table(Table(("profile", "fits", "passes", "programs", "memory"), fits))


def _print_profiles(profiles: list[dict[str, Any]]) -> None:
    words: dict[object, str] = {"True": "yes", "False": "no"}
    for fields in dict.fromkeys(map(tuple, profiles)):  # each target has its own
        alike = [profile for profile in profiles if tuple(profile) == fields]
        rows: list[tuple[object, ...]] = [
            (key.replace("_", " "), *(words.get(str(p[key]), str(p[key])) for p in alike))
            for key in fields[1:]
        ]
        terminal.print_table(Table(("profile", *(p["name"] for p in alike)), rows))


def _write_capability_page(path: Path, sources: list[Path]) -> None:
    from glconv.web import CAPABILITY_PAGE  # noqa: PLC0415 - slow to import

    files.check_output(path, [".html"], sources)
    with files.writing(path) as file:
        file.write(CAPABILITY_PAGE.read_bytes())


@terminal.command
@options.model(required=False)
@options.inputs
@options.profile(several=True, default="all")
@options.device
@options.compiling
@click.option(
    "--capability-page",
    type=options.FILE,
    metavar="FILE.html",
    help="Write the page that saves a device's capability report, for --profile.",
)
def info(
    path: Path | str | None, capability_page: Path | None, as_json: bool, **shared: Any
) -> None:
    """Show the driver and the profiles, or how a model fits each profile."""
    job = Job(path, **shared) if path else None
    profiles = options.profiles_named(shared["profile_names"])
    if capability_page:
        _write_capability_page(capability_page, job.sources if job else [])
    driver = _driver(profiles, shared["backend"], shared["index"])
    found: dict[str, Any] = {
        "version": __version__,
        "driver": driver,
        "profiles": [dataclasses.asdict(profile) for profile in profiles],
        "model": job and _model(job),
    }
    if as_json:
        terminal.print_json(found)
    else:
        rows: list[tuple[object, ...]] = [(k.replace("_", " "), str(v)) for k, v in driver.items()]
        terminal.print_table(Table(("glconv", __version__), rows))
        if job:
            _print_model(found["model"])
        else:
            _print_profiles(found["profiles"])
        if capability_page:
            terminal.print_text(f"Wrote {capability_page}: open it on the device.")
    if "error" in driver or (job and not all(fit["fits"] for fit in found["model"]["profiles"])):
        raise SystemExit(1)
