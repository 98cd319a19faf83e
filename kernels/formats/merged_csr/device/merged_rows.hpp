// The merged CSR matrix, as device code sees it. matrix.hpp describes the format.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

// What the compiler must know of the matrix.
struct MergedShape {
  bool is_pushed;  // by the spike's sender; if not, each worker pulls its own part of the row
  bool is_worker_major;
  bool has_weights;  // if not, all of a source's synapses have its factor
  bool has_carries;
  bool has_payloads;
  bool is_ring_far;        // too large for a GPU's cache
  bool has_one_delay;      // only a CPU makes use of that
  bool has_small_weights;  // below small_term
  int team;                // threads that share a part of a row
  int depth;               // entries that each of them has in flight
  int sure_depth;          // of those, the ones that every row has. If not 0, one round takes any row
};

// The spikes with ids below `end_id`, which no earlier factor covers, have this factor.
struct Factor {
  int end_id;
  int value;
};

template <class Entry, MergedShape Shape>
struct MergedRows {
  const unsigned* row_ptr;
  const Entry* entries;
  int* sums;    // the start of the ring
  int sources;  // it has rows for the spikes with lower ids
  int place_bits;
  unsigned least_place;     // what the shortest delay adds to every place
  unsigned carry_distance;  // from each sum to its carries
  Factor factors[4];
  U64* surplus = nullptr;  // [block][spike]: those to push that a block's own list has no room for
  U64 surplus_room = 0;

  [[nodiscard]] U64* surplus_of(const auto& w) const { return surplus + w.id * surplus_room; }

  [[nodiscard]] int factor_of(int id) const {
    return id < factors[0].end_id   ? factors[0].value
           : id < factors[1].end_id ? factors[1].value
           : id < factors[2].end_id ? factors[2].value
                                    : factors[3].value;
  }

  // Where the slot starts from which a queued spike's entries count.
  [[nodiscard]] unsigned first_slot_of(const auto& w, int word) const {
    return w.next_ring_slot_of(word) + least_place;
  }

  // The sum that an entry adds to, counted from the start of the ring.
  template <class W>
  [[nodiscard]] auto place_of(Entry entry, unsigned first_slot, unsigned ring_words) const {
    const auto place =
        static_cast<unsigned>(Shape.has_weights ? entry & ((U64{1} << place_bits) - 1) : entry);
    // As a minimum, this is one instruction of a GPU. A test and a subtraction would hold up a row's loads.
    const auto wrap = [=](unsigned ahead) {
      const unsigned wrapped = ahead - ring_words;
      return ahead < wrapped ? ahead : wrapped;
    };
    if constexpr (W::ring_slots == 1) {
      return place;
    } else if constexpr (Shape.has_one_delay) {
      return U64{wrap(first_slot)} + place;  // a compiler takes the slot out of the row's loop
    } else {
      return wrap(first_slot + place);
    }
  }

  [[nodiscard]] int amount_of(Entry entry, int factor) const {
    if (!Shape.has_weights) return factor;
    if (sizeof entry == 8) return mul(static_cast<int>(static_cast<I64>(entry) >> place_bits), factor);
    return mul((sizeof entry == 2 ? static_cast<short>(entry) : static_cast<int>(entry)) >> place_bits,
               factor);
  }

  // The same, and tells the compiler what that spares accumulate_exactly.
  [[nodiscard]] RANVIER_BODY int exact_amount_of(Entry entry, int factor) const {
    const int amount = amount_of(entry, factor);
    if (Shape.has_small_weights && (amount < -small_term || amount >= small_term)) __builtin_unreachable();
    return amount;
  }

  // Adds an entry's weight, times the payload of a spike whose source has that factor.
  template <bool MayCarry = Shape.has_carries>
  RANVIER_BODY void add_entry(const auto& w, int* sum, Entry entry, int factor, int payload) const {
    if constexpr (MayCarry && !Shape.has_payloads) {
      accumulate_exactly(w, 0, sum, sum + carry_distance, exact_amount_of(entry, factor), 1);
    } else if constexpr (MayCarry) {
      accumulate_exactly(w, 0, sum, sum + carry_distance, exact_product(0, amount_of(entry, factor), payload),
                         1);
    } else {
      accumulate(0, sum, amount_of(entry, Shape.has_payloads ? mul(factor, payload) : factor));
    }
  }
};

}  // namespace ranvier::device
