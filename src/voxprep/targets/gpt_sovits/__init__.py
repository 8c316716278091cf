"""GPT-SoVITS."""
