// Declarations and argument checks that the binding files of the kernel modules share.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <vector>

#include "bindings/arrays.hpp"
#include "operators/operator.hpp"
#include "space/fock_space.hpp"
#include "space/hop_graph.hpp"

namespace bhnqs {

void bind_operators(py::module_& module);
void bind_wavefunctions(py::module_& module);
void bind_sampling(py::module_& module);
void bind_estimators(py::module_& module);
void bind_algebra(py::module_& module);
void bind_projection(py::module_& module);
void bind_paths(py::module_& module);

// Checks that `array` [configuration][site] of Occupation is in `space`, and returns its row count.
inline std::int64_t check_configurations(const FockSpace& space, const py::array& array) {
  const std::int64_t row_count = check_columns("configurations", array, space.site_count);
  const auto* n = static_cast<const Occupation*>(array.data());
  Occupation maximum = 0;
  for (py::ssize_t k = 0, size = array.size(); k < size; ++k) maximum = std::max(maximum, n[k]);
  check_argument(maximum <= space.max_occupation, "occupations must be at most ",
                 space.max_occupation, ", got ", int{maximum});
  return row_count;
}

// Checks that `array` [bond][2] holds two different sites per bond, and returns its elements.
inline std::vector<int> read_bonds(const char* name, const InputArray<int>& array, int site_count) {
  if (array.size() == 0) return {};
  for (std::int64_t bond = 0, count = check_columns(name, array, 2); bond < count; ++bond) {
    const auto [low, high] = std::minmax(array.data()[2 * bond], array.data()[(2 * bond) + 1]);
    check_argument(0 <= low && low < high && high < site_count, name, "[", bond,
                   "] must hold two different sites in [0, ", site_count, "), got ", low, " and ",
                   high);
  }
  return convert_to_vector<int>(array);
}

inline void check_graph(const char* name, const HopGraph& graph, const FockSpace& psi_space) {
  check_argument(graph.site_count == psi_space.site_count, name, " has ", graph.site_count,
                 " sites, but the wavefunction has ", psi_space.site_count);
}

inline void check_operator(const char* name, const Operator& op, const FockSpace& psi_space) {
  check_graph(name, op.hop_graph, psi_space);
  check_argument(op.space.max_occupation == psi_space.max_occupation, name, " has max_occupation ",
                 op.space.max_occupation, ", but the wavefunction has ", psi_space.max_occupation);
}

inline void check_sign_free_hamiltonian(const Operator& hamiltonian, const FockSpace& psi_space) {
  check_operator("hamiltonian", hamiltonian, psi_space);
  for (const double element : hamiltonian.hopping) {
    check_argument(element <= 0, "projection requires hopping elements <= 0, got ", element);
  }
}

}  // namespace bhnqs
