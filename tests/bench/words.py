"""Made-up text whose words are as unevenly common as real ones."""

import random
from itertools import accumulate, count, islice

_COMMON = ["the", "of", "and", "to", "a", "in", "is", "that", "for", "it", "we", "on", "with", "as"]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


class Words:
    def __init__(self, seed):
        self._random = random.Random(0)
        made = ("".join(self._random.choices(_SYLLABLES, k=2 + n % 3)) for n in range(30_000))
        self._vocabulary = _COMMON + list(dict.fromkeys(made))
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(self._vocabulary) + 1)))
        self._random.seed(seed)

    def text(self):
        """About 400 characters."""
        words = self._random.choices(self._vocabulary, cum_weights=self._zipf, k=100)
        return " ".join(words)[:404].rpartition(" ")[0]

    def question_about_nothing(self):
        """Its four words are spelled like the others, but none is in any text, even as a part."""
        known = " ".join(self._vocabulary)
        made = ("".join(self._random.choices(_SYLLABLES, k=3 + n % 2)) for n in count())
        return self.question_about(" ".join(islice((w for w in made if w not in known), 4)))

    def question_about(self, text):
        telling = [word for word in text.split() if word not in _COMMON]
        return "what did we do about the {} and {} in the {} {}?".format(
            *self._random.sample(telling, 4)
        )
