"""The shapes by which tokens and keys are known. Each starts with its issuer's own prefix, so false alarms are rare."""

import re

_TOKENS = (
    # Code hosts and CI
    r"gh[pousr]_\d+_[\w.-]{30,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-[\w-]{20,}(?:\.[\w-]+)*",
    r"AT(?:ATT|CTT)3[\w=-]{50,}",
    r"CCIPAT_\w{40,}",
    # Models
    r"sk-(?:ant|proj|svcacct|admin|None|or-v\d|lf)-[\w-]{20,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"(?:gsk_|xai-|pplx-|r8_|hf_)[A-Za-z0-9]{30,}",
    r"nvapi-[\w-]{50,}",
    r"lsv2_(?:pt|sk)_\w{30,}",
    # Clouds
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"ABSK[A-Za-z0-9+/=]{100,}",
    r"AIza[\w-]{35}",
    r"GOCSPX-[\w-]{20,}",
    r"ya29\.[\w.-]{30,}",
    r"do[opr]_v1_[0-9a-f]{64}",
    r"dapi[0-9a-f]{32}",
    r"hv[sb]\.[\w-]{50,}",
    r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",
    r"tskey-[a-z]+-[\w-]{20,}",
    r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
    # Registries
    r"npm_[A-Za-z0-9]{36}",
    r"pypi-Ag[\w-]{30,}",
    r"rubygems_[0-9a-f]{48}",
    r"dckr_(?:pat|oat)_[\w-]{20,}",
    # Services
    r"[sr]k_(?:live|test)_\w{16,}",
    r"whsec_[A-Za-z0-9+/=]{24,}",
    r"xox[abceprs]-[\w-]{10,}",
    r"xapp-\d-[\w-]{20,}",
    r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    r"SG\.[\w-]{20,}\.[\w-]{40,}",
    r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}",
    r"(?:sbp_|lin_api_|ntn_|sntry[su]_|glsa_|glc_)[A-Za-z0-9]{30,}[\w+/=]*",
    r"sb_secret_[\w-]{20,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\w+/=:,\s\\]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?"
)
_WORD_START = r"(?:(?<![A-Za-z0-9_-])|(?<=[\[;\d]m)|(?<=\\[nt]))"  # or just after a colour code or an escape
_PASSWORD_IN_URL = r"(?P<user>://[^\s/:@]{0,100}:)(?![$<{%])[^\s/@]{8,200}(?=@)"

SHAPES = re.compile(f"{_PRIVATE_KEY}|{_WORD_START}(?:{'|'.join(_TOKENS)})|{_PASSWORD_IN_URL}", re.ASCII)

# Every shape but a private key is one long word. Finding those first is several times as fast.
_LONG_WORD = re.compile(r"[!-~][!-~]{12,}+")


def tokens_in(text: str) -> list[str]:
    """All in the text that has one of the shapes."""
    if "PRIVATE KEY" not in text:
        text = "\n".join(_LONG_WORD.findall(text))
    return [found[0] for found in SHAPES.finditer(text)]
