"""Division by an argument, as a multiplication."""

import pytest

from pykern.lower.interface import division_magic


@pytest.mark.parametrize("divisor", [1, 2, 3, 7, 57, 641, 2049, 2**30, 2**30 + 1, 2**31 - 1])
def test_division_by_a_multiplier_is_exact_to_the_end_of_the_range(divisor):
    multiplier, shift = division_magic(divisor)
    last = 2**31 // divisor * divisor
    assert multiplier < 2**32
    for x in (0, divisor - 1, divisor, last - 1, last, 2**31 - 1, 2**31):
        assert (x + (x * multiplier >> 32)) >> shift == x // divisor
