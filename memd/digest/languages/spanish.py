"""Spanish. The plain form has no accents."""

from memd.digest.languages.base import RULE_FILE, language, one_of

_DO = one_of("usa utiliza haz ejecuta corre escribe responde pon agrega anade revisa pregunta")
_DONT = one_of("uses utilices hagas ejecutes escribas pongas toques borres subas modifiques edites")

SPANISH = language(
    {
        "request": [
            r"^(?:recuerda(?:lo)?|acuerdate|ten en cuenta|no olvides|memoriza)"
            r"(?:\W?$|[,:]| (?:que|de que|esto|eso|siempre|para)\b)",
            r"(?:anade|agrega|anota|apunta|guarda|pon|escribe)(?:lo)? (?:.{0,80} )?(?:en|al?) "
            rf"(?:el )?(?:{RULE_FILE}|tu memoria|tus reglas)",
        ],
        "standing": [r"a partir de ahora|de(?:sde)? (?:ahora|aqui) en adelante|en lo sucesivo"],
        "order": [
            rf"^(?:siempre {_DO}|{_DO} siempre|(?:nunca|jamas) (?:mas )?{_DONT}|no vuelvas a)\b",
            rf"^no {_DONT} nunca",
            r"siempre (?:debes|tienes que|usamos)|nunca (?:debes|usamos)",
            rf"^la proxima vez,? (?:{_DO}|no {_DONT})",
        ],
        "correction": [r"^(?:no|incorrecto|eso esta mal)[,.!] (?:aqui |nosotros )?(?:no )?usamos"],
        "deliberate": [r"(?:es|fue|esta|\w{2,12}mos|hice) (?:\w+ ){0,4}(?:a proposito|adrede)"],
        "preference": [r"prefiero (?!la\b|el\b|est[aeo]\b|es[aeo]\b)"],
        "fact": [r"mi (?:usuario|nombre|correo|zona horaria) (?:de \w+ |en \w+ )?es\b"],
    },
    openers="y pero favor porfa tambien ademas",
    passing="por ahora|esta vez|de momento",
    filler="""
        recuerda(?:lo)? acuerdate (?:anade|agrega|anota|apunta|guarda|pon)(?:lo)? esto eso lo en al
        el la tu memoria reglas por favor para proxima vez futuro nunca hagas vuelvas hacer y si
    """,
)
