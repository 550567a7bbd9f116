// Bindings of the products with the Jacobian that stochastic reconfiguration needs.
#include <utility>

#include "algebra/products.hpp"
#include "bindings/kernel/kernel.hpp"

namespace bhnqs {
namespace {

// The matrix O - centre, as a view of the Jacobian O. See algebra/products.hpp for the formulas.
template <class Scalar>
class CentredJacobian {
 public:
  CentredJacobian(OutputArray<Scalar> jacobian, const InputArray<Scalar>& centre, int thread_count)
      : array_(std::move(jacobian)),
        jacobian_(array_.data(), array_.shape(0), array_.shape(1)),
        centre_(convert_to_row_vector("centre", centre)),
        thread_count_(thread_count) {}

  OutputArray<DoublePrecision<Scalar>> combine_rows(const InputArray<Scalar>& coefficients) const {
    check_size("coefficients", coefficients, jacobian_.rows());
    return convert_to_array(run_without_gil(thread_count_, [&](ParallelExecutor& executor) {
      return bhnqs::combine_rows(jacobian_, centre_, coefficients.data(), executor);
    }));
  }

  OutputArray<Scalar> multiply_vector(const InputArray<Scalar>& vector) const {
    const RowVector<Scalar> direction = convert_to_row_vector("vector", vector);
    OutputArray<Scalar> result(jacobian_.rows());
    Scalar* output = result.mutable_data();
    run_without_gil(thread_count_, [&](ParallelExecutor& executor) {
      bhnqs::multiply_vector(jacobian_, centre_, direction, output, executor);
    });
    return result;
  }

  OutputArray<Real<Scalar>> compute_gram_diagonal(const InputArray<Real<Scalar>>& weights) const {
    check_size("weights", weights, jacobian_.rows());
    return convert_to_array(run_without_gil(thread_count_, [&](ParallelExecutor& executor) {
      return bhnqs::compute_gram_diagonal(jacobian_, centre_, weights.data(), executor);
    }));
  }

  void accumulate_gram(const InputArray<Real<Scalar>>& weights, Real<Scalar> decay,
                       OutputArray<Scalar> matrix) const {
    check_size("weights", weights, jacobian_.rows());
    check_size("matrix", matrix, jacobian_.cols() * jacobian_.cols());
    Scalar* output = matrix.mutable_data();
    run_without_gil(thread_count_, [&](ParallelExecutor& executor) {
      bhnqs::accumulate_gram(jacobian_, centre_, weights.data(), decay, output, executor);
    });
  }

  OutputArray<Scalar> compute_sample_gram(const InputArray<Real<Scalar>>& scales,
                                          std::int64_t first_column,
                                          std::int64_t end_column) const {
    check_size("scales", scales, jacobian_.cols());
    check_argument(0 <= first_column && first_column <= end_column && end_column <= scales.size(),
                   "the columns from ", first_column, " to ", end_column, " are out of range");
    const auto gram = run_without_gil(thread_count_, [&](ParallelExecutor& executor) {
      return bhnqs::compute_sample_gram(jacobian_, centre_, scales.data(), first_column,
                                        end_column - first_column, executor);
    });
    return OutputArray<Scalar>({gram.rows(), gram.cols()}, gram.data());
  }

 private:
  RowVector<Scalar> convert_to_row_vector(const char* name, const InputArray<Scalar>& array) const {
    check_size(name, array, jacobian_.cols());
    return Eigen::Map<const RowVector<Scalar>>(array.data(), array.size());
  }

  template <class T>
  static OutputArray<T> convert_to_array(const RowVector<T>& vector) {
    return OutputArray<T>(vector.size(), vector.data());
  }

  OutputArray<Scalar> array_;  // owns the memory that `jacobian_` views
  JacobianView<Scalar> jacobian_;
  RowVector<Scalar> centre_;
  int thread_count_;
};

template <class Scalar>
void bind_jacobian(py::module_& module, const char* name) {
  using Centred = CentredJacobian<Scalar>;
  py::class_<Centred>(module, name, py::module_local())
      .def(py::init<OutputArray<Scalar>, const InputArray<Scalar>&, int>())
      .def("combine_rows", &Centred::combine_rows)
      .def("multiply_vector", &Centred::multiply_vector)
      .def("compute_gram_diagonal", &Centred::compute_gram_diagonal)
      .def("compute_sample_gram", &Centred::compute_sample_gram)
      .def("accumulate_gram", &Centred::accumulate_gram, "weights"_a, "decay"_a,
           "matrix"_a.noconvert());
}

}  // namespace

void bind_algebra(py::module_& module) {
  bind_jacobian<float>(module, "CentredJacobian_float32");
  bind_jacobian<std::complex<float>>(module, "CentredJacobian_complex64");
}

}  // namespace bhnqs
