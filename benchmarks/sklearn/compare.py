"""Times natprior's ICA, NMF and dictionary learning beside scikit-learn's.

Every program gets the same float32 matrix and one thread. Times are processor
seconds: a peer's are those of its fit alone, and natprior's those of the whole
command, which also starts, reads the file and writes the model. Every result is
scored here, by the same code, and lower is better.

    python compare.py ica FOLDER --patch 32 --components 256
    python compare.py nmf FOLDER --patch 12 --components 64 --data on-off
    python compare.py overcomplete FOLDER --patch 8 --components 128 --data white --penalty 1
    python compare.py nmf faces.npy --components 49

Needs numpy, scipy, pillow and scikit-learn, python-picard for ICA, and natprior
on the PATH.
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
from PIL import Image
from scipy.optimize import nnls
from sklearn import decomposition


def draw_patches(folder, patch, count, seed):
    """Returns count x patch**2 pixel values from 0 to 1."""
    images = [np.asarray(Image.open(path).convert("F")) / 255 for path in sorted(folder.iterdir())]
    rng = np.random.default_rng(seed)
    x = np.empty((count, patch * patch), np.float32)
    for row in x:
        image = images[rng.integers(len(images))]
        top, left = (rng.integers(side - patch + 1) for side in image.shape)
        row[:] = image[top : top + patch, left : left + patch].ravel()
    return x


def centred(x):
    return x - x.mean(axis=1, keepdims=True)


def white(x):
    x = centred(x).astype(np.float64)
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    return x @ (axes[:, 1:] / np.sqrt(variances[1:])) @ axes[:, 1:].T


def on_off(x):
    z = white(x)
    return np.maximum(np.hstack([z, -z]), 0)


DATA = {"pixels": np.asarray, "centred": centred, "white": white, "on-off": on_off}


def fitter(estimator, dtype=np.float32):
    def fit(x):
        estimator.fit(x.astype(dtype, copy=False))
        return estimator.components_, getattr(estimator, "n_steps_", estimator.n_iter_)

    return fit


class ICA:
    """Scored by the mean log cosh of the components at unit variance."""

    data = "centred"

    def __init__(self, k, _):
        from picard import picard

        def run_picard(x):
            whitener, rotation, _, steps = picard(x.T, n_components=k, ortho=True, random_state=0, return_n_iter=True)
            return rotation @ whitener, steps

        self.peers = {
            "fastica": fitter(decomposition.FastICA(k, whiten_solver="eigh", random_state=0)),
            "picard-o": run_picard,
        }
        variants = {"": [], " tight": ["--tolerance", 1e-6], " isa": ["--kind", "isa"], " tica": ["--kind", "tica"]}
        self.runs = {"natprior" + name: ["--dims", k, *flags] for name, flags in variants.items()}

    def components(self, model):
        return model["filters"]

    def score(self, x, filters):
        y = (x - x.mean(axis=0)) @ filters.T
        y /= y.std(axis=0)
        return np.mean(np.logaddexp(y, -y)) - np.log(2)


class Generative:
    """Scored by the mean of |x - s F|**2 / 2 + penalty |s|, at the best s for the features F."""

    penalty = 0

    def components(self, model):
        return model["basis"].T

    def score(self, x, features):
        s = self.infer(x, features)
        return (np.sum((x - s @ features) ** 2) / 2 + self.penalty * np.abs(s).sum()) / len(x)


class NMF(Generative):
    data = "pixels"

    def __init__(self, k, _):
        self.peers = {solver: fitter(decomposition.NMF(k, solver=solver, random_state=0)) for solver in ("cd", "mu")}
        self.runs = {"natprior": ["--kind", "nmf", "--components", k]}

    def infer(self, x, features):
        q, r = np.linalg.qr(features.T)
        return np.array([nnls(r, row, maxiter=100 * len(features))[0] for row in x @ q])


class Overcomplete(Generative):
    data = "white"

    def __init__(self, k, penalty):
        self.penalty, self.peers = penalty, {}
        learners = {"minibatch": decomposition.MiniBatchDictionaryLearning, "batch": decomposition.DictionaryLearning}
        for name, learner in learners.items():
            for solver in ("lars", "cd"):
                peer = f"{name}-{solver}"
                dtype = np.float64 if peer == "batch-cd" else np.float32  # which fails on float32
                self.peers[peer] = fitter(learner(k, alpha=penalty, fit_algorithm=solver, random_state=0), dtype)
        self.runs = {"natprior": ["--kind", "overcomplete", "--components", k, "--penalty", penalty]}

    def infer(self, x, features):
        return decomposition.sparse_encode(x, features, algorithm="lasso_cd", alpha=self.penalty)


KINDS = {"ica": ICA, "nmf": NMF, "overcomplete": Overcomplete}


def result(kind, x, seconds, steps, components):
    return seconds, int(steps), float(kind.score(x.astype(np.float64), components.astype(np.float64)))


def run_peer(kind, x, name):
    start = time.process_time()
    components, steps = kind.peers[name](x)
    return result(kind, x, time.process_time() - start, steps, components)


def run_natprior(kind, x, samples, flags):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    path, start = samples.with_suffix(".prior"), spent()
    command = ["natprior", "train", samples, "-o", path, "--threads", 1, "--force", "--quiet", *flags]
    subprocess.run(map(str, command), check=True)
    seconds = spent() - start
    with np.load(path) as model:
        return result(kind, x, seconds, json.loads(model["model.json"])["training"]["steps"], kind.components(model))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("input", type=pathlib.Path, help="a folder of images, or a .npy matrix to use as it is")
    parser.add_argument("--components", type=int, required=True)
    parser.add_argument("--penalty", type=float, default=1.0, help="of overcomplete")
    parser.add_argument("--data", choices=DATA, help="what is made of the patches")
    parser.add_argument("--patch", type=int, default=8)
    parser.add_argument("--samples", type=int, default=50000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", nargs="+", help="the default is all; the batch ones of overcomplete are very slow")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder that keeps the peers' results for the next run")
    return parser.parse_args()


def main():
    args = parse_arguments()
    warnings.simplefilter("ignore")  # the steps column shows who did not converge
    kind = KINDS[args.kind](args.components, args.penalty)
    if args.input.is_dir():
        data = args.data or kind.data
        name = f"{args.input.name}-{data}-{args.patch}-{args.samples}-{args.seed}"
        x = DATA[data](draw_patches(args.input, args.patch, args.samples, args.seed))
    else:
        name, x = args.input.stem, np.load(args.input)
    x, peers, results = x.astype(np.float32), args.peers or list(kind.peers), {}

    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or pathlib.Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for peer in peers:
            kept = folder / f"{name}-{args.kind}-{args.components}-{args.penalty}-{peer}.json"
            if not kept.exists():
                kept.write_text(json.dumps(run_peer(kind, x, peer)))
            results[peer] = json.loads(kept.read_text())
        samples = pathlib.Path(scratch) / "samples.npy"
        np.save(samples, x)
        for run, flags in kind.runs.items():
            results[run] = run_natprior(kind, x, samples, flags)

    print(f"{'':16} {'seconds':>8} {'steps':>6} {'objective':>11}", *(f"{'/' + peer:>15}" for peer in peers))
    for run, (seconds, steps, score) in results.items():
        ratios = (seconds / results[peer][0] for peer in peers)
        print(f"{run:16} {seconds:8.2f} {steps:6} {score:11.7g}", *(f"{ratio:15.3f}" for ratio in ratios))


if __name__ == "__main__":
    main()
