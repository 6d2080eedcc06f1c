runtimes: [triton]
batch_sizes: [512]
workloads: [swiglu.py]
