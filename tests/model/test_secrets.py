"""The rule for secrets, on text alone. Tokens are joined from parts, so that no scanner takes them for real."""

import logging

import pytest

from typeindex.log import logger, sql_logger
from typeindex.model import secrets
from typeindex.model.parse import parse_type
from typeindex.source.credential_lines import credential_lines
from typeindex.source.secrets import SourceSecrets

FILLER = "aB3dE5gH7j" * 10
TOKENS = [
    "AK" + "IA" + "ABCDEFGH23456777",
    "gh" + "p_" + FILLER[:36],
    "github" + "_pat_" + FILLER[:82],
    "gl" + "pat-" + FILLER[:20],
    "xo" + "xb-" + "1234567890-" + FILLER[:24],
    "sk" + "_live_" + FILLER[:24],
    "sk" + "-ant-" + "api03-" + FILLER[:90],
    "sk" + "-" + FILLER[:48],
    "AI" + "za" + FILLER[:35],
    "h" + "f_" + "aB" * 17,
    "py" + "pi-Ag" + FILLER[:60],
    "np" + "m_" + FILLER[:36],
    "S" + "G." + FILLER[:22] + "." + FILLER[:43],
    ".".join(["ey" + "J" + FILLER[:17], "ey" + "J" + FILLER[:30], FILLER[:43]]),
    "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", FILLER[:64], "-----END RSA " + "PRIVATE KEY-----"]),
]


def test_names():
    credentials = "db_password SECRET_KEY api_token token apiKey PGPASSWORD X-Api-Key Authorization password2 SMTP_PASS"
    others = "token_type tokenizer key sort_key primary_key public_key eos_token max_tokens password_file bypass author"
    assert [name for name in f"{credentials} {others}".split() if secrets.is_credential(name)] == credentials.split()


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_token_is_hidden_whatever_its_name(token):
    assert secrets.hidden_source(repr(token), "x") == "'<hidden>'"
    assert secrets.hidden_source(repr([token.encode()])) == "[b'<hidden>']"
    assert secrets.hidden_text(f"Use {token} here.") == "Use <hidden> here."


@pytest.mark.parametrize(
    ("name", "source", "hidden"),
    [
        ("password", '"it\'s"', "'<hidden>'"),
        ("password", "b'x\\xff'", "b'<hidden>'"),
        ("auth", "('bob', 'x')", "('<hidden>', '<hidden>')"),
        ("secrets", "{'db': 'x'}", "{'db': '<hidden>'}"),
        ("a", "{'user': 'bob', 'password': 'x', 'db': 'y'}", "{'user': 'bob', 'password': '<hidden>', 'db': 'y'}"),
        ("a", "f(token=g('x') or 'y', user='bob')", "f(token=g('<hidden>') or '<hidden>', user='bob')"),
        ("a", "os.getenv('DB_PASSWORD', 'x')", "os.getenv('DB_PASSWORD', '<hidden>')"),
        ("password", "os.environ.get('P', 'x')", "os.environ.get('P', '<hidden>')"),
        (None, "option('--token', default='x', help='y')", "option('--token', default='<hidden>', help='y')"),
        (None, 'f(  # it\'s\n  password="""cut he', "f(  # it's\n  password='<hidden>'"),
        ("url", "'postgresql://bob:p@ss@db:5432/x'", "'postgresql://bob:<hidden>@db:5432/x'"),
        ("token", "Option('x', '--token', envvar='T')", "Option('<hidden>', '--token', envvar='T')"),
        ("url", "'redis://:a/b@db'", "'redis://:<hidden>@db'"),
        ("url", "'https://h/?api_key=x1&page=2'", "'https://h/?api_key=<hidden>&page=2'"),
        ("dsn", "'host=db password=x1 user=bob'", "'host=db password=<hidden> user=bob'"),
        ("dsn", "'password=abc,host=db'", "'password=<hidden>,host=db'"),
        ("dsn", "'password=abc, host=db'", "'password=<hidden>, host=db'"),
        ("dsn", "'password=topsecret'", "'password=<hidden>'"),
        ("yaml", r"'user: bob\n  password: abc\n'", r"'user: bob\n  password: <hidden>\n'"),
        ("ini", "'password = abc'", "'password = <hidden>'"),
        ("header", "'Authorization: Basic YTpi=='", "'Authorization: Basic <hidden>'"),
        ("url", "'git+https://abc@host/kit'", "'git+https://<hidden>@host/kit'"),
        ("url", "'https://abc:x-oauth-basic@host'", "'https://<hidden>:<hidden>@host'"),
        ("body", """'{"password": "x", "user": "bob"}'""", """'{"password": "<hidden>", "user": "bob"}'"""),
    ],
)
def test_source(name, source, hidden):
    assert secrets.hidden_source(source, name) == hidden
    assert secrets.hidden_source(hidden, name) == hidden
    assert secrets.may_be_same(source, hidden) or "cut" in source


@pytest.mark.parametrize(
    "source",
    [
        "''",
        "b''",
        "None",
        "5",
        "'***'",
        "'<pad>'",
        "'{password}'",
        "'true'",
        "'Bearer '",
        "os.environ['P']",
        "getenv('P')",
    ],
)
def test_what_is_no_secret_under_the_name_of_one(source):
    assert secrets.hidden_source(source, "password") == source


@pytest.mark.parametrize(
    "text",
    [
        "http://localhost:8080/users/@me",
        "ssh://git@host:22/repository@v1",
        "postgresql://{user}:{password}@host",
        "password: The user's password.",
        "password: str",
        "Invalid token: 5",
        "Authorization: Bearer {token}",
        "https://git@host/kit",
        "login(user, password=password, token=None)",
        "Starts with -----BEGIN " + "PRIVATE KEY----- and goes on.",
        "task-" + FILLER[:40],
    ],
)
def test_text_without_secrets_stays(text):
    assert secrets.hidden_text(text) == text


@pytest.mark.parametrize(
    ("name", "text", "hidden"),
    [
        ("password", "Literal['x'] | None", "Literal['<hidden>'] | None"),
        ("password", "Literal['x1!', 'y2!']", "Literal['<hidden>', '<hidden>#2']"),
        ("password", "Literal['swordfish']", "Literal['<hidden>']"),
        ("auth", "Literal['digest']", "Literal['digest']"),
        ("auth", "Literal['aB3dE5']", "Literal['<hidden>']"),
        ("token", "Literal['oauth2', 'SCRAM-SHA-256']", "Literal['oauth2', 'SCRAM-SHA-256']"),
        ("credentials", "Literal['omit', 'same-origin']", "Literal['omit', 'same-origin']"),
        ("token", "Literal[False]", "Literal[False]"),
        ("mode", "Literal['password']", "Literal['password']"),
        ("f", "Callable[[Arg(Literal['x'], 'token')], None]", "Callable[[Arg(Literal['<hidden>'], 'token')], None]"),
    ],
)
def test_types(name, text, hidden):
    assert secrets.hidden_type(parse_type(text), name) == parse_type(hidden)


def test_a_hidden_value_stands_only_for_what_could_be_there():
    assert not any(secrets.may_be_same("'<hidden>'", other) for other in ("''", "None", "5", "b'x'"))
    assert not secrets.may_be_same("'db://u:<hidden>@old'", "'db://u:x@new'")


def test_a_line_that_cannot_be_read():
    assert (
        secrets.hidden_message("'u:x1@host/simple' is no requirement") == "'u:<hidden>@host/simple' is no requirement"
    )
    assert secrets.hidden_requirement("kit @ https://x1@host/a?sig=2") == "kit @ https://****@host/a?****"
    assert secrets.hidden_requirement("git@host:team/kit") == "git@host:team/kit"


def test_the_log(caplog):
    with caplog.at_level(logging.DEBUG, "typeindex"):
        logger.info("failed: %s", "db://u:x1@host")
        sql_logger.debug("%r", (TOKENS[1],))
    assert caplog.messages == ["failed: db://u:<hidden>@host", "('<hidden>',)"]


PARTS = ["a", "token=", "token='", "://a:", "Literal['", "'\\", "eyJ", "a:", "Bearer ", "pw-", "://", ":", " ", "1"]
PARTS += ["Literal[\\'", "pw=a, ", "pw: a,", "https://a", "eyJ-", ".eyJ", "\n" + "a" * 20]


@pytest.mark.parametrize("part", PARTS)
def test_a_secret_is_hidden_before_any_long_text(part):
    """A pattern that backtracks would not get through these."""
    text = "'db://bob:x1y2@host' @ https://Literal[password='" + part * 20_000
    for hide in (secrets.hidden_source, secrets.hidden_diagnostic, secrets.hidden_requirement):
        assert "x1y2" not in hide(text)
    assert credential_lines(f"password = 'x1'\n{text}".encode())[0] == 1


def test_in_a_signature_only_a_credentials_literal_is_hidden():
    note = "    def get(method: Literal['get', 'put'], token: Literal['{}'], mode: Literal['r'] = ...) -> None"
    assert secrets.hidden_diagnostic(note.format("x1-y2")) == note.format("<hidden>")


def test_a_long_chain_of_variables_is_followed(tmp_path):
    chain = "".join(f"v{number + 1} = v{number}\n" for number in range(5_000))
    branches = "if a: pass\n" + "elif a: pass\n" * 1_500
    (tmp_path / "m.py").write_text(f"v0: Final = 'x1'\n{chain}{branches}password = v5000\n")
    assert SourceSecrets({"m": tmp_path / "m.py"}).hints["m"].secret == ("v0",)


def test_each_of_many_known_secrets_is_hidden():
    strings = {f"{number}-made-up" for number in range(20_000)}
    known = secrets.KnownSecrets(strings, parts=strings)
    assert {secrets.hidden_source(repr(f"bob/{each}"), known=known) for each in strings} == {"'<hidden>'"}
    assert secrets.hidden_source("'bob'", known=known) == "'bob'"
