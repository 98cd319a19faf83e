#include "mpi/member.hpp"

#include <malloc.h>

#include <utility>

#include "core/segment_view.hpp"
#include "mpi/whole_image.hpp"
#include "support/guard.hpp"

namespace ranvier::mpi {

std::string Member::answer(Ask ask, Unpacker request) noexcept {
  BytePacker found;
  voice_.failure.clear();
  bool is_overruled = false;
  const int32_t status = guarded(voice_.listener, [&] {
    try {
      carry_out(ask, request, found);
    } catch (const JointFailure& failure) {
      is_overruled = true;
      if (failure.cause) std::rethrow_exception(failure.cause);
      throw DeviceError("");
    }
  });
  const bool others_wait =
      (ask == Ask::load || ask == Ask::wire || ask == Ask::run) && links_.world.size() > 1;
  if (status != RANVIER_OK && others_wait && !is_overruled) links_.world.abort(voice_.failure.c_str());
  BytePacker out;
  out.number(status);
  out.array(voice_.failure);
  out.number(voice_.warnings.size());
  for (const std::string& warning : std::exchange(voice_.warnings, {})) out.array(warning);
  return std::move(found.bytes.insert(0, out.bytes));
}

void Member::carry_out(Ask ask, Unpacker& request, BytePacker& out) {
  switch (ask) {
    case Ask::open: return open(request);
    case Ask::load: return load(request, out);
    case Ask::wire: return wire(request, out);
    case Ask::run: return run(request, out);
    case Ask::read: return read(request, out);
    case Ask::axons: return list_axons(request, out);
    case Ask::seek:
      if (!share_->portions.empty()) emulator_->call(&ranvier_driver::seek, request.number());
      return;
    case Ask::write_variable: {
      const uint32_t variable = share_->variables[request.number()];
      return emulator_->call(&ranvier_driver::write_variable, variable, request.array<int32_t>().data());
    }
    case Ask::write_words: {
      const uint32_t connection = share_->connections[request.number()];
      return emulator_->call(&ranvier_driver::write_synmem, connection, request.array<uint64_t>().data());
    }
    default: return;
  }
}

void Member::open(Unpacker& request) {
  if (const uint64_t version = request.number(); version != request_version)
    throw DeviceError(fmt::format("its driver takes requests of version {}, and rank 0 sends version {}",
                                  request_version, version));
  const std::string scheme = request.text();
  emulator_.emplace(scheme, static_cast<uint32_t>(request.number()), links_.world.rank_on_host(), voice_);
}

void Member::keep_tables(std::vector<uint64_t> bytes) {
  division.reset();
  table_bytes_ = std::move(bytes);
  core::locate_sections(std::as_bytes(std::span(table_bytes_)), tables);
}

void Member::load(Unpacker& request, BytePacker& out) {
  keep_tables(request.array<uint64_t>());
  const auto read = [&](uint32_t connection, core::Range rows, bool, const VisitRow& visit) {
    read_rows(*whole, connection, rows, visit);
  };
  const RowSource source{1, read, progress};
  take_share(source, weigh_rows(links_.world, tables, source), [] {}, out);
}

void Member::wire(Unpacker& request, BytePacker& out) {
  const World& world = links_.world;
  std::unique_ptr<ranvier_wiring, void (*)(ranvier_wiring*)> wiring(nullptr, wirer_.close);
  const void* first = nullptr;
  uint64_t bytes = 0;
  const auto keep_given_tables = [&] {
    keep_tables({static_cast<const uint64_t*>(first), static_cast<const uint64_t*>(first) + bytes / 8});
  };
  world.agree([&] {
    const std::string recipe = request.text();
    ranvier_wiring* opened = nullptr;
    voice_.check(wirer_.open(recipe.data(), recipe.size(), &voice_.listener, &opened, &first, &bytes));
    wiring.reset(opened);
    keep_given_tables();
  });
  std::array<uint64_t, 1> first_hash{world.rank() == 0 ? tables.map_hash : 0};
  world.add_up(first_hash);
  world.agree([&] {
    if (first_hash[0] != tables.map_hash)
      refuse("its plugins or arrays make another network than those of rank 0");
  });

  const auto read = [&](uint32_t connection, core::Range rows, bool with_fields, const VisitRow& visit) {
    std::pair<const VisitRow&, std::exception_ptr> reader(visit, nullptr);
    voice_.check(wirer_.rows(wiring.get(), connection, rows.first, rows.count, with_fields ? 1 : 0, &reader,
                             [](void* context, const ranvier_wired_row* row) {
                               auto& [receive, failure] = *static_cast<decltype(reader)*>(context);
                               try {
                                 if (!failure) receive(*row);
                               } catch (...) {
                                 failure = std::current_exception();
                               }
                             }));
    if (reader.second) std::rethrow_exception(reader.second);
  };
  const RowSource source{world.size(), read, progress};
  Weighing weighing = weigh_rows(world, tables, source);
  world.agree([&] {
    voice_.check(wirer_.link(wiring.get(), weighing.fan_ins.data(), &first, &bytes));
    keep_given_tables();
  });
  take_share(source, std::move(weighing), [&] { wiring.reset(); }, out);
}

// Answers with the share's hash, and its totals for each connection.
void Member::take_share(const RowSource& source, Weighing weighing, const std::function<void()>& when_dealt,
                        BytePacker& out) {
  const World& world = links_.world;
  const std::vector<uint64_t>& synapses = weighing.synapses;
  division.emplace(tables, std::exchange(weighing.loads, {}), world.size());
  std::vector<Kept> kept;
  std::vector<core::Segment> totals(synapses.size());
  for (uint32_t i = 0; i < synapses.size(); ++i)
    totals[i] = kept.emplace_back(deal_rows(world, tables, source, *division, i, synapses[i])).segment;
  when_dealt();
  std::vector<uint64_t> dealt(totals.size());
  std::ranges::transform(totals, dealt.begin(), &core::Segment::synapses);
  if (!dealt.empty()) world.add_up(dealt);
  world.agree([&] {
    for (uint32_t i = 0; i < dealt.size(); ++i) {
      if (tables.connections[i].addressing == RANVIER_INDEXED_ROWS && dealt[i] != synapses[i])
        refuse("connection {}: its rows change from one request to the next",
               quote(tables.name(tables.connections[i].name)));
    }
    auto share = std::make_unique<Share>(tables, *division, world.rank(), kept);
    malloc_trim(0);  // or the blocks would stay beside the engine's copy of them
    share_.swap(share);
    if (share_->portions.empty()) return;
    emulator_->call(&ranvier_shards::load, share_->bytes.data(), 8 * share_->bytes.size(),
                    share_->portions.data(), static_cast<uint32_t>(share_->portions.size()));
  });
  out.number(share_->image.map_hash);
  out.array(totals);
}

// Answers with its nanoseconds, its overflow, the tapped spikes, and the records of each tap.
void Member::run(Unpacker& request, BytePacker& out) {
  const uint64_t steps_done = request.number();
  const auto steps = static_cast<uint32_t>(request.number());
  const auto taps = request.array<ranvier_tap>();
  auto feeds = request.array<ranvier_feed>();
  std::vector<std::vector<int32_t>> rows;
  rows.reserve(feeds.size());
  for (ranvier_feed& feed : feeds) feed.values = rows.emplace_back(request.array<int32_t>()).data();
  Stepper stepper(tables, *division, *share_, *emulator_, links_, {steps_done, steps, feeds, taps});
  out.number(static_cast<uint64_t>(stepper.run() * 1e9));
  out.array(std::span(&stepper.overflow, 1));
  out.array(stepper.fired);
  for (const std::vector<int32_t>& records : stepper.records) out.array(records);
}

// Answers with an array for each piece. Words are counted from the first of this rank's segment.
void Member::read(Unpacker& request, BytePacker& out) const {
  for (ranvier_piece piece : request.array<ranvier_piece>()) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      out.array(read_variable(*emulator_, *share_, share_->variables[piece.index]));
      continue;
    }
    piece.index = share_->connections[piece.index];
    if (piece.kind == wired_piece) {
      out.array(
          share_->image.words(share_->image.connections[piece.index]).subspan(piece.first, piece.count));
      continue;
    }
    std::vector<uint64_t> words(piece.count);
    uint64_t step = 0;
    emulator_->call(&ranvier_driver::read, &piece, 1U, words.data(), &step);
    out.array(words);
  }
}

void Member::list_axons(Unpacker& request, BytePacker& out) const {
  const core::Connection& connection = share_->image.connections[share_->connections[request.number()]];
  const core::SegmentView view(share_->image, connection, share_->image.segments[connection.segments.first]);
  std::vector<core::Axon> axons;
  for (const core::Range sources : request.array<core::Range>()) {
    for (uint32_t i = view.first_row_from(sources.first);
         i < view.row_count() && sources.contains(view.row(i).source); ++i)
      axons.push_back(view.row(i));
  }
  out.array(axons);
}

}  // namespace ranvier::mpi
