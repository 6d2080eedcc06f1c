runtimes: [triton]
batch_sizes: [4096]
workloads: [fused_softmax.py]
