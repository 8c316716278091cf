"""Runs in Coqui's Python: prints what its tokenizer makes of the texts of each set, and what it drops.

python coqui_tokens.py SET...
"""

import json
import sys

from TTS.config import load_config
from TTS.tts.datasets import load_tts_samples
from TTS.tts.utils.text.tokenizer import TTSTokenizer

found = []
for out in sys.argv[1:]:
    config = load_config(f"{out}/config.json")
    config.add_blank = False
    tokenizer, _ = TTSTokenizer.init_from_config(config)
    sample = load_tts_samples(config)[0][0]
    tokens = tokenizer.ids_to_text(tokenizer.text_to_ids(sample["text"], sample["language"]))
    found.append([tokens, tokenizer.not_found_characters])
print("\n" + json.dumps(found))
