SABOTEUR = "tests.faults.saboteur"
POISON = "poison-pill"  # The saboteur's model raises on any text that holds this.
