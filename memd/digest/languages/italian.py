"""Italian. The plain form has no accents or apostrophes, so "d'ora" is `dora`."""

from memd.digest.languages.base import RULE_FILE, language, one_of

_DO = one_of("usa utilizza fai esegui lancia scrivi rispondi metti aggiungi chiedi controlla")

ITALIAN = language(
    {
        "request": [
            r"^(?:ricorda(?:ti|lo|telo)?|tieni (?:a mente|presente)|memorizza|non dimenticare)"
            r"(?:\W?$|[,:]| (?:che|questo|sempre|per)\b)",
            r"(?:aggiungi|scrivi|annota|salva|metti|segna)(?:lo)? (?:.{0,80} )?(?:in|nel|al?|nella)"
            rf" (?:{RULE_FILE}|tua memoria)",
        ],
        "standing": [r"d(?:a )?(?:ora|adesso) in (?:poi|avanti)", rf"^la prossima volta,? {_DO}"],
        "order": [
            rf"^(?:{_DO} sempre|non \w+re(?:lo)? mai|mai (?:usare|fare))\b",
            r"(?:devi|usiamo) sempre|non (?:devi|usiamo) mai",
        ],
        "correction": [r"^(?:no|sbagliato)[,.!] (?:qui |noi )?(?:non )?usiamo"],
        "deliberate": [r"e (?:voluto|intenzionale)|di proposito|fatto apposta"],
        "preference": [r"preferisco (?!la\b|il\b|quest|quell|lopzione)"],
        "fact": [r"il mio (?:nome|utente|username|login) (?:\w+ ){0,2}e\b|mi chiamo"],
    },
    openers="e ma favore anche",
    passing="per ora|per adesso|questa volta|stavolta",
    filler="""
        ricorda(?:ti|lo|telo)? (?:aggiungi|scrivi|annota|salva|metti)(?:lo)? questo nel nella tua
        per favore non mai piu voluto
    """,
)
