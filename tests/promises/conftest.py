import pytest
from support.released import releases

import typeindex


@pytest.fixture(scope="session", params=releases(), ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture
def _restored(release, databases, _templates):
    if (databases, release) not in _templates:
        _templates[databases, release] = release.restore(databases)
    return _templates[databases, release]


@pytest.fixture
def old_db(databases, _restored):
    """The index as the release left it."""
    target = databases.new(like=_restored)
    yield target
    databases.drop(target)


@pytest.fixture
def upgraded_db(release, databases, shared_db, _restored):
    """That index after its upgrade, which is done once."""
    target = databases.new(like=shared_db(("upgraded", release), typeindex.Index.upgrade, like=_restored))
    yield target
    databases.drop(target)


@pytest.fixture
def inputs(release, tmp_path):
    """What the index was made from, in the working folder."""
    return release.unpack_inputs(tmp_path)
