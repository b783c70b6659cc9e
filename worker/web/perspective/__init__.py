"""Google's Perspective API, answered by our model.

`analysis` scores a comment and `suggestions` records a moderator's view of one. Either may arrive
alone or in a `batch`. `discovery` tells Google's client libraries where to send them.
"""
