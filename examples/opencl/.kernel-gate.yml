runtimes: [python]
batch_sizes: [64]
workloads: [gelu.py]
