workloads:
  - path: examples/rmsnorm/bench.py
    batch_sizes: [1, 8]
