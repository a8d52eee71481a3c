"""Spots credentials and hidden Unicode. It matches known formats, and doesn't judge meaning."""

import re
import string
from collections.abc import Iterator

from memd_client.errors import SecretDetected

# Each pattern starts with a literal, which lets the regex engine skip most text unread.
CREDENTIALS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an API key": r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{24,}|sk-[A-Za-z0-9]{32,}",
    "an AWS access key": r"AKIA[0-9A-Z]{16}\b|ASIA[0-9A-Z]{16}\b",
    "a Google key": r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}",
    "a Slack token": r"xox[abeprs]-[0-9]+-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/T[\w/]{30,}",
    "a Stripe key": r"sk_(?:live|test)_[A-Za-z0-9]{20,}|rk_live_[A-Za-z0-9]{20,}",
    "a package registry token": r"npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a signed web token": r"eyJ[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,}",
    "a private key": r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?s:.*?)(?:-----END [^\n]*|\Z)",
    # A variable, a <placeholder> or a row of stars is not a password.
    "a password in a URL": r"://[^\s/:@]{0,256}+:(?![$<{*]|%[s(]|\.\.\.|x{3,}@)[^\s/@]{1,256}+@[\w\[]",
}
_ANY_CREDENTIAL = re.compile("|".join(CREDENTIALS.values()), re.ASCII)
# Besides URLs and private keys, every format has a run of 16 of these.
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-/").encode()
_AS_RUNS = bytes(b"x"[0] if byte in _TOKEN_CHARACTERS else 0 for byte in range(256))
_SHORTEST_RUN = b"x" * 16

# England, Scotland and Wales: the only emoji that are spelled with tag characters.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_HIDDEN = re.compile(
    f"{_FLAGS}|([\U000e0000-\U000e007f\u202a-\u202e\u2066-\u2069]|[\U000e0100-\U000e01ef]{{2}})"
)


def _may_contain_credential(text: str) -> bool:
    """Return False for text that can't contain a credential, without the full search.

    Most prose has no word long enough to be a token, and that is far quicker to find out.
    """
    runs = text.encode(errors="replace").translate(_AS_RUNS)
    return _SHORTEST_RUN in runs or "://" in text or "KEY" in text


def _credentials(text: str) -> Iterator[re.Match[str]]:
    if not _may_contain_credential(text):
        return
    at = 0
    while found := _ANY_CREDENTIAL.search(text, at):
        before = text[found.start() - 1 : found.start()]
        inside_a_word = found[0][0].isalpha() and before.isascii() and before.isalpha()
        if not inside_a_word:
            yield found
        at = found.start() + 1 if inside_a_word else found.end()


def has_credential(text: str) -> bool:
    """Return whether a text contains something in the format of a credential."""
    return any(_credentials(text))


def check_credentials(text: str, place: str) -> None:
    """Raise SecretDetected if a text contains a credential.

    The error gives its kind and its line in `place`, and never the credential itself.
    """
    if found := next(_credentials(text), None):
        kind = next(k for k, v in CREDENTIALS.items() if re.match(v, found[0], re.ASCII))
        line = text.count("\n", 0, found.start()) + 1
        raise SecretDetected(
            f"line {line} of {place} holds what looks like {kind}, so nothing was stored; "
            "remove it, and say where the credential is kept instead",
            kind=kind,
            line=line,
        )


def redact(text: str) -> str:
    """Replace each credential in a text with `[credential]`."""
    kept, at = [], 0
    for found in _credentials(text):
        kept += [text[at : found.start()], "[credential]"]
        at = found.end()
    return "".join([*kept, text[at:]])


def hidden_character(text: str) -> str | None:
    """Return the code, as `U+202E`, of the first character that could hide text, or None."""
    if text.isascii():
        return None
    return next((f"U+{ord(found[1][0]):04X}" for found in _HIDDEN.finditer(text) if found[1]), None)
