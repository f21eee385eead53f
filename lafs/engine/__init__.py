"""The annealed LAFS engine."""
