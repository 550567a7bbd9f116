// Samples the expectation values of products of hops b†_to b_from, with one nested worm per hop.
//
// When the head passes the tail's time, the path is a sample of the ensemble with that hop
// inserted. A second worm on a copy of that path measures the ratio for inserting one more hop, and
// so on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "paths/path_measurement.hpp"
#include "paths/worm.hpp"

namespace bhnqs {

// A node of a prefix tree. It stands for the product of the hops on its route from node 0. The
// children of a node are consecutive, and sorted by `from` and then by `to`.
struct HopNode {
  int from;
  int to;
  int first_child;
  int end_child;
  int is_measured;
};

// The expected sum per round of weight × g(n), over the samples of a node, is <product × g(n)>.
struct HopSamples {
  std::vector<int> nodes;
  std::vector<double> weights;
  std::vector<Occupation> occupations;  // [sample][site]: n before the hops
};

class HopProductSampler {
 public:
  HopProductSampler(WormContext& context, std::span<const HopNode> tree, HopSamples& samples)
      : context_(context), tree_(tree), samples_(samples) {}

  // Updates `lines` as well.
  void sample_round(WorldLines& lines, Tick time, Tick range) {
    // A nested worm must not reach an end of the path, because the copies share the ends.
    range_ = std::min(range, kWindowStart / 2);
    earlier_time_ = time - 1;
    sample_children(lines, tree_[0], time, 1);
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): the depth is the number of hops in a product.
  void sample_children(WorldLines& lines, const HopNode& parent, Tick time, double weight) {
    Worm worm(context_, lines);
    auto remaining = tree_.subspan(parent.first_child, parent.end_child - parent.first_child);
    while (!remaining.empty()) {
      const int from = remaining[0].from;
      const auto children = std::ranges::equal_range(remaining, from, {}, &HopNode::from);
      remaining = remaining.subspan(children.size());
      const int direction = context_.random.draw_index(2);
      const WormStart start{.replica = 0,
                            .site = from,
                            .time = time,
                            .direction = direction,
                            .change = direction == kForward ? -1 : 1,
                            .range = range_};
      worm.run_update(start, [&](int /*tail_site*/, int site, double factor) {
        const auto child = std::ranges::lower_bound(children, site, {}, &HopNode::to);
        if (child == children.end() || child->to != site) return;
        if (child->is_measured != 0) record_sample(worm, *child, weight * factor);
        if (child->first_child == child->end_child) return;
        WorldLines copy;
        worm.copy_with_fixed_operators(copy);
        sample_children(copy, *child, time + 1, weight * factor);
      });
    }
  }
  // NOLINTEND(misc-no-recursion)

  void record_sample(Worm& worm, const HopNode& node, double weight) {
    samples_.nodes.push_back(static_cast<int>(&node - tree_.data()));
    samples_.weights.push_back(weight);
    const std::size_t offset = samples_.occupations.size();
    samples_.occupations.resize(offset + context_.model.get_site_count());
    worm.find_earlier_occupations(earlier_time_, &samples_.occupations[offset]);
  }

  WormContext& context_;
  std::span<const HopNode> tree_;
  HopSamples& samples_;
  Tick range_ = 0;
  Tick earlier_time_ = 0;  // just before the first hop
};

}  // namespace bhnqs
