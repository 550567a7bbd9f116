// Counts the unpaired holons and doublons, Q = Σ_i Q_i, of the many-body factor exp(-ξ Q).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "space/hop_graph.hpp"
#include "support/index_list.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

// Q_i is 1 if site i is a holon with no neighbouring doublon or a doublon with no neighbouring
// holon.
//
// The test is branch-free, because branches on occupations are unpredictable. One integer per site
// holds two bit fields, the numbers of neighbouring holons and doublons, and a sentinel bit that is
// always set. The site's partner mask selects the doublon field for a holon, the holon field for a
// doublon, and the sentinel bit otherwise. Then Q_i = ((neighbour_counts & partner_mask) == 0).
class UnpairedCounter {
 public:
  struct Cache {
    std::vector<int> neighbour_counts, partner_mask;  // [site]
    // [site], set by `prepare_bond_changes`: ΔQ for annihilating or creating one boson, and the
    // code of the site (see kCodeCount).
    std::vector<int> annihilation_change, creation_change;
    std::vector<int> code;
    IndexList defects;
  };

  // The charge of a site is n - layout.centre[site]. No centre may exceed max_occupation.
  UnpairedCounter(const FockSpace& space, const ManyBodyLayout& layout)
      : graph_(space.site_count, layout.bonds) {
    const int max_occupation = space.max_occupation;
    for (int charge = -max_occupation; charge <= max_occupation; ++charge) {
      charge_infos_.push_back(describe_charge(charge));
    }
    for (const int centre : layout.centre) charge_offsets_.push_back(max_occupation - centre);
    const auto compute_change_for_code = [](int code, int count_change, int operation) {
      const int neighbour_counts =
          kSentinelBit + (code / 3 % 3 * kHolonUnit) + (code % 3 * kDoublonUnit);
      return compute_local_change(describe_charge((code / 9) - 3), neighbour_counts + count_change,
                                  operation);
    };
    // The part of a site's ΔQ_i that arises only if both the site and its neighbour change.
    const auto compute_joint_change = [&](int code, int neighbour_code, int operation) {
      const int count_change =
          describe_charge((neighbour_code / 9) - 3).count_change[1 - operation];
      return compute_change_for_code(code, count_change, operation) -
             compute_change_for_code(code, 0, operation);
    };
    for (int from = 0; from < kCodeCount; ++from) {
      local_changes_[from] = {compute_change_for_code(from, 0, kAnnihilation),
                              compute_change_for_code(from, 0, kCreation)};
      for (int to = 0; to < kCodeCount; ++to) {
        joint_changes_[from][to] =
            static_cast<std::int16_t>(compute_joint_change(from, to, kAnnihilation) +
                                      compute_joint_change(to, from, kCreation));
      }
    }
  }

  void rebuild_cache(Cache& cache, const Occupation* n) const {
    cache.neighbour_counts.assign(graph_.site_count, kSentinelBit);
    cache.partner_mask.resize(graph_.site_count);
    for (int site = 0; site < graph_.site_count; ++site) {
      cache.partner_mask[site] = get_charge_info(site, n[site]).partner_mask;
    }
    for (const int site : find_defects(cache)) {
      add_to_neighbour_counts(cache, site, get_charge_info(site, n[site]).count_increment);
    }
  }

  static int count_unpaired(const Cache& cache) {
    int sum = 0;
    for (std::size_t site = 0; site < cache.partner_mask.size(); ++site) {
      sum += is_unpaired(cache.neighbour_counts[site], cache.partner_mask[site]);
    }
    return sum;
  }

  // Changes the occupation of `site` from n to n + occupation_change, which is 1 or -1.
  void update_cache(Cache& cache, int site, int n, int occupation_change) const {
    const int operation = occupation_change > 0 ? kCreation : kAnnihilation;
    cache.partner_mask[site] = get_charge_info(site, n).next_partner_mask[operation];
    add_to_neighbour_counts(cache, site, get_charge_info(site, n).count_change[operation]);
  }

  // Returns ΔQ for any hop. Modifies `cache` temporarily, and restores it.
  int compute_change(Cache& cache, const Occupation* n, Hop hop) const {
    if (hop.from == Hop::kNoSite) return compute_single_site_change(cache, n, hop.to, kCreation);
    int sum = compute_single_site_change(cache, n, hop.from, kAnnihilation);
    if (hop.to == Hop::kNoSite) return sum;
    update_cache(cache, hop.from, n[hop.from], -1);
    sum += compute_single_site_change(cache, n, hop.to, kCreation);
    cache.partner_mask[hop.from] = get_charge_info(hop.from, n[hop.from]).partner_mask;
    add_to_neighbour_counts(cache, hop.from,
                            -get_charge_info(hop.from, n[hop.from]).count_change[kAnnihilation]);
    return sum;
  }

  // Sets cache.annihilation_change, cache.creation_change and cache.code.
  void prepare_bond_changes(Cache& cache, const Occupation* n) const {
    const int site_count = graph_.site_count;
    for (auto* array : {&cache.annihilation_change, &cache.creation_change, &cache.code}) {
      array->resize(site_count);
    }
    for (int site = 0; site < site_count; ++site) {
      const int neighbour_counts = cache.neighbour_counts[site];
      const int code = get_charge_info(site, n[site]).code +
                       (3 * std::min(neighbour_counts & kHolonMask, 2)) +
                       std::min((neighbour_counts & kDoublonMask) / kDoublonUnit, 2);
      cache.code[site] = code;
      cache.annihilation_change[site] = local_changes_[code][kAnnihilation];
      cache.creation_change[site] = local_changes_[code][kCreation];
    }
    for (const int defect : find_defects(cache)) {
      const int neighbour_counts = cache.neighbour_counts[defect];
      const int partner_mask = cache.partner_mask[defect];
      graph_.for_each_neighbour(defect, [&](int site) {
        const auto& count_change = get_charge_info(site, n[site]).count_change;
        cache.annihilation_change[site] +=
            is_unpaired(neighbour_counts + count_change[kAnnihilation], partner_mask) -
            is_unpaired(neighbour_counts, partner_mask);
        cache.creation_change[site] +=
            is_unpaired(neighbour_counts + count_change[kCreation], partner_mask) -
            is_unpaired(neighbour_counts, partner_mask);
      });
    }
  }

  // After `prepare_bond_changes`, a hop along a regular bond (see `find_irregular_bonds`) has
  //   ΔQ = annihilation_change[from] + creation_change[to]
  //        + get_joint_changes(code[from])[code[to]].
  const std::int16_t* get_joint_changes(int from_code) const {
    return joint_changes_[from_code].data();
  }

  // Returns the bonds of `hop_graph` whose ΔQ requires `compute_change`. A bond is regular if, in
  // this factor's own graph, its two sites are joined by one bond and have no common neighbour.
  std::vector<int> find_irregular_bonds(const HopGraph& hop_graph) const {
    std::vector<int> irregular_bonds;
    for (int bond = 0; bond < hop_graph.get_bond_count(); ++bond) {
      const Hop hop = hop_graph.hops[bond];
      int direct_bond_count = 0;
      bool has_common_neighbour = false;
      graph_.for_each_neighbour(hop.from, [&](int neighbour) {
        if (neighbour == hop.to) ++direct_bond_count;
        graph_.for_each_neighbour(neighbour,
                                  [&](int site) { has_common_neighbour |= site == hop.to; });
      });
      if (direct_bond_count != 1 || has_common_neighbour) irregular_bonds.push_back(bond);
    }
    return irregular_bonds;
  }

 private:
  static constexpr int kHolonUnit = 1, kDoublonUnit = 1 << 14, kSentinelBit = 1 << 29;
  static constexpr int kHolonMask = kDoublonUnit - 1, kDoublonMask = kHolonMask * kDoublonUnit;
  static constexpr int kAnnihilation = 0, kCreation = 1;
  // The code of a site is 9 (charge + 3) + 3 (neighbouring holons) + (neighbouring doublons), with
  // the charge clamped to [-3, 3] and both counts to [0, 2]. The clamping does not affect ΔQ.
  static constexpr int kCodeCount = 7 * 3 * 3;

  // The constants that depend only on a site's charge.
  struct ChargeInfo {
    int count_increment;  // the site's contribution to its neighbours' counts
    int partner_mask;
    // [operation]: the change of `count_increment`, and the partner mask after the operation.
    std::array<int, 2> count_change, next_partner_mask;
    int code;
  };

  static ChargeInfo describe_charge(int charge) {
    const auto get_increment = [](int site_charge) {
      return (site_charge == -1 ? kHolonUnit : 0) + (site_charge == 1 ? kDoublonUnit : 0);
    };
    const auto get_mask = [](int site_charge) {
      if (site_charge == -1) return kDoublonMask;
      return site_charge == 1 ? kHolonMask : kSentinelBit;
    };
    return {get_increment(charge),
            get_mask(charge),
            {get_increment(charge - 1) - get_increment(charge),
             get_increment(charge + 1) - get_increment(charge)},
            {get_mask(charge - 1), get_mask(charge + 1)},
            9 * (std::clamp(charge, -3, 3) + 3)};
  }

  const ChargeInfo& get_charge_info(int site, int n) const {
    return charge_infos_[charge_offsets_[site] + n];
  }

  static int is_unpaired(int neighbour_counts, int partner_mask) {
    return static_cast<int>((neighbour_counts & partner_mask) == 0);
  }

  static int compute_local_change(const ChargeInfo& info, int neighbour_counts, int operation) {
    return is_unpaired(neighbour_counts, info.next_partner_mask[operation]) -
           is_unpaired(neighbour_counts, info.partner_mask);
  }

  int compute_single_site_change(const Cache& cache, const Occupation* n, int site,
                                 int operation) const {
    const ChargeInfo& info = get_charge_info(site, n[site]);
    int sum = compute_local_change(info, cache.neighbour_counts[site], operation);
    graph_.for_each_neighbour(site, [&](int neighbour) {
      const int neighbour_counts = cache.neighbour_counts[neighbour];
      sum += is_unpaired(neighbour_counts + info.count_change[operation],
                         cache.partner_mask[neighbour]) -
             is_unpaired(neighbour_counts, cache.partner_mask[neighbour]);
    });
    return sum;
  }

  void add_to_neighbour_counts(Cache& cache, int site, int count_change) const {
    graph_.for_each_neighbour(
        site, [&](int neighbour) { cache.neighbour_counts[neighbour] += count_change; });
  }

  // Returns the sites that are holons or doublons.
  static const IndexList& find_defects(Cache& cache) {
    const int* partner_mask = cache.partner_mask.data();
    cache.defects.select_indices(static_cast<int>(cache.partner_mask.size()),
                                 [=](int site) { return partner_mask[site] != kSentinelBit; });
    return cache.defects;
  }

  HopGraph graph_;                                              // defines the neighbours of a site
  std::vector<ChargeInfo> charge_infos_;                        // [charge + max_occupation]
  std::vector<int> charge_offsets_;                             // [site]: max_occupation - centre
  std::array<std::array<int, 2>, kCodeCount> local_changes_{};  // [code][operation]: ΔQ_i
  std::array<std::array<std::int16_t, kCodeCount>, kCodeCount> joint_changes_{};
};

}  // namespace bhnqs
