"""Stand-ins for the four scripts in GPT_SoVITS/prepare_datasets."""
