kernel_gate_library(dashboard USES hosting NEEDS with_boost Threads::Threads)
# Optimising Beast's templates triples the file's build, for nothing that a request would notice.
set_source_files_properties(http_server.cpp PROPERTIES COMPILE_OPTIONS -Og)
file(GLOB templates CONFIGURE_DEPENDS templates/*.mustache)
list(TRANSFORM templates REPLACE "^.*/(.+)\\.mustache$" "\\1=\\0")
kernel_gate_embed(dashboard gate/dashboard/assets.hpp dashboard_assets ${chart_js} ${templates}
  "dashboard.css=${CMAKE_CURRENT_SOURCE_DIR}/assets/dashboard.css"
  "hosted.js=${CMAKE_CURRENT_SOURCE_DIR}/assets/hosted.js"
  "history.js=${CMAKE_CURRENT_SOURCE_DIR}/assets/history.js"
  "openapi.json=${PROJECT_SOURCE_DIR}/docs/openapi.json")
