"""What `voxprep align` writes, with the built-in aligner or a VITS checkpoint."""
