kernel_gate_library(statistics SOURCES posterior.cpp quantile.cpp simulation.cpp stopping.cpp NEEDS with_boost)
