workloads:
  - path: bench.py
    batch_sizes: [1, 8]
