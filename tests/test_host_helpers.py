import numpy as np
import pytest

import pykern
import pykern.language as tl


@pykern.jit
def halve(x, n):
    tl.store(x, pykern.cdiv(n, 2))


def test_cdiv_on_the_host_and_in_a_kernel(executor):
    assert [pykern.cdiv(n, 4) for n in (0, 1, 4, 5)] == [0, 1, 1, 2]
    x = pykern.zeros(1, np.int32)
    halve[(1,)](x, 7)
    assert x.item() == 4


def test_next_power_of_2():
    sizes = (0, 1, 2, 3, np.int64(1024), 2**40 + 1)
    assert [pykern.next_power_of_2(n) for n in sizes] == [0, 1, 2, 4, 1024, 2**41]


@pytest.mark.parametrize("place", [np.array, pykern.asarray])
def test_do_bench_result_forms(executor, place):
    x = place(np.zeros(1, np.int32))

    def bench(**options):
        return pykern.testing.do_bench(lambda: halve[(1,)](x, 7), warmup=1, rep=3, **options)

    median, low, high = bench(quantiles=[0.5, 0.2, 0.8])
    assert 0 < low <= median <= high
    assert isinstance(bench(), float) and isinstance(bench(quantiles=[0.5]), float)
    assert all(time > 0 for time in bench(return_mode="all"))
    with pytest.raises(ValueError, match="return_mode"):
        bench(return_mode="mode")
