"""Knowing which rows may count in a certificate: not the fitted ones, nor chosen ones."""
