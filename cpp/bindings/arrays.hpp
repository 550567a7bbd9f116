// Helpers for all bindings: NumPy array types, argument checks, and calls that release the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "support/parallel.hpp"

namespace bhnqs {

namespace py = pybind11;
using namespace py::literals;

// A read-only argument, which is converted to T and to C order if necessary.
template <class T>
using InputArray = py::array_t<T, py::array::c_style | py::array::forcecast>;

// A result, or an argument that is modified in place. Bind such an argument with `noconvert()`.
template <class T>
using OutputArray = py::array_t<T, py::array::c_style>;

template <class T>
std::vector<T> convert_to_vector(const py::handle& object) {
  const auto array = py::cast<InputArray<T>>(object);
  return {array.data(), array.data() + array.size()};
}

// The elements with this `index` along the first axis.
template <class T>
T* get_row(OutputArray<T>& array, std::int64_t index) {
  return array.mutable_data() + (index * (array.size() / array.shape(0)));
}

// Raises ValueError unless `condition` holds. The message is the concatenation of `message_parts`.
template <class... Parts>
void check_argument(bool condition, const Parts&... message_parts) {
  if (condition) return;
  std::ostringstream message;
  (message << ... << message_parts);
  throw std::invalid_argument(message.str());
}

inline void check_size(const char* name, const py::array& array, std::int64_t expected_size) {
  check_argument(array.size() == expected_size, name, " must have ", expected_size,
                 " elements, got ", array.size());
}

// Checks that `array` is two-dimensional with `column_count` columns, and returns its row count.
inline std::int64_t check_columns(const char* name, const py::array& array,
                                  std::int64_t column_count) {
  check_argument(array.ndim() == 2, name, " must have 2 dimensions, got ", array.ndim());
  check_argument(array.shape(1) == column_count, name, " must have ", column_count,
                 " columns, got ", array.shape(1));
  return array.shape(0);
}

// Runs function(executor) without the GIL. Python's signal handlers are polled meanwhile, and an
// exception from a handler cancels the call.
template <class Function>
auto run_without_gil(int thread_count, const Function& function) {
  check_argument(thread_count > 0, "thread_count must be positive, got ", thread_count);
  ParallelExecutor executor(thread_count, [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  const py::gil_scoped_release released;
  return function(executor);
}

}  // namespace bhnqs
