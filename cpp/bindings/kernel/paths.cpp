// Bindings of path sampling. Each chain is independent and runs on one thread.
#include <pybind11/stl.h>

#include <ranges>

#include "bindings/kernel/kernel.hpp"
#include "paths/path_chain.hpp"

namespace bhnqs {
namespace {

constexpr int kEventColumnCount = 4;  // line, time, partner and change
constexpr int kSweepsPerSymmetry = 8;

// The columns of a chain's row of scalars. All but the first three are sums over the sweeps.
enum ScalarColumn : std::uint8_t {
  kRemovalSectorRate,
  kAdditionSectorRate,
  kRatioCount,
  kSweepStepCount,
  kHopStepCount,
  kEnergy,
  kWindowKinkRate,
  kSquaredDisplacements,  // [lag][axis]
};

// `occupations` [line] are those at time 0. `events` [event][column] is sorted by line and time.
WorldLines read_world_lines(const FockSpace& space, const InputArray<Occupation>& occupations,
                            const InputArray<Tick>& events) {
  const std::int64_t line_count = check_configurations(space, occupations) * space.site_count;
  WorldLines lines{
      .site_count = space.site_count,
      .lines = std::vector<WorldLine>(occupations.data(), occupations.data() + line_count),
      .is_swapped = std::vector<std::uint8_t>(space.site_count)};
  const std::int64_t event_count = check_columns("events", events, kEventColumnCount);
  for (std::int64_t k = 0; k < event_count; ++k) {
    const Tick* row = events.data() + (k * kEventColumnCount);
    const auto [index, time, partner, change] = std::array{row[0], row[1], row[2], row[3]};
    check_argument(0 <= index && index < line_count && 0 <= partner && partner < space.site_count,
                   "events[", k, "] has an invalid line ", index, " or partner ", partner);
    WorldLine& line = lines.lines[index];
    line.occupation += static_cast<int>(change);
    check_argument(-line.get_next(kBackward).position < time && time < kEndTick &&
                       0 <= line.occupation && line.occupation <= space.max_occupation,
                   "events[", k, "] has an invalid time ", time, " or change ", change);
    line.add_passed(kForward, {.position = time,
                               .partner = static_cast<int>(partner),
                               .change = static_cast<int>(change)});
  }
  return lines;
}

py::tuple write_world_lines(WorldLines& lines) {
  lines.rewind_cursors();
  OutputArray<Occupation> occupations({lines.get_replica_count(), lines.site_count});
  std::vector<Tick> rows;
  for (Tick index = 0; WorldLine& line : lines.lines) {
    occupations.mutable_data()[index] = static_cast<Occupation>(line.occupation);
    for (const Event& event : std::views::reverse(line.get_later_events().subspan(1))) {
      rows.insert(rows.end(), {index, event.position, event.partner, event.change});
    }
    ++index;
  }
  const py::ssize_t row_count = std::ssize(rows) / kEventColumnCount;
  return py::make_tuple(
      occupations, OutputArray<Tick>({row_count, py::ssize_t{kEventColumnCount}}, rows.data()));
}

template <class T>
std::span<const T> get_span(const InputArray<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// The chains of one call, with the arguments that all kinds of sweep share.
class PathSampler {
 public:
  // `paths` holds a pair of arrays per chain; see `read_world_lines`. `settings` has the fields of
  // SweepSettings and of SectorWeights, and the path's `length`.
  PathSampler(Wavefunction<float>& psi, const Operator& hamiltonian, const py::list& paths,
              OutputArray<std::uint64_t> random_states, const py::dict& settings)
      : psi_(psi),
        model_(hamiltonian, settings["length"].cast<double>()),
        random_states_(std::move(random_states)),
        permutations_(convert_to_vector<int>(settings["permutations"])),
        settings_{.worm_count = settings["worm_count"].cast<int>(),
                  .range = read_ticks(settings, "worm_range"),
                  .short_worm_count = settings["short_worm_count"].cast<int>(),
                  .short_range = read_ticks(settings, "short_worm_range"),
                  .hop_round_count = settings["hop_round_count"].cast<int>(),
                  .permutations = permutations_},
        sector_weights_{.rates = settings["sector_rates"].cast<std::array<double, 2>>(),
                        .tuning_step = settings["tuning_step"].cast<double>()} {
    check_sign_free_hamiltonian(hamiltonian, psi.space);
    for (const py::handle path : paths) {
      const auto [occupations, events] =
          path.cast<std::pair<InputArray<Occupation>, InputArray<Tick>>>();
      lines_.push_back(read_world_lines(psi.space, occupations, events));
    }
    check_size("random_states", random_states_,
               get_chain_count() * RandomGenerator::kStateWordCount);
  }

  py::list get_paths() {
    py::list paths;
    for (WorldLines& lines : lines_) paths.append(write_world_lines(lines));
    return paths;
  }

  // Fills scalars[chain][ScalarColumn] and snapshots[chain][sweep][slice][site], and adds to
  // one_body[chain][pair orbit]. Returns the fields of HopSamples for each chain.
  py::list measure_paths(OutputArray<double> scalars, OutputArray<Occupation> snapshots,
                         OutputArray<double> one_body, const InputArray<int>& pair_orbit,
                         const InputArray<double>& displacements, const InputArray<int>& hop_tree,
                         int thread_count) {
    const auto axis_count = static_cast<int>(displacements.shape(1));
    const std::int64_t site_count = model_.get_site_count();
    check_size("displacements", displacements,
               std::int64_t{model_.hamiltonian.hop_graph.get_bond_count()} / 2 * axis_count);
    check_size("scalars", scalars,
               get_chain_count() * (kSquaredDisplacements + (kWindingLagCount * axis_count)));
    check_argument(snapshots.ndim() == 4, "snapshots must have 4 dimensions");
    const std::int64_t sweep_count = snapshots.shape(1);
    const auto slice_count = static_cast<int>(snapshots.shape(2));
    check_size("snapshots", snapshots, get_chain_count() * sweep_count * slice_count * site_count);
    std::vector<HopNode> tree;
    for (std::int64_t k = 0, count = check_columns("hop_tree", hop_tree, 5); k < count; ++k) {
      const int* row = hop_tree.data(k);
      tree.emplace_back(row[0], row[1], row[2], row[3], row[4]);
    }
    std::vector<HopSamples> samples(lines_.size());
    run_chains(scalars, thread_count, [&](std::int64_t index, WormContext& context) {
      WorldLines& lines = lines_[index];
      double* row = get_row(scalars, index);
      PathChain chain(context, lines, settings_);
      PathMeasurement measurement(model_, lines, displacements.data(), axis_count);
      HopProductSampler hop_sampler(context, tree, samples[index]);
      const auto take_step_count = [&] {
        return static_cast<double>(std::exchange(context.step_count, 0));
      };
      for (std::int64_t sweep = 0; sweep < sweep_count; ++sweep) {
        if (context.executor.is_cancelled()) return;
        if (context.random.draw_index(kSweepsPerSymmetry) == 0) chain.try_symmetry();
        chain.sweep_path(get_span(pair_orbit), get_row(one_body, index));
        row[kSweepStepCount] += take_step_count();
        chain.sample_hop_products(hop_sampler);
        row[kHopStepCount] += take_step_count();
        lines.rewind_cursors();
        row[kWindowKinkRate] += measurement.compute_kink_rate(kWindowStart);
        row[kEnergy] += measurement.average_diagonal_energy() - measurement.compute_kink_rate(0);
        measurement.add_squared_displacements(context.random, row + kSquaredDisplacements);
        measurement.write_snapshots(slice_count,
                                    get_row(snapshots, index) + (sweep * slice_count * site_count));
      }
    });
    py::list output;
    for (const auto& [nodes, weights, occupations] : samples) {
      const py::ssize_t count = std::ssize(nodes);
      output.append(py::make_tuple(
          OutputArray<int>(count, nodes.data()), OutputArray<double>(count, weights.data()),
          OutputArray<Occupation>({count, site_count}, occupations.data())));
    }
    return output;
  }

  // Fills scalars[chain] up to kSweepStepCount. The other arrays are those of SwapLadder, by chain.
  void measure_swaps(OutputArray<double> scalars, OutputArray<int> states,
                     OutputArray<double> counts, const InputArray<int>& sites,
                     const InputArray<double>& log_weights, int sweep_count, int thread_count) {
    check_size("scalars", scalars, get_chain_count() * (kSweepStepCount + 1));
    check_size("states", states, 2 * get_chain_count());
    check_size("counts", counts, get_chain_count() * log_weights.size() * SwapLadder::kColumnCount);
    for (std::int64_t index = 0; index < get_chain_count(); ++index) {
      for (const int site : get_span(sites).first(*get_row(states, index))) {
        lines_[index].is_swapped[site] = 1;
      }
    }
    run_chains(scalars, thread_count, [&](std::int64_t index, WormContext& context) {
      PathChain chain(context, lines_[index], settings_);
      SwapLadder ladder(lines_[index], context.ends, get_span(sites), log_weights.data(),
                        get_row(states, index));
      for (int sweep = 0; sweep < sweep_count && !context.executor.is_cancelled(); ++sweep) {
        if (ladder.get_level() == 0) chain.try_symmetry();
        chain.sweep_ladder(ladder, get_row(counts, index));
      }
      get_row(scalars, index)[kSweepStepCount] = static_cast<double>(context.step_count);
    });
  }

 private:
  Tick read_ticks(const py::dict& settings, const char* key) const {
    const auto time = settings[key].cast<double>();
    check_argument(0 < time && time <= model_.length / 4, key,
                   " must be positive and at most a quarter of length, got ", time);
    return std::max(Tick{2}, static_cast<Tick>(time / model_.get_tick_duration()));
  }

  std::int64_t get_chain_count() const { return std::ssize(lines_); }

  template <class Body>
  void run_chains(OutputArray<double>& scalars, int thread_count, const Body& body) {
    run_without_gil(thread_count, [&](ParallelExecutor& executor) {
      executor.for_each(get_chain_count(), 1, [&](std::int64_t index, int /*thread*/) {
        [[maybe_unused]] const DenormalFlushGuard flush_guard;
        RandomGenerator random(get_row(random_states_, index));
        PathEnds ends(psi_, lines_[index]);
        WormContext context{.model = model_,
                            .ends = ends,
                            .random = random,
                            .executor = executor,
                            .sector_weights = sector_weights_};
        body(index, context);
        double* row = get_row(scalars, index);
        std::ranges::copy(context.sector_weights.rates, row + kRemovalSectorRate);
        row[kRatioCount] = static_cast<double>(ends.ratio_count);
      });
    });
  }

  Wavefunction<float>& psi_;
  PathModel model_;
  OutputArray<std::uint64_t> random_states_;
  std::vector<int> permutations_;
  SweepSettings settings_;
  SectorWeights sector_weights_;
  std::vector<WorldLines> lines_;  // [chain]
};

}  // namespace

void bind_paths(py::module_& module) {
  module.attr("END_TICK") = kEndTick;
  py::class_<PathSampler>(module, "PathSampler", py::module_local())
      .def(py::init<Wavefunction<float>&, const Operator&, const py::list&,
                    OutputArray<std::uint64_t>, const py::dict&>(),
           "psi"_a, "hamiltonian"_a, "paths"_a, "random_states"_a.noconvert(), "settings"_a,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("get_paths", &PathSampler::get_paths)
      .def("measure_paths", &PathSampler::measure_paths, "scalars"_a.noconvert(),
           "snapshots"_a.noconvert(), "one_body"_a.noconvert(), "pair_orbit"_a, "displacements"_a,
           "hop_tree"_a, "thread_count"_a)
      .def("measure_swaps", &PathSampler::measure_swaps, "scalars"_a.noconvert(),
           "states"_a.noconvert(), "counts"_a.noconvert(), "sites"_a, "log_weights"_a,
           "sweep_count"_a, "thread_count"_a);
}

}  // namespace bhnqs
