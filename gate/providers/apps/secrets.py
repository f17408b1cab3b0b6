"""Finding the secrets that an application can reach, to keep them out of its replies and errors."""

import base64
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from gate.folder import Folder
from gate.providers.secrets import header_secrets, hide_keys

_KEY_FILE = re.compile(r"\.env(rc|\.(?!example|sample|template).*)?")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*?)(?:[ \t]+#.*)?$)""",
    re.MULTILINE,
)
_SECRET_NAME = re.compile(
    r"((API|ACCESS|SECRET|PRIVATE|MASTER|SIGNING|ENCRYPTION|LICENSE)_?KEY|TOKEN|SECRET|PASSWORD"
    r"|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT)(_\d+)?$",
    re.IGNORECASE,
)
_MAYBE_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH|AUTHORIZATION|COOKIE)S?(_|$)", re.IGNORECASE
)
"""Also the names of settings, such as SORT_KEY and MAX_TOKENS, so the value decides."""
_PLACEHOLDER = re.compile(r"password|postgres|changeme|[<\[].*[>\]]", re.IGNORECASE)
_SETTING = re.compile(r"[\d.]+|[A-Z_-]+|[A-Z]?[a-z_ .:,-]+|(\w+:/|[~.]*)/[\w./:-]*")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20,}")
_PASSWORD_INSIDE = re.compile(
    r"://[^/\s:@]*:([^/\s]+)@|(?:password|pwd|key|token|secret|sig)=([^\s;&]+)", re.IGNORECASE
)
_LOOKS_LIKE_KEY = re.compile(r"\b(sk-|gsk_|gh[pousr]_|hf_)[\w-]{16,}|(?<=://)[^/\s@]+(?=@)")


class Secrets:
    """Those of our environment, of a service's addresses, and of the user's `.env` files."""

    def __init__(
        self, env: Mapping[str, str], users: Folder, addresses: Iterable[str] = ()
    ) -> None:
        headers = env.get("APP_CUSTOM_HEADERS", "")
        sent = re.findall(r"(?m)[^:\s]+(?=\s*$)", headers) + re.findall(r'="?([^\s;,"]+)', headers)
        for parts in map(urlsplit, addresses):
            login = unquote(f"{parts.username or ''}:{parts.password or ''}").encode()
            sent += [parts.password or parts.username or "", base64.b64encode(login).decode()]
            sent += re.findall(r"=([^&]+)", parts.query)
        keys = {f"SERVICE_KEY_{n}_A": v for n, v in enumerate({*sent, *map(unquote, sent)})}
        env = {**env, **keys}  # Under such a name, the value decides whether it is a secret.
        in_files = list(_key_files(users))
        variables = [(name, value.strip()) for name, value in (*env.items(), *in_files)]
        found = {secret for name, value in variables for secret in _secrets(name, value)}
        for _, value in in_files:
            if _RANDOM.search(value) or _LOOKS_LIKE_KEY.match(value):
                found |= {value, *_RANDOM.findall(value)}
        self._secrets = {
            form
            for secret in found
            if not _PLACEHOLDER.fullmatch(secret)
            for form in _forms(secret)
        }
        self._doubtful = {value for name, value in variables if _MAYBE_SECRET_NAME.search(name)}

    def hide(self, text: str) -> str:
        return hide_keys(text, self._secrets)

    def hide_in_errors(self, text: str) -> str:
        """Errors are not graded, so hiding too much does no harm."""
        return _LOOKS_LIKE_KEY.sub("***", hide_keys(text, self._secrets | self._doubtful))


def _secrets(name: str, value: str) -> Iterator[str]:
    if _SECRET_NAME.search(name) or (
        _MAYBE_SECRET_NAME.search(name) and not _SETTING.fullmatch(value)
    ):
        yield value
    if name.endswith("_HEADERS"):
        yield from header_secrets(value)
    yield from map("".join, _PASSWORD_INSIDE.findall(value))


def _forms(secret: str) -> set[str]:
    """As it is, as JSON and Python quote it, and each line of a private key."""
    lines = (line for line in re.split(r"\n|\\n", secret) if _RANDOM.search(line))
    plain = json.dumps(secret, ensure_ascii=False)
    return {secret, *lines, *(quoted[1:-1] for quoted in (json.dumps(secret), plain, repr(secret)))}


def _key_files(users: Folder) -> Iterator[tuple[str, str]]:
    folders = {folder for path in users.paths() for folder in PurePosixPath(path).parents}
    for file in (file for folder in folders for file in (users.root / folder).glob(".env*")):
        with contextlib.suppress(OSError):
            if _KEY_FILE.fullmatch(file.name) and file.is_file():
                for name, *value in _ASSIGNMENT.findall(file.read_text("utf-8-sig", "replace")):
                    yield name, "".join(value).replace('\\"', '"').strip()
