"""The KRB paper: image signatures, dictionaries and the bank of SVMs."""
