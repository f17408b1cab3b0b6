"""Replacing personal details and keys with stand-ins.

A stand-in depends only on the order in which details appear in the case, so it says nothing of the
original, and the same call always gives the same case.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from stdnum import iban, luhn

from gate.text import count

KEY = "key"
_PEOPLE = ("alex.morgan", "sam.taylor", "jo.patel", "chris.lee", "dana.smith", "robin.garcia")
# In JSON that is held as text, a detail may follow an escape such as \n.
_START = r"(?:(?<=\\[nrt])|(?<![A-Za-z0-9\\]))"
_NUMBER_START = rf"{_START}(?<!\d[.,/:-])(?<![A-Za-z]-)(?<![$€£¥])"
_NUMBER_END = r"(?![A-Za-z0-9]|[.,/:-]\d)"
_GAP = r"[ .\xa0\u202f\u2010-\u2013-]"
_AFTER_A_NAME = r"""(?:[ _]?(?:number|no|num|nr|is)\b|[\s:#=."'\\]){0,8}"""
_DIGITS = r"\d(?:[^a-z\d]{0,3}\d){5}"
_FINDERS = [
    (KEY, "private key", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<it>.+?)(?:-----END|\Z)"),
    (
        KEY,
        r"[-_.][\w-]{16}|aiza|a[ks]ia|eyj",
        rf"{_START}(?:[spr]k[-_](?:live_|test_|proj-|ant-)?|gh[pousr]_|github_pat_|glpat-|xox[a-z]-"
        r"|hf_|gsk_|xai-|npm_|whsec_|lsv2_|AIza|ya29\.|SG\.|A[KS]IA|eyJ)"
        r"(?P<it>(?=[\w.-]{0,200}[A-Z\d])[\w-]{16,}+(?:\.[\w-]{8,}+)*)",
    ),
    (
        KEY,
        "b(?:earer|asic) ",
        rf"{_START}(?:Bearer|Basic) (?P<it>(?=[\w.+/=-]*[\d=])[\w.+/=-]{{15,}}[\w=])",
    ),
    (
        KEY,
        r"\d",
        r"(?i)(?:api[ _-]?key|(?:access|secret)[ _-]?key|secret|token|passw(?:or)?d)"
        r"""\\?["']?(?: ?[:=] ?| is )\\?["']?"""
        r"""(?P<it>(?=[!-~]{0,80}\d)(?:(?!["'\\,;&])[!-~]){6,}(?<!\.))""",
    ),
    (KEY, "://", r"://[^\s/:@]{1,80}:(?P<it>[^\s/@]{1,200})@"),
    (
        "email address",
        "[@%]",
        rf"{_START}(?P<it>[\wÀ-ɏ][\wÀ-ɏ.%+'-]{{0,63}}(?:@|%40)"
        r"(?:[\wÀ-ɏ-]{1,63}\.){1,8}[A-Za-z]{2,24})",
    ),
    ("IBAN", _DIGITS, rf"{_START}(?P<it>[A-Za-z]{{2}}\d\d(?:[ \xa0]?[A-Za-z0-9]){{11,30}})"),
    ("card number", _DIGITS, rf"{_START}(?<!\d\.)(?P<it>[2-6](?:{_GAP}?\d){{12,18}})"),
    (
        "bank number",
        _DIGITS,
        r"(?i)(?:account|acct|a/c|routing|aba|sort[ _-]?code|bsb|konto|compte|cuenta)"
        rf"{_AFTER_A_NAME}(?P<it>\d(?:[ -]?\d){{5,16}}){_NUMBER_END}",
    ),
    (
        "phone number",
        _DIGITS,
        r"(?i)(?:phone|tel|mobile|cell|fax|whatsapp|(?:call|text|reach) me (?:on|at))"
        rf"{_AFTER_A_NAME}(?P<it>\+?\(?\d(?:[ ().-]{{0,2}}\d){{6,14}}){_NUMBER_END}",
    ),
    (
        "phone number",
        _DIGITS,
        rf"{_NUMBER_START}(?P<it>\+\d(?:(?:{_GAP}|[()]){{0,2}}\d){{7,14}}"
        rf"|(?:1{_GAP}?)?(?:\(\d{{3}}\)|[2-9]\d\d){_GAP}?\d{{3}}{_GAP}?\d{{4}}"
        rf"|(?!\d\d[.-]\d\d[.-]\d{{4}})\(?0\d(?:[)/]?{_GAP}?\d){{8,11}}"
        rf"|[6-9]\d{{4}}{_GAP}\d{{5}}){_NUMBER_END}",
    ),
]
"""The kind, a quick sign of it in lower-case text, and its pattern. Earlier ones win an overlap."""
_SIGNS = {sign: re.compile(sign, re.ASCII) for _, sign, _ in _FINDERS}
_COMPILED = [(kind, sign, re.compile(pattern, re.ASCII)) for kind, sign, pattern in _FINDERS]


class StandIns:
    """For one case. What the prompt itself holds, such as a help line's number, is left alone."""

    def __init__(self, prompt: str = "", *, only_keys: bool = False) -> None:
        self._prompt, self._only_keys = prompt, only_keys
        self._numbers: dict[tuple[str, str], int] = {}
        self.replaced: Counter[str] = Counter()

    def within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._field(key, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        return self.text(value) if isinstance(value, str) else value

    def _field(self, name: str, value: Any) -> Any:
        """A field's name may be the only sign of what it holds."""
        if type(value) not in (str, int):
            return self.within(value)
        text = self.text(f"{name}: {value}", len(name) + 2)
        return value if text == str(value) else text

    def text(self, text: str, start: int = 0) -> str:
        lowered, taken = text.lower(), bytearray(len(text))
        signs = {sign for sign, finder in _SIGNS.items() if finder.search(lowered)}
        found: list[tuple[int, int, str]] = []
        for kind, sign, finder in _COMPILED:
            wanted = sign in signs and (kind == KEY or not self._only_keys)
            for match in finder.finditer(text) if wanted else ():
                at = match.start("it")
                end = at + _valid_length(kind, match["it"])
                if start <= at < end and not any(taken[at:end]):
                    taken[at:end] = b"x" * (end - at)
                    found.append((at, end, kind))
        pieces = []
        for at, end, kind in sorted(found):
            pieces += [text[start:at], self._stand_in(kind, text[at:end])]
            start = end
        return "".join(pieces) + text[start:]

    def _stand_in(self, kind: str, original: str) -> str:
        if kind != KEY and original in self._prompt:
            return original
        same = original.lower() if kind in (KEY, "email address") else re.sub(r"\W", "", original)
        name = kind, same[-9:] if kind == "phone number" else same.lower()
        if name not in self._numbers:
            kind_shown = "bank number" if kind == "IBAN" else kind
            self._numbers[name] = sum(other == kind for other, _ in self._numbers)
            self.replaced[kind_shown] += 1
        return _MAKERS[kind](original, self._numbers[name])


def describe(replaced: Counter[str]) -> str:
    """As in `2 email addresses and 1 key`."""
    kinds = [count(n, kind).replace("addresss", "addresses") for kind, n in replaced.most_common()]
    return " and ".join(filter(None, [", ".join(kinds[:-1]), kinds[-1]]))


def _valid_length(kind: str, text: str) -> int:
    """The pattern may have run on into the next word, so a number ends where it is valid."""
    if kind not in ("IBAN", "card number"):
        return len(text)
    for end in reversed([word.end() for word in re.finditer(r"\w+", text)]):
        compact = re.sub(r"\W", "", text[:end])
        if kind == "IBAN" and iban.is_valid(compact, check_country=False):
            return end
        # People mistype their cards, so four groups of four count whatever their checksum.
        grouped = re.fullmatch(r"\d{4}([ -])\d{4}\1\d{4}\1\d{4}", text[:end])
        if kind != "IBAN" and len(compact) >= 13 and (grouped or luhn.is_valid(compact)):
            return end
    return 0


def _reshaped(original: str, characters: str) -> str:
    """Other characters, with the original's separators."""
    others = iter(characters)
    return re.sub(r"[^\W_]", lambda _: next(others), original)


def _size(original: str) -> int:
    return len(re.findall(r"[^\W_]", original))


def _email(original: str, number: int) -> str:
    turn, person = divmod(number, len(_PEOPLE))
    return f"{_PEOPLE[person]}{turn or ''}@example.com"


def _card(original: str, number: int) -> str:
    """It starts as the networks' own test cards do, and its checksum holds."""
    start = {"3": "378282", "5": "555555", "2": "222300", "6": "601100"}.get(original[0], "400000")
    digits = start + str(1234 + number).zfill(_size(original) - 7)
    return _reshaped(original, digits + luhn.calc_check_digit(digits))


def _iban(original: str, number: int) -> str:
    country, account = original[:2].upper(), re.sub(r"\W", "", original)[4:]
    digits = iter(str(12345678 + number).zfill(len(account)))
    account = "".join(d if c.isdigit() else "X" for c, d in zip(account, digits, strict=False))
    return _reshaped(original, country + iban.calc_check_digits(f"{country}00{account}") + account)


def _bank(original: str, number: int) -> str:
    return _reshaped(original, f"{'1234567890' * 2}"[: _size(original) - 2] + f"{number % 100:02}")


def _phone(original: str, number: int) -> str:
    """It ends in 555-01NN, which North America keeps for fiction, and keeps its prefix's form."""
    digits = re.sub(r"\D", "", original)
    international = original.startswith("+") and digits[0] != "1"
    kept = digits[:2] if international else digits[0] * (digits[0] in "01")
    filled = f"{'202' * 5}55501{number % 100:02}"
    return _reshaped(original, kept + filled[len(kept) - len(digits) :])


_MAKERS: dict[str, Callable[[str, int], str]] = {
    KEY: lambda original, number: f"EXAMPLE{number + 1}".ljust(min(len(original), 24), "x"),
    "email address": _email,
    "IBAN": _iban,
    "card number": _card,
    "bank number": _bank,
    "phone number": _phone,
}
