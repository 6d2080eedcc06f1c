#include "runtime/timer/line_tracer.hpp"

#include <unordered_map>

#include "gate/system/files.hpp"
#include "gate/system/shared_library.hpp"
#include "runtime/timer/trace_store.hpp"

namespace kernel_gate::timer {
namespace {

using TraceFunction = int(void*, void* frame, int event, void*);

// PyTrace_CALL, PyTrace_LINE and PyTrace_RETURN.
constexpr int call_event = 0;
constexpr int line_event = 2;
constexpr int return_event = 3;
constexpr std::size_t most_marks = std::size_t{4} << 20U;

/// The library is built without Python's headers, and finds these in the process.
struct Python {
  void (*set_trace)(TraceFunction*, void*) = find_function<void(TraceFunction*, void*)>(RTLD_DEFAULT,
                                                                                        "PyEval_SetTrace");
  void* (*code_of)(void*) = find_function<void*(void*)>(RTLD_DEFAULT, "PyFrame_GetCode");
  int (*line_of)(void*) = find_function<int(void*)>(RTLD_DEFAULT, "PyFrame_GetLineNumber");
  void* (*attribute)(void*, const char*) = find_function<void*(void*, const char*)>(RTLD_DEFAULT,
                                                                                    "PyObject_GetAttrString");
  const char* (*text_of)(void*) = find_function<const char*(void*)>(RTLD_DEFAULT, "PyUnicode_AsUTF8");
  void* (*item)(void*, const char*) = find_function<void*(void*, const char*)>(RTLD_DEFAULT,
                                                                               "PyMapping_GetItemString");
  int (*append)(void*, void*) = find_function<int(void*, void*)>(RTLD_DEFAULT, "PyList_Append");
  void (*release)(void*) = find_function<void(void*)>(RTLD_DEFAULT, "Py_DecRef");
  void (*clear_error)() = find_function<void()>(RTLD_DEFAULT, "PyErr_Clear");
};

const Python& python() {
  static const Python functions;
  return functions;
}

struct Frame {
  std::int32_t file = trace::no_name;
  bool leaves_marks = false;
  trace::LineMark caller;  ///< Holds again once this frame returns.
};

std::vector<fs::path> traced_paths;
std::unordered_map<void*, std::int32_t>
    files_by_code;  ///< Keeps a reference to each, so no address is reused.
std::vector<Frame> frames;

struct {
  void* calling_code = nullptr;
  void* list = nullptr;
  std::unordered_map<void*, std::int32_t> indices;
} modules;

std::int32_t find_file(void* code) {
  void* name = python().attribute(code, "co_filename");
  const char* text = name == nullptr ? nullptr : python().text_of(name);
  if (text == nullptr) python().clear_error();
  std::error_code absent;
  const fs::path file = fs::canonical(text == nullptr ? "" : text, absent);
  python().release(name);
  return !absent && is_within_any(file, traced_paths) ? trace_store().name(file) : trace::no_name;
}

/// Takes over a reference to `code`.
std::int32_t file_of(void* code) {
  const auto [entry, is_new] = files_by_code.try_emplace(code, trace::no_name);
  if (is_new) {
    entry->second = find_file(code);
  } else {
    python().release(code);
  }
  return entry->second;
}

std::int32_t module_of(void* frame) {
  void* locals = python().attribute(frame, "f_locals");
  void* module = locals == nullptr ? nullptr : python().item(locals, "self");
  python().release(locals);
  if (module == nullptr) {
    python().clear_error();
    return trace::no_name;
  }
  const auto [entry, is_new] =
      modules.indices.try_emplace(module, static_cast<std::int32_t>(modules.indices.size()));
  if (is_new) python().append(modules.list, module);
  python().release(module);
  return entry->second;
}

void mark(const trace::LineMark& place) {
  std::vector<trace::LineMark>& marks = trace_store().marks;
  if (marks.size() < most_marks)
    marks.push_back({trace_time(), place.file, place.line, place.depth, place.module});
}

void enter(void* frame, trace::LineMark place) {
  void* code = python().code_of(frame);
  const bool calls_module = code == modules.calling_code;
  const std::int32_t file = file_of(code);
  frames.push_back({file, calls_module || file != trace::no_name, place});
  if (!calls_module) return;
  place.module = module_of(frame);
  mark(place);
}

int follow(void* /*object*/, void* frame, int event, void* /*argument*/) {
  trace::LineMark& latest = trace_store().marks.back();
  ++latest.callbacks;
  if (event == call_event) {
    enter(frame, latest);
  } else if (frames.empty()) {
    return 0;
  } else if (event == line_event && frames.back().file != trace::no_name) {
    mark({.file = frames.back().file,
          .line = python().line_of(frame),
          .depth = frames.back().caller.depth + 1,
          .module = latest.module});
  } else if (event == return_event) {
    if (frames.back().leaves_marks) mark(frames.back().caller);
    frames.pop_back();
  }
  return 0;
}

}  // namespace

void choose_traced_paths(const std::vector<std::string>& paths) {
  traced_paths.assign(paths.begin(), paths.end());
  trace_store().marks.reserve(most_marks);  // Untouched pages cost nothing, and a move would stall a line.
}

void trace_modules(void* calling_code, void* list) {
  modules.calling_code = calling_code;
  modules.list = list;
}

LineTracer::LineTracer() {
  if (trace_store().marks.size() >= most_marks)
    throw std::runtime_error("it runs too many lines of Python to trace");
  frames.clear();
  mark({});
  python().set_trace(follow, nullptr);
}

LineTracer::~LineTracer() {
  python().set_trace(nullptr, nullptr);
}

}  // namespace kernel_gate::timer
