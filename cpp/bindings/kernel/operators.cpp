// Bindings of HopGraph and Operator.
#include <limits>

#include "bindings/kernel/kernel.hpp"

namespace bhnqs {
namespace {

// Unlike InputArray<double>, this rejects complex input instead of discarding its imaginary part.
using RealArray = py::array_t<double, py::array::c_style>;

HopGraph create_graph(const char* name, int site_count, const InputArray<int>& bonds) {
  check_argument(site_count > 0, "site_count must be positive, got ", site_count);
  return {site_count, read_bonds(name, bonds, site_count)};
}

// `bonds` [bond][2] and `pairs` [pair][2] list each undirected pair of sites (i, j) once.
// hopping[bond] is the coefficient of b†_i b_j + b†_j b_i, and pair_coefficients[pair] that of
// n_i n_j. `on_site` is indexed [site][occupation].
Operator create_operator(int site_count, int max_occupation, const InputArray<int>& bonds,
                         const RealArray& hopping, const RealArray& on_site,
                         const InputArray<int>& pairs, const RealArray& pair_coefficients) {
  check_argument(0 <= max_occupation && max_occupation <= std::numeric_limits<Occupation>::max(),
                 "max_occupation must be in [0, 255], got ", max_occupation);
  const HopGraph hop_graph = create_graph("bonds", site_count, bonds);
  const HopGraph pair_graph = create_graph("pairs", site_count, pairs);
  check_size("hopping", hopping, bonds.size() / 2);
  check_size("pair_coefficients", pair_coefficients, pairs.size() / 2);
  const std::int64_t row_count = check_columns("on_site", on_site, max_occupation + 1);
  check_argument(row_count == site_count, "on_site must have ", site_count, " rows, got ",
                 row_count);
  return {.space = {site_count, max_occupation},
          .hop_graph = hop_graph,
          .hopping = hop_graph.expand_to_directed_bonds(convert_to_vector<double>(hopping)),
          .on_site = convert_to_vector<double>(on_site),
          .pair_graph = pair_graph,
          .pair_coefficients =
              pair_graph.expand_to_directed_bonds(convert_to_vector<double>(pair_coefficients))};
}

}  // namespace

void bind_operators(py::module_& module) {
  py::class_<HopGraph>(module, "HopGraph", py::module_local())
      .def(py::init([](int site_count, const InputArray<int>& bonds) {
    return create_graph("bonds", site_count, bonds);
  }),
           "site_count"_a, "bonds"_a);
  py::class_<Operator>(module, "Operator", py::module_local())
      .def(py::init(&create_operator), "site_count"_a, "max_occupation"_a, "bonds"_a, "hopping"_a,
           "on_site"_a, "pairs"_a, "pair_coefficients"_a)
      .def_readonly("hop_graph", &Operator::hop_graph);
}

}  // namespace bhnqs
