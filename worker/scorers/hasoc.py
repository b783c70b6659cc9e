"""The preset of outputs for HASOC's three sub-tasks, which recipes name as `heads`.

- A: is the post hateful or offensive (HOF)?
- B: if so, is it hate speech (HATE), offensive (OFFN) or profane (PRFN)?
- C: if so, is it targeted at someone (TIN)?
"""

from typing import Literal

from worker.records import CATEGORIES
from worker.scorers.outputs import Output

Head = Literal["A", "B", "C"]

HOF = Output(name="HOF")
CATEGORY = Output(name="category", type="exclusive", classes=list(CATEGORIES), parent=HOF.name)
TARGETED = Output(name="TIN", parent=HOF.name)
HEADS: dict[Head, Output] = {"A": HOF, "B": CATEGORY, "C": TARGETED}
