import shutil
from dataclasses import replace

import huggingface_hub
import numpy as np
import onnx
import pytest
import timm
import torch
from drawings import marked, save, texture
from safetensors.torch import save_file
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import pixelproof
from pixelproof.data import DecodeOptions, as_source, find_images
from pixelproof.features import registry
from pixelproof.features.backbones import open_backbone, select_precision
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.features.runtime import CpuForward, open_session
from pixelproof.features.weights import load_pretrained

MOBILENET, DINOV2 = registry.MOBILENET.weights, registry.DINOV2.weights


def by_timm(name, pixels, **options):
    model = timm.create_model(name, pretrained=True, **options).eval()
    mean, std = (np.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        batch = torch.tensor((pixels / 255 - mean) / std).float().permute(0, 3, 1, 2)
        return model.forward_features(batch).numpy()


def pictures(size):
    rng = np.random.default_rng(0)
    return np.stack([marked(rng, place, size) for place in range(3)])


def test_mobilenet_features_are_timms():
    expected = by_timm(MOBILENET, pictures(224)).mean(axis=(2, 3))
    assert expected.shape == (3, 576)
    np.testing.assert_allclose(open_backbone("mobilenet")(pictures(224)), expected, atol=2e-3)


def test_dinov2_features_are_timms():
    tokens = by_timm(DINOV2, pictures(154), img_size=154)
    backbone = open_backbone("dinov2")

    features = backbone(pictures(154))

    np.testing.assert_allclose(features[:, backbone.columns("last token")], tokens[:, 0], atol=5e-3)
    mean = features[:, backbone.columns("last mean")]
    np.testing.assert_allclose(mean, tokens[:, 1:].mean(axis=1), atol=5e-3)


def test_a_tall_input_gives_timms_patches_and_the_graph_gives_the_same_codes():
    pixels = np.ascontiguousarray(pictures(70)[:, :, :28])
    last_block = by_timm(DINOV2, pixels, img_size=(70, 28))[:, 1:].reshape(3, 5, 2, 384)
    patches = PatchFeatures(open_backbone("dinov2", size=(70, 28)))
    graph = GraphBuilder(patches.graph(), "test")
    graph.set_outputs({CODES: (np.int8, ["N", 5, 2, 768])})

    codes = patches(pixels)

    expected = 127 * last_block / (np.abs(last_block) + 8)
    np.testing.assert_allclose(codes[..., 384:], expected, atol=0.6)
    in_graph = open_session(graph.model.SerializeToString()).run(None, {"pixels": pixels})[0]
    np.testing.assert_array_equal(in_graph, codes)


def test_one_pass_gives_pooled_and_patch_features(monkeypatch):
    backbone, seen, forward = open_backbone("mobilenet"), [], CpuForward.__call__
    monkeypatch.setattr(
        CpuForward, "__call__", lambda *given: seen.extend(given[1]) or forward(*given)
    )
    images = ImageSet(
        sources=[*map(as_source, pictures(224))], digests=None, decoding=DecodeOptions()
    )

    images.embed([backbone, PatchFeatures(backbone)])

    assert images.features(PatchFeatures(backbone)).shape == (3, 7, 7, 576)
    assert images.features(backbone).shape == (3, 576)
    assert len(seen) == 3


def test_int8_serves_varied_photos_but_not_a_fixed_scene(shared_data):
    rng = np.random.default_rng(0)
    scene = texture(rng, 154)
    alike = [as_source(scene + (rng.random(scene.shape) < 0.02).astype(np.uint8)) for _ in range(6)]
    varied = [source for _, source in find_images([shared_data / "photos/food/valid"])][::11]

    def precision(sources):
        images = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())
        return select_precision(open_backbone("dinov2"), images).precision

    assert (precision(varied), precision(alike)) == ("int8", "fp32")


def test_weights_come_from_a_named_folder(tmp_path):
    with pytest.raises(pixelproof.InputError, match=f"{MOBILENET}.safetensors"):
        open_backbone("mobilenet", weights=tmp_path)
    (tmp_path / f"{MOBILENET}.safetensors").write_bytes(b"cut short")
    with pytest.raises(pixelproof.InputError, match="fresh download"):
        open_backbone("mobilenet", weights=tmp_path)

    expected = load_pretrained(MOBILENET, None).conv_stem.weight
    download = huggingface_hub.try_to_load_from_cache(
        f"timm/{MOBILENET}", "model.safetensors", revision=registry.MOBILENET.revision
    )
    shutil.copyfile(download, tmp_path / f"{MOBILENET}.safetensors")
    assert torch.equal(load_pretrained(MOBILENET, tmp_path).conv_stem.weight, expected)


def test_a_failed_download_names_the_remedy(monkeypatch):
    def refuse(*args, **more):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **more: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(pixelproof.InputError, match=r"could not be downloaded.*--weights"):
        load_pretrained(MOBILENET, None)


def test_an_unknown_timm_name_is_refused():
    with pytest.raises(pixelproof.InputError, match="no model named 'resnet19'"):
        open_backbone("timm:resnet19")


def test_frozen_features_work_in_a_grid_search(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(16) % 2
    images = [marked(rng, 0, 64) if label else texture(rng, 64) for label in labels]
    paths = [save(image, tmp_path / f"{number}.png") for number, image in enumerate(images)]
    features = clone(pixelproof.FrozenFeatures("mobilenet"))
    pipeline = make_pipeline(features, StandardScaler(), LogisticRegression())

    search = GridSearchCV(pipeline, {"logisticregression__C": [0.1, 1]}, cv=2).fit(paths, labels)

    assert search.best_score_ > 0.85
    assert search.score(images, labels) == 1
    assert len(search.best_estimator_[0].get_feature_names_out()) == 576


def test_int8_features_do_not_depend_on_the_rest_of_the_batch():
    backbone = replace(open_backbone("dinov2"), precision="int8")
    alone = np.concatenate([backbone(image[np.newaxis]) for image in pictures(154)])
    np.testing.assert_array_equal(backbone(pictures(154)), alone)


@pytest.mark.parametrize("name", ["crossvit_tiny_240", "coat_lite_tiny"])
def test_backbones_with_branches_or_an_undeclared_class_token(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_BACKBONES", str(tmp_path / "backbones"))
    torch.manual_seed(0)
    model = timm.create_model(name).eval()
    save_file(
        {k: v.clone() for k, v in model.state_dict().items()}, tmp_path / f"{name}.safetensors"
    )

    backbone = open_backbone(f"timm:{name}", weights=tmp_path)

    pixels = pictures(backbone.size)
    mean, std = (np.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        tokens = model.forward_features(
            torch.tensor((pixels / 255 - mean) / std).float().permute(0, 3, 1, 2)
        )
        is_list = isinstance(tokens, list)
        expected = model.forward_head(tokens, pre_logits=True) if is_list else tokens[:, 1:].mean(1)
    np.testing.assert_allclose(backbone(pixels), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["float.onnx", "backbone.json"])
def test_a_damaged_conversion_is_made_again(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_BACKBONES", str(tmp_path))
    first = open_backbone("mobilenet", size=32)
    whole = (first.folder / name).read_bytes()
    (first.folder / name).write_bytes(whole[:-9] + bytes(9))

    assert open_backbone("mobilenet", size=32).about == first.about
    assert (first.folder / name).read_bytes() == whole
    assert first.about.revision == registry.MOBILENET.revision


@pytest.mark.parametrize(
    "check",
    [  # the others feed it tables of numbers
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_transformers_unfitted",
    ],
)
def test_frozen_features_pass_scikit_learns_checks(check):
    getattr(estimator_checks, check)("FrozenFeatures", pixelproof.FrozenFeatures())


def test_no_int8_weight_can_overflow_a_processor_without_vnni():
    model = onnx.load(replace(open_backbone("dinov2"), precision="int8").graph_path)
    (body,) = (each.g for each in model.graph.node[0].attribute if each.name == "body")
    weights = [onnx.numpy_helper.to_array(each) for each in body.initializer]

    largest = max(np.abs(each.astype(int)).max() for each in weights if each.dtype == np.int8)

    assert 2 * 255 * largest < 2**15  # the instruction adds two products in 16 bits
