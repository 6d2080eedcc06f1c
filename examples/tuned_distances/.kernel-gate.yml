batch_sizes: [16]
device: cpu
workloads: [distances.py]
