"""Learners of a matrix, with scikit-learn's interface. They do not need scikit-learn."""

from __future__ import annotations

import dataclasses
import importlib
import io
import json
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._program import Array, Progress, Value, run

Self = TypeVar("Self", bound="LinearEstimator")


@dataclasses.dataclass(eq=False)
class LinearEstimator:
    """What ICA and ISA share. Samples are rows, and are learned from in float32."""

    n_components: int | None = None
    _: dataclasses.KW_ONLY
    max_iter: int | None = None
    tol: float | None = None
    random_state: int | None = None
    threads: int | None = None
    progress: Progress = False

    def _flags(self) -> dict[str, Value]:
        raise NotImplementedError

    def fit(self: Self, X: ArrayLike, y: object = None) -> Self:
        """Learns components_ and mixing_ from X, of shape (n_samples, n_features). y is ignored."""
        samples = np.asarray(X)
        if samples.ndim != 2:
            raise ValueError(f"X must have a sample in each row, but its shape is {samples.shape}")
        flags = self._flags()
        flags.update(dims=self.n_components, steps=self.max_iter, tolerance=self.tol, seed=self.random_state)
        flags.update(threads=self.threads, output="-")
        self.model_: bytes = run("train", [samples], flags, self.progress)
        with np.load(io.BytesIO(self.model_)) as arrays:
            self.components_: Array = arrays["filters"]
            self.mixing_: Array = arrays["basis"]
            self.mean_: Array = arrays["mean"][0]
            self.n_iter_: int = json.loads(arrays["model.json"])["training"]["steps"]
        self.n_features_in_: int = samples.shape[1]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Returns the sources, of shape (n_samples, n_components) and of unit variance."""
        sources: Array = (np.asarray(X) - self.mean_) @ self.components_.T
        return sources

    def fit_transform(self, X: ArrayLike, y: object = None) -> Array:
        return self.fit(X).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Returns the samples that sources give."""
        samples: Array = np.asarray(X) @ self.mixing_.T + self.mean_
        return samples

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self: Self, **params: object) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> object:
        utils = importlib.import_module("sklearn.utils")  # only scikit-learn calls this
        return utils.Tags(None, utils.TargetTags(required=False), transformer_tags=utils.TransformerTags())


@dataclasses.dataclass(eq=False, kw_only=True)
class ICA(LinearEstimator):
    """Independent component analysis, in the n_components leading principal components.

    method and fun are --method and --nonlinearity of `natprior train`, and max_iter is --steps.
    """

    method: str | None = None
    fun: str | None = None

    def _flags(self) -> dict[str, Value]:
        return {"kind": "ica", "method": self.method, "nonlinearity": self.fun}


@dataclasses.dataclass(eq=False, kw_only=True)
class ISA(LinearEstimator):
    """Independent subspace analysis. Each subspace_size consecutive components span one subspace."""

    subspace_size: int = 4

    def _flags(self) -> dict[str, Value]:
        return {"kind": "isa", "subspace": self.subspace_size}
