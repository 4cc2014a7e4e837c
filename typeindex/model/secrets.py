"""Which strings are secrets, and the same text without them. docs/secrets.md gives the rule in words.

The index stores constants as Python source, so most functions here take and give source. Those with a parameter
`found` add to it the plain strings that they hid, and those with `known` hide these strings whatever they are bound to.
"""

import ast
import re
import warnings
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Final

from typeindex.model import types
from typeindex.model.types import Type

HIDDEN: Final = "<hidden>"

_CREDENTIAL_ENDINGS: Final = ("password", "passwd", "passphrase", "secret", "apikey", "secretkey", "authtoken")
"""These count even when they are joined to another word, as in `PGPASSWORD`."""
_CREDENTIAL_WORDS: Final = frozenset(
    {"passwords", "pwd", "pw", "passcode", "secrets", "credential", "credentials", "creds", "authorization", "auth"}
    | {"accesskey", "privatekey", "accesstoken", "apitoken"}
)
_KINDS_OF_KEY: Final = frozenset(
    {"secret", "api", "access", "private", "signing", "encryption", "auth", "license", "licence", "master", "app"}
    | {"account", "consumer", "client", "subscription", "hmac", "jwt", "fernet", "aes", "ssh", "shared", "admin"}
)
_QUALIFIED_WORDS: Final = {
    "key": _KINDS_OF_KEY,
    "keys": frozenset({"secret", "api"}),
    "tokens": frozenset({"api", "access", "auth"}),
    "value": frozenset({"secret"}),
    "pass": frozenset({"db", "database", "smtp", "mail", "email", "user", "admin", "root", "proxy", "auth", "ftp"})
    | {"redis", "mysql", "pg", "postgres", "mongo", "rabbitmq", "ldap", "ssh", "sudo", "login"},
}
"""The last words that name a credential only after one of some others."""
_TOKENS_OF_TEXT: Final = frozenset(
    {"bos", "eos", "pad", "unk", "sep", "cls", "mask", "oov", "start", "end", "stop", "special", "image", "video"}
    | {"audio", "word", "prefix", "suffix", "open", "close"}
)
"""After one of these, a token is a piece of text."""

_TOKEN_FORMS: Final = (
    r"(?:AKIA|ASIA)[A-Z2-7]{16}\b",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}",
    r"gl(?:pat|dt|rt|ptt|cbt)-[\w.-]{20,}",  # GitLab
    r"xox[abeprs]-\d[\w-]{18,}|xapp-\d-[\w-]{18,}",  # Slack
    r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{24,}",  # Stripe
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}",  # Anthropic, OpenAI and others
    r"AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{40,}",  # Google
    r"hf_[A-Za-z]{34}\b",  # Hugging Face
    r"pypi-Ag[\w-]{50,}|npm_[A-Za-z0-9]{36}\b|dckr_pat_[\w-]{24,}",
    r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
    r"shp(?:at|ca|pa|ss)_[a-f0-9]{32}|do[opr]_v1_[a-f0-9]{64}|dapi[a-f0-9]{32}",  # Shopify, DigitalOcean, Databricks
    r"hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{58}",  # Vault, age
    r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*",  # a JSON Web Token
    r"(?<=[Bb]earer )(?=[A-Za-z_.-]*\d)[\w.+/=-]{20,}",
)
_PRIVATE_KEY: Final = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=(?s:.){0,200}?[A-Za-z0-9+/]{40})"
    r"(?s:.*?)(?:-----END [A-Z ]+-----|(?=['\"]?\Z))"
)
_URL_PASSWORD: Final = r"""(://[^\s/:'"?#]{0,200}:)([^\s/"]{1,500}|(?!\d*[/?#',\]])[^\s@"]{1,500})(?=@)"""
_SETTING: Final = r"""(?<![\w-])([\w-]{2,80})(=)([^\s&;,'"`()\[\]\\=]++)(?![(\[])"""
"""As in a connection string or a URL's query."""
_QUOTED_SETTING: Final = (
    r"""(?<![\w-])([\w-]{2,80})((?:\\?['"]\]?)?(?:: ?\w+)? ?[:=] ?[bru]?(\\?['"]))((?:(?!\3).){1,2000})(?=\3)"""
)
_PLACEHOLDER: Final = (
    r"[\W_]*|<[^<>]*>|\[[A-Za-z_]+\]+|--[a-z-]+|\$?\{+[\w. ]*\}+|%(?:\(\w+\))?s|\$[A-Z_]+"
    r"|(?i:true|false|(?:bearer|basic) ?)"  # a switch, or the name of a scheme alone
)
_STRING: Final = (
    r"""(?i:[brfut]{0,2})(?s:'''(?:[^\\]|\\.)*?(?:'''|\\?\Z)|\"\"\"(?:[^\\]|\\.)*?(?:\"\"\"|\\?\Z)"""
    r"""|'(?:[^'\\]|\\.)*+(?:'|\\?\Z)|"(?:[^"\\]|\\.)*+(?:"|\\?\Z))"""
)
"""It may lack its end, since a long decorator is cut."""
_PIECE: Final = rf"(?P<string>{_STRING})|(?P<comment>#.*)|\w+|[=!]=|\S"
_LITERAL_TYPE: Final = r"""Literal\[(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\]'"])*+\]?"""
_SIGNS: Final = ("pass", "pw", "secret", "token", "key", "cred", "auth")
"""Every name of a credential has one of these."""
_SHORTEST_PART: Final = 8
"""A known secret that is shorter is hidden only where it is a whole string."""

DEFAULTS: Final = frozenset({"default", "fallback", "value"})
"""The parameters that take the value of what another argument, or the call's own variable, names."""
LOOKUPS: Final = frozenset(
    {"get", "getenv", "pop", "setdefault", "setenv", "putenv", "__setitem__", "env", "config", "set"}
)
"""The functions that take a name, and then a value for it."""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since every command imports this module."""
    return re.compile(pattern)


@lru_cache(maxsize=1 << 16)
def is_credential(name: str | None) -> bool:
    """Whether a name ends in a word for a credential, in any style: `db_password`, `apiKey`, `X-Auth-Token`."""
    if not name or not _has_sign(name):
        return False
    *_, before, last = "", "", *_words(name)
    if last == "token":
        return before not in _TOKENS_OF_TEXT
    return last in _CREDENTIAL_WORDS or last.endswith(_CREDENTIAL_ENDINGS) or before in _QUALIFIED_WORDS.get(last, ())


def names_credential(source: str | None) -> bool:
    """Whether source is a string that is itself such a name, as a dictionary's key or an option's name is."""
    return bool(source and _compiled(r"""[bu]?(['"])[\w.-]{2,80}\1""").fullmatch(source) and is_credential(source))


def spells_name(name: str, source: str) -> bool:
    """Whether a constant only repeats its name, as in `ACCESS_TOKEN = 'access-token'`."""
    return _compiled(r"[\W_]+").sub("", name).lower() == _compiled(r"[\W_]+").sub("", source).lower()


def _has_sign(text: str) -> bool:
    return any(map(text.lower().__contains__, _SIGNS))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _compiled(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]


def _is_placeholder(string: str) -> bool:
    return bool(_compiled(_PLACEHOLDER).fullmatch(string))


def hidden_text(text: str) -> str:
    """Prose, or the inside of a string, without tokens, the passwords of URLs and the values of `password=...`."""
    if "PRIVATE KEY" in text:
        text = _compiled(_PRIVATE_KEY).sub(HIDDEN, text)
    if len(text) >= 20 and _compiled(r"[\w-]{20}").search(text):
        text = _tokens().sub(HIDDEN, text)
    if "://" in text and "@" in text:
        text = _compiled(_URL_PASSWORD).sub(lambda url: url[0] if _is_placeholder(url[2]) else url[1] + HIDDEN, text)
    if ("=" in text or ":" in text) and _has_sign(text):
        text = "\n".join([_without_settings(line) if _has_sign(line) else line for line in text.split("\n")])
    return text


@cache
def _tokens() -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:{'|'.join(_TOKEN_FORMS)})", re.ASCII)


def _without_settings(line: str) -> str:
    def quoted(match: re.Match[str]) -> str:
        name, between, _, value = match.groups()
        is_secret = is_credential(name) and not _is_placeholder(value)
        return name + between + (HIDDEN if is_secret else _without_settings(value))

    def bare(match: re.Match[str]) -> str:
        name, _, value = match.groups()
        # In an example of code, what follows is a variable or a constant of Python's.
        is_code = (
            value in ("None", "True", "False", "NULL") or is_credential(value) or line[match.end() :][:1] in (",", ")")
        )
        return f"{name}={HIDDEN}" if is_credential(name) and not is_code and not _is_placeholder(value) else match[0]

    line = _compiled(_QUOTED_SETTING).sub(quoted, line)
    return _compiled(_SETTING).sub(bare, line)


def hidden_source(
    source: str, name: str | None = None, known: Collection[str] = (), found: set[str] | None = None
) -> str:
    """An expression that is bound to `name`, without its secrets. Python need not be able to parse it."""
    if "'" not in source and '"' not in source:
        return hidden_text(source) if "#" in source else source
    is_bound = is_credential(name)
    if not (is_bound or known or _has_sign(source)) and hidden_text(source) == source:
        return source
    pieces = list(_compiled(_PIECE).finditer(source))
    texts = ["", "", *(piece[0] for piece in pieces), ""]
    within = [is_bound]  # For each open bracket: whether all that is in it is bound to a credential.
    has_default = [False]  # Whether its first string names a credential, so that its `default=` is one.
    parts, done = [], 0
    for number, piece in enumerate(pieces):
        earlier, before, text, after = texts[number : number + 4]
        new = text
        if piece.lastgroup == "string":
            is_looked_up = (before == "(" and earlier in LOOKUPS) or (before == "[" and earlier.isidentifier())
            is_key = is_looked_up or (after == ":" and before in ("{", ","))
            new = _hidden_string(text, is_bound and not is_key, known, found)
            if before == "(" and names_credential(text):
                has_default[-1] = True
                within[-1] |= is_looked_up
        elif piece.lastgroup == "comment":
            new = hidden_text(text)
        elif text in ("=", ":", "==", "!="):
            is_named = is_credential(before) if before.isidentifier() else names_credential(before)
            if text == "=":  # Of `password = Option(help=..., default=...)`, only the default is the password.
                is_bound = is_named or (before in DEFAULTS and (within[-1] or has_default[-1]))
            else:
                is_bound = is_named or within[-1]
        elif text in ("(", "[", "{"):
            within.append(is_bound)
            has_default.append(False)
        elif text in (")", "]", "}") and len(within) > 1:
            is_bound = within.pop()
            has_default.pop()
        elif text == ",":
            is_bound = within[-1]
        if new != text:
            parts += [source[done : piece.start()], new]
            done = piece.end()
    return "".join(parts) + source[done:]


def _hidden_string(source: str, is_bound: bool, known: Collection[str], found: set[str] | None) -> str:
    """One string literal. Bytes stay bytes."""
    plain = _plain(source)
    if plain in known or (is_bound and not _is_placeholder(plain)):
        if found is not None:
            found.add(plain)
        new = HIDDEN
    else:
        new = hidden_text(plain)
        for secret in sorted((each for each in known if len(each) >= _SHORTEST_PART), key=len, reverse=True):
            new = new.replace(secret, HIDDEN)
    if new == plain:
        return source
    return f"b{new!a}" if _compiled("[rR]?[bB]").match(source) else repr(new)


def _plain(source: str) -> str:
    if source[0] == source[-1] == "'" and "\\" not in source and not source.startswith("'''"):
        return source[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(source)
    except (SyntaxError, ValueError):  # an f-string, or one that was cut
        return source.lstrip("brfutBRFUT").strip("'\"")
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def compared_secrets(line: str) -> set[str]:
    """The strings that a line of code compares with a credential. A bare `token` is most often a parser's."""
    comparisons = _compiled(rf"""\b(\w++)['"\])]* *[=!]= *({_STRING})""").findall(line) if _has_sign(line) else ()
    strings = {_plain(string) for name, string in comparisons if is_credential(name) and name.lower() != "token"}
    return {string for string in strings if not _is_placeholder(string)}


def hidden_type(type_: Type, name: str | None, found: set[str] | None = None, is_choice: bool = False) -> Type:
    """The type of `name`, without the secrets in its `Literal`s.

    Plain words among which a caller chooses are no secrets: those of a union, and with `is_choice` a single one.
    """
    if "Literal[" not in type_.text:
        return type_
    if type_.kind == types.LITERAL:
        if is_choice and _compiled(r"'[A-Za-z_-]{1,24}'").fullmatch(type_.name):
            return type_
        return Type(types.LITERAL, hidden_source(type_.name, name, found=found), type_.args)
    if type_.kind == types.KEY or type_.kind in types.PARAMETER_FORMS:
        name = type_.name
    elif not is_credential(name) and not _has_sign(type_.text):
        return type_
    is_choice = is_choice or sum(member.kind == types.LITERAL for member in type_.members) > 1
    args = tuple([hidden_type(arg, name, found, is_choice) for arg in type_.args])
    return type_ if args == type_.args else types.rebuilt(type_, args)


def hidden_literals(text: str, name: str | None = None, known: Collection[str] = ()) -> str:
    """The text of a type, or a message about types, without the secrets in its `Literal`s."""
    if "Literal[" not in text:
        return text
    return _compiled(_LITERAL_TYPE).sub(
        lambda match: "Literal" + hidden_source(match[0].removeprefix("Literal"), name, known), text
    )


def hidden_diagnostic(message: str, known: Collection[str] = ()) -> str:
    """A message of mypy's. If it names a credential or holds a known one, any of its `Literal`s may be another."""
    if "Literal[" in message:
        names = _compiled(r"\w+(?=\"|: )").findall(message)
        if any(map(is_credential, names)) or hidden_literals(message, known=known) != message:
            message = hidden_literals(message, "secret")
    return hidden_text(message)


def hidden_message(message: str) -> str:
    """A message that may quote a line that could not be read, where a URL may lack its scheme."""
    if "@" in message:
        message = _compiled(r"""((?<![^\s'"`(=])[\w.%+-]{1,200}:)(?!//)\S{1,500}(?=@\w)""").sub(rf"\1{HIDDEN}", message)
    return hidden_text(message)


def without_secrets(text: str) -> str:
    """For a requirement or the URL of a package index. There, a user's name or any query may be a token too."""
    return hidden_message(re.sub(r"(://\S*?)\?\S+", r"\1?****", re.sub(r"://(?:\S*:\S*|[^\s/]*)@", "://****@", text)))


def is_hidden(text: str | None) -> bool:
    """Whether any part of it is."""
    return text is not None and HIDDEN in text


def may_be_same(one: str, other: str) -> bool:
    """Whether two texts are equal, or would be if what is hidden in one were what the other has in its place."""
    return one == other or _stands_for(one, other) or _stands_for(other, one)


def _stands_for(hidden: str, text: str) -> bool:
    if HIDDEN not in hidden:
        return False
    first, *middle, last = hidden.replace('"', "'").split(HIDDEN)
    text, end = text.replace('"', "'"), len(first)
    for part in middle:
        if (start := text.find(part, end + 1)) < 0:
            return False
        end = start + len(part)
    return text.startswith(first) and text.endswith(last) and len(text) - len(last) > end
