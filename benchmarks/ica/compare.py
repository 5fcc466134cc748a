"""Times natprior's ICA beside scikit-learn's FastICA and Picard-O.

All three get the same .npy file of patches and one thread. Times are processor
seconds and include whitening; natprior's also include starting, reading the
file, fitting densities and writing the model. Every result is scored here, by
the same code: the mean log cosh of the components at unit variance.

    python compare.py IMAGE_FOLDER --patch 32 --dims 256
    python compare.py IMAGE_FOLDER --patch 8 --dims 63

Needs numpy, pillow, scikit-learn and python-picard, and natprior on the PATH.
"""

import os

for variable in ("OMP", "OPENBLAS", "MKL", "NUMEXPR"):
    os.environ[variable + "_NUM_THREADS"] = "1"

import argparse
import json
import pathlib
import resource
import subprocess
import tempfile
import time
import warnings

import numpy as np
from picard import picard
from PIL import Image
from sklearn.decomposition import FastICA

RUNS = {
    "natprior": [],
    "natprior, tight": ["--tolerance", "1e-6"],
    "natprior isa": ["--kind", "isa"],
    "natprior tica": ["--kind", "tica"],
}


def draw_patches(folder, patch, count, seed):
    """Returns count x patch**2 patches, each less its mean."""
    images = [np.asarray(Image.open(path).convert("F")) / 255 for path in sorted(folder.iterdir())]
    rng = np.random.default_rng(seed)
    x = np.empty((count, patch * patch), np.float32)
    for row in x:
        image = images[rng.integers(len(images))]
        top, left = (rng.integers(side - patch + 1) for side in image.shape)
        row[:] = image[top : top + patch, left : left + patch].ravel()
    return x - x.mean(axis=1, keepdims=True)


def mean_log_cosh(x, filters):
    y = ((x - x.mean(axis=0)) @ filters.T).astype(np.float64)
    y /= y.std(axis=0)
    return float(np.mean(np.logaddexp(y, -y)) - np.log(2))


def run_sklearn(x, dims):
    ica = FastICA(dims, whiten_solver="eigh", random_state=0).fit(x)
    return ica.components_, ica.n_iter_


def run_picard(x, dims):
    whitener, rotation, _, steps = picard(x.T, n_components=dims, ortho=True, random_state=0, return_n_iter=True)
    return rotation @ whitener, steps


def run_peers(x, dims):
    results = {}
    for name, run in (("scikit-learn", run_sklearn), ("Picard-O", run_picard)):
        start = time.process_time()
        filters, steps = run(x, dims)
        results[name] = time.process_time() - start, int(steps), mean_log_cosh(x, filters)
    return results


def run_natprior(x, samples, dims, flags):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    path, start = samples.with_suffix(".prior"), spent()
    command = ["natprior", "train", samples, "-o", path, "--dims", str(dims), "--threads", "1", "--force", "--quiet"]
    subprocess.run(command + flags, check=True)
    seconds = spent() - start
    with np.load(path) as model:
        return seconds, json.loads(model["model.json"])["training"]["steps"], mean_log_cosh(x, model["filters"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--patch", type=int, default=32)
    parser.add_argument("--dims", type=int, default=256)
    parser.add_argument("--samples", type=int, default=50000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=pathlib.Path, help="a folder that keeps the peers' results for the next run")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the steps column shows who did not converge

    with tempfile.TemporaryDirectory() as scratch:
        name = f"{args.folder.name}-{args.patch}-{args.dims}-{args.samples}-{args.seed}"
        samples = (args.keep or pathlib.Path(scratch)) / (name + ".npy")
        samples.parent.mkdir(parents=True, exist_ok=True)
        x = draw_patches(args.folder, args.patch, args.samples, args.seed)
        np.save(samples, x)
        kept = samples.with_suffix(".json")
        if not kept.exists():
            kept.write_text(json.dumps(run_peers(x, args.dims)))
        results = json.loads(kept.read_text())
        for name, flags in RUNS.items():
            results[name] = run_natprior(x, samples, args.dims, flags)

    print(f"{'':16} {'seconds':>8} {'steps':>6} {'log cosh':>9} {'/sklearn':>9} {'/Picard-O':>9}")
    for name, (seconds, steps, score) in results.items():
        ratios = (seconds / results[peer][0] for peer in ("scikit-learn", "Picard-O"))
        print(f"{name:16} {seconds:8.2f} {steps:6} {score:9.6f}", *(f"{ratio:9.3f}" for ratio in ratios))


if __name__ == "__main__":
    main()
