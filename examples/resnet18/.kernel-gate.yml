runtimes: [pytorch_eager, onnxruntime, libtorch]
preload: [timm]
workloads: [classify.py]
