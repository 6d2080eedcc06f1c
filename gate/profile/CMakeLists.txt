kernel_gate_library(profile USES measure NEEDS with_dtl with_utfcpp)
kernel_gate_string_literal(profile rules.yml)
