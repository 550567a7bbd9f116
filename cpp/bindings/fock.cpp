// The module `_fock`: the Fock basis of a sector, its Hamiltonian and its correlations.
#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "exact/basis.hpp"
#include "exact/correlations.hpp"
#include "exact/hamiltonian.hpp"
#include "exact/lanczos.hpp"
#include "exact/resolvent.hpp"

namespace bhnqs::exact {
namespace {

std::vector<std::int32_t> create_identity(int site_count) {
  std::vector<std::int32_t> permutation(site_count);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

Sector create_sector(int site_count, int particle_count, int max_occupation,
                     std::vector<std::int32_t> permutations) {
  check_argument(site_count > 0, "site_count must be positive, got ", site_count);
  check_argument(0 <= max_occupation && max_occupation <= UINT8_MAX,
                 "max_occupation must be in [0, 255], got ", max_occupation);
  check_argument(0 <= particle_count && particle_count <= site_count * max_occupation,
                 "particle_count must be in [0, ", site_count * max_occupation, "], got ",
                 particle_count);
  return {site_count, particle_count, max_occupation, std::move(permutations)};
}

// Returns at most `count` configurations in lexicographic order, starting at `first_rank`.
OutputArray<std::uint8_t> list_configurations(int site_count, int particle_count,
                                              int max_occupation, std::uint64_t first_rank,
                                              std::uint64_t count) {
  const Sector sector =
      create_sector(site_count, particle_count, max_occupation, create_identity(site_count));
  check_argument(first_rank < sector.get_dimension(), "first_rank must be less than the dimension ",
                 sector.get_dimension(), ", got ", first_rank);
  const auto row_count =
      static_cast<py::ssize_t>(std::min(count, sector.get_dimension() - first_rank));
  OutputArray<std::uint8_t> occupations({row_count, static_cast<py::ssize_t>(site_count)});
  sector.list_configurations(first_rank, row_count, occupations.mutable_data());
  return occupations;
}

Basis create_basis(int particle_count, int max_occupation,
                   const InputArray<std::int32_t>& permutations, int thread_count) {
  check_argument(permutations.ndim() == 2 && permutations.size() > 0,
                 "permutations must be a non-empty array [element, site]");
  const int site_count = static_cast<int>(permutations.shape(1));
  std::vector<std::int32_t> table = convert_to_vector<std::int32_t>(permutations);
  check_argument(
      std::equal(table.begin(), table.begin() + site_count, create_identity(site_count).begin()),
      "permutations[0] must be the identity");
  check_argument(std::ranges::all_of(table, [&](int i) { return 0 <= i && i < site_count; }),
                 "permutations must hold site indices in [0, ", site_count, ")");
  Sector sector = create_sector(site_count, particle_count, max_occupation, std::move(table));
  return run_without_gil(
      thread_count, [&](ParallelExecutor& executor) { return Basis(std::move(sector), executor); });
}

// Checks that `values` has one element per row of `basis`, and returns its data.
const double* check_row_values(const Basis& basis, const char* name,
                               const InputArray<double>& values) {
  check_size(name, values, basis.get_row_count());
  return values.data();
}

// hopping[bond] is the coefficient of b†_i b_j + `reverse_sign` × b†_j b_i, and diagonal[row] is
// <n|H|n>.
Hamiltonian create_hamiltonian(const Basis& basis, const InputArray<std::int32_t>& bonds,
                               const InputArray<double>& hopping,
                               const InputArray<double>& diagonal, double reverse_sign = 1) {
  check_size("bonds", bonds, 2 * hopping.size());
  Hamiltonian hamiltonian{basis, {}, check_row_values(basis, "diagonal", diagonal)};
  for (py::ssize_t bond = 0; bond < hopping.size(); ++bond) {
    const auto [low, high] = std::minmax(bonds.data()[2 * bond], bonds.data()[(2 * bond) + 1]);
    check_argument(0 <= low && low < high && high < basis.get_sector().get_site_count(), "bonds[",
                   bond, "] must hold two different sites in [0, ",
                   basis.get_sector().get_site_count(), "), got ", low, " and ", high);
    hamiltonian.bonds.push_back({bonds.data()[2 * bond], bonds.data()[(2 * bond) + 1],
                                 hopping.data()[bond], reverse_sign * hopping.data()[bond]});
  }
  return hamiltonian;
}

// Returns a read-only array that views `data` and holds a reference to its `owner`.
template <class T>
OutputArray<T> create_view(std::vector<py::ssize_t> shape, const T* data, const py::object& owner) {
  OutputArray<T> array(std::move(shape), data, owner);
  array.attr("setflags")("write"_a = false);
  return array;
}

OutputArray<std::uint8_t> get_states(const py::object& self) {
  const auto& basis = self.cast<const Basis&>();
  return create_view({basis.get_row_count(), basis.get_sector().get_site_count()},
                     basis.get_state(0), self);
}

OutputArray<double> get_orbit_sizes(const py::object& self) {
  const auto& basis = self.cast<const Basis&>();
  return create_view({basis.get_row_count()}, basis.get_orbit_sizes().data(), self);
}

OutputArray<std::int32_t> find_rows(const Basis& basis, const InputArray<std::uint8_t>& occupations,
                                    int thread_count) {
  check_columns("occupations", occupations, basis.get_sector().get_site_count());
  OutputArray<std::int32_t> row_indices(occupations.shape(0));
  std::int32_t* output = row_indices.mutable_data();
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    basis.find_rows(occupations.data(), occupations.shape(0), output, executor);
  });
  return row_indices;
}

OutputArray<double> apply_hamiltonian(const Basis& basis, const InputArray<std::int32_t>& bonds,
                                      const InputArray<double>& hopping,
                                      const InputArray<double>& diagonal,
                                      const InputArray<double>& amplitudes, int thread_count,
                                      double reverse_sign) {
  const Hamiltonian hamiltonian = create_hamiltonian(basis, bonds, hopping, diagonal, reverse_sign);
  OutputArray<double> product(basis.get_row_count());
  double* result = product.mutable_data();
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    hamiltonian.multiply_vector(check_row_values(basis, "amplitudes", amplitudes), result,
                                executor);
  });
  return product;
}

std::tuple<double, Eigen::VectorXd, bool> find_lowest_eigenpair(
    const Basis& basis, const InputArray<std::int32_t>& bonds, const InputArray<double>& hopping,
    const InputArray<double>& diagonal, const InputArray<double>& initial_vector,
    int thread_count) {
  const Hamiltonian hamiltonian = create_hamiltonian(basis, bonds, hopping, diagonal);
  Eigenpair eigenpair = run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    const SparseHamiltonian matrix(hamiltonian, executor);
    return Lanczos(matrix, executor)
        .find_lowest_eigenpair(check_row_values(basis, "initial_vector", initial_vector));
  });
  return {eigenpair.value, std::move(eigenpair.vector), eigenpair.has_converged};
}

// Returns <v|H⁻¹|v> and whether it has converged. `vector` is in orthonormal coordinates.
std::pair<double, bool> get_inverse_expectation(const Basis& basis,
                                                const InputArray<std::int32_t>& bonds,
                                                const InputArray<double>& hopping,
                                                const InputArray<double>& diagonal,
                                                const InputArray<double>& vector, double tolerance,
                                                int thread_count) {
  const Hamiltonian hamiltonian = create_hamiltonian(basis, bonds, hopping, diagonal);
  return run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return compute_inverse_expectation(SparseHamiltonian(hamiltonian, executor),
                                       check_row_values(basis, "vector", vector), tolerance,
                                       executor);
  });
}

Table get_occupation_probabilities(const Basis& basis, const InputArray<double>& probabilities,
                                   int thread_count) {
  return run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return compute_occupation_probabilities(
        basis, check_row_values(basis, "probabilities", probabilities), executor);
  });
}

Table get_diagonal_correlation(const Basis& basis, const InputArray<double>& probabilities,
                               const InputArray<double>& left, const InputArray<double>& right,
                               int thread_count) {
  check_argument(std::min(left.size(), right.size()) > basis.get_sector().get_max_occupation(),
                 "left and right must have at least ", basis.get_sector().get_max_occupation() + 1,
                 " elements, got ", left.size(), " and ", right.size());
  return run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return compute_diagonal_correlation(basis,
                                        check_row_values(basis, "probabilities", probabilities),
                                        left.data(), right.data(), executor);
  });
}

Table get_one_body_matrix(const Basis& basis, const InputArray<double>& amplitudes,
                          int thread_count) {
  return run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return compute_one_body_matrix(basis, check_row_values(basis, "amplitudes", amplitudes),
                                   executor);
  });
}

void bind_fock(py::module_& module) {
  module.attr("LANCZOS_VECTOR_COUNT") = Lanczos::kMaxVectorCount + 1;
  module.def("list_configurations", &list_configurations);
  py::class_<Basis>(module, "Basis")
      .def(py::init(&create_basis))
      .def_property_readonly("states", &get_states)
      .def_property_readonly("orbit_sizes", &get_orbit_sizes)
      .def("find_rows", &find_rows)
      .def("apply_hamiltonian", &apply_hamiltonian)
      .def("find_lowest_eigenpair", &find_lowest_eigenpair)
      .def("compute_inverse_expectation", &get_inverse_expectation)
      .def("compute_occupation_probabilities", &get_occupation_probabilities)
      .def("compute_diagonal_correlation", &get_diagonal_correlation)
      .def("compute_one_body_matrix", &get_one_body_matrix);
}

}  // namespace
}  // namespace bhnqs::exact

PYBIND11_MODULE(_fock, module) { bhnqs::exact::bind_fock(module); }
