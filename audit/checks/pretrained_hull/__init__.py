"""The hull of frozen pretrained models, in photos at 224 pixels."""
