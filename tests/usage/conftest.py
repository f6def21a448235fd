import pytest


@pytest.fixture
def ctx(user):
    return user.context()
