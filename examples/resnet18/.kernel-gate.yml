runtimes: [pytorch_eager, onnxruntime, libtorch]
workloads: [classify.py]
