// Rows that do not learn, and are sparse or have several delays. A synapse is the place of its sum, and its
// weight unless all have the same.
#include "targets/interpreter/vector/formats/formats.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

template <class Place>
class FixedRows final : public Synapses {
 public:
  FixedRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words,
            FixedWeights fixed)
      : Synapses(context, connection, words),
        order_(image_, connection),
        places_(image_.stored_synapses(connection)),
        fixed_(std::move(fixed)) {
    if (!fixed_.constant) weights_ = OwnedPlane(fixed_.bits, fixed_.zero_bits, places_.size());
    order_.for_each_synapse(image_, connection, [&](uint32_t, uint32_t target, uint32_t at) {
      places_[at] = static_cast<Place>(target);
    });
  }

  void prefetch(const Flagged& spikes) const override {
    Lookahead ahead{spikes.list};
    for (int i = 0; i < pieces_ahead; ++i) prefetch_piece(ahead);
  }

  void deliver(const Flagged& spikes, const Sums& to) override {
    if (fixed_.constant) {
      return add_rows(spikes, to, [weight = core::I64{*fixed_.constant}](uint32_t, core::I64 payload) {
        return weight * payload;
      });
    }
    weights_.with_codes([&, shift = weights_.shift](const auto* codes) {
      add_rows(spikes, to, [=](std::size_t at, core::I64 payload) { return codes[at] * (payload << shift); });
    });
  }

  void unpack(const RowPart& part) override {
    if (fixed_.constant && !has_delays_) return;
    const core::Packing packing(connection_.synapse_bits);
    const core::Field delays = image_.delay_field(connection_);
    core::Slot slot = part.slot;
    for (uint32_t at = order_.start_of(part), end = at + part.count; at < end; ++at, packing.advance(slot)) {
      if (!fixed_.constant) weights_.set(at, fixed_.at(words_, slot));
      if (!has_delays_) continue;
      const uint32_t wait = core::read_field(delays, words_, slot) - shortest_;
      places_[at] = static_cast<Place>(places_[at] % target_count_ + wait * target_count_);
    }
  }

 private:
  // Rows come from far away in memory. Each piece that is added prefetches one that lies so far ahead.
  static constexpr uint32_t piece = 32;
  static constexpr int pieces_ahead = 12;

  struct Lookahead {
    std::span<const uint32_t> sources;  // whose rows it has not begun
    std::size_t next = 0, end = 0;
  };

  [[gnu::always_inline]] void prefetch_piece(Lookahead& ahead) const {
    if (ahead.next >= ahead.end) {
      if (ahead.sources.empty()) return;
      ahead = {ahead.sources.subspan(1), order_.start_of(ahead.sources[0]) / piece * piece,
               order_.start_of(ahead.sources[0] + 1)};
    }
    for (std::size_t i = 0; i < piece; i += 64 / sizeof(Place))
      __builtin_prefetch(places_.data() + ahead.next + i, 0, 0);
    if (!fixed_.constant) prefetch_run(weights_.codes, weights_.bytes(), ahead.next, ahead.next + piece);
    ahead.next += piece;
  }

  template <class Term>
  void add_rows(const Flagged& spikes, const Sums& to, Term term) const {
    Lookahead ahead{spikes.list};
    for (int i = 0; i < pieces_ahead; ++i) prefetch_piece(ahead);
    with_adder(to, has_delays_, [&](auto add) {
      const Place* const places = places_.data();
      for (const uint32_t source : spikes.list) {
        const core::I64 payload = payload_of(spikes, source);
        std::size_t at = order_.start_of(source);
        const std::size_t end = order_.start_of(source + 1);
        for (; at + piece <= end; at += piece) {
          prefetch_piece(ahead);
#pragma GCC unroll 8
          for (std::size_t i = at; i < at + piece; ++i) add(places[i], term(i, payload));
        }
        prefetch_piece(ahead), prefetch_piece(ahead);
        for (; at < end; ++at) add(places[at], term(at, payload));
      }
    });
  }

  SourceOrder order_;
  PaddedVector<Place> places_;  // the target, plus all targets for each step of delay past the shortest
  OwnedPlane weights_;
  FixedWeights fixed_;
};

}  // namespace

std::unique_ptr<Synapses> make_fixed_rows(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words, const FixedWeights& weights) {
  if (context.image.delays(connection).count() * context.image.groups[connection.target].size <= 1 << 16)
    return std::make_unique<FixedRows<std::uint16_t>>(context, connection, words, weights);
  return std::make_unique<FixedRows<uint32_t>>(context, connection, words, weights);
}

}  // namespace ranvier::kernels
