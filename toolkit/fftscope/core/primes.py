"""Prime factors, which decide how cuFFT splits a length."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache, lru_cache
from itertools import count

# cuFFT has kernels for prime factors up to this one, and pads any other length (Bluestein).
LARGEST_KERNEL_PRIME = 127
MAX_LENGTH = 2**40

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@lru_cache(maxsize=4096)
def prime_factors(number: int) -> tuple[int, ...]:
    """The prime factors in rising order, with repeats; none for 1."""
    factors = []
    divisor = 2
    while divisor * divisor <= number:
        if number % divisor:
            divisor += 1 if divisor == 2 else 2
        else:
            factors.append(divisor)
            number //= divisor
    return (*factors, number) if number > 1 else tuple(factors)


def largest_prime_factor(number: int) -> int:
    return max(prime_factors(number), default=1)


_KERNEL_PRIMES = [n for n in range(2, LARGEST_KERNEL_PRIME + 1) if prime_factors(n) == (n,)]


def has_large_prime(number: int) -> bool:
    """Whether a prime factor is above 127. Much faster than factoring."""
    for prime in _KERNEL_PRIMES:
        while number % prime == 0:
            number //= prime
    return number > 1


def awkward_at_least(number: int) -> int:
    """The next odd length with a prime factor above 127."""
    return next(filter(has_large_prime, count(max(number, LARGEST_KERNEL_PRIME) | 1, 2)))


def is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def powers_of_two(first: int, last: int) -> list[int]:
    return [1 << power for power in range((first - 1).bit_length(), last.bit_length())]


def superscript(number: int) -> str:
    return str(number).translate(_SUPERSCRIPTS)


def format_factors(number: int) -> str:
    """For example "2³ × 5³ × 7", or "prime"."""
    factors = prime_factors(number)
    if len(factors) < 2:
        return "prime" if factors else "1"
    return " × ".join(
        str(prime) + (superscript(power) if power > 1 else "")
        for prime, power in Counter(factors).items()
    )


@cache
def smooth_lengths() -> list[int]:
    """Every length with no prime factor above 7, in order, to well past the longest axis."""
    lengths = [1]
    for prime in (2, 3, 5, 7):
        for length in lengths:  # the list grows as it is read, which yields the higher powers
            if length * prime <= 8 * MAX_LENGTH:
                lengths.append(length * prime)
    return sorted(lengths)


def smooth_at_least(number: int) -> int:
    return smooth_lengths()[bisect_left(smooth_lengths(), number)]


def smooth_at_most(number: int) -> int:
    return smooth_lengths()[bisect_right(smooth_lengths(), number) - 1]


def smooth_between(first: int, last: float) -> list[int]:
    lengths = smooth_lengths()
    return lengths[bisect_left(lengths, first) : bisect_right(lengths, last)]


def is_smooth(number: int) -> bool:
    return smooth_at_most(number) == number
