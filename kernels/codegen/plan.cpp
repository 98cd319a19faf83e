#include "codegen/plan.hpp"

#include <algorithm>
#include <utility>

#include "codegen/folding.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using core::slice;
using device::Tiling;
using std::uint32_t;
using std::uint64_t;

bool loads_source_variable(const ShardView& image, core::Range code) {
  return std::ranges::any_of(slice(image.code, code), [&](const core::Instruction& instruction) {
    return is_load(instruction) && image.variables[instruction.imm].side == RANVIER_SOURCES;
  });
}

// Who touches a home during a launch, from the fewest to the most.
enum class Users : std::uint8_t { host, own_thread, own_worker, all_workers };

class Planner {
 public:
  Planner(const ShardView& image, const Hardware& hardware, Plan& plan)
      : image_(image), hardware_(hardware), plan_(plan) {}

  void run() {
    divide();
    for (uint32_t i = 0; i < image_.groups.size(); ++i) add_homes(image_.groups[i].variables, none, i);
    for (const core::Connection& c : image_.connections) add_homes(c.variables, c.source, c.target);
    for (uint32_t i = 0; i < image_.connections.size(); ++i) add_connection(i);
    for (uint32_t i = 0; i < image_.groups.size(); ++i) add_group(i);
    add_mail();
    constexpr std::size_t most_separate_stages = 40;
    plan_.shares_code = image_.groups.size() + image_.passes.size() +
                            std::ranges::count(plan_.connections, true, &RowsPlan::delivers) >
                        most_separate_stages;
    if (hardware_.is_gpu && !plan_.shares_code) choose_held();
    add_checks();
    if (!hardware_.is_gpu) plan_.folds = find_folds(image_, plan_.fabric, plan_.safe_regions);
    choose_residents();
    place_homes();
    place_fabric();
  }

 private:
  // Running a small, self-contained source on every worker costs less than sending its spikes round.
  [[nodiscard]] std::vector<bool> choose_copied() const {
    std::vector<bool> is_copied(image_.groups.size());
    for (uint32_t i = 0; i < image_.connections.size(); ++i) {
      if (image_.stored_synapses(image_.connections[i]) != 0) is_copied[image_.connections[i].source] = true;
    }
    for (const core::Connection& connection : image_.connections) is_copied[connection.target] = false;
    uint32_t room = 6144;
    for (uint32_t i = 0; i < is_copied.size(); ++i) {
      const uint64_t lanes = round_up(image_.groups[i].size, 256);
      is_copied[i] = is_copied[i] && hardware_.workers > 1 && !plan_.fabric.has_rows(i) &&
                     !image_.is_late(i) && lanes <= room;
      if (is_copied[i]) room -= lanes;
    }
    return is_copied;
  }

  // A larger one can be copied run by run, if it has one connection and that keeps to runs.
  [[nodiscard]] bool can_follow(uint32_t index) const {
    const core::Connection& connection = image_.connections[index];
    const auto touches = [&](const core::Connection& other) {
      return other.source == connection.source || other.target == connection.source;
    };
    const auto has_collectives = [](const core::Phase& phase) { return phase.collectives.count != 0; };
    const bool is_in_last_leg =
        !image_.has_update_leg() && image_.portion(connection.target).kind != RANVIER_SPLIT_RANGE;
    return hardware_.is_gpu && is_in_last_leg && columns_[index] && columns_[index]->blocks > 1 &&
           std::ranges::count_if(image_.connections, touches) == 1 &&
           connection.source != connection.target &&
           std::ranges::none_of(slice(image_.phases, image_.groups[connection.source].phases),
                                has_collectives);
  }

  // Tiles should not cut across runs that keep to themselves.
  [[nodiscard]] std::vector<uint32_t> choose_grains() const {
    std::vector<uint32_t> grains(image_.groups.size(), 32);
    for (uint32_t i = 0; i < columns_.size(); ++i) {
      if (!columns_[i] || columns_[i]->blocks == 1) continue;
      if (const uint32_t run = columns_[i]->targets / columns_[i]->blocks; run % 32 == 0)
        grains[image_.connections[i].target] = run;
    }
    return grains;
  }

  std::vector<Tiling> choose_tilings() {
    std::vector<bool> is_copied = choose_copied();
    std::vector<uint32_t> followed;  // connections
    for (uint32_t i = 0; i < columns_.size(); ++i) {
      if (!can_follow(i) || is_copied[image_.connections[i].source]) continue;
      followed.push_back(i);
      is_copied[image_.connections[i].source] = true;
    }
    for (;;) {
      std::vector<Tiling> tilings = tile_groups(image_, hardware_, is_copied, choose_grains());
      const auto misfit = std::ranges::find_if(followed, [&](uint32_t i) {
        const core::Connection& connection = image_.connections[i];
        const Tiling& target = tilings[connection.target];
        const auto [sources, sharers] = columns_[i]->gpu_span(target);
        Tiling& source = tilings[connection.source];
        source = {source.size, static_cast<int>(sources), target.first_worker, target.tiles,
                  0,           static_cast<int>(sharers)};
        return sources == 0 || sources % 32 != 0 || sources > device::most_held_lanes ||
               source.tile >= source.size;
      });
      if (misfit == followed.end()) {
        for (const uint32_t i : followed)
          follows_[image_.connections[i].source] = image_.connections[i].target;
        return tilings;
      }
      is_copied[image_.connections[*misfit].source] = false;
      followed.erase(misfit);
    }
  }

  void divide() {
    for (uint32_t i = 0; i < image_.connections.size(); ++i)
      columns_.push_back(plan_.fabric.holds(i) ? std::nullopt : column_shape(image_, image_.connections[i]));
    std::vector<Tiling> tilings = choose_tilings();
    std::vector<uint32_t>& starts = plan_.role_starts;
    for (const Tiling& tiling : tilings) {
      plan_.workers = std::max<uint32_t>(plan_.workers, tiling.first_worker + tiling.tiles);
      if (hardware_.is_gpu) starts.push_back(tiling.first_worker);
    }
    std::ranges::sort(starts);
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    // Each warp repeats a step's fixed costs, so a block has only as many as its lanes and its mail can use.
    if (plan_.workers <= 64 && std::ranges::all_of(tilings, [](const Tiling& t) { return t.tile <= 4096; }))
      plan_.block_threads /= 2;
    plan_.fabric.lay_out(image_, hardware_, plan_.workers, tilings);

    // Copies take a block's threads from the first, and a worker's own groups from the last.
    int copied_lanes = 0;
    std::vector<int> own_lanes(plan_.workers);
    for (uint32_t i = 0; i < tilings.size(); ++i) {
      const Tiling& tiling = tilings[i];
      GroupPlan& group = plan_.groups.emplace_back();
      group.tiling = tiling;
      group.group = static_cast<int>(i);
      const int rest = tiling.tile % plan_.block_threads;
      int& before = tiling.is_copied() ? copied_lanes : own_lanes[tiling.first_worker];
      if (tiling.is_copied() || tiling.tile >= plan_.block_threads) {
        group.rotation = tiling.is_copied() ? before : 0;
      } else {
        group.rotation = plan_.block_threads - (before + rest) % plan_.block_threads;
      }
      if (tiling.is_copied() || tiling.tile < plan_.block_threads) before += rest;
      group.is_graded = image_.groups[i].graded != 0;
      group.has_rows = plan_.fabric.has_rows(i);
      group.is_mailed = group.has_rows && !plan_.fabric.layout.is_pushed && !image_.is_late(i);
      group.is_local = (tiling.is_copied() || plan_.workers == 1) && !image_.is_late(i);
      group.role =
          std::ranges::upper_bound(starts, static_cast<uint32_t>(tiling.first_worker)) - starts.begin() - 1;
      if (follows_.contains(i)) group.follows = follows_.at(i);
      if (tiling.is_copied() && group.follows == none) group.role = none;
    }
  }

  uint64_t allocate(uint64_t bytes) { return std::exchange(plan_.bytes, plan_.bytes + round_up(bytes, 128)); }

  uint32_t add_home(uint32_t group, uint32_t width, Users users) {
    HomePlan& home = plan_.homes.emplace_back();
    home.tiling = group == none ? Tiling{.size = 1, .tile = 1, .tiles = 1} : plan_.groups[group].tiling;
    home.width = static_cast<int>(width);
    home.resident = -1;
    home.group = group;
    users_.push_back(group == none ? Users::all_workers : users);
    return static_cast<uint32_t>(plan_.homes.size() - 1);
  }

  void add_homes(core::Range variables, uint32_t source, uint32_t target) {
    for (const core::Variable& variable : slice(image_.variables, variables)) {
      const Users users = variable.role == core::role_spikes     ? Users::host
                          : variable.role == RANVIER_ACCUMULATOR ? Users::own_worker
                                                                 : Users::own_thread;
      add_home(std::array{none, source, target}[variable.side], variable.width, users);
    }
  }

  void use(uint32_t home, Users users) {
    if (home != none) users_[home] = std::max(users_[home], users);
  }

  void use_loaded(core::Range code, bool at_synapses, bool shares_sources) {
    for (const core::Instruction& instruction : slice(image_.code, code)) {
      if (!is_load(instruction)) continue;
      const core::Variable& variable = image_.variables[instruction.imm];
      if (at_synapses || variable.role == core::role_spikes) use(instruction.imm, Users::own_worker);
      if (at_synapses && shares_sources && variable.side == RANVIER_SOURCES)
        use(instruction.imm, Users::all_workers);
    }
  }

  void add_connection(uint32_t index) {
    const core::Connection& connection = image_.connections[index];
    RowsPlan& rows = plan_.connections.emplace_back();
    const auto passes = slice(image_.passes, connection.passes);
    rows.delivers = !plan_.fabric.holds(index) && image_.stored_synapses(connection) != 0;
    rows.delivery_reads_sources = rows.delivers && loads_source_variable(image_, connection.weight);
    rows.shares_sources =
        (rows.delivery_reads_sources ||
         std::ranges::any_of(passes, [&](const core::Pass& pass) { return reads_sources(image_, pass); })) &&
        !plan_.groups[connection.source].is_local;
    use_loaded(connection.weight, true, rows.shares_sources);
    use_loaded(connection.finish, false, false);
    for (const core::Pass& pass : passes) {
      use_loaded(pass.code, pass.hook == RANVIER_SYNAPSE_PASS, rows.shares_sources);
      use(pass.source_flag, rows.shares_sources ? Users::all_workers : Users::own_worker);
      use(pass.target_flag, Users::own_worker);
    }
    if (!rows.delivers) return;

    GroupPlan& source = plan_.groups[connection.source];
    if (source.is_local) use(image_.groups[connection.source].spikes(), Users::own_worker);
    source.is_mailed = source.is_mailed || (!source.is_local && !image_.is_late(connection.source));
    if (connection.finish.count != 0) {
      rows.sums = add_home(connection.target, image_.delays(connection).count(), Users::own_worker);
    }
    add_planes(connection, columns_[index], rows);
  }

  [[nodiscard]] bool visits_columns(const core::Connection& connection) const {
    return std::ranges::any_of(slice(image_.passes, connection.passes),
                               [](const core::Pass& pass) { return pass.target_flag != none; });
  }

  [[nodiscard]] uint32_t strip_for(const core::Connection& connection) const {
    if (visits_columns(connection)) return hardware_.is_gpu ? 8 : 16;
    return connection.passes.count == 0 && image_.groups[connection.target].size >= 256 ? 64 : 32;
  }

  void add_planes(const core::Connection& connection, const std::optional<ColumnShape>& shape,
                  RowsPlan& rows) {
    const auto add_plane = [&](uint64_t count, uint32_t bits) {
      const uint32_t bytes = bits == 0 ? 0 : bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
      return Plane{allocate(count * bytes), bytes};
    };
    const Tiling& tiling = plan_.groups[connection.target].tiling;
    const uint64_t sources = image_.groups[connection.source].size;
    if (connection.addressing == RANVIER_SHARED_KERNEL) {
      rows.synapses = image_.segments[connection.segments.first].synapses;
    } else if (connection.addressing == RANVIER_DENSE_ROWS) {
      rows.strip = strip_for(connection);
      // Strips a power of two apart would put a whole row into one set of a cache.
      rows.strip_rows = sources + (sources % 64 == 0 ? 8 : 0);
      rows.synapses =
          rows.strip_rows * round_up(static_cast<uint64_t>(tiling.tiles) * tiling.tile, rows.strip);
    } else if (const Span span = shape && hardware_.is_gpu ? shape->gpu_span(tiling) : Span{};
               span.sources != 0) {
      const uint32_t pitch = round_up(shape->longest, 8), words = round_up(span.sources, 128) / 32;
      rows.synapses = uint64_t{pitch} * tiling.size;
      rows.by_span = {.span = span,
                      .pitch = pitch,
                      .places = allocate(rows.synapses * 2),
                      .is_fresh = allocate(uint64_t{4} * tiling.tiles),
                      .bits = add_home(connection.target, words, Users::own_worker),
                      .heard = add_home(connection.target, (words - 1) / tiling.tile + 1, Users::own_worker)};
    } else if (const uint32_t words = shape && !hardware_.is_gpu ? shape->cpu_words() : 0; words != 0) {
      rows.synapses = image_.stored_synapses(connection);
      const uint64_t targets = tiling.size, pitch = round_up(sources / 64 + 1 + words, 16);
      rows.by_target = {.words = words,
                        .starts = allocate((targets + 1) * 4),
                        .first_words = allocate(targets * 4),
                        .places = allocate(rows.synapses * 2),
                        .bits = allocate(targets * words * 8),
                        .heard = allocate(plan_.workers * pitch * 8),
                        .is_fresh = allocate(uint64_t{4} * tiling.tiles),
                        .heard_pitch = pitch};
    } else {
      rows.synapses = image_.stored_synapses(connection);
      rows.pieces = add_plane(sources * tiling.tiles + 1, 32);
      rows.targets = add_plane(rows.synapses, tiling.tile <= 65536 ? 16 : 32);
      if (visits_columns(connection)) {
        rows.column_starts = add_plane(tiling.size + 1, 32);
        rows.columns = add_plane(rows.synapses, 64);
      }
    }
    for (const core::Field& field : slice(image_.fields, connection.fields)) {
      rows.fields.push_back(add_plane(rows.synapses, field.width));
    }
  }

  void add_group(uint32_t index) {
    constexpr uint32_t most_posted_keys = 4096;  // a block holds them all in registers
    if (image_.is_late(index)) return;
    const core::Group& record = image_.groups[index];
    GroupPlan& group = plan_.groups[index];
    for (const core::Phase& phase : slice(image_.phases, record.phases)) {
      use_loaded(phase.code, false, false);
      for (uint32_t i = phase.collectives.first; i < phase.collectives.end(); ++i) {
        const core::Collective& collective = image_.collectives[i];
        Users readers = Users::own_worker;
        if (!is_local(collective, group.tiling)) {
          if (collective.block == record.size && (collective.mask == none || collective.k == 1)) {
            plan_.boards[i] = uint64_t{2} * group.tiling.tiles * device::line_words * 8;
          } else if (hardware_.is_gpu && collective.block <= most_posted_keys &&
                     (collective.block == record.size || collective.block % group.tiling.tile == 0)) {
            plan_.lane_boards[i] = uint64_t{2} * group.tiling.tiles * group.tiling.tile * 8;
          } else {
            readers = Users::all_workers;
          }
        }
        use(collective.key, readers);
        use(collective.mask, readers);
        use(collective.result, Users::own_worker);
      }
    }
    if (group.is_graded) use(record.spikes(), Users::own_worker);
    group.is_stored = users_[record.spikes()] != Users::host;
    if (group.has_rows && hardware_.is_gpu) group.bounds = add_home(index, 2, Users::own_worker);
  }

  void add_mail() {
    std::vector<uint32_t> lanes(plan_.workers);
    for (const GroupPlan& group : plan_.groups) {
      if (!group.is_mailed) continue;
      for (int i = 0; i < group.tiling.tiles; ++i) lanes[group.tiling.first_worker + i] += group.tiling.tile;
      plan_.has_payloads = plan_.has_payloads || group.is_graded;
    }
    if (const uint32_t most = std::ranges::max(lanes); most != 0) {
      plan_.mailbox_words = round_up(most + 1, device::line_words) * (plan_.has_payloads ? 2 : 1);
    }
    plan_.barrier_offset = allocate(sizeof(unsigned) * device::barrier_words);
    plan_.mail_offset = allocate(uint64_t{2} * plan_.workers * plan_.mailbox_words * 8);
    for (auto& [collective, board] : plan_.boards) board = allocate(board);
    for (auto& [collective, board] : plan_.lane_boards) board = allocate(board);
    plan_.tagged_bytes = plan_.bytes - plan_.mail_offset;
  }

  void add_checks() {
    plan_.overflow_offset = allocate(uint64_t{8} * image_.check_count());
    for (uint32_t i = 0; i < image_.groups.size(); ++i) {
      const std::optional<SafeRegion> region = find_safe_region(image_, image_.groups[i]);
      if (!region) continue;
      plan_.safe_steps =
          plan_.safe_regions.empty() ? region->steps : std::min(plan_.safe_steps, region->steps);
      plan_.safe_regions[i] = *region;
    }
  }

  // Returns the first of the registers that keep so many words for each lane of a group, or -1.
  int hold(uint32_t group, int words) {
    const int budget = 32768 / plan_.block_threads;  // half of a block's registers
    const GroupPlan& owner = plan_.groups[group];
    const auto roles = owner.role == none ? std::span(held_) : std::span(held_).subspan(owner.role, 1);
    const int first = std::ranges::max(roles);
    const int end = first + words * ((owner.tiling.tile + plan_.block_threads - 1) / plan_.block_threads);
    if (owner.tiling.tile > device::most_held_lanes || end > budget) return -1;
    std::ranges::fill(roles, end);
    return first;
  }

  void hold_draws(uint32_t group, uint64_t stream, core::Range code) {
    for (uint32_t i = code.first; i < code.end(); ++i) {
      if (image_.code[i].op != RANVIER_OP_RANDOM) continue;
      if (const int first = hold(group, 4); first >= 0) plan_.held_draws[{group, stream, i}] = first;
    }
  }

  void choose_held() {
    held_.resize(plan_.role_starts.size());
    for (std::size_t i = 0; i < plan_.homes.size(); ++i) {
      HomePlan& home = plan_.homes[i];
      if (users_[i] == Users::own_thread && home.width == 1) home.held = hold(home.group, 1);
    }
    for (uint32_t i = 0; i < image_.groups.size(); ++i) {
      for (const core::Phase& phase : slice(image_.phases, image_.groups[i].phases))
        hold_draws(i, image_.groups[i].stream, phase.code);
    }
    for (const core::Connection& connection : image_.connections) {
      for (const core::Pass& pass : slice(image_.passes, connection.passes)) {
        if (pass.hook == RANVIER_SYNAPSE_PASS || pass.period != 1 || pass.repeat != 1 || pass.gate != none)
          continue;
        hold_draws(pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target,
                   connection.stream, pass.code);
      }
    }
    plan_.held_words = std::max(1, std::ranges::max(held_));
  }

  // What spikes add to comes first, because atomic adds gain most from the worker's own memory.
  void choose_residents() {
    const device::Fabric& ring = plan_.fabric.layout;
    std::vector<uint64_t> used(plan_.workers, ring.is_resident ? ring.slots * ring.slot_pitch : 0);
    for (const bool wants_sums : {true, false}) {
      for (uint32_t i = 0; i < plan_.homes.size(); ++i) {
        HomePlan& home = plan_.homes[i];
        const bool is_sum = i >= image_.variables.size() || image_.variables[i].role == RANVIER_ACCUMULATOR;
        const bool is_private = users_[i] == Users::own_thread || users_[i] == Users::own_worker;
        if (!is_private || is_sum != wants_sums || home.held >= 0 || plan_.fabric.places.contains(i))
          continue;
        const auto owners = std::span(used).subspan(home.tiling.first_worker, home.tiling.tiles);
        const uint64_t start = std::ranges::max(owners);
        const uint64_t end = start + static_cast<uint64_t>(home.width) * home.tiling.tile;
        if (end > hardware_.resident_words) continue;
        home.resident = static_cast<int>(start);
        std::ranges::fill(owners, end);
      }
    }
    plan_.resident_words = std::ranges::max(used);
    plan_.resident_offset = allocate(uint64_t{plan_.workers} * plan_.resident_words * 4) / 4;
  }

  void place_homes() {
    device::Fabric& ring = plan_.fabric.layout;
    const uint64_t slots = plan_.folds.empty() ? ring.slots : 2;
    if (!ring.is_resident) ring.sums = allocate(slots * ring.slot_pitch * 4) / 4;
    for (uint32_t i = 0; i < plan_.homes.size(); ++i) {
      HomePlan& home = plan_.homes[i];
      const uint64_t first_worker = home.tiling.first_worker;
      home.element_pitch = home.tile_pitch = home.tiling.tile;
      if (const auto place = plan_.fabric.places.find(i); place != plan_.fabric.places.end()) {
        home.width = static_cast<int>(ring.slots);
        home.element_pitch = ring.slot_pitch;
        home.tile_pitch = ring.worker_pitch;
        home.offset = ring.sums + first_worker * ring.worker_pitch + place->second;
        if (ring.is_resident) home.resident = static_cast<int>(place->second);
      } else if (home.resident < 0) {
        home.element_pitch *= home.tiling.tiles;
        home.offset = allocate(home.width * home.element_pitch * 4) / 4;
      }
      if (home.resident < 0) continue;
      home.tile_pitch = plan_.resident_words;
      home.offset = plan_.resident_offset + first_worker * plan_.resident_words + home.resident;
    }
    for (const auto& [accumulator, variable] : plan_.folds) {
      plan_.homes[variable] = plan_.homes[accumulator];
      plan_.homes[variable].offset += ring.slot_pitch;
    }
  }

  void place_fabric() {
    FabricPlan& fabric = plan_.fabric;
    fabric.layout.pieces =
        allocate((static_cast<uint64_t>(fabric.layout.sources) * fabric.row_pieces + 1) * 4);
    fabric.layout.entries = allocate(fabric.entries * fabric.entry_bytes + 16);  // prefetches round up
  }

  const ShardView& image_;
  const Hardware& hardware_;
  Plan& plan_;
  std::vector<std::optional<ColumnShape>> columns_;  // by connection
  std::map<uint32_t, uint32_t> follows_;
  std::vector<Users> users_;
  std::vector<int> held_;  // registers in use, by role
};

}  // namespace

Plan::Plan(const ShardView& image, const Hardware& hardware) : is_gpu(hardware.is_gpu), fabric(image) {
  Planner(image, hardware, *this).run();
}

bool reads_sources(const ShardView& image, const core::Pass& pass) {
  return pass.hook == RANVIER_SYNAPSE_PASS &&
         (pass.source_flag != none || loads_source_variable(image, pass.code));
}

}  // namespace ranvier::kernels
