"""Video decoding, encoding and colour conversion, through PyAV."""
