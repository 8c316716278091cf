"""A build system for clips: stages, fingerprints, the ledger and the runners."""
