// Questions about 32 bytes at once, answered as a mask with one bit for each byte.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace fxbench::trace::detail {

static_assert(std::endian::native == std::endian::little,
              "the trace reader needs a little-endian processor");

inline constexpr std::size_t block_size = 32;

/// Eight bytes to a word, for any processor.
class PortableBlock {
 public:
  explicit PortableBlock(const char* bytes) { std::memcpy(words_.data(), bytes, block_size); }

  [[nodiscard]] std::uint32_t equal(char c) const {
    return gather([&](std::size_t i) { return below(words_[i] ^ repeated(c), 1); });
  }
  [[nodiscard]] std::uint32_t equal(const PortableBlock& other) const {
    return gather([&](std::size_t i) { return below(words_[i] ^ other.words_[i], 1); });
  }
  [[nodiscard]] std::uint32_t digits() const {
    return gather([&](std::size_t i) { return below(words_[i] ^ repeated('0'), 10); });
  }

 private:
  static std::uint64_t repeated(int c) {
    return 0x0101010101010101U * static_cast<std::uint8_t>(c);
  }

  /// Sets the top bit of each byte that is less than `bound`.
  static std::uint64_t below(std::uint64_t word, int bound) {
    return ~(((word & repeated(0x7F)) + repeated(0x80 - bound)) | word) & repeated(0x80);
  }

  template <class TopBits>
  static std::uint32_t gather(const TopBits& top_bits) {
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < 4; ++i) mask |= (top_bits(i) * 0x0002040810204081U >> 56U) << 8 * i;
    return static_cast<std::uint32_t>(mask);
  }

  std::array<std::uint64_t, 4> words_{};
};

#if defined(__SSE2__)

// NOLINTBEGIN(portability-simd-intrinsics): PortableBlock stands in elsewhere.
class Block {
 public:
  explicit Block(const char* bytes) : low_(load(bytes)), high_(load(bytes + 16)) {}

  [[nodiscard]] std::uint32_t equal(char c) const {
    const __m128i all = _mm_set1_epi8(c);
    return gather(_mm_cmpeq_epi8(low_, all), _mm_cmpeq_epi8(high_, all));
  }
  [[nodiscard]] std::uint32_t equal(const Block& other) const {
    return gather(_mm_cmpeq_epi8(low_, other.low_), _mm_cmpeq_epi8(high_, other.high_));
  }
  [[nodiscard]] std::uint32_t digits() const { return gather(digits(low_), digits(high_)); }

 private:
  static __m128i load(const char* bytes) {
    __m128i half;
    std::memcpy(&half, bytes, sizeof half);
    return half;
  }
  static __m128i digits(__m128i half) {
    return _mm_and_si128(_mm_cmpgt_epi8(half, _mm_set1_epi8('0' - 1)),
                         _mm_cmplt_epi8(half, _mm_set1_epi8('9' + 1)));
  }
  static std::uint32_t gather(__m128i low, __m128i high) {
    return static_cast<std::uint32_t>(_mm_movemask_epi8(low)) |
           static_cast<std::uint32_t>(_mm_movemask_epi8(high)) << 16U;
  }

  __m128i low_;
  __m128i high_;
};
// NOLINTEND(portability-simd-intrinsics)

#else
using Block = PortableBlock;
#endif

}  // namespace fxbench::trace::detail
