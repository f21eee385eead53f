"""Reading tables, and writing files safely.

Every table takes the same steps, in training (`dataset.py`) and in prediction (`prediction.py`):

1. `sources/` finds the files, or runs the query.
2. `formats/` parses each into Arrow batches, and says what it found out about the file.
3. `batches.py` leaves out the rows that hold no data, and aligns the columns of several files.
4. `inference/` infers what the `TableSchema` leaves open, and converts the columns with it. What a
   single cell means is decided in `lafs/data/`, by code that a registered model carries too.

Training starts from an empty schema. Prediction starts from the one that training stored.
"""
