"""CuPy's `@` goes through cuBLAS, and its `random` through cuRAND. Prints the name of each check that has passed."""

import cupy
import numpy

DRAWS = 1 << 16


def products():
    """Sums of small integers are exact in every type and order, so they must equal NumPy's."""
    integers = numpy.random.default_rng(1).integers
    shapes = [
        ((33, 17), (17, 21)),
        ((33, 17), (17,)),
        ((3, 9, 17), (3, 17, 5)),
        ((2, 1, 9, 17), (3, 17, 5)),
    ]
    for dtype in numpy.float16, numpy.float32, numpy.float64:
        for left, right in shapes:
            a, b = (integers(-4, 5, shape).astype(dtype) for shape in (left, right))
            numpy.testing.assert_array_equal((cupy.asarray(a) @ cupy.asarray(b)).get(), a @ b, strict=True)
        a = integers(-4, 5, (33, 17)).astype(dtype)
        on_device = cupy.asarray(a)
        numpy.testing.assert_array_equal((on_device.T @ on_device).get(), a.T @ a, strict=True)


def require_distribution(draws, mean, deviation):
    """Each bound is at least five standard errors wide."""
    values = draws.get().astype(numpy.float64)
    bound = 5 / DRAWS**0.5
    numpy.testing.assert_allclose([values.mean(), values.std()], [mean, deviation], rtol=0, atol=bound * deviation)
    assert abs(numpy.corrcoef(values[:-1], values[1:])[0, 1]) < bound


def distributions():
    cupy.random.seed(1)
    for dtype in numpy.float32, numpy.float64:
        uniform = cupy.random.random(DRAWS, dtype)
        require_distribution(uniform, 1 / 2, (1 / 12) ** 0.5)
        assert 0 <= uniform.get().min() and uniform.get().max() < 1
        require_distribution(cupy.random.normal(3, 2, DRAWS, dtype), 3, 2)
    dice = cupy.random.randint(1, 7, DRAWS)
    require_distribution(dice, 7 / 2, (35 / 12) ** 0.5)
    assert set(dice.get()) == set(range(1, 7))


def seeds():
    def two_draws(seed):
        cupy.random.seed(seed)
        return [cupy.random.rand(8).tolist() for _ in range(2)]

    first, second = two_draws(1)
    assert first != second
    assert two_draws(1) == [first, second] != two_draws(2)


for check in products, distributions, seeds:
    check()
    print(check.__name__)
