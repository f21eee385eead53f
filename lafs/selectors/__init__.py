"""The selection methods, as scikit-learn selectors."""
