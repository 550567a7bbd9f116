// The local value (Aψ)(n) / ψ(n) of an operator A, and other statistics of the same amplitude
// ratios. The local value of the Hamiltonian is the local energy.
#pragma once

#include <cmath>
#include <complex>

#include "operators/operator.hpp"
#include "wavefunction/graph_walker.hpp"

namespace bhnqs {

// With r = ψ(n') / ψ(n) for the hop along each bond of the operator's `hop_graph`:
template <class Scalar>
struct LocalValue {
  DoublePrecision<Scalar> off_diagonal;  // Σ_bonds <n|A|n'> r
  double diagonal;                       // <n|A|n>
  double mean_ratio_power;       // the mean of |r|^exponent over bonds; r = 1 for a forbidden hop
  double max_off_diagonal_term;  // the maximum of |<n|A|n'> r| over bonds
};

// `walker` must use the plan for op.hop_graph. `bosonic_factors` is scratch space.
template <class Scalar>
LocalValue<Scalar> compute_local_value(const Operator& op, GraphWalker<Scalar>& walker,
                                       double exponent, Column<double>& bosonic_factors) {
  const Occupation* n = walker.get_occupations();
  const int bond_count = op.hop_graph.get_bond_count();
  LocalValue<Scalar> value{.off_diagonal = 0,
                           .diagonal = op.compute_diagonal_element(n),
                           .mean_ratio_power = 1,
                           .max_off_diagonal_term = 0};
  if (bond_count == 0) return value;
  const Column<Scalar>& bond_ratios = walker.compute_bond_ratios();
  bosonic_factors.resize(bond_count);
  op.compute_bosonic_factors(n, bosonic_factors.data());
  const Scalar* ratios = bond_ratios.data();
  const double* factors = bosonic_factors.data();
  const double* hopping = op.hopping.data();
  double real_sum = 0;
  double imaginary_sum = 0;
  double power_sum = 0;
  double max_squared_term = 0;
#pragma omp simd reduction(+ : real_sum, imaginary_sum, power_sum) reduction(max : max_squared_term)
  for (int bond = 0; bond < bond_count; ++bond) {
    // The loop vectorises only if the ratio is loaded unconditionally.
    const double raw_real = std::real(ratios[bond]);
    const double raw_imaginary = std::imag(ratios[bond]);
    const double real = factors[bond] > 0 ? raw_real : 1;
    const double imaginary = factors[bond] > 0 ? raw_imaginary : 0;
    const double element = hopping[bond] * factors[bond];
    const double squared_ratio = (real * real) + (imaginary * imaginary);
    real_sum += element * real;
    imaginary_sum += element * imaginary;
    power_sum += squared_ratio;
    const double squared_term = element * element * squared_ratio;
    max_squared_term = squared_term > max_squared_term ? squared_term : max_squared_term;
  }
  if (exponent != 2) {
    const Column<Real<Scalar>> powers = (bond_ratios.abs().log() * Real<Scalar>(exponent)).exp();
    power_sum =
        (bosonic_factors > 0).select(powers.head(bond_count).template cast<double>(), 1.0).sum();
  }
  value.off_diagonal = real_sum;
  if constexpr (kIsComplex<Scalar>) value.off_diagonal.imag(imaginary_sum);
  value.mean_ratio_power = power_sum / bond_count;
  value.max_off_diagonal_term = std::sqrt(max_squared_term);
  return value;
}

}  // namespace bhnqs
