"""How people word a lasting statement: one table for each language, built on `base`."""

from memd.digest.languages.chinese import CHINESE
from memd.digest.languages.english import ENGLISH
from memd.digest.languages.french import FRENCH
from memd.digest.languages.german import GERMAN
from memd.digest.languages.italian import ITALIAN
from memd.digest.languages.japanese import JAPANESE
from memd.digest.languages.korean import KOREAN
from memd.digest.languages.portuguese import PORTUGUESE
from memd.digest.languages.russian import RUSSIAN
from memd.digest.languages.spanish import SPANISH

LATIN = (ENGLISH, SPANISH, PORTUGUESE, FRENCH, GERMAN, ITALIAN)
LANGUAGES = (*LATIN, CHINESE, JAPANESE, KOREAN, RUSSIAN)
