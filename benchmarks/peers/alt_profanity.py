"""A JSON list of texts in; alt-profanity-check's scores and its best CPU time of three out."""

import json
import sys
import time

from profanity_check import predict_prob

texts, seconds = json.load(sys.stdin), []
for _ in range(3):
    started = time.process_time()
    batches = [predict_prob(texts[n : n + 1000]) for n in range(0, len(texts), 1000)]
    seconds.append(time.process_time() - started)
json.dump([[score for batch in batches for score in batch.tolist()], min(seconds)], sys.stdout)
