"""What every layer of the package may use: checks, files, progress, threads and the compile cache."""
