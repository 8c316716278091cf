"""Long sequences that lie on the disk in blocks, and what earlier runs found out about each block.

A set of clips is never in memory as a whole. A block has a key that stands for its content, and whatever is
worked out from it is remembered under that key, so a rerun reads only the blocks that have changed.
"""
