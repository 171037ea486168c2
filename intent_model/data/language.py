"""Whether an English encoder can read the data, judged without a model."""

import random
import re
import unicodedata
from collections.abc import Sequence

SAMPLE_ROWS = 1000
SAMPLE_CHARACTERS = 300
# An English encoder learns nothing from another script, so a small share of it counts. Words are weaker evidence.
OTHER_SCRIPT_SHARE = 0.1
OTHER_LANGUAGE_SHARE = 0.3

ENGLISH_WORDS = """
    the i to my you is it and for of what how can me do on in this that with please have want need be are from
    would not when where why your at get there
"""
# Frequent words of other languages that are no English word, common typo or part of an American place name.
OTHER_WORDS = """
    que una uno por para mi mis quiero puedo necesito tengo donde como cuando cuanto cual esta gracias hola
    je les une est mon mes pour pas vous avec dans sur veux voudrais quel quelle bonjour merci suis qui du au
    ich der das und ist nicht ein eine einen mein meine meinen wie kann bitte mir mich wo wann habe danke ihr zu
    che il sono voglio vorrei posso mio mia della grazie dove quanto ciao devo
    eu meu minha quero preciso uma onde obrigado qual
    ik het een mijn niet wil hoe voor waar graag jag jeg och ikke inte mitt hur hvordan vill hvor
    nie jest czy jak moje moja gdzie jsem chci bir benim istiyorum nerede
    saya yang tidak ingin bisa dengan untuk bagaimana tolong apa ini ang ko mga ako kwa yangu nataka olen haluan
"""
_ENGLISH, _OTHER = frozenset(ENGLISH_WORDS.split()), frozenset(OTHER_WORDS.split())


def needs_multilingual(texts: Sequence[str]) -> bool:
    """True where a sizeable share of the texts is in another script, or clearly in another language than English."""
    indices = random.Random(0).sample(range(len(texts)), min(len(texts), SAMPLE_ROWS))
    sample = [unicodedata.normalize("NFKC", texts[index][:SAMPLE_CHARACTERS]).lower() for index in indices]
    if sum(map(_is_other_script, sample)) >= max(1, OTHER_SCRIPT_SHARE * len(sample)):
        return True
    return sum(map(_is_other_language, sample)) >= max(2, OTHER_LANGUAGE_SHARE * len(sample))


def _is_other_script(text: str) -> bool:
    if text.isascii():
        return False
    latin = [unicodedata.name(character, "").startswith("LATIN") for character in text if character.isalpha()]
    # A third, because Chinese says in two characters what an English product name beside it says in six.
    return 3 * latin.count(False) > len(latin)


def _is_other_language(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text)
    return sum(word in _OTHER or not word.isascii() for word in words) > sum(word in _ENGLISH for word in words)
