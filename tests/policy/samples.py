"""Posts whose scores under the toy model are spread over the whole scale."""

import random

from tests.models import toy


def mixed_posts(count, seed):
    """The more rude words a post has beside kind ones, the likelier its label is HOF."""
    chance, posts = random.Random(seed), []
    for n in range(count):
        lang = "de" if n % 4 == 0 else "en"
        rude, kind = chance.randint(0, 2 + (lang == "de")), chance.randint(0, 3)
        words = chance.choices(toy.FILLER, k=chance.randint(3, 6)) + ["lovely"] * kind
        words += chance.choices(["vermin", "dimwit", "darn"], k=rude)
        label = "HOF" if chance.gauss(rude - kind, 1) > 0.5 else "NOT"
        posts.append({"id": f"{seed}-{n}", "text": " ".join(words), "lang": lang, "label": label})
    return posts
