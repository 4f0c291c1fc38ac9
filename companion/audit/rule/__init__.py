"""Lock what the study fitted, and call new files by it."""
