"""What is timed in a page, and the files that each engine needs for it."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np
import onnx

import glconv
from benchmarks.pages import drawn_tiles, families, networks
from benchmarks.pages.tflite_writer import to_tflite
from benchmarks.peers import graphs
from examples import web_zoo
from examples.apps import blur
from examples.apps.__main__ import build

_VIDEO = (1080, 1920)
_PHOTO = graphs.PHOTO
_BATCH = (16, *_PHOTO[1:])


class Workload(NamedTuple):
    name: str
    group: str
    """It is "usual" for a network at its usual size, "full" for work that fills a GPU, "frame"
    for an application, from a picture to its result, or "check" if only its result counts."""
    write: Callable
    """Writes the files into a folder, and gives the page's jobs by their labels."""


def _inputs(folder, feeds, stem):
    inputs = []
    for number, (name, x) in enumerate(feeds.items()):
        np.float32(x).tofile(folder / (file := f"{stem}{number}.bin"))
        url = f"/{folder.name}/{file}"
        inputs.append({"name": name, "url": url, "shape": x.shape, "dtype": x.dtype.name})
    return inputs


def _peer_jobs(engine, apis, file, feeds):
    job = {"engine": engine, "file": f"/{file.parent.name}/{file.name}"}
    job["inputs"] = _inputs(file.parent, feeds, engine)
    return {f"{engine} {api}": job | {"api": api} for api in apis}


def _own_jobs(folder, model, feeds, profiles):
    """A bundle for each profile, so that a page cannot go on to another."""
    jobs = {}
    for profile in profiles:
        start = perf_counter()
        model.export(folder / profile, profiles=[profile], sample=feeds or None)
        job = {"engine": "glconv", "api": profile, "bundle": f"/{folder.name}/{profile}"}
        job["export_s"] = perf_counter() - start
        jobs[f"glconv {profile}"] = job | {"inputs": _inputs(folder, feeds, "glconv")}
    return jobs


def _published(name, size, folder):
    """A model in its own engine's file, on a portrait."""
    source, feeds = web_zoo.get_model(name), web_zoo.sample_feeds(name, size)
    model = glconv.compile(source, shapes={key: x.shape for key, x in feeds.items()})
    shutil.copy(source, file := folder / source.name)
    if source.suffix == ".tflite":
        peers = _peer_jobs("litert", ["webgpu", "wasm"], file, feeds)
        return _own_jobs(folder, model, feeds, ["webgpu"]) | peers
    topology = json.loads(source.read_text())
    for shard in (path for group in topology["weightsManifest"] for path in group["paths"]):
        shutil.copy(source.with_name(shard), folder)
    peers = _peer_jobs("tfjs", ["webgpu", "webgl"], file, feeds)
    kind = {"isLayers": topology.get("format") == "layers-model"}
    peers = {label: job | kind for label, job in peers.items()}
    return _own_jobs(folder, model, feeds, ["webgpu", "webgl2"]) | peers


def _built(make, is_full, has_tflite, has_halves, folder):
    """An architecture with random weights, on noise. LiteRT gets it with its channels last."""
    proto = make()
    onnx.save(proto, file := folder / "model.onnx")
    model = glconv.compile(file)
    x = np.random.default_rng(0).random(model.get_inputs()[0].shape, np.float32)
    jobs = _own_jobs(folder, model, {"x": x}, ["webgpu", "webgpu-f16"][: 1 + has_halves])
    if has_tflite:
        (folder / "model.tflite").write_bytes(to_tflite(proto))
        apis = ["webgpu"] if is_full else ["webgpu", "wasm"]
        jobs |= _peer_jobs("litert", apis, folder / "model.tflite", {"x": graphs.nhwc(x)})
    return jobs | _peer_jobs("ort", ["webgpu"], file, {"x": x})


def _drawn_tiles(seed, folder):
    onnx.save(drawn_tiles.network(), file := folder / "model.onnx")
    model = glconv.compile(file, device="webgpu", tuning=drawn_tiles.tuning(seed))
    feeds = {"x": np.random.default_rng(0).random(model.get_inputs()[0].shape, np.float32)}
    return _own_jobs(folder, model, feeds, ["webgpu"]) | _peer_jobs("ort", ["webgpu"], file, feeds)


def _video(folder):
    """The example that blurs a background, from a video's frame to a canvas of the same size."""
    model = glconv.compile(blur.pipeline(), shapes=[(1, 3, *_VIDEO)])
    extra = {"video": _VIDEO, "inputs": [{"name": model.get_inputs()[0].name}]}
    jobs = _own_jobs(folder, model, {}, ["webgpu", "webgl2"])
    return {label: job | extra for label, job in jobs.items()}


def _application(name, folder):
    build(name, folder)
    job = {"engine": name, "site": f"/{folder.name}", "inputs": []}
    return {f"glconv {profile}": job | {"api": profile} for profile in ("webgpu", "webgl2")}


def workloads(seed):
    def published(name, size=None):
        return Workload(name, "usual", partial(_published, name, size))

    def built(name, group, make, *arguments, has_tflite=True, has_halves=False):
        write = partial(_built, partial(make, *arguments), group == "full", has_tflite, has_halves)
        return Workload(name, group, write)

    only_onnx = partial(built, has_tflite=False)
    return [
        *map(published, ("selfie", "blazeface", "hand_landmarks", "movenet", "facemesh")),
        published("upscaler", (96, 128)),
        built("mobilenetv2", "usual", graphs.mobilenetv2, _PHOTO),
        built("resnet18", "usual", graphs.resnet18, _PHOTO),
        built("efficientnet_b0", "usual", networks.efficientnet_b0, _PHOTO),
        built(f"drawn_inverted_{seed}", "usual", families.seeded, "inverted", seed),
        only_onnx("vit_small", "usual", networks.vit_small, _PHOTO),
        built("mobilenetv2_1344", "full", graphs.mobilenetv2, (1, 3, 1344, 1344)),
        built("resnet18_1120", "full", graphs.resnet18, (1, 3, 1120, 1120), has_halves=True),
        built("resnet50_batch16", "full", graphs.resnet50, _BATCH),
        built("efficientnet_b0_batch16", "full", networks.efficientnet_b0, _BATCH, has_halves=True),
        built("unet_512", "full", networks.unet, (1, 3, 512, 512), has_halves=True),
        built("denoiser_360p", "full", networks.denoiser, (1, 3, 360, 640), has_halves=True),
        only_onnx("convnext_tiny_batch16", "full", networks.convnext_tiny, _BATCH),
        only_onnx("vit_small_batch16", "full", networks.vit_small, _BATCH),
        only_onnx("depth_anything_518", "full", networks.depth_anything_small, (1, 3, 518, 518)),
        Workload(f"drawn_tiles_{seed}", "check", partial(_drawn_tiles, seed)),
        Workload("blur_1080p", "frame", _video),
        *(Workload(name, "frame", partial(_application, name)) for name in ("faces", "ocr")),
    ]


def prepare(site, workload):
    """A workload's jobs. Files that are in `site` already are used again."""
    listing = site / workload.name / "jobs.json"
    if not listing.exists():
        shutil.rmtree(listing.parent, ignore_errors=True)
        listing.parent.mkdir(parents=True)
        listing.write_text(json.dumps(workload.write(listing.parent)))
    return json.loads(listing.read_text())
