"""From a data frame to a scored champion. Run it as a script, or cell by cell in a notebook."""

# %% A table with a text column and missing values. Put your own frame here.
import pandas as pd
from sklearn.datasets import load_breast_cancer

import lafs

cancer = load_breast_cancer(as_frame=True)
tumours = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
tumours["size"] = pd.cut(tumours["mean radius"], 3, labels=["small", "medium", "large"]).astype(str)
tumours.loc[::10, "worst texture"] = None
new_tumours = tumours.sample(frac=0.2, random_state=0)
known_tumours = tumours.drop(index=new_tumours.index)

# %% Compare the methods, register the best features with their model, and let the gate promote it.
result = lafs.retrain(
    known_tumours, target="diagnosis", name="tumours", methods=["lafs", "lgbm-gain"], k=[3, 6], folds=3
)
print(result.decision, result.features)
print(result.leaderboard[["method", "k", "auc", "chosen"]])

# %% In a notebook, the result shows as the report.
result  # noqa: B018

# %% Score rows that the model has not seen. The scores have the frame's index.
scores = lafs.predict("tumours", new_tumours)
accuracy = (scores["prediction"] == new_tumours["diagnosis"]).mean()
print(f"Accuracy on {len(scores)} new rows: {accuracy:.2f}")
