import jax
import numpy as np
import pytest
from scipy import ndimage, signal, special

from surrobench.objectives.distillation import STUDENT_WEIGHTS
from surrobench.objectives.distillation.networks import STUDENT, TEACHER, enlarge

LOGITS = jax.jit(STUDENT.logits)


def student_logits(theta_seed, image_seed):
    weights = np.random.RandomState(theta_seed).uniform(-1, 1, STUDENT_WEIGHTS)
    with jax.enable_x64(True):
        image = np.random.RandomState(image_seed).uniform(0, 1, (32, 32))
        return np.asarray(LOGITS(weights, image))


def test_a_known_output_of_the_student():
    assert student_logits(0, 1000)[:3] == pytest.approx(
        [23.862079948032065, 8.583202575588842, 64.34312396728764]
    )


def test_every_published_output_of_the_student(published):
    for case in published["knowledge_distillation"]["points"]:
        logits = student_logits(case["theta_seed"], case["image_seed"])
        np.testing.assert_allclose(logits, case["logits"], rtol=1e-8, atol=1e-8)


def test_the_teacher_is_lenet5():
    rng = np.random.RandomState(0)
    shapes = [(6, 1, 5, 5), (16, 6, 5, 5), (120, 16, 5, 5), (84, 120, 1, 1), (10, 84, 1, 1)]
    layers = [(rng.normal(0, 0.2, shape), rng.normal(0, 0.2, shape[0])) for shape in shapes]
    x = image = rng.random((1, 32, 32))
    for kernels, biases in layers:
        linear = (
            np.concatenate([signal.correlate(x, kernel, "valid") for kernel in kernels])
            + biases[:, None, None]
        )
        x = np.tanh(linear)
        if x.shape[1] > 1:
            x = (x[:, ::2, ::2] + x[:, 1::2, ::2] + x[:, ::2, 1::2] + x[:, 1::2, 1::2]) / 4
    weights = np.concatenate([part.ravel() for layer in layers for part in layer])
    assert len(weights) == len(TEACHER.initial_weights(rng)) == 61_706
    np.testing.assert_allclose(
        TEACHER.log_probabilities(weights, image)[0], special.log_softmax(linear.ravel())
    )


def test_enlarging_is_bilinear():
    images = np.random.default_rng(0).integers(256, size=(2, 28, 28), dtype=np.uint8)
    expected = ndimage.zoom(images / 255, (1, 32 / 28, 32 / 28), order=1, grid_mode=True, mode="nearest")
    np.testing.assert_allclose(enlarge(images), expected, atol=1e-12)
