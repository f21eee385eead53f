"""Tables with more rows than `sample`.

`sample.py` draws the sample: by `stream.py` on this machine, or by `engine.py` where the table lives.
`whole.py` then reads a few columns of all rows again, for the user's rules and the final model.
"""
