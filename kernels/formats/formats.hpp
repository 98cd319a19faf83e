// The list of storage formats.
#pragma once

#include "formats/format.hpp"

namespace ranvier::kernels {

extern const Format merged_csr_format, csr_format, csc_format, dense_format, conv_format, bit_columns_format,
    slots_format, gemm_format;

inline constexpr std::array all_formats{&merged_csr_format, &csr_format,         &csc_format,   &dense_format,
                                        &conv_format,       &bit_columns_format, &slots_format, &gemm_format};

}  // namespace ranvier::kernels
