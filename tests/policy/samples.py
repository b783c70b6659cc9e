"""Posts, manifests and predictions for the tests of policies."""

import random
from types import SimpleNamespace

from tests.models import toy
from worker.policy import Prediction
from worker.scorers.outputs import Output

HATE, SWEARING = {"HATE": 0.8, "OFFN": 0.1, "PRFN": 0.1}, {"HATE": 0.1, "OFFN": 0.1, "PRFN": 0.8}
# The language detector must agree with the declared language, or both thresholds would apply.
FILLER = {"en": toy.FILLER, "de": ["der", "war", "heute", "wieder", "nicht", "und", "ist"]}


def manifest(categories=True, harms=("spam", "slang", "menace"), **language_thresholds):
    """Each harm counts as present from 0.4, or in German from 0.6."""
    outputs = [Output(name="HOF", language_thresholds=language_thresholds)]
    outputs += (Output(name=name, threshold=0.4, language_thresholds={"de": 0.6}) for name in harms)
    return SimpleNamespace(outputs=outputs, harms=harms, categories=[*HATE] if categories else [])


def predicted(score, *languages, id="1", scores=HATE, **harms):
    harms = {"spam": 0, "slang": 0, "menace": 0} | harms
    return Prediction(id, languages or ("en",), score, scores, harms)


def mixed_posts(count, seed):
    """The more rude words a post has beside kind ones, the likelier its label is HOF."""
    chance, posts = random.Random(seed), []
    for n in range(count):
        lang = "de" if n % 4 == 0 else "en"
        rude, kind = chance.randint(0, 2 + (lang == "de")), chance.randint(0, 3)
        words = chance.choices(FILLER[lang], k=chance.randint(4, 7)) + ["lovely"] * kind
        words += chance.choices(["vermin", "dimwit", "darn"], k=rude)
        label = "HOF" if chance.gauss(rude - kind, 1) > 0.5 else "NOT"
        posts.append({"id": f"{seed}-{n}", "text": " ".join(words), "lang": lang, "label": label})
    return posts


def harmful_posts(count, seed):
    """The toy task's posts, with each harm present where the text has its word."""
    words = {"gush": "lovely", "threat": "vermin", "profanity": "darn"}
    return [
        row | {"harms": {harm: float(word in row["text"]) for harm, word in words.items()}}
        for row in toy.posts(count, seed)
    ]
