# lafs benchmark synth: a linear threshold on correlated columns, all weakly relevant. The sizes are our choice.
methods: [lafs, lafs-paper, mi, mrmr, rfe-lgbm, lgbm-gain, fsa, frf-fs, random, all]
rows: 1000
columns: 100
test_rows: 1000
k: [5, 10, 20]
repetitions: 50

quick:
  repetitions: 2
