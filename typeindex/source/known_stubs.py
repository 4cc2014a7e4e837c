"""The well-known stubs of libraries that have no types, and which of their releases fits a library's version.

Only these names are ever sought. Anyone may publish a package whose name starts with `types-`.
"""

from collections.abc import Iterable
from typing import Final, NamedTuple

from packaging.version import Version

from typeindex.model.paths import top_package
from typeindex.source.packages import Package

Series = tuple[int, int]
"""A major and a minor version. Stubs take those of the library that they describe."""

_IN_TYPESHED: Final = """
aiofiles antlr4-python3-runtime assertpy atheris authlib aws-xray-sdk backports-ssl-match-hostname behave bleach
boltons braintree capturer cffi channels chevron click-default-group click-log click-shell click-spinner click-web
colorama colorful console-menu convertdate croniter datauri dateparser decorator defusedxml deprecated dirhash
django-filter django-import-export docker dockerfile-parse docutils editdistance entrypoints ephem et-xmlfile
fanstatic first flask-cors flask-migrate flask-socketio geojson geopandas gevent google-cloud-ndb greenlet grpcio
grpcio-channelz grpcio-health-checking grpcio-reflection grpcio-status gunicorn hdbcli hnswlib html5lib httplib2
httpretty hvac ibm-db inifile jack-client jetson-gpio jmespath jsonnet jsonschema jwcrypto kafka-python keyboard
ldap3 lunardate lupa lzstring m3u8 markdown mock mysqlclient nanoid nanoleafapi netaddr netifaces networkx oauthlib
objgraph olefile openpyxl opentracing paho-mqtt paramiko parsimonious passpy peewee pexpect polib pony portpicker
protobuf psutil psycopg2 punq pyasn1 pyaudio pyautogui pycocotools pycups pycurl pyfarmhash pyflakes pygments
pyinstaller pyjks pyluach pymeeus pymysql pynput pyogrio pyperclip pyphen pyscreeze pyserial pysocks
pytest-lazy-fixture python-crontab python-dateutil python-http-client python-jenkins python-jose python-nmap
python-xlib pytz pywin32 pyxdg pyyaml qrbill qrcode rasterio ratelimit regex reportlab requests requests-oauthlib
resampy retry rfc3339-validator rpi-gpio s2clientprotocol scp seaborn send2trash setuptools shapely simple-websocket
simplejson singledispatch six slumber str2bool tabulate tgcrypto tinycss2 titlecase toml toposort tqdm
translationstring ttkthemes unidiff untangle usersettings vobject waitress watchpoints webencodings webob webtest
whatthepatch workalendar wtforms wurlitzer www-authenticate xdgenvpy xlrd xmldiff xmltodict yt-dlp zstd zxcvbn
"""
"""The libraries whose stubs typeshed publishes as `types-NAME`."""
_ONCE_IN_TYPESHED: Final = """
beautifulsoup4 cachetools chardet emoji freezegun humanfriendly invoke passlib pillow pyopenssl python-slugify redis
sqlalchemy stripe termcolor tzlocal ujson urllib3
"""
"""The same for libraries whose later releases have types of their own."""


class KnownStubs(NamedTuple):
    """The package of stubs for a library."""

    name: str
    first_series: Series = (0, 0)
    """The first that is numbered after the library. It serves for the library's earlier versions too."""
    oldest_library: Series = (0, 0)
    """The oldest version of the library that those stubs still describe."""

    def fitting_series(self, library: Version, releases: Iterable[Version]) -> Series | None:
        """The series of `releases` that describes a version of the library best, within its major version.

        Failing the library's own, a later one comes before an earlier one, since it lacks fewer of the library's names.
        """
        if series_of(library) < self.oldest_library:
            return None
        wanted = max(series_of(library), self.first_series)
        near = {it for it in map(series_of, releases) if it[0] == wanted[0] and it >= self.first_series}
        return min((it for it in near if it >= wanted), default=max(near, default=None))


KNOWN_STUBS: Final = {
    **{library: KnownStubs(f"types-{library}") for library in (*_IN_TYPESHED.split(), *_ONCE_IN_TYPESHED.split())},
    "psycopg2-binary": KnownStubs("types-psycopg2"),
    "django": KnownStubs("django-stubs", first_series=(4, 2), oldest_library=(3, 2)),
    "djangorestframework": KnownStubs("djangorestframework-stubs", first_series=(3, 14), oldest_library=(3, 11)),
    "pandas": KnownStubs("pandas-stubs", first_series=(1, 4), oldest_library=(1, 0)),
}
"""By the name of the library."""


def series_of(version: Version) -> Series:
    return version.major, version.minor


def lacking_stubs(packages: Iterable[Package]) -> list[Package]:
    """The packages that have well-known stubs, but no types: neither their own, nor from another of the `packages`."""
    packages = sorted(packages)
    names = {package.name for package in packages}
    described = {module for package in packages for module in package.stubs_for}
    return [
        package
        for package in packages
        if package.name in KNOWN_STUBS
        and not package.is_typed
        and KNOWN_STUBS[package.name].name not in names
        and described.isdisjoint((*package.modules, *map(top_package, package.modules)))
    ]
