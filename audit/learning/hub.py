"""Hugging Face classifiers with a fresh head."""

from typing import Any

import torch
from transformers import AutoConfig


def load_classifier(auto_class: Any, name: str, classes: int, pretrained: bool) -> Any:
    config = AutoConfig.from_pretrained(name, num_labels=classes, trust_remote_code=False)
    options = {"dtype": torch.float32, "trust_remote_code": False}
    if not pretrained:
        return auto_class.from_config(config, **options)
    return auto_class.from_pretrained(name, config=config, ignore_mismatched_sizes=True, **options)
