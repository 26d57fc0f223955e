"""Tables in and out, what each column is, and its encoding for the models."""

from minrisk.tables.classes import Labels
from minrisk.tables.encoder import Encoded, Encoder
from minrisk.tables.features import Feature
from minrisk.tables.parts import Parts, open_table, read_table
from minrisk.tables.schema import Schema, infer_column, infer_schema
from minrisk.tables.source import ReadOptions
from minrisk.tables.table import Table
from minrisk.tables.values import Column, canonical
from minrisk.tables.write import check_writable, write_blocks, write_table

__all__ = [
    "Column",
    "Encoded",
    "Encoder",
    "Feature",
    "Labels",
    "Parts",
    "ReadOptions",
    "Schema",
    "Table",
    "canonical",
    "check_writable",
    "infer_column",
    "infer_schema",
    "open_table",
    "read_table",
    "write_blocks",
    "write_table",
]
