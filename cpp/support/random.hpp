// The random stream of one chain: the xoshiro256++ generator of Blackman and Vigna.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace bhnqs {

// Copies the generator's state from `stored_state`, and writes it back on destruction.
class RandomGenerator {
 public:
  static constexpr int kStateWordCount = 4;

  explicit RandomGenerator(std::uint64_t* stored_state) : stored_state_(stored_state) {
    std::copy_n(stored_state, kStateWordCount, state_.begin());
  }
  ~RandomGenerator() { std::copy_n(state_.begin(), kStateWordCount, stored_state_); }
  RandomGenerator(const RandomGenerator&) = delete;
  RandomGenerator& operator=(const RandomGenerator&) = delete;

  // Uniform on [0, 1).
  double draw_uniform() {
    return static_cast<double>(static_cast<std::int64_t>(draw_word() >> 11)) * 0x1p-53;
  }

  // Uniform on the integers 0, ..., count - 1.
  int draw_index(int count) { return static_cast<int>(draw_uniform() * count); }

  // Exponential with mean 1.
  double draw_exponential() { return -std::log(1 - draw_uniform()); }

 private:
  std::uint64_t draw_word() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  std::uint64_t* stored_state_;
  std::array<std::uint64_t, kStateWordCount> state_{};
};

}  // namespace bhnqs
