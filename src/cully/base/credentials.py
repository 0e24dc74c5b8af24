"""Recognise credentials by their published shapes. Entropy is no evidence: a commit hash has plenty."""

import re

# A token starts a word: `task-list-...` holds `sk-`, and is no key. `\n` may be spelled out, as in JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
# Keys are random, so they hold a digit or a capital; `sk-learn-compatible-estimators` holds neither.
_RANDOM = r"(?=[\w-]{0,200}[A-Z0-9])"

_TOKENS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    "a GitLab token": r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}",
    "an Anthropic API key": rf"sk-ant-(?:{_RANDOM}[\w-]{{20,}}|[a-z]{{20,}})",
    "an OpenAI API key": (
        rf"sk-(?:proj-)?[A-Za-z0-9]{{20,}}|sk-(?:proj|svcacct|admin|or-v1)-{_RANDOM}[\w-]{{20,}}"
    ),
    "an AWS access key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "a Google credential": r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",
    "a Slack token": r"(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{9,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "an npm token": r"npm_[A-Za-z0-9]{30,}",
    "a PyPI token": r"pypi-Ag[\w-]{30,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "a SendGrid key": r"SG\.[\w-]{20,24}\.[\w-]{30,}",
    "a DigitalOcean token": r"do[opr]_v1_[a-f0-9]{40,}",
    "a Docker token": r"dckr_pat_[\w-]{20,}",
    "a Shopify token": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    "a Vault token": rf"hv[sb]\.{_RANDOM}[\w-]{{24,}}",
    "an API key": r"(?:gsk_|xai-|lin_api_|ntn_|sbp_|dapi)[A-Za-z0-9]{32,}",
    "an age secret key": r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    "a JSON Web Token": r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
_PATTERNS = {kind: re.compile(f"{_START}(?:{shape})", re.ASCII) for kind, shape in _TOKENS.items()}
_PATTERNS["a private key (PEM block)"] = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
_PATTERNS["a PEM block"] = re.compile(r"-----BEGIN [A-Z0-9 ]{1,40}-----(?:\s|\\[rn]){0,80}[A-Za-z0-9+/]{16}")

_URL_PASSWORD = re.compile(
    r"://[^\s/:?#]{0,200}:(?!\d+[?#,;\"'])([^\s/@]{1,500})@[\w\[/]"
    r"|://\S{1,500}?[?&;](?i:password|passwd|pwd)=([^\s&;\"'`]+)"
)
# A value with a letter and a digit, which is neither code nor the name of a variable.
_NAMED_PASSWORD = re.compile(
    r"(?i:passw(?:or)?d)[\"'`]? ?(?:[=:]|is ) ?[\"'`]?(?=[^\s\"'`]{0,200}\d)(?=[^\s\"'`]{0,200}[a-z])"
    r"(?![^\s\"'`]{0,200}[(\[/])(?![$<{%])[^\s\"'`]{8}"
)
_PLACEHOLDER = re.compile(
    r"(?:\$\{[^}]+\}|\$[A-Z_]+|\{+[^}]*\}+|<[^>]*>|%s|\*+|\.{3}|…|(?i:\[?redacted\]?))[.,)]?"
)


def find_credential(text: str) -> str | None:
    """The kind of credential in `text`, such as `a GitHub token`. Never the credential itself."""
    for kind, pattern in _PATTERNS.items():
        if pattern.search(text):
            return kind
    passwords = (match[1] or match[2] for match in _URL_PASSWORD.finditer(text))
    if any(not _PLACEHOLDER.fullmatch(password) for password in passwords):
        return "a password in a URL"
    return None


def names_a_password(text: str) -> bool:
    """As in `PGPASSWORD=...`. It is less sure than a published shape."""
    return _NAMED_PASSWORD.search(text) is not None
