"""A scout is the first process to run a file. It is never timed, so it can watch all that the file does."""
