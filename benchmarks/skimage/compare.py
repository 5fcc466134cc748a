"""Measures `natprior restore` beside scikit-image, as docs/restoration.md reports.

    python3 benchmarks/skimage/compare.py {blur,lines,auto,sharp,speed} PHOTOS [--kernels FOLDER] [--peers]

The photographs are 8-bit RGB PNG files. natprior must be on the PATH, and is never told the noise.
"""

import argparse
import io
import itertools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import signal
from skimage import restoration

Picture = NDArray[np.float64]
Scores = dict[str, float]
rng = np.random.default_rng(0)


def rounded(picture: Picture) -> Picture:
    return np.clip(np.rint(picture), 0, 255)


def psnr(truth: Picture, result: Picture) -> float:
    return float(10 * np.log10(255**2 / np.mean((truth - rounded(result)) ** 2)))


def by_channel(change: Callable[..., Picture], picture: Picture, *args: object) -> Picture:
    return np.stack([change(picture[..., c], *args, clip=False) for c in range(3)], axis=-1)


def blurred(picture: Picture, kernel: Picture, sigma: float, *, wrap: bool = False) -> Picture:
    """Without wrap, only the part is returned whose whole blur lay in the picture."""
    if wrap:
        picture = np.pad(picture, [(n // 2, n // 2) for n in (*kernel.shape, 1)], mode="wrap")
    result = signal.fftconvolve(picture, kernel[..., None], mode="valid", axes=(0, 1))
    return rounded(result + sigma * rng.standard_normal(result.shape))


def inside(picture: Picture, kernel: Picture) -> Picture:
    y, x = kernel.shape[0] // 2, kernel.shape[1] // 2
    return picture[y:-y, x:-x]


def natprior(command: str, picture: Picture, *flags: str, **aids: Picture) -> Picture:
    """Runs a command. Each aid is an image for the flag of its name."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "in"), picture.astype(np.uint8))
        for name, array in aids.items():
            np.save(Path(folder, name), array)
        arguments = ["natprior", command, "in.npy", "-o", "out.npy", "--quiet", *flags]
        subprocess.check_call(arguments + [f"--{name}={name}.npy" for name in aids], cwd=folder)
        return np.asarray(np.load(Path(folder, "out.npy")), dtype=float)


def blur(photo: Picture, kernel: Picture, peers: bool) -> Scores:
    wrapped = blurred(photo, kernel, 2.55, wrap=True)
    result = natprior("restore", wrapped, blur=kernel)
    real = natprior("restore", inside(wrapped, kernel), blur=kernel)
    scores = {
        "blurred": psnr(photo, wrapped),
        "wrapped borders": psnr(photo, result),
        "wrapped borders, inner part": psnr(inside(photo, kernel), inside(result, kernel)),
        "real borders, inner part": psnr(inside(photo, kernel), real),
    }
    for balance in (0.0035, 0.005, 0.007) if peers else ():
        scores[f"Wiener, balance {balance}"] = psnr(photo, by_channel(restoration.wiener, wrapped, kernel, balance))
    return scores


def lines(photo: Picture, kernel: Picture, peers: bool) -> Scores:
    height, width = photo.shape[:2]
    drawing = Image.new("1", (width, height))
    for thickness in range(2, 8):
        ImageDraw.Draw(drawing).line(list(rng.random(4) * [width, height, width, height]), 1, thickness)
    mask = np.array(drawing, dtype=np.uint8) > 0
    damaged = np.where(mask[..., None], 255.0, photo)
    result = natprior("restore", damaged, mask=mask.astype(np.uint8))
    assert np.array_equal(result[~mask], photo[~mask])
    scores = {"natprior": psnr(photo[mask], result[mask])}
    if peers:
        scores["biharmonic"] = psnr(photo[mask], restoration.inpaint_biharmonic(damaged, mask, channel_axis=-1)[mask])
    return scores


def compressed(picture: Picture) -> Picture:
    file = io.BytesIO()
    Image.fromarray(picture.astype(np.uint8)).save(file, "JPEG", quality=90)
    return np.asarray(Image.open(file), dtype=float)


def auto(photo: Picture, kernel: Picture, peers: bool) -> Scores:
    major, minor = rng.uniform(1, 2.5, 2)
    if rng.random() < 0.5:
        minor = major
    y, x = np.mgrid[-10:11, -10:11]
    turned = (x + 1j * y) * np.exp(1j * np.pi * rng.random())
    kernel = np.exp(-((turned.real / major) ** 2 + (turned.imag / minor) ** 2) / 2)
    data, truth = blurred(photo, kernel / kernel.sum(), 2), inside(photo, kernel)
    known = psnr(truth, natprior("restore", data, blur=kernel))
    blind = psnr(truth, natprior("restore", data, "--blur=auto"))
    return {
        "blurred": psnr(truth, data),
        "known": known,
        "auto": blind,
        "auto less known": blind - known,
        "auto, from a JPEG": psnr(truth, natprior("restore", compressed(data), "--blur=auto")),
    }


def sharp(photo: Picture, kernel: Picture, peers: bool) -> Scores:
    pictures = {"unchanged": photo, "unchanged, from a JPEG": compressed(photo)}
    return {name: float(np.array_equal(natprior("restore", p, "--blur=auto"), p)) for name, p in pictures.items()}


def seconds(work: Callable[[], object]) -> float:
    """Returns the processor time of some work, with that of the programs it runs."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def speed(photo: Picture, kernel: Picture, peers: bool) -> Scores:
    data = blurred(photo, kernel, 2.55)
    scores = {
        "restore, s": seconds(lambda: natprior("restore", data, "--threads=1", blur=kernel)),
        "denoise, s": seconds(lambda: natprior("denoise", data, "--threads=1")),
    }
    if peers:
        scores["Richardson-Lucy, s"] = seconds(lambda: by_channel(restoration.richardson_lucy, data / 255, kernel, 30))
    return scores


def read(folder: Path, every: int = 1) -> Iterator[Picture]:
    return (np.asarray(Image.open(path), dtype=float) for path in sorted(folder.glob("*.png"))[::every])


def main() -> None:
    tests = {test.__name__: test for test in (blur, lines, auto, sharp, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=tests)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--kernels", type=Path, help="a folder of PNG files, which the photographs take in turn")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth photograph")
    parser.add_argument("--peers", action="store_true", help="measure scikit-image too")
    args = parser.parse_args()
    if args.test in ("blur", "speed") and not args.kernels:
        parser.error("this test needs --kernels")
    kernels = [kernel / kernel.sum() for kernel in read(args.kernels)] if args.kernels else [np.ones((1, 1))]
    pairs = zip(read(args.photos, args.every), itertools.cycle(kernels))
    rows = [tests[args.test](photo, kernel, args.peers) for photo, kernel in pairs]
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"{name:32} mean {np.mean(values):7.3f}, from {min(values):7.3f} to {max(values):7.3f}")


if __name__ == "__main__":
    main()
