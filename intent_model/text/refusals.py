"""Finding what a message refuses. An encoder reads "do not cancel it" almost as it reads "cancel it".

Only a negated order, wish or agreement is a refusal. "My card does not work" reports a fact, and is none.
"""

import re
from typing import NamedTuple

_LONGEST_TEXT = 4000
_CLAUSE = re.compile(r"[,.;:!?]+|\b(?:but|and|so|because)\b")
_DISAGREEING = r"wrong|false|untrue|in(?:correct|accurate|valid)|erroneous|mistaken"
_NEGATION = re.compile(
    rf"n't|\b(?:no[nt]?|never|(?:do?|did|is|should|must)nt|pas|nicht|niet|n[ãa]o|kein|geen|{_DISAGREEING})"
)
_LEAD = r"(?:(?:please|pls|plz|no|oh|ok|okay|hi|hey|hello|wait|actually|just|now|sorry)\s+)*"
_DO_NOT = r"(?:do not|don'?t|dnt)"
# Without its subject, "don't know my PIN" looks like an order; and "don't forget to" asks for what follows.
_NO_ORDER = r"(?!(?:know|have|see|understand|remember|recogni[sz]e|think|like|want|need|forget|you|mind)\b)"
_I = r"(?:(?:i|we)\s+)?(?:(?:really|just|actually)\s+)?"
_ADVERB = r"(?:(?:\w+ly|just|so|quite|all|very)\s+)?"
_THAT_IS = (
    rf"(?:(?:i (?:think|believe|guess|would say) )?(?:that|this|it|you)(?:'?s|'re| is| are| was| would be)\s*{_ADVERB})"
)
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
    "agreement": rf"(?:{_THAT_IS}?(?:not\b|(?<=\w)n'?t\b)|(?:i|we) {_DO_NOT}\b(?: (?:think|believe) {_THAT_IS})?)\s*"
    rf"(?=\b{_ADVERB}\w+(?: at all)?$)|{_THAT_IS}?{_ADVERB}(?:{_DISAGREEING})$",
}
_REFUSAL = re.compile(rf"\s*{_LEAD}(?:{'|'.join(f'(?P<{kind}>{start})' for kind, start in _KINDS.items())})")
_LATE_NEGATION = re.compile(r"\b(?:nicht|niet|kein\w*|geen|any ?more|at all)\b")


class Refusal(NamedTuple):
    kind: str
    # The refused words, as a request.
    affirmed: str


def find_refusals(text: str) -> list[Refusal]:
    text = text[:_LONGEST_TEXT].lower().replace("’", "'")
    if not _NEGATION.search(text):
        return []
    starts = filter(None, (_REFUSAL.match(" ".join(clause.split())) for clause in _CLAUSE.split(text)))
    return [Refusal(str(start.lastgroup), _affirmed(start)) for start in starts]


def _affirmed(start: re.Match[str]) -> str:
    """A bare word of disagreement leaves nothing, so plain agreement stands in."""
    return _LATE_NEGATION.sub("", start.string[start.end() :]).strip() or "that is right"
