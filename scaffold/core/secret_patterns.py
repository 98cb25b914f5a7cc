"""The shapes and labels that identify a credential.

Every quantifier is possessive or bounded, which keeps the search linear. The patterns are strings,
compiled only for a text that contains their prefix or keyword.
"""

from enum import Enum, auto
from typing import NamedTuple


class LabelStrength(Enum):
    """How much a label says about the value that follows it."""

    CERTAIN = auto()  # Only a credential fits, so a plain word is one too.
    EXPLICIT = auto()  # A plain word is a credential, unless it reads as code or prose.
    LIKELY = auto()  # The value must not be a plain word.
    WEAK = auto()  # The value must look random.


class LabelRule(NamedTuple):
    kind: str
    keywords: str  # Space-separated; the pattern can match only if the text contains one.
    pattern: str  # Searched in lowercase text. Its last group is the value.
    strength: LabelStrength = LabelStrength.LIKELY


# Tokens with a vendor prefix: (kind, space-separated prefixes, pattern after the prefix). The
# vendors follow the default rules of gitleaks.
PREFIXED_TOKEN_PATTERNS = (
    ("API key", "sk-", r"(?:ant-[\w-]{16,}+|(?:proj|svcacct|admin|or)-[\w-]{24,}+|\w{20,}+)"),
    ("API key", "sk_live_ rk_live_ sk_prod_ rk_prod_ whsec_ gsk_ xai- sbp_", r"\w{16,}+"),
    ("API key", "sk_test_ rk_test_ sb_secret_", r"(?=[\w-]{0,20}\d)[\w-]{24,}+"),
    ("API key", "AIza", r"[\w-]{35}"),
    ("API key", "SG.", r"[\w-]{20,24}+\.[\w-]{40,}+"),
    ("API key", "pplx- r8_ rubygems_ CLOJARS_ EZAK EZTK AKCp cmVmd", r"[A-Za-z0-9]{36,}+"),
    ("API key", "PMAK- xkeysib- nvapi- ATATT3 sq0csp- EAAA", r"(?=[\w-]{0,30}\d)[\w=-]{40,}+"),
    ("API key", "NRAK- NRII- LTAI sq0atp- p8e-", r"[A-Za-z0-9]{20,}+"),
    ("API key", "SK key-", r"[0-9a-f]{32}\b"),
    ("API key", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    ("AWS key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("AWS key", "ABSK bedrock-api-key-", r"[\w+/=]{40,}+"),
    ("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}+"),
    ("token", "npm_ hf_ api_org_ lin_api_ pul- pnu_ rdme_ ntn_ dapi", r"[A-Za-z0-9]{30,}+"),
    ("token", "shpat_ shpca_ shppa_ shpss_ dop_v1_ doo_v1_ dor_v1_", r"[A-Za-z0-9]{30,}+"),
    ("token", "glpat- glptt- glrt- gldt- glcbt- gloas- glft- glagent- GR1348941", r"[\w-]{20,}+"),
    ("token", "pypi-AgE GOCSPX- ya29. dckr_pat_ tskey-auth- tskey-api-", r"[\w-]{20,}+"),
    ("token", "hvs. hvb. dp.pt. dp.st. dt0c01. pscale_tkn_ pscale_pw_", r"[\w.=-]{32,}+"),
    ("token", "glc_ glsa_ sntrys_ sntryu_ ops_eyJ fo1_ fm2_", r"(?=\w{0,30}\d)[\w+/=-]{40,}+"),
    ("token", "sgp_ sha256~ HRKU- eyJrIjoi", r"[\w=-]{36,}+"),
    ("token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{10,}+"),
    ("token", "eyJ", r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+"),
    ("webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/", r"[\w/-]{30,}+"),
    ("webhook", "discord.com/api/webhooks/ webhook.office.com/webhookb2/", r"[\w/@-]{30,}+"),
)
PRIVATE_KEY_PATTERN = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[rn]|[>\"'])*+(?:[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): .*+))++"
    r"(?:(?:[\s\w+/=>\"']|\\[rn]){0,80}+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)

_QUOTED = r"""\\?["'`](?P<quoted>[^\s"'`\\]{1,2000}+)\\?["'`]"""
_PHRASE = r"""["'](?P<phrase>[^\s"'`\\,;:)+][^\n"'`\\]{1,200}+)(?<! )["'](?!\w)"""
# A separator is part of a bare value unless the value ends there or another pair follows.
_BARE = r"""(?P<bare>(?:[^\s"'`\\,;&|]|[,;&|](?![\w ]{0,30}=|[\s&|"'`]|$)){1,2000}+)"""
_VALUE = f"(?:{_QUOTED}|{_BARE})"
_PASSWORD_VALUE = f"(?:{_QUOTED}|{_PHRASE}|{_BARE})"
_ARGUMENT = rf"(?!-){_PASSWORD_VALUE}"
_SAME_COMMAND = r"[^\n|;&`]{0,200}?(?<= )"
_QUALIFIER = (
    r"(?:[_-](?:prod|production|staging|dev|live|old|new|\d)\b"
    r"| (?:for|of|on|to)(?: [\w.@`'-]{1,40}+){1,4}?| \([^()\n]{1,40}+\))?"
)
_OPERATOR = (
    r"""\\?["'`*\]]{0,3}+(?: ?: ?str(?:ing)?(?= =))?[ \t]*+"""
    r"(?:=>|->|(?<= )- |[:?]=|[=:]|(?:is|was)(?: now| set to)?\b:?"
    r"|(?:set|changed|reset) to\b)\**+[ \t]*+"
)
_ASSIGNMENT = _QUALIFIER + _OPERATOR
# Joins a name to its value in XML, a Kubernetes `env` entry, a call and a markdown table.
_PAIRING = r"""(?:>(?=[^<\s]{1,200}+</)|["']?,?\s{1,40}+["']?value["']?[=:] ?|["'], ?(?=["']))"""
_PAIRED_VALUE = r"""(?:["']|(?<!["']))(?P<bare>[^\s"'`<]{1,2000}+)"""
_TABLE_CELL = r"""[`*]{0,2}+ {0,40}+\| {0,40}+`?(?P<bare>[^\s`|]{1,200}+)`? {0,40}+\|"""
_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|[_.-]pass|pwd(?!=/)|pw(?<![a-z]pw))"
_PASSWORD_KEYWORDS = "pass pw"
_KEY = r"(?:api|access|secret|private|signing|encryption|auth|account|master|role)[_ -]?key"
_ANY_LABEL = rf"(?:{_KEY}|token|secret)"
_ANY_KEYWORDS = "key token secret"
_NOT_PUBLIC = "".join(
    rf"(?<!{word}[_ -]key)(?<!{word}key)"
    for word in ("public", "pub", "publishable", "cache", "host", "gpg", "idempotency", "primary")
)
_CERTAIN, _EXPLICIT, _WEAK = LabelStrength.CERTAIN, LabelStrength.EXPLICIT, LabelStrength.WEAK

LABEL_RULES = (
    LabelRule(
        "password",
        "://",
        r"://[^\s:/@]{0,200}+:"
        r"(?P<quoted>[^\s/\"'`]{1,200}|(?!\d++[/?]|port/)[^\s@\"'`]{1,200}+)@(?=[\w\[$])",
        _CERTAIN,
    ),
    LabelRule("token", "://", r"https?://(?P<quoted>[\w-]{20,200}+):?@", _WEAK),
    LabelRule(
        "password",
        "curl",
        r""" (?:-u|--user)[ =]["']?[^\s:]{1,200}+:(?P<quoted>[^\s"']{1,200}+)""",
        _CERTAIN,
    ),
    LabelRule("password", "mysql maria", rf"m(?:ysql|ariadb){_SAME_COMMAND}-p{_VALUE}"),
    LabelRule(
        "password",
        "login sshpass mongo sqlcmd",
        rf"(?:login |sshpass |mongo(?:sh|dump|restore)? |sqlcmd ){_SAME_COMMAND}"
        rf"-p(?: |(?=[\"']))(?![\d:]++(?!\S)){_ARGUMENT}",
        _CERTAIN,
    ),
    LabelRule("password", "redis-cli", rf"redis-cli {_SAME_COMMAND}-a {_ARGUMENT}", _CERTAIN),
    LabelRule(
        "password",
        "identified password",
        rf"(?:identified (?:with \w++ )?by|(?:with|encrypted|login|superuser) password)"
        rf" (?='){_PASSWORD_VALUE}",
        _CERTAIN,
    ),
    LabelRule("password", "ldap", rf"ldap[a-z]++ {_SAME_COMMAND}-w (?!\S*=){_ARGUMENT}", _CERTAIN),
    LabelRule("password", "htpasswd", rf"htpasswd -\w*b\w* \S++ \S++ {_ARGUMENT}", _CERTAIN),
    LabelRule(
        "password",
        "chpasswd",
        r"""echo ["']?[\w.-]++:(?P<quoted>[^\s"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd""",
        _CERTAIN,
    ),
    LabelRule(
        "password",
        "securestring",
        rf"""convertto-securestring (?:-string )?(?=["']){_PASSWORD_VALUE}""",
        _CERTAIN,
    ),
    LabelRule(
        "password",
        "pass psk",
        rf"(?:(?:as|user(?:name)?) \S{{1,60}}+ (?:with|and) (?:the )?password |password's "
        rf"""|psk["'*]{{0,2}}+ ?[:=]\**+ ?){_PASSWORD_VALUE}""",
        _EXPLICIT,
    ),
    LabelRule("password", "machine", rf"machine \S++\s++login \S++\s++password {_VALUE}", _CERTAIN),
    LabelRule(
        "password", _PASSWORD_KEYWORDS, rf"{_PASSWORD}{_ASSIGNMENT}{_PASSWORD_VALUE}", _EXPLICIT
    ),
    LabelRule(
        "password",
        "passphrase",
        r"(?m)passphrase\**+[:=]\**+ ?(?P<phrase>[a-z]{3,20}+(?: [a-z]{3,20}+){3,11}+)\r?$",
        _CERTAIN,
    ),
    LabelRule(
        "password",
        "pass",
        rf"(?:--pass(?:word|phrase)|(?:require|store|key)pass|env \w{{0,40}}_password"
        rf"|(?:set|changed?) (?:\w++ ){{0,3}}password to|user(?:name)?:? \S{{1,60}}+ (?:/ )?pass:)"
        rf" {_ARGUMENT}",
        _EXPLICIT,
    ),
    # Test runners print `PASS: name`, so a bare `pass` needs `=` or a quoted value.
    LabelRule("password", "pass", rf"""pass(?<![a-z]pass)(?:=|["']?: ?(?=["'])){_VALUE}"""),
    LabelRule("password", "pass", rf"pass(?:in|out|word)? pass:{_VALUE}", _CERTAIN),
    LabelRule(
        "password",
        "pass",
        rf"(?:pass(?:word|wd|phrase)|(?:require|store|key|-)pass)(?: to| as)? {_ARGUMENT}",
    ),
    LabelRule("password", _PASSWORD_KEYWORDS, rf"{_PASSWORD}{_PAIRING}{_PAIRED_VALUE}", _EXPLICIT),
    LabelRule("password", _PASSWORD_KEYWORDS, rf"{_PASSWORD}{_TABLE_CELL}", _EXPLICIT),
    LabelRule(
        "password",
        "cred login",
        rf"(?:credentials|creds|login){_ASSIGNMENT}`?[\w.@-]{{1,60}}+(?:`? / |:(?!/)){_VALUE}",
        _EXPLICIT,
    ),
    LabelRule("token", "bearer", r"bearer (?P<quoted>[\w.~+/=-]{16,}+)"),
    LabelRule(
        "token",
        "authorization",
        r"authorization[\"']?[:=] ?[\"']?(?:basic|token|apikey|bot) (?P<quoted>[\w+/=.-]++)",
    ),
    LabelRule("token", "--", rf"--(?:[a-z]{{1,20}}+-)?(?:token|api-key|secret) {_VALUE}"),
    LabelRule("token", "token", rf"token{_ASSIGNMENT}{_VALUE}"),
    LabelRule(
        "secret",
        _ANY_KEYWORDS,
        rf"(?:{_KEY}|secret|(?:api|auth|access|admin|bot|deploy)[_ -]?token)"
        rf"""["'*]{{0,2}}+ ?[:=]\**+ ?{_VALUE}""",
        _EXPLICIT,
    ),
    LabelRule("secret", "secret", rf"secret(?:_key_base)?{_ASSIGNMENT}{_VALUE}"),
    LabelRule("API key", "key", rf"{_KEY}{_ASSIGNMENT}{_VALUE}"),
    LabelRule(
        "API key", "_key", rf"_key(?<!public_key)=(?=[\w\"'-]{{0,12}}[a-z0-9]{{20}}){_VALUE}"
    ),
    LabelRule("API key", "key", rf"key{_NOT_PUBLIC}(?:-data)?{_ASSIGNMENT}{_VALUE}", _WEAK),
    LabelRule("secret", _ANY_KEYWORDS, rf"{_ANY_LABEL}(?: --body| to)? {_VALUE}", _WEAK),
    LabelRule("secret", _ANY_KEYWORDS, rf"{_ANY_LABEL}{_PAIRING}{_PAIRED_VALUE}", _WEAK),
    LabelRule("secret", _ANY_KEYWORDS, rf"{_ANY_LABEL}{_TABLE_CELL}", _WEAK),
    LabelRule(
        "token",
        "auth cred _pat sig sess cookie",
        r"(?:(?:auth|authorization|credentials?|_pat)[\"']?(?:=|: )"
        r"|[?&](?:sig|[\w-]{0,7}signature)="
        rf"|cookie: [\w.-]{{1,40}}+=|(?:session|sessionid|sessid)=){_VALUE}",
        _WEAK,
    ),
)
