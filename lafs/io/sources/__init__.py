"""Where a table comes from: files, folders, URLs and databases."""
