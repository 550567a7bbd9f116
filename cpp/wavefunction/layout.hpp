// The structure of a wavefunction, as tables of indices into one parameter vector θ.
#pragma once

#include <optional>
#include <vector>

namespace bhnqs {

// Every field named `index` or `*_index` holds indices into θ. The index `parameter_count` denotes
// a constant zero.

// log ψ = Σ_i (constant[n_i] + Σ_k θ[index[i][k]] features[k][n_i]).
struct OnSiteLayout {
  std::vector<double> constant;
  std::vector<double> features;
  std::vector<int> index;
};

// log ψ = -1/2 Σ_ij θ[index[i][j]] (n_i - centre_i) (n_j - centre_j), with a symmetric index.
struct JastrowLayout {
  std::vector<int> centre;
  std::vector<int> index;
};

// log ψ = -θ[index] Q, where Q counts the holons with no neighbouring doublon and the doublons with
// no neighbouring holon. A holon has n_i = centre_i - 1, and a doublon n_i = centre_i + 1.
struct ManyBodyLayout {
  std::vector<int> centre;
  std::vector<int> bonds;  // [bond][2]: each pair of neighbouring sites, once
  int index;
};

// Hidden units, in groups of `width` units that are connected to the same sites. An RBM has one
// group that is connected to every site; a convolution has one group per window.
//
// The level of a site is l = n + level_offset[site]. Unit u of group g has the pre-activation,
// called its angle,
//   a_gu = b_gu + Σ_(connections of g) Σ_x θ[weight_index[x][row_start[row] + u]] features[x][l]
// and adds c_u log Σ_(h = 0 .. degree) exp(h a_gu + h² q_u) to log ψ.
struct HiddenLayout {
  int width;  // a multiple of kLaneCount
  int degree;
  bool spins;  // if true, h takes the values -1 and 1; requires degree = 1 and c = 1
  std::vector<double> features;       // [x][level]
  std::vector<int> level_offset;      // [site]; every level must fit in an Occupation
  std::vector<int> group, site, row;  // [connection]: its group, site and row of weights
  std::vector<int> row_start;         // [row]; rows may overlap, which keeps the table small
  std::vector<int> weight_index;      // [x][table entry]
  std::vector<int> bias_class;        // [group]
  std::vector<int> bias_index;        // [bias class][u]: b; -1 marks a padding unit
  std::vector<int> quadratic_index;   // [u]: q, or empty for q = 0
  std::vector<int> output_index;      // [u]: c, or empty for c = 1
};

// The parameters of SecondLayer, which must be real. Its width is a multiple of kLaneCount. The
// first layer's units are ordered [orientation][filter], with the filters padded to that width.
struct SecondLayout {
  std::vector<int> weight_index;              // [k][f]
  std::vector<int> bias_index, output_index;  // [k]
};

inline constexpr int kChannelCount = 4;

// ν_ij = Σ_k exp(θ[index[k][channel]]) kernels[pair_class[i][j]][k], and 0 in channel 0.
struct KernelLayout {
  std::vector<int> pair_class;
  std::vector<double> kernels;
  std::vector<int> index;
};

// With this layout, the hidden units act only at sites with a charge q = n - centre other than 0.
// They give the outputs h of DefectWindows, and through these a dressed charge in each channel:
//   ñ_i = e q_i + |q_i| Σ_lane d[sign of q_i][lane] h_i[lane],
//   log ψ = Σ_i ñ_i in channel 0, plus -1/2 Σ_ij ν_ij ñ_i ñ_j in each other channel.
// The parameters must be real, and HiddenLayout::output_index is not used.
struct BackflowLayout {
  std::vector<int> centre;
  std::vector<int> bare_index;    // [channel]: e
  std::vector<int> weight_index;  // [sign][lane][channel]: d
  KernelLayout potential;
};

struct Layout {
  int site_count;
  int max_occupation;
  int parameter_count;
  OnSiteLayout on_site;
  std::optional<JastrowLayout> jastrow;
  std::optional<ManyBodyLayout> many_body;
  std::optional<HiddenLayout> hidden;
  std::optional<SecondLayout> second;
  std::optional<BackflowLayout> backflow;
};

}  // namespace bhnqs
