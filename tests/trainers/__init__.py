"""The trainers' own loaders and samplers, run on voxprep's output.

VOXPREP_TRAINERS names a folder with checkouts called GPT-SoVITS, RVC, Applio and Bert-VITS2, at the commits
in docs/measurements.md. VOXPREP_TRAINERS_PYTHON names a Python with their requirements and coqui-tts 0.28, if
this one lacks them. GPT-SoVITS also needs the ffmpeg program. A test whose trainer is absent is skipped.

The trainers that make their own features are checkouts called F5-TTS, piper1-gpl, coqui-ai-TTS, Qwen3-TTS,
VoxCPM, OmniVoice and Style-Bert-VITS2, and an empty folder called datasets. Each has its own environment in
.venv, with its package installed.
"""
