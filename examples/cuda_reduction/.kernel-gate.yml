batch_sizes: [1024]
dtypes: [float32, float16]
workloads: [bench.cu]
