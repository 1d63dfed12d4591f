"""Hugging Face's BertModel, for the catalog's entry Bert."""

from typing import Any

from transformers import BertConfig, BertModel


def bert(**settings: Any) -> Any:
    return BertModel(BertConfig(attn_implementation="sdpa", **settings))
