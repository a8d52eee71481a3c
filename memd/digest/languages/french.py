"""French. The plain form has no accents or apostrophes, so "n'oublie" is `noublie`."""

from memd.digest.languages.base import RULE_FILE, language, one_of

_DO = one_of("""
    utilise[sz]? fais faites lance[z]? ecris reponds mets ajoute[z]? demande verifie pousse modifie
    touche supprime commite? refais
""")

FRENCH = language(
    {
        "request": [
            r"^(?:(?:souviens|rappelle)[- ]toi|(?:souvenez|rappelez)[- ]vous|retiens|retenez"
            r"|memorise|garde en tete|noubliez? (?:jamais|pas qu))",
            r"(?:ajoute|note|mets|ecris|enregistre)z?\b.{0,80} (?:dans|a|au|en) (?:le )?"
            rf"(?:{RULE_FILE}|ta memoire|tes regles)",
        ],
        "standing": [
            r"a partir de maintenant|dorenavant",
            r"^(?:desormais|a lavenir)",
            rf"^la prochaine fois,? (?:ne )?{_DO}",
        ],
        "order": [
            rf"^(?:{_DO} toujours|(?:ne |n)?{_DO} (?:plus )?jamais|ne jamais|toujours \w+er)\b",
            r"(?:il faut|tu dois|on utilise) toujours|(?:ne faut|ne dois|nutilise) jamais",
        ],
        "correction": [r"^(?:non|cest faux)[,.!] (?:ici )?(?:on n?utilise|nous n?utilisons)"],
        "deliberate": [r"cest (?:voulu|intentionnel|volontaire)|fait expres|deliberement"],
        "preference": [r"je prefere (?!l[ae]\b|cel|cette|loption)"],
        "fact": [r"mon (?:identifiant|pseudo|login|nom) (?:\w+ )?c?est\b|je mappelle"],
    },
    openers="et mais aussi stp svp",
    passing="pour linstant|pour le moment|cette fois",
    filler="""
        souviens rappelle toi retiens memorise ajoute mets ecris ca cela ceci le de dans au ta
        memoire regles stp svp bien pour prochaine fois ne fais refais plus jamais cest voulu oui
    """,
)
