"""Finding what a message refuses. An encoder reads "do not cancel it" almost as it reads "cancel it".

Only a negated order, wish or agreement is a refusal. "My card does not work" reports a fact, and is none.
"""

import re
from typing import NamedTuple

_LONGEST_TEXT = 4000
_CLAUSE = re.compile(r"[,.;:!?]+|\b(?:but|and|so|because)\b")
_NEGATION = re.compile(r"\b(?:no[nt]?|never|(?:d[oi]?d?|should|must)n'?t|pas|nicht|niet|não|nao|kein\w*|geen)\b")
_LEAD = r"(?:(?:please|pls|plz|no|oh|ok|okay|hi|hey|hello|wait|actually|just|now|sorry)\s+)*"
_DO_NOT = r"(?:do not|don'?t|dnt)"
# Without its subject, "don't know my PIN" looks like an order; and "don't forget to" asks for what follows.
_NO_ORDER = r"(?!(?:know|have|see|understand|remember|recogni[sz]e|think|like|want|need|forget|you|mind)\b)"
_I = r"(?:(?:i|we)\s+)?(?:(?:really|just|actually)\s+)?"
# What each kind of refusal starts with. The rest of the clause is the thing refused.
_KINDS = {
    "order": rf"(?:{_DO_NOT}(?: ever)?|never)\s+{_NO_ORDER}"
    r"|(?:there is |there's )?no need to\s+"
    r"|(?:can|could|would) you (?:please )?not\s+|you (?:should not|shouldn'?t|must not|mustn'?t)\s+",
    "wish": rf"{_I}(?:{_DO_NOT}|no longer) (?:want|need|wish)(?: you)? to\s+|{_I}{_DO_NOT} wanna\s+"
    rf"|{_I}(?:did not|didn'?t|never) (?:ask|asked|want|wanted|mean|meant)(?: you)? to\s+"
    r"|(?:i would|i'd|id) (?:rather not|prefer not to)\s+"
    r"|no (?:quiero|deseo)\s+|non voglio\s+|n[ãa]o quero\s+|je (?:ne )?veux pas\s+"
    r"|ich (?:will|m[öo]chte)\s+(?=.*\b(?:nicht|kein\w*)\b)|ik wil\s+(?=.*\b(?:niet|geen)\b)",
    "thing": rf"{_I}{_DO_NOT} (?:want|need)\s+",
    "agreement": rf"(?:(?:(?:that|this|it)(?:'?s| is)\s+)?not|(?:i|we) {_DO_NOT})\s+(?=\w+\s*$)",
}
_REFUSAL = re.compile(rf"\s*{_LEAD}(?:{'|'.join(f'(?P<{kind}>{start})' for kind, start in _KINDS.items())})")
_LATE_NEGATION = re.compile(r"\b(?:nicht|niet|kein\w*|geen|any ?more)\b")


class Refusal(NamedTuple):
    kind: str
    # The refused words, as a request.
    affirmed: str


def find_refusals(text: str) -> list[Refusal]:
    text = text[:_LONGEST_TEXT].lower().replace("’", "'")
    if not _NEGATION.search(text):
        return []
    starts = filter(None, (_REFUSAL.match(" ".join(clause.split())) for clause in _CLAUSE.split(text)))
    found = (Refusal(str(start.lastgroup), _LATE_NEGATION.sub("", start.string[start.end() :])) for start in starts)
    return [refusal for refusal in found if refusal.affirmed.strip()]
