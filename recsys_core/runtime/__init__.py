"""What every layer runs on: errors, notes, progress, threads, kernels, memory and files."""
