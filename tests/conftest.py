import os

# The tests' models are tiny, and threads would spend longer waiting for each other than working.
os.environ.setdefault("OMP_NUM_THREADS", "1")
