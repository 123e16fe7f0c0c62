"""Reading the files that builders write."""

from arklex_search.files.data import MAX_DEPTH, check_expansion, read_data, unique_keys
from arklex_search.files.disk import MAX_BYTES, read_text, user_folder
from arklex_search.files.environment import Environment, ca_bundle, may_have_key
from arklex_search.files.validation import Place, locate, validate

__all__ = [
    "MAX_BYTES",
    "MAX_DEPTH",
    "Environment",
    "Place",
    "ca_bundle",
    "check_expansion",
    "locate",
    "may_have_key",
    "read_data",
    "read_text",
    "unique_keys",
    "user_folder",
    "validate",
]
