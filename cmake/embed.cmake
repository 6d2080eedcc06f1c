# Compiles files into a target. Each argument is NAME=PATH, and PATH may be built.
# Defines kernel_gate::embedded_files(), declared in gate/worker/embedded_files.hpp.
function(kernel_gate_embed target)
  set(definitions "")
  set(entries "")
  set(paths "")
  set(index 0)
  foreach(argument IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" _ "${argument}")
    set(symbol "kernel_gate_file_${index}")
    string(APPEND definitions
      "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${CMAKE_MATCH_2}\"\n${symbol}_end:\n.popsection)\");\n"
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${CMAKE_MATCH_1}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths "${CMAKE_MATCH_2}")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "gate/worker/embedded_files.hpp"
@definitions@
std::vector<kernel_gate::EmbeddedFile> kernel_gate::embedded_files() {
  return {
@entries@  };
}
]])
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE "${source}")
endfunction()
