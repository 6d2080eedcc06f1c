kernel_gate_library(store USES system NEEDS with_postgres_headers with_sqlite with_utfcpp with_zlib)
foreach(version 001 002 003)
  kernel_gate_string_literal(store migrations/${version}.sql)
endforeach()
