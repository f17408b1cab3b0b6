"""Finding personal details and keys in text."""

import re
import unicodedata
from collections.abc import Iterator

from stdnum import iban, luhn

KEY, EMAIL, CARD, IBAN = "key", "email address", "card number", "IBAN"
BANK, PHONE = "bank number", "phone number"

_START = r"(?<![A-Za-z0-9])"
_GAP = r"[ \n.-]{1,2}"
_IS = r"""(?:[ _]?(?:number|nummer|no|num|nr|is)\b|[\s:#=."'\\]){0,8}"""
_SET = r"""\\?["']?(?:\s{0,9}[:=]\s{0,9}|>| is:? )\\?["']?"""
_VALUE = r"""(?:(?!["'\\,;&<(\[])[!-~])"""
_DIGITS = r"\d(?:[^a-z\d]{0,3}\d){5}"
_FINDERS = [
    (KEY, "private key", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<it>.+?)(?:-----END|\Z)"),
    (
        KEY,
        r"[-_.][\w-]{16}|aiza|a[ks]ia|eyj",
        rf"{_START}(?:sk-(?:proj-|ant-)?|[spr]k_(?:live_|test_)|gh[pousr]_|github_pat_|glpat-"
        r"|xox[a-z]-|sk_|hf_|gsk_|xai-|npm_|whsec_|lsv2_|AIza|ya29\.|SG\.|A[KS]IA|eyJ)"
        r"(?P<it>(?=[\w.-]{0,99}[A-Za-z\d]{10})[\w-]{16,}+(?:\.[\w-]{8,}+)*)",
    ),
    (
        KEY,
        "://",
        r"(?:://[^\s/:@]{0,80}:(?=[^\s/]+@)|slack\.com/services/)(?P<it>[^\s@\"']+(?:@[^\s/@]+(?=@))*)",
    ),
    (
        KEY,
        "bearer|authorization",
        rf"(?i)(?:bearer|authorization\W{{1,6}}\w+) (?P<it>(?=\S*[\d=]){_VALUE}{{16,}}(?<!\.))",
    ),
    (
        KEY,
        "key|secret|token",
        rf"(?i)(?:key|secret|token)(?:_\w{{1,12}})?{_SET}(?P<it>(?=\S*\d){_VALUE}{{16,}}(?<!\.))",
    ),
    (
        KEY,
        "passw|pwd",
        rf"(?i:passw(?:or[dt]|d)|pwd){_SET}"
        rf"(?P<it>(?=\S+[A-Z\d!@#$%*]){_VALUE}{{6,}}(?<!\.))(?!{_VALUE}*[(\[])",
    ),
    (
        EMAIL,
        "[@%]",
        rf"{_START}(?!git@)(?P<it>\w[\w.%+'-]{{0,63}}(?:@|%40)(?:[\w-]{{1,63}}\.){{1,8}}"
        r"(?!png\b|jpe?g\b|webp\b)[A-Za-z]{2,24})",
    ),
    (IBAN, _DIGITS, rf"{_START}(?P<it>[A-Za-z]{{2}}\d\d(?:[ -]?[A-Za-z0-9]){{11,30}})"),
    (
        CARD,
        _DIGITS,
        rf"{_START}(?<!\d\.)(?=(?P<it>[2-6]\d{{12,18}}|[2-6]\d{{3}}{_GAP}"
        rf"(?:(?:\d{{4}}{_GAP}){{2}}\d{{3,4}}|\d{{6}}{_GAP}\d{{4,5}}))(?!\d))",
    ),
    (CARD, "cv[vc]|security code", rf"(?i)(?:cv[vc]2?|security code){_IS}(?P<it>\d{{3,4}})\b"),
    (
        BANK,
        _DIGITS,
        r"(?i)(?<![a-z])(?:account|acct|a/c|routing|aba|checking|savings|sort[ _-]?code|bsb|konto"
        rf"|blz|compte|cuenta){_IS}(?P<it>\d(?:[ -]?\d){{5,16}})(?![\w-]|[.,]\d)",
    ),
    (
        PHONE,
        _DIGITS,
        r"(?i)(?<![a-z])(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|my number"
        rf"|(?:call|text|reach) me (?:on|at)){_IS}"
        r"(?P<it>\+?\(?\d(?:[ ()./-]{0,3}\d){6,14})(?!\d)",
    ),
    (
        PHONE,
        _DIGITS,
        rf"{_START}(?<![A-Z]-)(?<!\d[.:-])(?<![$€£¥#])(?P<it>\+\d(?:[ ().-]{{0,3}}\d){{7,14}}"
        r"|(?:1[ .-]?)?(?:\(\d{3}\)|[2-9]\d\d)[ .-]{0,3}(?:[2-9]\d\d[ .-]{0,3}|\d{3}-)\d{4}"
        r"|\(?0\d(?:[ ()./-]{0,3}\d){8,13}|1[3-9]\d{9}|[6-9]\d{4}[ -]\d{5}"
        r"|(?:\d )?\(?\d{2,4}\)?(?:[ -]\d{2,5}){2,4})(?![\d]|[.:-]\d|[A-Za-wyz])",
    ),
]
"""The kind, a quick sign of it in lower-case text, and its pattern. Earlier ones win an overlap."""
_SIGNS = {sign: re.compile(sign, re.ASCII) for _, sign, _ in _FINDERS}
_COMPILED = [(kind, sign, re.compile(pattern, re.ASCII)) for kind, sign, pattern in _FINDERS]
_NO_PHONE = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d[ ./-]\d\d[ ./-](19|20)\d\d.*|((19|20)\d\d\W*)+|.*\b000|97[89]-.*"
    r"|\+\d+\.\d+"
)
"""Dates, years, round sums, ISBNs and decimals."""
_ODD = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]|[^\x00-\x7f]")


def find_details(text: str) -> Iterator[tuple[int, str, str]]:
    """The place, the kind and the plain form of each. That form is as long as the original."""
    plain = _ODD.sub(_plain, text) if "\\" in text or not text.isascii() else text
    lowered, taken = plain.lower(), bytearray(len(text))
    signs = {sign for sign, finder in _SIGNS.items() if finder.search(lowered)}
    for kind, sign, finder in _COMPILED:
        for match in finder.finditer(plain) if sign in signs else ():
            at = match.start("it")
            end = at + _valid_length(kind, match["it"], named=match.start() < at)
            if at < end and not any(taken[at:end]):
                taken[at:end] = b"x" * (end - at)
                yield at, kind, plain[at:end]


def _plain(found: re.Match[str]) -> str:
    """ASCII for another script's digit, letter or space, or for an escape in JSON held as text."""
    written = found[0]
    character = chr(int(written[2:], 16)) if len(written) == 6 else written
    # Later scripts have no spaces, so their words would run on into an address.
    if character.isalpha() and ord(character) < 0x530:
        return chr(97 + ord(character) % 26) * len(written)
    if len(written) > 1:
        return "\0" * len(written)
    usual = unicodedata.normalize("NFKC", character)
    kinds = {"Nd": str(unicodedata.digit(character, 0)), "Zs": " ", "Pd": "-"}
    return kinds.get(unicodedata.category(character), usual if len(usual) == 1 else character)


def _valid_length(kind: str, text: str, *, named: bool) -> int:
    """`named` says that a word before it tells what it is."""
    digits = re.sub(r"\W", "", text)
    if kind == IBAN:  # The pattern may have run on into the next words.
        ends = reversed([word.end() for word in re.finditer(r"\w+", text)])
        return next((end for end in ends if iban.is_valid(text[:end], check_country=False)), 0)
    if kind == CARD and not named:
        # People mistype their cards, so four groups of four count whatever their checksum.
        is_grouped = len(digits) == 16 < len(text) and digits[0] != "2"
        return len(text) * (is_grouped or luhn.is_valid(digits))
    if kind == PHONE and not named:
        return len(text) * (
            len(digits) >= 9 - text.startswith("+") and not _NO_PHONE.fullmatch(text)
        )
    return len(text)
