"""The commands that take images."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._program import Array, FilePath, Progress, Value, decode, run

# The name of a built-in model, the path of a .prior file, or what train returned.
Model: TypeAlias = "FilePath | bytes | None"

# An axis so short is more likely to hold channels than columns.
FEW_CHANNELS = 4


def name_axes(image: Array, channel_axis: int | None) -> str:
    """Returns the value of --axes. Three channels are RGB, and any other number are bands."""
    pages = image.ndim - 2 - (channel_axis is not None)
    if pages < 0:
        raise ValueError(f"an image needs rows and columns, but the shape is {image.shape}")
    letters = ["i"] * pages + ["y", "x"]
    if channel_axis is not None:
        if not -image.ndim <= channel_axis < image.ndim:
            raise ValueError(f"channel_axis is {channel_axis}, but the shape is {image.shape}")
        letters.insert(channel_axis % image.ndim, "s" if image.shape[channel_axis] == 3 else "b")
    elif pages > 0 and image.shape[-1] <= FEW_CHANNELS:
        raise ValueError(f"the last axis of the shape {image.shape} looks like channels: pass channel_axis=-1")
    return "".join(letters)


def prepare(image: ArrayLike, channel_axis: int | None, flags: dict[str, Value]) -> Array:
    """Returns the array, and adds the flags for its layout and for a result in the pipe."""
    array = np.asarray(image)
    if "axes" not in flags:
        flags["axes"] = name_axes(array, channel_axis)
    flags["output"] = "-"
    return array


def in_counts(sigma: float | None) -> str | None:
    return None if sigma is None else f"{float(sigma)}dn"


def in_pixels(shape: tuple[int, int] | None) -> str | None:
    return None if shape is None else f"{shape[1]}x{shape[0]}"


def denoise(
    image: ArrayLike,
    sigma: float | None = None,
    *,
    frames: int | None = None,
    channel_axis: int | None = None,
    model: Model = None,
    progress: Progress = False,
    **flags: Value,
) -> Array:
    """Returns an image, or each page of a stack, without its noise.

    sigma is the deviation of white noise in the array's own units. By default the noise is estimated,
    and need be neither white nor even. With frames, each page is helped by so many neighbours on each
    side.
    """
    array = prepare(image, channel_axis, flags)
    flags.update(sigma=in_counts(sigma), frames=frames, model=model)
    return decode(run("denoise", [array], flags, progress))


def merge(
    frames: ArrayLike,
    sigma: float | None = None,
    *,
    reference: int = 0,
    channel_axis: int | None = None,
    model: Model = None,
    progress: Progress = False,
    **flags: Value,
) -> Array:
    """Returns one clean image from frames of a scene, aligned to frames[reference].

    The frames lie along the first axis, which channel_axis counts too. sigma is the noise of each.
    """
    array = prepare(frames, channel_axis, flags)
    if reference != 0:
        array = np.concatenate([array[[reference]], np.delete(array, reference, axis=0)])
    flags.update(sigma=in_counts(sigma), model=model)
    return decode(run("merge", [array], flags, progress))


def estimate_noise(image: ArrayLike, *, channel_axis: int | None = None, **flags: Value) -> float:
    """Returns the standard deviation of the noise, in the array's own units.

    For a stack it is the root mean square over the pages.
    """
    array = prepare(image, channel_axis, flags)
    # The empty bytes give the unchanged image a temporary file to go to.
    flags.update(output=b"", force=True, format="npy", strength=0, json=True)
    report = json.loads(run("denoise", [array], flags, False))
    return float(np.sqrt(np.mean([page["sigma_dn"] ** 2 for page in report.get("pages", [report])])))


def restore(
    image: ArrayLike,
    *,
    blur: FilePath | ArrayLike | None = None,
    mask: ArrayLike | None = None,
    sigma: float | None = None,
    channel_axis: int | None = None,
    model: Model = None,
    progress: Progress = False,
    **flags: Value,
) -> Array:
    """Returns an image with a blur removed, or with the pixels mended at which mask is true.

    blur is "auto", "gaussian:S", "disk:R", "motion:LENGTH,ANGLE" or a point spread function. That and
    the mask have two axes, and serve every page. sigma is the noise under the blur, as for denoise.
    """
    array = prepare(image, channel_axis, flags)
    flags["blur"] = blur if blur is None or isinstance(blur, (str, os.PathLike)) else np.asarray(blur)
    flags["mask"] = None if mask is None else np.asarray(mask, dtype=bool)
    return decode(run("restore", [array], {"sigma": in_counts(sigma), "model": model, **flags}, progress))


def compress(
    image: ArrayLike,
    *,
    channel_axis: int | None = None,
    model: Model = None,
    progress: Progress = False,
    **flags: Value,
) -> bytes:
    """Returns the bytes of an .npi file. One of quality, psnr, bpp and lossless sets what is kept."""
    array = prepare(image, channel_axis, flags)
    return run("compress", [array], {"model": model, **flags}, progress)


def decompress(data: bytes | FilePath, *, model: Model = None, progress: Progress = False, **flags: Value) -> Array:
    """Returns the array in an .npi file, which is given by its bytes or its path."""
    source = data if isinstance(data, (str, os.PathLike)) else bytes(data)
    return decode(run("decompress", [source], {"model": model, **flags, "output": "-", "format": "npy"}, progress))


def synth(
    exemplar: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    *,
    channel_axis: int | None = None,
    model: Model = None,
    progress: Progress = False,
    **flags: Value,
) -> Array:
    """Returns a texture of (rows, columns) pixels, like an exemplar or drawn from a model."""
    inputs = [] if exemplar is None else [prepare(exemplar, channel_axis, flags)]
    flags.update(output="-", format="npy", model=model, size=in_pixels(shape))
    return decode(run("synth", inputs, flags, progress))


def synth_maps(
    maps: Iterable[ArrayLike],
    shape: tuple[int, int] | None = None,
    *,
    progress: Progress = False,
    **flags: Value,
) -> list[Array]:
    """Returns a texture for each aligned map of a material, such as its colour, normals and height.

    A map is (rows, columns) or (rows, columns, channels).
    """
    with tempfile.TemporaryDirectory(prefix="natprior-") as folder:
        paths = []
        for i, image in enumerate(maps):
            paths.append(Path(folder, f"map-{i}.npy"))
            np.save(paths[-1], image, allow_pickle=False)
        out = Path(folder, "out")
        flags.update(output=f"{out}{os.sep}", axes="yxc", size=in_pixels(shape))
        run("synth", paths[:1], {**flags, "map": [*paths[1:]]}, progress)
        return [np.load(out / path.name) for path in paths]


def train(
    images: FilePath | Array | Iterable[FilePath | ArrayLike],
    *,
    job: str | None = None,
    channel_axis: int | None = None,
    progress: Progress = False,
    **flags: Value,
) -> bytes:
    """Returns the bytes of a .prior file, which the other functions take as their model.

    images is a stack, a file, a folder, or several of these. job is "denoise", "compress" or "synth",
    for the model that is best at it; otherwise `kind` chooses a model of patches.
    """
    several = [images] if isinstance(images, (str, os.PathLike, np.ndarray)) else images
    inputs = [i if isinstance(i, (str, os.PathLike)) else prepare(i, channel_axis, flags) for i in several]
    return run("train", inputs, {"for": job, **flags, "output": "-"}, progress)
