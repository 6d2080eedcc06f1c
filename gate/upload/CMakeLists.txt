kernel_gate_library(upload SOURCES upload.cpp USES system)
