// The first rows of a tile of the dense format, which a block keeps in its shared memory during a launch.
#pragma once

#include "formats/dense/device/dense_rows.hpp"

namespace ranvier::device {

// The planes lie one after another, each as [strip][source][target in the strip] with `Pitch` sources.
template <int Sources, int Strip, int Pitch, int Lanes>
struct KeptRows {
  static constexpr int rows = Pitch < Sources ? Pitch : Sources;
  static constexpr int least_steps = 32;  // a shorter launch would not win back the two copies

  char* cache;
  int first_target;
  bool is_on;

  __forceinline__ KeptRows(const auto& w, const Tile tile, int* cache)
      : cache(reinterpret_cast<char*>(cache)),
        first_target(tile.first),
        is_on(w.launch.steps >= least_steps) {}

  __forceinline__ bool has(unsigned source) const { return is_on && (rows == Sources || source < rows); }

  __forceinline__ unsigned place(unsigned source, unsigned target) const {
    const unsigned lane = target - first_target;
    return (lane / Strip * Pitch + source) * Strip + lane % Strip;
  }

  // Where the plane starts that has a source's row. The earlier planes have so many bytes of a synapse.
  template <class Code>
  __forceinline__ Code* plane(int source, Code* stored, int earlier_bytes) const {
    return has(source) ? kept_plane<Code>(earlier_bytes) : stored;
  }

  // Calls body(source) down a column. The two loops each know their memory, so their loads overlap.
  template <class Body>
  __forceinline__ void each_source(Body body) const {
    if constexpr (rows != Sources) {
      device::each_source<Sources - rows>(nullptr, 0, [&](int later) RANVIER_BODY {
        __builtin_assume(!has(rows + later));
        body(rows + later);
      });
    }
    device::each_source<rows>(nullptr, 0, [&](int source) RANVIER_BODY {
      __builtin_assume(has(source));
      body(source);
    });
  }

  // Copies a plane's rows into shared memory, or back. Its strips lie `StripRows` sources apart.
  template <int StripRows, class Code>
  __forceinline__ void move(Code* stored, int earlier_bytes, bool inward) const {
    constexpr unsigned strip_runs = rows * Strip / longest_run;
    Code* const kept = kept_plane<Code>(earlier_bytes);
#pragma unroll 8
    for (unsigned run = thread(); is_on && run < Lanes / Strip * strip_runs; run += block_threads) {
      const unsigned strip = run / strip_runs, first = run % strip_runs * longest_run;
      Run<Code>* const near = run_at(kept, strip * Pitch * Strip + first);
      Run<Code>* const far = run_at(stored, U64{first_target / Strip + strip} * StripRows * Strip + first);
      *(inward ? near : far) = *(inward ? far : near);
    }
  }

 private:
  template <class Code>
  __forceinline__ Code* kept_plane(int earlier_bytes) const {
    return reinterpret_cast<Code*>(cache + earlier_bytes * Pitch * Lanes);
  }
};

}  // namespace ranvier::device
