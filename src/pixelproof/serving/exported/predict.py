"""Answer for images with the model beside this file: python predict.py IMAGE_OR_FOLDER...

It needs two packages: pip install onnxruntime pillow
A file that it cannot read exactly as pixelproof does is named on standard error, and gets no row.
"""

import csv
import io
import json
import os
import sys
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import IO, Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the runtime is imported

import numpy as np
import onnxruntime
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

# Reading images

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM")
NOT_IMAGES = (
    ".csv",
    ".tsv",
    ".xlsx",
    ".txt",
    ".json",
    ".xml",
    ".md",
    ".db",
    ".ini",
    ".heatmap.png",
    ".mask.png",
    ".overlay.png",
)
GREY = (128, 128, 128)  # what lies under transparent pixels
LARGEST_SIDE = 3000  # pixels, once resized. pixelproof takes a larger image in parts
Tag = ExifTags.Base


class Refused(ValueError):
    """Pillow alone would give other pixels than the model was trained on."""


def find(paths: list[str]) -> Iterator[str]:
    """Each file, and those in each folder at any depth."""
    for path in paths:
        if not Path(path).is_dir():
            yield path
            continue
        for file in sorted(Path(path).rglob("*")):
            is_hidden = any(name.startswith(".") for name in file.relative_to(path).parts)
            if file.is_file() and not is_hidden and not file.name.lower().endswith(NOT_IMAGES):
                yield file.as_posix()


def read(path: str, metadata: dict[str, Any]) -> Image.Image:
    """Upright 8-bit sRGB, as the model saw its training images."""
    # A model of masks or objects has no size of its own, and takes the whole image.
    reading, least = metadata["reading"], max(224, int(np.min(metadata.get("size", 2**30))))
    with Path(path).open("rb") as file:  # given a path, Pillow garbles a turned TIFF
        image = open_image(file, reading)
        image.draft(None, (least, least))  # decodes a JPEG smaller
        image.load()
        profile = image.info.get("icc_profile")
        try:
            orientation = image.getexif().get(Tag.Orientation)
        except (SyntaxError, ValueError):  # damaged EXIF does not spoil the pixels
            orientation = 1
    if image.mode.startswith(("I", "F")):
        image = upright(deep_to_8_bits(image, reading), orientation)
        return to_srgb(reduced(image, least), profile)
    require_8_bits_fit(reading)
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    image = reduced(image.convert(mode), least)
    colour = to_srgb(image.convert(mode.removesuffix("A")), profile)
    if mode.endswith("A"):
        colour = Image.composite(colour, Image.new("RGB", image.size, GREY), image.getchannel("A"))
    return upright(colour, orientation)


def open_image(file: IO[bytes], reading: dict[str, Any]) -> Image.Image:
    if reading.get("channels"):
        raise Refused("the model takes picked channels")
    head = file.read(132)
    if head[128:] == b"DICM":  # its preamble may look like a TIFF
        raise Refused("a DICOM file")
    try:
        image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        raise Refused("not a picture that Pillow reads") from None
    if image.format == "TIFF" and not is_plain_tiff(image):
        raise Refused("a TIFF stack, or an unusual TIFF")
    if image.format == "PNG":
        bits, is_transparent = head[24], "transparency" in image.info
        if bits == 16 and (image.mode != "I;16" or is_transparent):
            raise Refused("16-bit colour or transparency")
        if image.mode == "L" and image.info.get("transparency", 256) < 2**bits:
            image.info["transparency"] *= 255 // (2**bits - 1)  # as Pillow widens the other greys
    return image


def is_plain_tiff(image: Any) -> bool:
    tags, is_deep = image.tag_v2, image.mode.startswith(("I", "F"))
    bits, sample_format = tags.get(Tag.BitsPerSample, (1,))[0], tags.get(Tag.SampleFormat, (1,))[0]
    if is_deep:  # 16-bit integers or 32-bit floats, with black at zero
        is_exact = (bits, sample_format) in ((16, 1), (16, 2), (32, 3))
        is_exact &= tags.get(Tag.PhotometricInterpretation) == 1
    else:
        is_exact = bits <= 8 and sample_format == 1
    description = str(tags.get(Tag.ImageDescription))
    is_imagej = description.startswith("ImageJ")  # whose palette is only a display setting
    return bool(
        is_exact
        and not image.is_animated
        and tags.get(Tag.SamplesPerPixel, 1) == len(image.getbands())
        and not (is_imagej and (image.mode == "P" or "\nimages=" in description))
        and not (Tag.SubIFDs in tags or Tag.DNGVersion in tags)  # camera raw files
    )


def deep_to_8_bits(image: Image.Image, reading: dict[str, Any]) -> Image.Image:
    ranges = reading.get("value_range") or []
    if len(ranges) != 1 or reading.get("full_scale") not in (None, 65535):
        raise Refused("deep grey, unlike the training images")
    ((low, high),), values = ranges, np.asarray(image, np.float32)
    step, top = 1 + min(image.size) // 64, max(abs(low), abs(high))
    sample = np.nan_to_num(values[::step, ::step])
    is_fraction = image.mode == "F" and 0 < np.abs(sample).max() <= 1
    if np.median(sample) > 8 * top or (is_fraction and top > 255):
        raise Refused(f"values on another scale than {low:g} to {high:g}")
    levels = (values.clip(low, high) - low) * (255 / (high - low))
    return Image.fromarray(np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8))


def require_8_bits_fit(reading: dict[str, Any]) -> None:
    if reading.get("depth") == "deep":
        low, high = np.min(reading["value_range"]), np.max(reading["value_range"])
        if not any(abs(low) + abs(high - white) < 0.1 * white for white in (1, 255, 65535)):
            raise Refused("8-bit, but the model learned from deeper images")


def reduced(image: Image.Image, least: int) -> Image.Image:
    """By a power of two, to no side below `least`."""
    times = max(1, min(image.size) // least)
    return image.reduce(1 << (times.bit_length() - 1))


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile:
        return image.convert("RGB")
    try:
        embedded, srgb = (
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
        )
        transform = ImageCms.buildTransform(embedded, srgb, image.mode, "RGB")
    except (OSError, ImageCms.PyCMSError):  # a damaged profile, which browsers ignore too
        return image.convert("RGB")
    if image.mode == "RGB":  # most profiles are sRGB, and would only add rounding
        levels = np.arange(0, 256, 17, dtype=np.uint8)
        colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(64, 64, 3)
        if np.abs(np.asarray(transform.apply(Image.fromarray(colours)), int) - colours).max() <= 1:
            return image
    return transform.apply(image)


def upright(image: Image.Image, orientation: Any) -> Image.Image:
    if orientation in (5, 6, 7, 8):
        image = image.transpose(Image.Transpose.TRANSPOSE)
    if orientation in (2, 3, 6, 7):
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if orientation in (3, 4, 7, 8):
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return image


# Answering


def run(session: Any, image: Image.Image, metadata: dict[str, Any]) -> dict[str, Any]:
    """The model's outputs for one image. It can resize too, but rounds otherwise than Pillow."""
    if "shapes" in metadata:
        return run_at_full_size(session, np.asarray(image), metadata["scale"])
    height, width = np.broadcast_to(metadata["size"], 2).tolist()
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    names = [each.name for each in session.get_outputs()]
    batches = session.run(names, {"images": pixels[None]})
    return {name: batch[0] for name, batch in zip(names, batches, strict=True)}


def run_at_full_size(session: Any, pixels: Any, scale: dict[str, Any]) -> dict[str, Any]:
    """Gives a `mask`, or else `boxes`, `scores` and `class_ids`, with `known`."""
    side = np.sqrt(pixels.size / 3)
    usual = round(np.clip(side, scale["least_side"], scale["most_side"]))
    if usual * scale["factor"] > LARGEST_SIDE:
        raise Refused("too large to take in one piece")
    names = [each.name for each in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, {"images": pixels[None]}), strict=True))
    if not scale["is_relative"] and not 0.8 < usual / side < 1.25:
        # The model resizes it to the usual size, which is wrong if its parts look more familiar.
        distances = []
        for share in (0, 0.5, 1):
            top, left = (int(share * max(each - usual, 0)) for each in pixels.shape[:2])
            part = pixels[top : top + usual, left : left + usual]
            missing = [(0, usual - part.shape[0]), (0, usual - part.shape[1]), (0, 0)]
            distances += session.run(
                ["distance"], {"images": np.pad(part, missing, "symmetric")[None]}
            )
        if np.median(distances) < outputs["distance"][0]:
            raise Refused("it shows a larger or smaller area than the training images")
    return outputs | {name: outputs[name][0] for name in ("mask", "known") if name in outputs}


def count_regions(inside: Any) -> int:
    """Joins each row's runs of pixels with those that they touch in the next, corners included."""
    width = inside.shape[1] + 2
    edges = np.flatnonzero(np.diff(np.pad(inside, ((0, 0), (1, 1))).ravel()))
    starts, ends = edges[::2], edges[1::2]
    firsts = np.searchsorted(ends, starts + width).tolist()
    lasts = np.searchsorted(starts, ends + width, "right").tolist()
    parents = list(range(len(starts)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = parents[parents[run]]
            run = parents[run]
        return run

    for run, touched in enumerate(map(range, firsts, lasts)):
        for other in touched:
            parents[root(other)] = root(run)
    return sum(parent == run for run, parent in enumerate(parents))


def areas(mask: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    insides = {name: mask == number for number, name in enumerate(metadata["classes"])}
    row = {f"area_{name}": int(inside.sum()) for name, inside in insides.items()}
    row |= {f"count_{name}": count_regions(inside) for name, inside in insides.items()}
    if metadata["pixel_size"]:
        length, unit = metadata["pixel_size"]
        row |= {f"area_{name}_{unit}2": row[f"area_{name}"] * length**2 for name in insides}
    return row


def counts(outputs: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    classes, thresholds = outputs["class_ids"], np.array(metadata["thresholds"], np.float32)
    kept = classes[outputs["scores"] >= thresholds[classes]]
    by_class = {f"count_{name}": (kept == at).sum() for at, name in enumerate(metadata["classes"])}
    return {"count": len(kept), **by_class}


def answer(outputs: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """One image's outputs as the columns of a table."""
    task = metadata.get("task", "classification")
    known = {"known": outputs["known"]} if "known" in outputs else {}
    if task == "segmentation":
        return areas(outputs["mask"], metadata) | known
    if task == "detection":
        return counts(outputs, metadata) | known
    if task == "anomaly":
        return {"label": "anomaly" if outputs["anomaly"] else "good", "score": outputs["score"]}
    if "columns" in metadata:  # a regression of several
        columns, fields = enumerate(metadata["columns"]), ("value", "low", "high")
        return {f"{key}_{name}": outputs[key][at] for at, name in columns for key in fields} | known
    if task == "regression":
        return {name: outputs[name] for name in ("value", "low", "high")} | known
    chances = dict(zip(metadata["classes"], outputs["probabilities"].tolist(), strict=True))
    if task == "multilabel":
        labels = ";".join(compress(chances, outputs["present"]))
        return {"labels": labels} | known | {f"p_{name}": each for name, each in chances.items()}
    label = max(chances, key=chances.__getitem__)
    row = {"label": label, "probability": round(chances[label], 4)}
    if metadata["catch"]:
        caught, threshold = metadata["catch"]
        flagged = chances[caught] >= threshold
        decision = next(name for name in chances if (name == caught) == flagged)
        row |= {"flagged": flagged, "decision": decision}
    return row | known


# The command


def as_text(value: Any) -> Any:
    """As `pixelproof predict` prints it. A spreadsheet must not run a name as a formula."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in [*"=+-@"] else value


def main(paths: list[str]) -> int:
    session = onnxruntime.InferenceSession(str(Path(__file__).with_name("model.onnx")))
    stored = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in stored.items()}
    table, answered, refused = csv.writer(sys.stdout, lineterminator="\n"), 0, 0
    for path in find(paths):
        try:
            outputs = run(session, read(path, metadata), metadata)
        except Exception as error:  # on damaged bytes, decoders raise nearly every type there is
            advice = "; use pixelproof predict" if isinstance(error, Refused) else ""
            print(f"Cannot read {path}: {error}{advice}.", file=sys.stderr)
            refused += 1
            continue
        row = {"path": path, **answer(outputs, metadata)}
        if not answered:
            table.writerow(map(as_text, row))
        table.writerow(map(as_text, row.values()))
        answered += 1
    if not (answered or refused):
        print(f"There are no images in {', '.join(paths)}.", file=sys.stderr)
    return 0 if answered and not refused else 2


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a file would get a code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
