"""Turn recordings into exactly the files that voice trainers read."""
