# SPDX-License-Identifier: BSD-3-Clause

"""One guest serves all the tests of a worker. doc/guest.md describes it."""

import pytest
from rig.guest import Guest


@pytest.fixture(scope="session")
def guest(build):
    """The running guest, as the last test left it: begin with guest.reset()."""
    machine = Guest(build)
    yield machine
    machine.close()


@pytest.fixture(autouse=True)
def kernel_is_content(guest):
    """Fails any test during which the guest's kernel warns or crashes."""
    yield
    print(guest.logs())
    faults = guest.kernel_faults()
    assert not faults, faults
