import pytest
from support import run
from support.released import releases


@pytest.fixture(scope="session", params=releases(), ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture
def old_db(release, databases, _templates):
    """The index as the release left it."""
    if (databases, release) not in _templates:
        _templates[databases, release] = release.restore(databases)
    target = databases.new(like=_templates[databases, release])
    yield target
    databases.drop(target)


@pytest.fixture
def upgraded_db(old_db):
    run("db", "upgrade", db=old_db)
    return old_db


@pytest.fixture
def inputs(release, tmp_path):
    """What the index was made from, in the working folder."""
    return release.unpack_inputs(tmp_path)
