# Compiles files into a target. Each further argument is NAME=PATH, and PATH may be built.
# Defines the function that lists them, which the header declares.
function(kernel_gate_embed target header function)
  set(definitions "")
  set(entries "")
  set(paths "")
  set(index 0)
  foreach(argument IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" _ "${argument}")
    set(symbol "kernel_gate_${function}_${index}")
    string(APPEND definitions
      "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${CMAKE_MATCH_2}\"\n${symbol}_end:\n.popsection)\");\n"
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${CMAKE_MATCH_1}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths "${CMAKE_MATCH_2}")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "@header@"
@definitions@
std::vector<kernel_gate::EmbeddedFile> kernel_gate::@function@() {
  return {
@entries@  };
}
]])
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${paths}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE "${source}")
endfunction()
