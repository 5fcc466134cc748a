import pickle

import numpy as np
import pytest

import natprior


def test_ica_finds_planted_sources():
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(4000, 4))
    samples = sources @ rng.standard_normal((4, 6)) + 10 + 1e-2 * rng.standard_normal((4000, 6))
    ica = natprior.ICA(4, random_state=1)
    found = ica.fit_transform(samples)
    assert ica.components_.shape == ica.mixing_.T.shape == (4, 6)
    assert np.abs(np.corrcoef(sources.T, found.T)[:4, 4:]).max(axis=1).min() > 0.99
    assert np.allclose(found.std(axis=0), 1, atol=0.02)
    assert np.allclose(pickle.loads(pickle.dumps(ica)).inverse_transform(found), samples, atol=0.06)


def test_isa_finds_planted_subspaces():
    rng = np.random.default_rng(0)
    sources = (rng.standard_normal((6000, 3, 2)) * rng.exponential(size=(6000, 3, 1))).reshape(-1, 6)
    mixing = rng.standard_normal((6, 6))
    isa = natprior.ISA(subspace_size=2).fit(sources @ mixing.T)
    energy = ((isa.components_ @ mixing) ** 2).reshape(3, 2, 3, 2).sum(axis=(1, 3))
    assert (energy.max(axis=1) / energy.sum(axis=1)).min() > 0.98


def test_parameters_are_as_in_scikit_learn():
    isa = natprior.ISA(8).set_params(subspace_size=2)
    twin = natprior.ISA(**isa.get_params())
    assert (twin.n_components, twin.subspace_size) == (8, 2)
    with pytest.raises(ValueError, match="no parameter whiten"):
        isa.set_params(whiten=True)
    with pytest.raises(ValueError, match="each row"):
        isa.fit(np.zeros(5))
