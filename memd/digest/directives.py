"""Spotting a standing instruction or a correction in what a person typed.

Precision comes first. Most of what people tell an agent is about the task in hand, so a sentence
counts only when its own words say that it holds from now on.
"""

import re
from collections.abc import Iterator

_LONGEST = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")

# After "always" or "never", these make an order. "We always get a 500" is only a complaint.
_VERBS = """
    add address allow answer apply ask assume avoid branch build bump call change check clean commit
    create delete deploy disable do document edit embed end explain expose follow force format give
    hard import include install keep leave let lint log make mention merge mock modify name open
    overwrite pass pin prefer prefix print publish pull push put read rebase reference release
    remove rename reply respond restart return review rewrite round run save send set share ship
    show sign skip sort speak squash start store tag talk tell test touch treat trust update use
    validate verify wait wrap write
"""
_VERB = f"(?:{'|'.join(_VERBS.split())})"
_OPENING = (
    r"^(?:(?:no|nope|ok|okay|also|and|but|oh|so|btw|please|actually|note|important)\b[\s,:!—-]*)*"
    r"(?:(?:for|in|on|when|before|after|if) [^,]{1,60}, )?(?:please )?"
)
_ORDERER = r"(?:(?:you|we) (?:should|must) |we |i (?:want|told|need) you to |(?:be|make) sure to )?"
_A_NAME = r"(?!(?:the|this|that|these|those|it|option|a|an|your|my)\b)"
_HERE = r"in this (?:repo|repository|project|codebase)"
_ENGLISH = [
    r"\b(?:from now on|from here on|going forward|henceforth|as a rule)\b",
    _OPENING + r"(?:in (?:the )?future|next time|for future reference)[,\s]",
    _OPENING + r"(?:whenever|every time) you \w[^,]*, " + rf"(?:please |always )?{_VERB}\b",
    _OPENING + r"(?:remember|keep in mind)(?: that|,| this:| we| my| our| i| to (?:always|never)) ",
    _OPENING + _ORDERER + rf"(?:always|never) (?:ever )?{_VERB}\b",
    _OPENING + rf"(?:don['’]?t|do not) (?:ever |.*\b(?:any ?more|unless i|{_HERE})\b)",
    _OPENING + rf"(?:don['’]?t|do not) (?!run|build|check|test|start|restart){_VERB}\b.*\bagain\b",
    _OPENING + r"stop (?:using|adding|putting|writing|asking|committing) ",
    _OPENING + r"i (?:always |generally |strongly )?prefer " + _A_NAME,
    _OPENING + rf"(?:we )?use {_A_NAME}\S+(?: \S+){{0,3}}(?:, (?:not|never)| here,? not) ",
    _OPENING + r"we (?:use .*\b(?:not|instead of)|don['’]?t use) ",
    _OPENING + rf"(?:don['’]?t|do not) use {_A_NAME}.*[,;—]\s*use ",
    rf"^(?:no|nope|wrong)[,.!—-]+\s*(?:we use|use {_A_NAME}.*\b(?:not|instead))\b",
]

_CLAUSE = r"(?:^|[，,；;：:\s])(?:请|請|你要?|我们|帮我|我希望你|这个(?:项目|仓库)里?)?"
_ORDER = r"(?:请|請|都|要|别|別|不要|不许|不准|记得|統一|统一|一律|只|必须|用|改用)"
_CHINESE = [
    _CLAUSE + rf"(?:以[后後]|今[后後]|往后|下次)(?!再|的|有空|可能|也许).{{0,16}}{_ORDER}",
    _CLAUSE + r"(?:从现在(?:开始|起)|从今(?:以后|往后|天起))",
    _CLAUSE + r"[记記]住(?!密码|我的?选择|了)",
    _CLAUSE
    + r"(?:永远(?:不要|别|都要)|千万(?:不要|别)|(?:不要|别)再(?:用|加|写|改)|始终(?:用|使用|保持))",
    _CLAUSE + r"每次.{0,12}都(?:要|得|必须)(?!等|花|重新)",
    r"^(?:不对|错了)[，,。！]\s*(?:我们|要|应该|请)?(?:要|是)?用",
    r"(?:不要|别)用.{1,20}[，,]\s*(?:要|改|请)?用",
    r"一律(?:用|使用|不要|不许|写)",
]

_STANDING = re.compile("|".join(_ENGLISH + _CHINESE), re.IGNORECASE)
_FOR_NOW = re.compile(
    r"\b(?:for now|this time|just this once|right now)\b|暂时|这次", re.IGNORECASE
)
_QUESTION = re.compile(r"^(?!(?:can|could) you ).*[?？吗][^\w?？]*$", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\bdo(?:ing)? (?:that|this|it)(?: again)?\W*$|[这那][样么].{0,4}$", re.I)


def directives(line: str) -> Iterator[str]:
    """Yield the sentences of a line that give a standing instruction or a correction.

    For a sentence that refers to an earlier one, yield the whole line instead, if it is short.
    """
    for sentence in map(str.strip, _SENTENCE_END.split(line)):
        if _is_standing(sentence):
            if not _POINTS_BACK.search(sentence):
                yield sentence
            elif sentence != line and len(line) <= _LONGEST:
                # "Never do that again" means something only with what came before it.
                yield line


def _is_standing(sentence: str) -> bool:
    if len(sentence) > _LONGEST or not _STANDING.search(sentence):
        return False
    says_something = len(sentence.split()) >= 3 or (len(sentence) >= 6 and not sentence.isascii())
    return says_something and not (_FOR_NOW.search(sentence) or _QUESTION.match(sentence))
