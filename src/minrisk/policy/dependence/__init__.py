"""Groups and drift, which a guarantee must not ignore."""
