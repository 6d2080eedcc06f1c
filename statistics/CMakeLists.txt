kernel_gate_library(statistics SOURCES posterior.cpp quantile.cpp stopping.cpp NEEDS with_boost)
