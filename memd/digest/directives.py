"""Spotting a standing instruction or a correction in what a person typed.

Precision comes first. Most of what people tell an agent is about the task in hand, so a sentence
counts only when its own words say that it holds from now on.
"""

import re
from collections.abc import Iterator

_LONGEST = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_LEAD_IN = (
    r"(?:(?:no|nope|ok|okay|also|and|but|oh|so|btw|please|actually|note|important)\b[\s,:!—-]*)*"
)
_STANDING = re.compile(
    rf"""
      \b(?:from\ now\ on|from\ here\ on|going\ forward|henceforth|as\ a\ rule)\b
    | ^{_LEAD_IN}(?:
        (?:in\ (?:the\ )?future|next\ time|for\ future\ reference)[,\s]
      | (?:remember|keep\ in\ mind)(?:\ that|,)\s | remember\ to\ (?:always|never)\s
      | (?:(?:you|we)\ (?:should\ |must\ )?|(?:be|make)\ sure\ to\ )?(?:always|never)
        \ (?!mind\b|the\b|an?\b|been\b|seen\b|heard\b|had\b|got\b|saw\b|said\b|told\b)
        (?!\w+[^e]ed\b|\w+[^su]s\b)
        (?:ever\ )?[a-z]+\b
      | (?:don['’]?t|do\ not)\ (?:ever\ |.*\b(?:again|any\ ?more
        |in\ this\ (?:repo|project|codebase))\b)
      | stop\ (?:using|adding|putting|writing|asking|committing)\s
      | i\ (?:always\ |generally\ |strongly\ )?prefer\s
      | (?:we\ )?use\ \S+(?:\ \S+){{0,3}}(?:,\ (?:not|never)|\ here,?\ not)\s
      | we\ (?:use\ .*\b(?:not|instead\ of)|don['’]?t\ use)\s
      | (?:don['’]?t|do\ not)\ use\ .*[,;—]\s*use\s
    )
    | ^(?:no|nope|wrong)[,.!—-]+\s*(?:we\ use|use\ .*\b(?:not|instead))\b
    | (?:^|[，,；;：:\s])(?:请|你|我们)?(?:
        (?:以后|今后|往后)(?!再说|再看|再做|再弄|再改|有空|可能|也许)
      | 从现在(?:开始|起) | 从今(?:以后|往后|天起) | 记住 | 下次(?:请|要|别|不要|记得)
      | 永远(?:不要|别|都要) | 千万(?:不要|别) | (?:不要|别)再 | 每次.{{0,12}}都(?:要|得|必须)
    )
    | ^(?:不对|错了)[，,。！]\s*(?:我们|要|应该|请)?(?:要|是)?用 | 一律
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NOT_LASTING = re.compile(
    r"[?？吗]\W*$|\b(?:for now|this time|just this once|right now)\b|暂时|这次", re.I
)
_POINTS_BACK = re.compile(r"\bdo(?:ing)? (?:that|this|it)\b|这样|那样|这么", re.IGNORECASE)


def directives(line: str) -> Iterator[str]:
    for sentence in map(str.strip, _SENTENCE_END.split(line)):
        if len(sentence) > _LONGEST or _NOT_LASTING.search(sentence):
            continue
        says_something = len(sentence.split()) >= 3 or (
            len(sentence) >= 6 and not sentence.isascii()
        )
        if says_something and _STANDING.search(sentence):
            if not _POINTS_BACK.search(sentence):
                yield sentence
            elif sentence != line and len(line) <= _LONGEST:
                # "Never do that again" means something only with what came before it.
                yield line
