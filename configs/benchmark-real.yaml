# lafs benchmark real: cross-validation on nine public tables, or on those in --data-dir.
# k is 5, 10 and 20, or 10, 20 and 50 on a table of over 200 columns (our choice).
methods: [lafs, lafs-paper, mi, mrmr, rfe-lgbm, lgbm-gain, fsa, frf-fs, random, all]
folds: 5
repetitions: 5 # each is one fold

quick:
  most_tables: 3
  repetitions: 2
