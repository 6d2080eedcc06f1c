kernel_gate_library(check SOURCES elements.cpp observation.cpp output_check.cpp value_comparison.cpp
                    USES worker statistics)
