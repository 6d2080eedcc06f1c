kernel_gate_library(measure SOURCES pair_sampler.cpp USES worker statistics)
