import pytest

from fftscope.core.amounts import GIB, MIB
from fftscope.model.pages import PageAccount, usable_bytes


# What 1,000 cudaMalloc calls of each size took on a real card.
@pytest.mark.parametrize(
    ("nbytes", "total_mib"),
    [(513, 2), (32_000, 32), (130_944, 126), (305_536, 334), (700_000, 1000), (MIB + 1, 2000)],
)
def test_allocations_pack_into_pages_as_measured(nbytes, total_mib):
    account = PageAccount()
    blocks = [account.take(nbytes) for _ in range(1000)]
    assert account.used_bytes == total_mib * MIB
    for block in blocks:
        account.release(block)
    assert account.used_bytes == 0


def test_the_last_pages_are_not_handed_out():
    account = PageAccount(usable_bytes(GIB))
    assert account.take(1019 * MIB) is None
    assert account.take(1018 * MIB) is not None
