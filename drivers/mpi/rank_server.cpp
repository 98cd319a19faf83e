#include "mpi/rank_server.hpp"

#include <malloc.h>

#include <utility>

#include "core/row_search.hpp"
#include "mpi/whole_image.hpp"
#include "support/guard.hpp"

namespace ranvier::mpi {

std::string RankServer::answer(RequestKind ask, Unpacker request) noexcept {
  BytePacker found;
  errors_.failure.clear();
  bool is_joint_failure = false;
  const int32_t status = guarded(errors_.listener, [&] {
    try {
      carry_out(ask, request, found);
    } catch (const JointFailure& failure) {
      is_joint_failure = true;
      if (failure.cause) std::rethrow_exception(failure.cause);
      throw DeviceError("");
    }
  });
  const bool others_wait =
      (ask == RequestKind::load || ask == RequestKind::wire || ask == RequestKind::run) &&
      links_.world.size() > 1;
  if (status != RANVIER_OK && others_wait && !is_joint_failure) links_.world.abort(errors_.failure.c_str());
  BytePacker out;
  out.number(status);
  out.array(errors_.failure);
  out.number(errors_.warnings.size());
  for (const std::string& warning : std::exchange(errors_.warnings, {})) out.array(warning);
  return std::move(found.bytes.insert(0, out.bytes));
}

void RankServer::carry_out(RequestKind ask, Unpacker& request, BytePacker& out) {
  switch (ask) {
    case RequestKind::open: return open(request);
    case RequestKind::load: return load(request, out);
    case RequestKind::wire: return wire(request, out);
    case RequestKind::run: return run(request, out);
    case RequestKind::read: return read(request, out);
    case RequestKind::find_rows: return find_rows(request, out);
    case RequestKind::seek:
      if (!shard_->ranges.empty()) emulator_->call(&ranvier_driver::seek, request.number());
      return;
    case RequestKind::write_variable: {
      const uint32_t variable = shard_->variables[request.number()];
      return emulator_->call(&ranvier_driver::write_variable, variable, request.array<int32_t>().data());
    }
    case RequestKind::write_ranges: {
      const uint32_t connection = shard_->connections[request.number()];
      const auto ranges = request.array<ranvier_word_range>();
      return emulator_->call(&ranvier_partial_writes::write_ranges, connection, ranges.data(),
                             static_cast<uint32_t>(ranges.size()), request.array<uint64_t>().data());
    }
    default: return;
  }
}

void RankServer::open(Unpacker& request) {
  if (const uint64_t version = request.number(); version != request_version)
    throw DeviceError(fmt::format("its driver takes requests of version {}, and rank 0 sends version {}",
                                  request_version, version));
  const std::string scheme = request.text();
  emulator_.emplace(scheme, static_cast<uint32_t>(request.number()), links_.world.rank_on_host(), errors_);
}

void RankServer::keep_tables(std::vector<uint64_t> bytes) {
  partition.reset();
  table_bytes_ = std::move(bytes);
  core::locate_sections(std::as_bytes(std::span(table_bytes_)), tables);
}

void RankServer::load(Unpacker& request, BytePacker& out) {
  keep_tables(request.array<uint64_t>());
  const auto read = [&](uint32_t connection, core::Range rows, bool, const VisitRow& visit) {
    read_rows(*whole, connection, rows, visit);
  };
  const RowProducer source{1, read, progress};
  build_shard(source, count_rows(links_.world, tables, source), [] {}, out);
}

void RankServer::wire(Unpacker& request, BytePacker& out) {
  const World& world = links_.world;
  std::unique_ptr<ranvier_wiring, void (*)(ranvier_wiring*)> wiring(nullptr, wirer_.close);
  const void* first = nullptr;
  uint64_t bytes = 0;
  const auto keep_given_tables = [&] {
    keep_tables({static_cast<const uint64_t*>(first), static_cast<const uint64_t*>(first) + bytes / 8});
  };
  world.run_jointly([&] {
    const std::string recipe = request.text();
    ranvier_wiring* opened = nullptr;
    errors_.check(wirer_.open(recipe.data(), recipe.size(), &errors_.listener, &opened, &first, &bytes));
    wiring.reset(opened);
    keep_given_tables();
  });
  std::array<uint64_t, 1> first_hash{world.rank() == 0 ? tables.map_hash : 0};
  world.all_reduce_sum(first_hash);
  world.run_jointly([&] {
    if (first_hash[0] != tables.map_hash)
      refuse("its plugins or arrays make another network than those of rank 0");
  });

  const auto read = [&](uint32_t connection, core::Range rows, bool with_fields, const VisitRow& visit) {
    std::pair<const VisitRow&, std::exception_ptr> reader(visit, nullptr);
    errors_.check(wirer_.rows(wiring.get(), connection, rows.first, rows.count, with_fields ? 1 : 0, &reader,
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
  const RowProducer source{world.size(), read, progress};
  RowCounts counts = count_rows(world, tables, source);
  world.run_jointly([&] {
    errors_.check(wirer_.link(wiring.get(), counts.fan_ins.data(), &first, &bytes));
    keep_given_tables();
  });
  build_shard(source, std::move(counts), [&] { wiring.reset(); }, out);
}

// Answers with the shard's hash, and its segment's totals for each connection.
void RankServer::build_shard(const RowProducer& source, RowCounts counts,
                             const std::function<void()>& when_scattered, BytePacker& out) {
  const World& world = links_.world;
  const std::vector<uint64_t>& synapses = counts.synapses;
  partition.emplace(tables, std::exchange(counts.loads, {}), world.size());
  std::vector<LocalRows> local_rows;
  std::vector<core::Segment> totals(synapses.size());
  for (uint32_t i = 0; i < synapses.size(); ++i)
    totals[i] =
        local_rows.emplace_back(scatter_rows(world, tables, source, *partition, i, synapses[i])).segment;
  when_scattered();
  std::vector<uint64_t> received(totals.size());
  std::ranges::transform(totals, received.begin(), &core::Segment::synapses);
  if (!received.empty()) world.all_reduce_sum(received);
  world.run_jointly([&] {
    for (uint32_t i = 0; i < received.size(); ++i) {
      if (tables.connections[i].addressing == RANVIER_INDEXED_ROWS && received[i] != synapses[i])
        refuse("connection {}: its rows change from one request to the next",
               quote(tables.name(tables.connections[i].name)));
    }
    auto shard = std::make_unique<ShardImage>(tables, *partition, world.rank(), local_rows);
    malloc_trim(0);  // returns the freed blocks of rows to the system before the engine makes its own copy
    shard_.swap(shard);
    if (shard_->ranges.empty()) return;
    emulator_->call(&ranvier_shards::load, shard_->bytes.data(), 8 * shard_->bytes.size(),
                    shard_->ranges.data(), static_cast<uint32_t>(shard_->ranges.size()));
  });
  out.number(shard_->image.map_hash);
  out.array(totals);
}

// Answers with its nanoseconds, its overflow, the tapped spikes, and the records of each tap.
void RankServer::run(Unpacker& request, BytePacker& out) {
  const uint64_t steps_done = request.number();
  const auto steps = static_cast<uint32_t>(request.number());
  const auto taps = request.array<ranvier_tap>();
  auto feeds = request.array<ranvier_feed>();
  std::vector<std::vector<int32_t>> rows;
  rows.reserve(feeds.size());
  for (ranvier_feed& feed : feeds) feed.values = rows.emplace_back(request.array<int32_t>()).data();
  Stepper stepper(tables, *partition, *shard_, *emulator_, links_, {steps_done, steps, feeds, taps});
  out.number(static_cast<uint64_t>(stepper.run() * 1e9));
  out.array(std::span(&stepper.overflow, 1));
  out.array(stepper.fired);
  for (const std::vector<int32_t>& records : stepper.records) out.array(records);
}

// Answers with an array for each piece. Words are counted from the first of this rank's segment.
void RankServer::read(Unpacker& request, BytePacker& out) const {
  const auto pieces = request.array<ranvier_piece>();
  // The emulator gets all the SynMem pieces in one call, so that a GPU needs one transfer.
  std::vector<ranvier_piece> live;
  uint64_t total = 0;
  for (const ranvier_piece& piece : pieces) {
    if (piece.kind != RANVIER_SYNMEM_PIECE) continue;
    live.push_back({piece.kind, shard_->connections[piece.index], piece.first, piece.count});
    total += piece.count;
  }
  std::vector<uint64_t> words(total);
  if (uint64_t step = 0; !live.empty())
    emulator_->call(&ranvier_driver::read, live.data(), static_cast<uint32_t>(live.size()), words.data(),
                    &step);
  const uint64_t* next = words.data();
  for (const ranvier_piece& piece : pieces) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      out.array(read_variable(*emulator_, *shard_, shard_->variables[piece.index]));
    } else if (piece.kind == wired_piece) {
      const core::Connection& connection = shard_->image.connections[shard_->connections[piece.index]];
      out.array(shard_->image.words(connection).subspan(piece.first, piece.count));
    } else {
      out.array(std::span(std::exchange(next, next + piece.count), piece.count));
    }
  }
}

// The submatrices' targets are counted from this rank's first.
void RankServer::find_rows(Unpacker& request, BytePacker& out) const {
  const core::ImageView& image = shard_->image;
  const core::Connection& connection = image.connections[shard_->connections[request.number()]];
  std::vector<core::Axon> axons;
  for (const core::Submatrix& part : request.array<core::Submatrix>()) {
    core::find_rows(image, connection, image.segments[connection.segments.first], part,
                    [&](const core::Axon& row) {
                      axons.push_back(row);
                      return true;
                    });
  }
  out.array(axons);
}

}  // namespace ranvier::mpi
