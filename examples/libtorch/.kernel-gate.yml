batch_sizes: [8]
workloads: [swiglu.cpp]
