"""Reading tables, and writing files safely.

Every table takes the same steps, in training (`dataset.py`) and in prediction (`prediction.py`):

1. `sources/` finds the files, or runs the query.
2. `formats/` parses each into Arrow batches, and says what it found out about the file.
3. `batches.py` leaves out the rows that hold no data, and aligns the columns of several files.
4. `inference/` types the columns. `lafs/data/inference/` infers what the `TableSchema` leaves open about
   text, for the selectors too. What one cell means is decided by code that a registered model carries.

Training starts from an empty schema. Prediction starts from the one that training stored.
"""
