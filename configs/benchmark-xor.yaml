# lafs benchmark xor: the label is the sign of the product of three columns, each useless alone.
methods: [lafs, lafs-paper, mi, mrmr, rfe-lgbm, lgbm-gain, fsa, frf-fs, random]
rows: [100, 500, 1000, 2000, 5000]
repetitions: 50
k: 3
model_params: {max_depth: 10, n_estimators: 100}
method_params:
  lafs-paper: {epochs: 300, dropout: 0.05}
  rfe-lgbm: {step: 1, importance: split} # our choice: scikit-learn's RFE and LightGBM at their defaults
columns: 20 # our choice
test_rows: 1000 # our choice

quick:
  rows: [100, 500, 1000]
  repetitions: 2
