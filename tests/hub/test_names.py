"""Names on the hub, against a server of the test's own, and folders that lack something."""

import hashlib
import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

import glconv
from tests.support import assert_close, normal

COMMIT = "0" * 40
REFUSALS = {
    "me/gated": (401, "GatedRepo"),
    "me/missing": (401, "RepoNotFound"),
    "me/barred": (403, ""),
}


@pytest.fixture
def fetched(repository, tmp_path, monkeypatch):
    """Serves the repository as me/net, and gives the names of the files that were downloaded."""
    (repository / "model.safetensors").write_bytes(b"unwanted")
    (repository / "onnx/other.onnx").write_bytes((repository / "onnx/model.onnx").read_bytes())
    paths = (path for path in repository.rglob("*") if path.is_file())
    files, names = {x.relative_to(repository).as_posix(): x.read_bytes() for x in paths}, []
    digests = {name: hashlib.sha1(data).hexdigest() for name, data in files.items()}
    tree = [{"type": "file", "path": x, "size": len(files[x]), "oid": digests[x]} for x in files]

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path, headers = unquote(urlsplit(self.path).path), {"X-Repo-Commit": COMMIT}
            status, code = next((x for name, x in REFUSALS.items() if name in path), (200, ""))
            if "/resolve/" in path and status == 200:
                name = path.partition(f"/{COMMIT}/")[2]
                body, headers["ETag"] = files[name], digests[name]
                names.append(name)
            else:
                about = {
                    "id": "me/net",
                    "sha": COMMIT,
                    "siblings": [{"rfilename": x} for x in files],
                }
                body = json.dumps(tree if "/tree/" in path else about).encode()
            self.send_response(status)
            for key, value in {
                **headers,
                "X-Error-Code": code,
                "Content-Length": len(body),
            }.items():
                self.send_header(key, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield names
        server.shutdown()


def test_a_name_downloads_only_what_it_needs_and_then_works_offline(fetched, monkeypatch, device):
    x = normal(1, 3, 12, 14)
    assert_close(glconv.compile("hf://me/net", device=device)(x)[0], x.mean((2, 3)))
    assert set(fetched) == {"config.json", "preprocessor_config.json", "onnx/model.onnx"}
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert glconv.compile("hf://me/net").get_outputs()[0].labels.names == ("red", "green", "blue")
    with pytest.raises(glconv.ModelError, match=r"cannot download hf://me/new.*check the network"):
        glconv.compile("hf://me/new")


def test_a_name_can_choose_a_revision_and_a_file(fetched):
    assert glconv.compile("hf://me/net@v1/onnx/other.onnx").get_inputs()[0].preprocessing
    assert "onnx/other.onnx" in fetched and "onnx/model.onnx" not in fetched


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hf://me/gated", "is gated: accept its terms"),
        ("hf://me/barred", "check its name, and your access to it .403"),
        ("hf://me/missing", "the hub has no hf://me/missing"),
        ("hf://me/net/best.onnx", "there is no hf://me/net/best.onnx, only .*other.onnx"),
        ("hf://net", "not like hf://OWNER/NAME"),
        ("hf://me/a b", "no name on the hub"),
    ],
)
def test_a_name_that_gives_no_model_says_why(fetched, name, cause):
    with pytest.raises(glconv.Error, match=cause):
        glconv.compile(name)


def test_a_hub_that_does_not_answer_is_named(fetched, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(glconv.ModelError, match=r"check the network \(.*refused"):
            glconv.compile("hf://me/net")


def test_a_missing_extra_is_named(repository, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(glconv.MissingExtraError, match="extra 'hub'"):
        glconv.compile("hf://me/net")
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "glconv.hub.libraries", raising=False)
    monkeypatch.delattr("glconv.hub.libraries", raising=False)
    (repository / "onnx/model.onnx").rename(repository / "model.safetensors")
    with pytest.raises(glconv.MissingExtraError, match="extra 'hub'"):
        glconv.compile(repository)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("config.json", "{", "cannot read config.json"),
        ("config.json", '{"id2label": {"cat": 1}}', "configs of .* are damaged"),
        ("preprocessor_config.json", "[]", "no JSON object"),
        ("onnx/model.onnx", None, "has no model.onnx, model.safetensors or pytorch_model.bin"),
    ],
)
def test_a_damaged_folder_says_what_is_wrong(repository, name, contents, cause):
    (repository / name).write_text(contents) if contents else (repository / name).unlink()
    with pytest.raises(glconv.ModelError, match=cause):
        glconv.compile(repository)
