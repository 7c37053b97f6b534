"""Models of the hub, from their names to pages, against their own pipelines."""

import functools
import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import transformers
from click.testing import CliRunner
from PIL import Image

import glconv
from glconv.cli import main
from tests.browsers import add_folder
from tests.support import assert_close, normal

in_chromium = pytest.mark.parametrize(("engine", "profile_name"), [("chromium", "webgl2")])

SHOW = """async (name) => {
    const until = async (find) => {
        while (!find()) await new Promise((done) => setTimeout(done, 50));
        return find();
    };
    await until(() => document.getElementById("progress").hidden);
    const files = new DataTransfer(), input = document.getElementById("file");
    files.items.add(new File([await (await fetch(`../${name}`)).blob()], name));
    await Object.assign(input, { files: files.files }).onchange();
    const texts = (selector) => [...document.querySelectorAll(selector)].map((x) => x.innerText);
    return [texts("#verdict")[0], texts("#results li")];
}"""
RUN = """async (names) => {
    const { load } = await import("./site/glconv.js"), model = await load("./site/"), found = [];
    for (const src of names) {
        const photo = Object.assign(new Image(), { src });
        await photo.decode();
        found.push(await model.run({ pixel_values: photo }));
    }
    return found;
}"""


def cli(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def serve(tab, source, folder, photos):
    said = cli("export", source, folder, "--profile", "webgl2")
    add_folder(tab, folder, "site")
    tab.files.update({path.name: path.read_bytes() for path in photos.values()})
    return said


def cosine(a, b):
    a, b = np.ravel(a), np.ravel(b)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@in_chromium
def test_resnets_page_gives_the_top_five_of_transformers(tab, tmp_path, photos):
    said = serve(tab, "hf://microsoft/resnet-50", tmp_path, photos)
    assert "center_crop 0.875, filter bicubic" in said and "1,000 labels (from config.json)" in said
    classify = transformers.pipeline("image-classification", "microsoft/resnet-50")
    tab.open("site/index.html")
    for path in photos.values():
        verdict, rows = tab.evaluate(SHOW, path.name)
        wanted = classify(Image.open(path))
        assert "self-check passed" in verdict
        assert [row.split("\n")[0] for row in rows] == [entry["label"] for entry in wanted]
        percents = [float(row.split()[-1].rstrip("%")) for row in rows]
        np.testing.assert_allclose(percents, [100 * entry["score"] for entry in wanted], atol=1)


@in_chromium
def test_dinov2_embeds_a_photo_as_its_own_pipeline_does(tab, tmp_path, photos):
    name = "facebook/dinov2-small"
    serve(tab, f"hf://{name}", tmp_path / "site", photos)
    embed = functools.partial(transformers.pipeline("image-feature-extraction", name), pool=True)
    in_page = tab.evaluate(RUN, [path.name for path in photos.values()])
    for path, found in zip(photos.values(), in_page, strict=True):
        assert cosine(found["pooler_output"]["data"], embed(Image.open(path))) > 0.999
    cli("run", f"hf://{name}", photos["chelsea"], "-o", f"pooler_output={tmp_path}/cat.npy")
    assert cosine(np.load(tmp_path / "cat.npy"), embed(Image.open(photos["chelsea"]))) > 0.999


@in_chromium
def test_detrs_page_finds_the_objects_that_its_own_pipeline_finds(tab, tmp_path, photos, long):
    """Its own size takes long in software, so without `--long` a copy has a third of it."""
    name, photo = "facebook/detr-resnet-50", Image.open(photos["coffee"]).crop((50, 0, 540, 400))
    photo.save(tmp_path / "photo.png")  # its proportions are no usual ones
    if not long:
        files = huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "*.safetensors"])
        name = str(shutil.copytree(files, tmp_path / "copy"))
        size = {"shortest_edge": 267, "longest_edge": 444}
        transformers.AutoImageProcessor.from_pretrained(name, size=size).save_pretrained(name)
    source = f"hf://{name}" if long else name
    serve(tab, source, tmp_path / "site", {"photo": tmp_path / "photo.png"})
    detect = transformers.pipeline("object-detection", name)
    (found,) = tab.evaluate(RUN, ["photo.png"])
    scores = torch.tensor(found["logits"]["data"]).reshape(100, 92).softmax(1)[:, :-1].numpy()
    labels = json.loads((tmp_path / "site/model.json").read_text())["labels"]
    kept, wanted = scores.max(1) > 0.7, detect(photo, threshold=0.7)
    assert wanted and [labels[n] for n in scores[kept].argmax(1)] == [x["label"] for x in wanted]
    np.testing.assert_allclose(scores[kept].max(1), [x["score"] for x in wanted], atol=0.02)
    centres, sizes = np.split(np.reshape(found["pred_boxes"]["data"], (100, 4))[kept], 2, 1)
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) * (photo.size * 2)
    np.testing.assert_allclose(boxes, [[*x["box"].values()] for x in wanted], atol=3)


def test_a_timm_model_labels_a_photo_as_timm_does(photos):
    name = "timm/resnet18.a1_in1k"
    module = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    wanted = module(transform(Image.open(photos["chelsea"]))[None])[0].topk(5)
    (output,) = json.loads(cli("run", f"hf://{name}", photos["chelsea"], "--json"))["outputs"]
    assert [entry["index"] for entry in output["top"]] == wanted.indices.tolist()
    assert_close([entry["value"] for entry in output["top"]], wanted.values.detach().numpy(), 0.01)
    assert "cat" in output["top"][0]["label"] or "tabby" in output["top"][0]["label"]


@pytest.fixture
def tiny_bert(tmp_path):
    sizes = {"vocab_size": 20, "hidden_size": 6, "intermediate_size": 7}
    config = transformers.BertConfig(**sizes, num_hidden_layers=1, num_attention_heads=2)
    module = transformers.BertModel(config).eval()
    module.save_pretrained(tmp_path)
    return module


def test_a_folder_of_a_text_model_takes_sentences_of_any_length(tiny_bert, tmp_path, device):
    model = glconv.compile(tmp_path, device=device)
    feeds = {"input_ids": [[3, 9, 4, 0]], "attention_mask": [[1, 1, 1, 0]]}
    feeds["token_type_ids"] = [[0, 0, 1, 1]]
    wanted = tiny_bert(**{name: torch.tensor(x) for name, x in feeds.items()})
    assert_close(model(**feeds)[0], wanted.last_hidden_state.detach().numpy())


def test_a_size_on_the_other_side_of_a_branch_is_traced_again(tmp_path, device):
    """DINOv2 resizes its table of positions, except at the size that it was trained for."""
    sizes = {"hidden_size": 6, "image_size": 42, "patch_size": 14}
    config = transformers.Dinov2Config(**sizes, num_hidden_layers=1, num_attention_heads=2)
    module = transformers.Dinov2Model(config).eval()
    module.save_pretrained(tmp_path)
    model = glconv.compile(tmp_path, device=device)
    for x in (normal(1, 3, 28, 56), normal(1, 3, 42, 42)):
        assert_close(model(x)[0], module(torch.tensor(x)).last_hidden_state.detach().numpy())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architectures": ["Own"], "auto_map": {"AutoModel": "own.Own"}}, "runs no code of"),
        ({"architectures": None, "model_type": "own"}, "custom code"),
        ({"architectures": ["BertForSequenceClassification"]}, "lacks weights.*classifier"),
    ],
)
def test_a_repositorys_code_never_runs_and_no_weight_is_made_up(
    tiny_bert, tmp_path, changes, cause
):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.Own"}
    (tmp_path / "config.json").write_text(json.dumps(config | changes))
    with pytest.raises(glconv.Error, match=cause):
        glconv.compile(tmp_path)
    assert not (tmp_path / "ran").exists()
