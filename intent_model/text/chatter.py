"""What people send around a request, or in place of one. The phrases were written by a language model."""

import string
from dataclasses import replace
from random import Random

from intent_model.schema import Example

_GREETINGS = [
    "hi", "hello", "hey", "hi there", "hello there", "good morning", "good afternoon", "good evening", "dear team",
    "hello again", "morning", "hi, how are you", "hello, hope you are well",
]  # fmt: skip
_POLITE_STARTS = [
    "please", "sorry to bother you but", "excuse me,", "pardon me,", "if you don't mind,", "kindly", "quick question,",
    "I was wondering,", "if it is not too much to ask,", "when you have a moment,", "could you please",
    "be so good as to help:", "would you kindly", "I would be grateful to know,", "one more thing,", "um so",
]  # fmt: skip
_POLITE_ENDS = ["please", "thanks", "thank you", "thanks in advance", "if possible", "many thanks", "kind regards"]
_SMALL_TALK = [
    "I hope you are having a lovely day.", "It has been a long and tiring month for all of us.",
    "My neighbour told me about you last summer.", "Sorry for the long message, I tend to ramble.",
    "The kids are finally asleep and I have a minute to myself.", "We just got back from visiting my parents.",
    "It has been raining here since the weekend and the garden is a mess.", "I am typing this on the bus.",
    "My brother is getting married and everyone is running around.", "Things are very busy at work right now.",
    "I have been meaning to write for ages and never found the time.", "We had guests for dinner last night.",
    "My daughter usually does these things for me.", "The dog kept me up half the night.",
    "I trust that all is well with you and your colleagues.", "We are in the middle of painting the kitchen.",
]  # fmt: skip
_FILLERS = ["a", "an", "and", "of", "to", "is", "it", "the", "my", "with", "in", "that"]

# Remarks on many subjects. The few that a bot happens to cover do not move a robust statistic of them all.
UNRELATED = [
    "how deep is the atlantic", "who painted the ceiling of that chapel", "my tomatoes have yellow leaves",
    "teach me to juggle", "why do cats purr", "the fence fell over in the storm", "i need a new violin string",
    "what do snails eat", "is pluto a planet", "how do i get wax out of a carpet", "find me a good chess opening",
    "when did the roman empire end", "my knee clicks on the stairs", "can you knit a scarf", "open the barn door",
    "how many players are on a rugby team", "i want to learn pottery", "what is the square root of eighty",
    "the printer is making a strange noise", "show me pictures of glaciers", "where do penguins live",
    "my grandmother collects stamps", "how long does cement take to dry", "switch to the other lens",
    "is it safe to swim after eating", "i lost a sock", "explain photosynthesis", "which wine goes with trout",
    "how do i tie a bowline", "the river is very high this year", "who invented the zipper", "sharpen the axe",
    "what size are my skis", "i am bored of this novel", "do bees sleep", "give me a name for a pirate ship",
    "how much does a piano weigh", "there is a wasp in the attic", "can i keep chickens in town", "sand the table",
    "volcano", "purple curtains", "trombone lessons", "a bag of gravel", "lighthouse", "ancient greek grammar",
    "help me fold a paper crane", "where can i watch the eclipse",
]  # fmt: skip


def with_courtesy(example: Example, random: Random) -> Example:
    """The same request, after a greeting, polite words or small talk."""
    parts = [random.choice(_GREETINGS) + random.choice(",,.! ").strip()] if random.random() < 0.7 else []
    if random.random() < 0.25:
        parts += random.sample(_SMALL_TALK, random.randint(1, 3))
    if not parts or random.random() < 0.5:
        parts.append(random.choice(_POLITE_STARTS))
    before = " ".join(parts) + " "
    after = random.choice((", ", ". ", " ")) + random.choice(_POLITE_ENDS) if random.random() < 0.3 else ""
    slots = tuple(replace(slot, start=slot.start + len(before), end=slot.end + len(before)) for slot in example.slots)
    return replace(example, text=before + example.text + after, slots=slots)


def junk(random: Random, *, with_numbers: bool) -> str:
    """A text that asks for nothing."""
    kinds = [
        random.choice(string.ascii_lowercase) * random.randint(4, 9),
        " ".join("".join(random.choices(string.ascii_lowercase, k=random.randint(4, 8))) for _ in range(2)),
        "".join(random.choices("asdfghjkl", k=random.randint(4, 9))),
        " ".join(random.sample(_FILLERS, random.randint(1, 2))),
        "".join(random.choices("?!.,-", k=random.randint(1, 3))),
    ]
    number = str(random.randrange(10, 10 ** random.randint(2, 6)))
    return random.choice([*kinds, number, f"{number[0]}.{number[1]}"] if with_numbers else kinds)
