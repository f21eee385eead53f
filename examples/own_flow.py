"""LAFS as one step of your own Prefect flow. The retraining is a subflow on the same server."""

import pandas as pd
from prefect import flow, task
from sklearn.datasets import load_diabetes

import lafs


@task
def extract_patients() -> pd.DataFrame:
    """Put your own query here."""
    return load_diabetes(as_frame=True, scaled=False).frame


@task
def score_patients(patients: pd.DataFrame) -> pd.DataFrame:
    return patients.join(lafs.predict("progression", patients))


@flow(log_prints=True)
def nightly_progression() -> None:
    patients = extract_patients()
    result = lafs.retrain(patients, target="target", name="progression", methods=["lafs"], k=[3, 5], folds=3)
    print(f"Version {result.version}: {result.decision}. {result.reason}")
    if result.champion is not None:
        score_patients(patients).to_csv("scores.csv", index=False)


if __name__ == "__main__":
    nightly_progression()
