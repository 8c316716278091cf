"""What Mandarin and Cantonese share: the script, the reading of numbers, and lines that mix in English."""
