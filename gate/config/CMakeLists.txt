kernel_gate_library(config
  SOURCES base_policy.cpp config_reader.cpp matrix.cpp node.cpp scalars.cpp settings.cpp yaml.cpp
  USES system NEEDS with_yaml_cpp nlohmann_json::nlohmann_json)
