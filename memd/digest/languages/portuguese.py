"""Portuguese. The plain form has no accents."""

from memd.digest.languages.base import RULE_FILE, language, one_of

_DO = one_of("""
    use utilize faca rode execute escreva responda coloque adicione pergunte apague altere edite
    mexa commite
""")

PORTUGUESE = language(
    {
        "request": [
            r"^(?:lembr[ae](?:[- ](?:se|te))?|nao (?:se )?esqueca|tenha em mente)"
            r"(?:\W?$|[,:]| (?:que|de que|diss[oe]|disto|sempre)\b)",
            r"(?:adicion[ae]|anot[ae]|salv[ae]|guard[ae]|coloque|coloca|registr[ae]) (?:.{0,80} )?"
            rf"(?:no|na|ao|em) (?:{RULE_FILE}|sua memoria|suas regras)",
        ],
        "standing": [
            r"a partir de agora|de agora em diante|daqui (?:pra|para|em) (?:frente|diante)"
        ],
        "order": [
            rf"^(?:(?:sempre|nunca|jamais) (?:mais )?{_DO}|{_DO} sempre)\b",
            rf"^[dn]a proxima vez,? (?:nao )?{_DO}",
            r"(?:sempre|nunca) usamos",
        ],
        "correction": [r"^(?:nao|errado)[,.!] (?:aqui |nos )?(?:nao )?(?:usamos|a gente usa)"],
        "deliberate": [r"de proposito|(?:e|foi|es|fue) (?:proposital|intencional)"],
        "preference": [r"prefiro (?![ao]\b|ess[ae]\b|est[ae]\b)"],
        "fact": [r"meu (?:usuario|nome|login|e-?mail) (?:d[oe] \w+ |no \w+ )?e\b"],
    },
    openers="e mas favor tambem",
    passing="por enquanto|des[st]a vez|por agora",
    filler="""
        lembr[ae] se adicion[ae] anot[ae] salv[ae] guard[ae] coloque coloca d?isso d?isto na ao em
        sua regras nao esqueca mais faca sim
    """,
)
