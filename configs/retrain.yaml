# An example for `lafs retrain` and `lafs schedule`. Paths are relative to this file.
name: churn
data: exports/*.parquet   # or a file, a folder, a URL, or a database URL with `query`
target: churned
id: customer_id           # tells the gate which rows the champion has seen

methods: [lafs, lgbm-gain]
k: [10, 20, 50]

margin: 0.01              # how much worse than the champion a challenger may be
min_score: 0.7            # floors: a challenger that misses one is rejected
min_stability: 0.3
max_k: 50
prefer_champion: true     # other features must be clearly better, even if they are fewer
on_data_change: hold      # warn lets a changed past and unusable new rows pass
manual_approval: false    # true leaves every challenger for `lafs promote`
