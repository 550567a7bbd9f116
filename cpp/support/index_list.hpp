// The indices that satisfy a predicate. The selection is branch-free, because branches on
// occupations are unpredictable.
#pragma once

#include <concepts>
#include <vector>

namespace bhnqs {

class alignas(64) IndexList {
 public:
  template <std::predicate<int> Predicate>
  void select_indices(int index_count, const Predicate& predicate) {
    indices_.resize(index_count);
    int* selected = indices_.data();
    int count = 0;
    for (int index = 0; index < index_count; ++index) {
      selected[count] = index;
      count += static_cast<int>(predicate(index));
    }
    count_ = count;
  }

  int size() const { return count_; }
  const int* begin() const { return indices_.data(); }
  const int* end() const { return indices_.data() + count_; }

 private:
  std::vector<int> indices_;
  int count_ = 0;
};

}  // namespace bhnqs
