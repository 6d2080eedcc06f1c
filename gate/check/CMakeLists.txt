kernel_gate_library(check SOURCES elements.cpp observation.cpp output_check.cpp rounding.cpp value_comparison.cpp
                    USES worker statistics)
