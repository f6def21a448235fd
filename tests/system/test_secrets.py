import keyring
import keyring.backend
import keyring.errors
import pytest

from aan.errors import AanError
from aan.system import secrets


@pytest.fixture
def vault():
    class Vault(keyring.backend.KeyringBackend):
        priority, locked = 1, False

        def __init__(self):
            self.items = {}

        def get_password(self, service, name):
            if self.locked:
                raise keyring.errors.KeyringLocked
            return self.items.get(name)

        def set_password(self, service, name, value):
            self.get_password(service, name)
            self.items[name] = value

        def delete_password(self, service, name):
            del self.items[name]

    before = keyring.get_keyring()
    keyring.set_keyring(found := Vault())
    yield found
    keyring.set_keyring(before)


def test_a_secret_goes_to_the_keyring_and_to_no_file(user, vault):
    paths = user.context().paths
    assert secrets.put(paths, "a", "hunter2") == "keyring"
    assert secrets.get(paths, "a") == "hunter2" and "hunter2" not in secrets.path(paths).read_text()
    secrets.delete(paths, "a")
    assert (vault.items, secrets.get(paths, "a")) == ({}, None)


def test_a_locked_keyring_is_not_taken_for_a_missing_secret(user, vault):
    paths = user.context().paths
    secrets.put(paths, "a", "1")
    vault.locked = True
    assert secrets.get(paths, "never stored") is None
    with pytest.raises(AanError, match="locked"):
        secrets.get(paths, "a")
    assert secrets.put(paths, "b", "2") == "private file"


def test_moving_a_secret_to_the_file_leaves_no_copy_and_any_database_finds_it(user, vault):
    paths = user.context().paths
    secrets.put(paths, "a", "1")
    assert secrets.put(paths, "a", "2", use_keyring=False) == "private file"
    assert vault.items == {}
    assert secrets.get(user.context(database_path=str(user.home / "other.db")).paths, "a") == "2"


def test_a_file_that_others_can_read_or_that_is_damaged_is_refused(user):
    paths = user.context().paths
    assert secrets.put(paths, "a", "hunter2") == "private file"
    secrets.path(paths).write_text('{"a": "hunter2"')
    with pytest.raises(AanError, match="damaged"):
        secrets.get(paths, "a")
    secrets.path(paths).chmod(0o644)
    with pytest.raises(AanError, match="chmod 600"):
        secrets.get(paths, "a")
