import pytest
from machines import Machine, Remote


@pytest.fixture
def remote(home):
    return Remote(home / "remote.git")


@pytest.fixture
def machine(home, remote):
    """Return a function that starts another machine."""
    started = []

    def start(name):
        started.append(Machine(home, name, remote))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def a(machine):
    return machine("laptop")


@pytest.fixture
def b(machine):
    return machine("desktop")
