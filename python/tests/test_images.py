import os
import signal
import threading
import time

import numpy as np
import pytest

import natprior


def scene(rows=48, columns=64):
    y, x = np.mgrid[:rows, :columns]
    return 0.3 + x / 400 + 0.3 * (np.hypot(x - 30, y - 20) < 12)


def noisy(clean, sigma=0.05):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)


def error(a, b):
    return np.sqrt(np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("u1", 255, 0), ("u2", 4095, 0), (">i2", 1000, -500), ("i8", 1e6, 0), ("f2", 1, 0), ("f4", 1, 0), ("f8", 50, 1e3)],
)
def test_denoise_keeps_the_type_and_takes_sigma_in_its_units(dtype, scale, offset):
    clean, image = scene() * scale + offset, (noisy(scene()) * scale + offset).astype(dtype)
    result = natprior.denoise(image, 0.05 * scale)
    assert result.dtype == image.dtype
    assert result.flags.writeable
    assert error(result, clean) < error(image, clean) / 2


def test_the_layout_does_not_change_the_result():
    image = noisy(np.dstack([scene(), scene() / 2, 1 - scene()]))
    want = natprior.denoise(image, 0.05, channel_axis=-1)
    for axis in (0, 1):
        result = natprior.denoise(np.moveaxis(image, -1, axis), 0.05, channel_axis=axis)
        assert np.array_equal(np.moveaxis(result, axis, -1), want)
    assert np.array_equal(natprior.denoise(np.asfortranarray(image), 0.05, channel_axis=2), want)
    assert np.array_equal(natprior.denoise([[image], [image]], 0.05, channel_axis=-1), [[want], [want]])


def burst():
    """Five views of a rough scene, each two pixels further right."""
    rough = scene(64, 96) + 0.1 * np.random.default_rng(1).standard_normal((64, 96))
    return np.array([rough[:, 2 * i : 2 * i + 80] for i in range(5)])


def test_frames_help_each_other():
    clean, stack = burst(), noisy(burst())
    assert error(natprior.denoise(stack, 0.05, frames=2), clean) < 0.9 * error(natprior.denoise(stack, 0.05), clean)


def test_merge_aligns_to_the_reference():
    clean = np.stack([burst(), burst() / 2], axis=1)
    merged = natprior.merge(noisy(clean).astype(np.float32), 0.05, reference=-2, channel_axis=1)
    assert (merged.shape, merged.dtype) == (clean[3].shape, np.float32)
    assert error(merged, clean[3]) < 0.04


def test_bands_and_tiny_units_are_denoised():
    clean = 1e-9 * np.dstack([scene(), 1 - scene()])
    assert error(natprior.denoise(noisy(clean, 5e-11), channel_axis=-1), clean) < 2.5e-11


def test_estimate_noise():
    image = 1000 * noisy(scene(128, 128)).astype(np.float32)
    assert natprior.estimate_noise(image) == pytest.approx(50, rel=0.2)
    assert natprior.estimate_noise([image, 7 * image]) == pytest.approx(250, rel=0.2)


def test_restore_removes_a_blur():
    wide = scene(48, 68)
    clean, image = wide[:, 2:-2], noisy(sum(wide[:, i : i + 64] for i in range(5)) / 5, 0.002)
    for blur in (np.ones((1, 5)), "motion:5,0"):
        assert error(natprior.restore(image, blur=blur, sigma=0.002), clean) < error(image, clean) / 2


def test_restore_mends_only_the_mask():
    mask = np.zeros((48, 64), int)
    mask[:, 25] = 7
    result = natprior.restore(np.where(mask, 5, scene()), mask=mask)
    assert np.array_equal(result[mask == 0], scene()[mask == 0])
    assert error(result[:, 25], scene()[:, 25]) < 0.05


def test_compress_and_decompress(tmp_path):
    stack = (1000 * noisy(np.array([[scene()] * 3] * 2))).astype(np.int16)
    path = tmp_path / "-a b.npi"
    path.write_bytes(natprior.compress(stack, channel_axis=1, lossless=True))
    back = natprior.decompress(path)
    assert back.dtype == stack.dtype
    assert np.array_equal(back, stack)

    image = (255 * scene()).astype(np.uint8)
    data = natprior.compress(image, psnr=40)
    assert len(data) < image.size / 4
    assert error(natprior.decompress(data), image) <= 2.55


def test_synth_makes_the_shape_that_was_asked_for():
    exemplar = noisy(np.full((3, 48, 48), 0.5) * [[[1]], [[0.5]], [[1.5]]]).astype(np.float32)
    texture = natprior.synth(exemplar, (40, 72), channel_axis=0, seed=1)
    assert (texture.shape, texture.dtype) == ((3, 40, 72), np.float32)
    assert texture.mean(axis=(1, 2)) == pytest.approx([0.5, 0.25, 0.75], abs=0.03)
    assert natprior.synth(shape=(24, 32), model="dct").shape[:2] == (24, 32)


def test_the_maps_of_a_material_stay_aligned():
    height = noisy(np.full((48, 48), 0.5)).astype(np.float32)
    colour = np.dstack([height * 100, height * 200, height * 50]).astype(np.uint8)
    new_colour, new_height = natprior.synth_maps([colour, height], (40, 72), tile=True)
    assert (new_colour.shape, new_colour.dtype, new_height.dtype) == ((40, 72, 3), np.uint8, np.float32)
    assert np.corrcoef(new_colour[..., 1].ravel(), new_height.ravel())[0, 1] > 0.95


def test_a_trained_model_denoises():
    images = [noisy(scene(), 0.005), noisy(scene(64, 80), 0.005)]
    model = natprior.train(images, kind="pca", patch=4, samples=2000)
    image = noisy(scene()).astype(np.float32)
    assert error(natprior.denoise(image, 0.05, model=model), scene()) < 0.8 * error(image, scene())
    assert natprior.train(np.array([image, images[0]]), kind="pca", patch=4, samples=2000).startswith(b"PK")


def test_mistakes_are_exceptions():
    with pytest.raises(natprior.NatpriorError, match=r"^the kernel, of 81x81 pixels, is larger"):
        natprior.restore(scene(), blur="disk:40")
    with pytest.raises(natprior.NatpriorError, match="strenght"):
        natprior.denoise(np.zeros((1000, 1000)), strenght=2)
    with pytest.raises(ValueError, match="channel_axis=-1"):
        natprior.denoise(np.zeros((20, 20, 3)))
    with pytest.raises(ValueError, match="rows and columns"):
        natprior.denoise(np.zeros((20, 3)), channel_axis=1)
    with pytest.raises(TypeError, match="complex"):
        natprior.denoise(scene() * 1j)


def test_warnings_and_progress_reach_the_caller():
    lines = []
    with pytest.warns(natprior.NatpriorWarning, match="far below") as caught:
        natprior.denoise(noisy(scene()), 0.001, progress=lines.append)
    assert caught[0].filename == __file__
    assert "sigma" in lines[-1]


@pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")
def test_ctrl_c_ends_the_program(tmp_path):
    os.mkfifo(tmp_path / "never.npi")

    def interrupt():
        with open(tmp_path / "never.npi", "wb"):  # returns once the program is reading
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            done.wait()

    done = threading.Event()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        natprior.decompress(tmp_path / "never.npi")
    done.set()
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
