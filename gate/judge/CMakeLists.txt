kernel_gate_library(judge SOURCES explanation.cpp judge.cpp merge.cpp USES result statistics)
