// The tables that a wavefunction precomputes for the bonds of one HopGraph. They depend on the
// wavefunction's layout, but not on its parameters.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "space/hop_graph.hpp"
#include "wavefunction/hidden_connectivity.hpp"

namespace bhnqs {

// A hop, and the groups of hidden units that it affects.
struct PlannedHop {
  Hop hop;
  AffectedGroups affected_groups;
};

inline constexpr int kBatchSize = 4;

// Up to kBatchSize consecutive bonds with the same source site. Computing their ratios together
// reads the source site's groups once per batch instead of once per bond.
struct HopBatch {
  // An AffectedGroup that is connected to the source site, for all members of the batch.
  struct SourceGroup {
    int group, from_start;
    std::array<int, kBatchSize> to_start;
  };

  int first_bond, size;
  std::array<int, kBatchSize> to;  // the target sites, padded with the last one
  std::vector<SourceGroup> source_groups;
  // [member]: the groups that are connected to the target site but not to the source site.
  std::array<std::vector<AffectedGroup>, kBatchSize> target_only_groups;
};

class HopPlan {
 public:
  // `connectivity` is null for a wavefunction without hidden units. For `irregular_bonds`, see
  // UnpairedCounter::find_irregular_bonds.
  HopPlan(HopGraph graph, const HiddenConnectivity* connectivity, std::vector<int> irregular_bonds)
      : graph_(std::move(graph)),
        irregular_bonds_(std::move(irregular_bonds)),
        group_offsets_(graph_.get_bond_count() + 1),
        batches_(graph_.site_count) {
    if (connectivity == nullptr) return;
    std::vector<AffectedGroup> scratch;
    for (int bond = 0; bond < graph_.get_bond_count(); ++bond) {
      const AffectedGroups groups = connectivity->find_affected_groups(graph_.hops[bond], scratch);
      affected_groups_.insert(affected_groups_.end(), groups.begin(), groups.end());
      group_offsets_[bond + 1] = static_cast<int>(affected_groups_.size());
    }
    for (int site = 0; site < graph_.site_count; ++site) {
      const int end = graph_.bond_offsets[site + 1];
      for (int bond = graph_.bond_offsets[site]; bond < end; bond += kBatchSize) {
        batches_[site].push_back(
            build_batch(*connectivity, bond, std::min(kBatchSize, end - bond)));
      }
    }
  }

  const HopGraph& get_graph() const { return graph_; }
  const std::vector<int>& get_irregular_bonds() const { return irregular_bonds_; }
  const std::vector<HopBatch>& get_batches(int site) const { return batches_[site]; }

  PlannedHop get_hop(int bond) const {
    const AffectedGroup* groups = affected_groups_.data();
    return {.hop = graph_.hops[bond],
            .affected_groups = {groups + group_offsets_[bond], groups + group_offsets_[bond + 1]}};
  }

 private:
  HopBatch build_batch(const HiddenConnectivity& connectivity, int first_bond, int size) const {
    HopBatch batch{};
    batch.first_bond = first_bond;
    batch.size = size;
    for (const auto& connection : connectivity.get_site_connections(graph_.hops[first_bond].from)) {
      batch.source_groups.push_back({connection.group, connection.row_start, {}});
    }
    for (int member = 0; member < kBatchSize; ++member) {
      const auto [hop, affected_groups] = get_hop(first_bond + std::min(member, size - 1));
      batch.to[member] = hop.to;
      auto source_group = batch.source_groups.begin();
      for (const AffectedGroup& affected : affected_groups) {
        if (affected.from_start != connectivity.get_zero_row_start()) {
          (source_group++)->to_start[member] = affected.to_start;
        } else if (member < size) {
          batch.target_only_groups[member].push_back(affected);
        }
      }
    }
    return batch;
  }

  HopGraph graph_;
  std::vector<int> irregular_bonds_;
  std::vector<int> group_offsets_;  // [bond + 1]: the bond's first index in `affected_groups_`
  std::vector<AffectedGroup> affected_groups_;
  std::vector<std::vector<HopBatch>> batches_;  // [source site]
};

}  // namespace bhnqs
