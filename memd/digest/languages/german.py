"""German. The plain form has no umlauts, and "ss" for "ß"."""

from memd.digest.languages.base import RULE_FILE, language, one_of

_DO = one_of("""
    verwende benutze? nutze? nimm schreibe? mache? fue?hre? antworte frage? prue?fe? committe pushe
    loe?sche? ae?ndere
""")

GERMAN = language(
    {
        "request": [
            r"merke? (?:es )?dir\b|merken sie sich|dir (?:das |bitte ){0,2}merken",
            r"^(?:denke? (?:immer )?d(?:a)?ran,? dass|vergiss (?:nie|nicht,? dass))",
            r"(?:schreibe?|notiere?|trage?|fue?ge?|speichere?|halte?|nimm) (?:.{0,80} )?"
            rf"(?:in|zur?|im) (?:die |der |deine[nm]? )?(?:{RULE_FILE}|gedachtnis|regeln)",
        ],
        "standing": [
            r"ab (?:jetzt|sofort)\b|von (?:nun|jetzt) an\b",
            r"^(?:in zukunft|(?:zu)?kue?nftig|(?:beim )?nae?chste[sn] mal) (?!soll|wird|werden)",
        ],
        "order": [
            rf"^{_DO} (?:\S+ ){{0,2}}(?:immer|nie|niemals)\b(?! noch)",
            r"bitte (?:immer|nie|niemals)\b",
            r"^niemals \w",
            r"^nie (?:wieder|direkt|ohne)",
            r"wir (?:verwenden|nutzen|benutzen|deployen|machen) (?:immer|nie|niemals)\b",
            r"du (?:sollst|musst|darfst) (?:immer|nie|niemals)\b",
        ],
        "correction": [r"^(?:nein|falsch|das stimmt nicht)[,.!] wir (?:verwenden|nutzen|benutzen)"],
        "deliberate": [r"(?:ist|war|mit) absicht\b|absichtlich|(?:ist|war) (?:so )?gewollt"],
        "preference": [r"ich bevorzuge (?!die\b|den\b|das\b|option|variante)"],
        "fact": [r"mein \S{0,20}(?:name|login) (?:bei \w+ )?(?:ist|lautet)\b|ich heisse"],
    },
    openers="und aber bitte auch",
    passing="vorerst|erstmal|diesmal|dieses mal",
    filler="""
        merke? merken dir das dies es bitte schreibe? notiere? trage? fue?ge? ein hinzu die der zur?
        fur zukunft mache? nie wieder ist war absicht ja gut auch
    """,
)
