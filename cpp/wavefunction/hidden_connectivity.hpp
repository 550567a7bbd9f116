// The groups of hidden units that are connected to a site or affected by a hop.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "space/fock_space.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

// The connection of a site to a group. Its weights are a row of the weight table.
struct SiteConnection {
  int group, row, row_start;
};

// A group that is connected to at least one site of a hop. `from_start` and `to_start` are the
// starts of the two sites' rows in the weight table; an unconnected site has the row of zeros.
struct AffectedGroup {
  int group, from_start, to_start;
};

using AffectedGroups = std::span<const AffectedGroup>;

class HiddenConnectivity {
 public:
  // The weight table has `table_size` entries, followed by one row of zeros.
  HiddenConnectivity(const HiddenLayout& layout, int site_count, int table_size)
      : zero_row_start_(table_size),
        site_connections_(site_count),
        group_sites_(layout.bias_class.size()) {
    for (std::size_t index = 0; index < layout.site.size(); ++index) {
      const int site = layout.site[index];
      const int group = layout.group[index];
      const int row = layout.row[index];
      site_connections_[site].push_back({group, row, layout.row_start[row]});
      group_sites_[group].push_back(site);
    }
    for (auto& connections : site_connections_) {
      std::ranges::sort(connections, {}, &SiteConnection::group);
    }
  }

  int get_zero_row_start() const { return zero_row_start_; }
  const std::vector<int>& get_group_sites(int group) const { return group_sites_[group]; }

  std::span<const SiteConnection> get_site_connections(int site) const {
    if (site == Hop::kNoSite) return {};
    return site_connections_[site];
  }

  // Merges the sorted connections of the hop's two sites. The result is a view of `scratch`.
  AffectedGroups find_affected_groups(Hop hop, std::vector<AffectedGroup>& scratch) const {
    const auto from = get_site_connections(hop.from);
    const auto to = get_site_connections(hop.to);
    scratch.resize(from.size() + to.size());
    AffectedGroup* output = scratch.data();
    for (auto a = from.begin(), b = to.begin(); a != from.end() || b != to.end();) {
      const bool has_source = a != from.end() && (b == to.end() || a->group <= b->group);
      const bool has_target = b != to.end() && (a == from.end() || b->group <= a->group);
      *output++ = {.group = has_source ? a->group : b->group,
                   .from_start = has_source ? a->row_start : zero_row_start_,
                   .to_start = has_target ? b->row_start : zero_row_start_};
      if (has_source) ++a;
      if (has_target) ++b;
    }
    return {scratch.data(), output};
  }

 private:
  int zero_row_start_;
  std::vector<std::vector<SiteConnection>> site_connections_;  // [site], sorted by group
  std::vector<std::vector<int>> group_sites_;                  // [group]
};

}  // namespace bhnqs
