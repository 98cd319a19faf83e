// Holds one rank's shard of an open device, and answers the leader's requests. Rank 0 has a server too.
#pragma once

#include <optional>

#include "mpi/stepper.hpp"
#include "support/packed.hpp"

namespace ranvier::mpi {

// Raise this when a request changes, so that ranks of different builds refuse each other.
constexpr uint64_t request_version = 3;

// A request is its device's number, its kind, and the arguments that rank_server.cpp reads. The kinds up to
// `run` go to every rank.
enum class RequestKind : std::uint8_t {
  quit,
  open,
  close,
  load,
  wire,
  seek,
  run,
  read,
  write_variable,
  write_ranges,
  find_rows
};

// A further kind of ranvier_piece: a connection's words as they were wired, before any learning or write.
constexpr uint32_t wired_piece = 2;

class RankServer {
 public:
  RankServer(Links& links, const ranvier_wirer& wirer) : links_(links), wirer_(wirer) {}

  // An answer is a ranvier_status, the cause of any failure, the warnings, and what was asked for. A rank
  // that fails only because another did gives no cause.
  std::string answer(RequestKind ask, Unpacker request) noexcept;

  // For the leader, on rank 0. It sets `whole` and `progress`, and reads the rest.
  const core::ImageView* whole = nullptr;  // for RequestKind::load
  std::function<void(const std::string& activity, double fraction)> progress = [](const std::string&,
                                                                                  double) {};
  core::ImageView tables;
  std::optional<Partition> partition;

 private:
  void carry_out(RequestKind ask, Unpacker& request, BytePacker& out);
  void open(Unpacker& request);
  void keep_tables(std::vector<uint64_t> bytes);
  void load(Unpacker& request, BytePacker& out);
  void wire(Unpacker& request, BytePacker& out);
  void build_shard(const RowProducer& source, RowCounts counts, const std::function<void()>& when_scattered,
                   BytePacker& out);
  void run(Unpacker& request, BytePacker& out);
  void read(Unpacker& request, BytePacker& out) const;
  void find_rows(Unpacker& request, BytePacker& out) const;

  Links& links_;
  const ranvier_wirer& wirer_;
  ErrorSink errors_;
  std::vector<uint64_t> table_bytes_;
  std::unique_ptr<ShardImage> shard_;
  std::optional<Emulator> emulator_;  // declared after the shard, since it reads the shard until it is closed
};

}  // namespace ranvier::mpi
