// Checks that packed values inflate to exactly their tensor's size, without keeping them.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/graph.hpp>

namespace fxbench::detail {

inline std::vector<unsigned char> from_base64(std::string_view text) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::vector<unsigned char> bytes;
  std::size_t bits = 0;
  std::size_t count = 0;
  std::size_t padding = 0;
  for (const char letter : text) {
    if (letter == '\n' || letter == '\r') continue;
    if (letter == '=') {
      ++padding;
      continue;
    }
    const std::size_t digit = digits.find(letter);
    if (digit == std::string_view::npos || padding > 0) throw InputError("are not base64");
    bits = (bits << 6U) | digit;
    if (++count % 4 != 1) bytes.push_back(static_cast<unsigned char>(bits >> (6 * count % 8)));
  }
  if (padding > 2 || (count + padding) % 4 != 0) throw InputError("are not base64");
  return bytes;
}

/// Up to the first 256 KiB of what `packed` inflates to.
inline std::vector<unsigned char> inflated_start(const std::vector<unsigned char>& packed) {
  std::vector<unsigned char> bytes(std::size_t{1} << 18U);
  uLongf size = bytes.size();
  ::uncompress(bytes.data(), &size, packed.data(), packed.size());
  bytes.resize(size);
  return bytes;
}

/// Stops at the first block past `expected`, so a small tensor cannot hide a long wait.
inline void require_inflated_size(std::vector<unsigned char> packed, std::uint64_t expected) {
  const std::string size = " the tensor's " + std::to_string(expected) + " bytes";
  constexpr std::uint64_t best_ratio = 1032;  // Of the deflate format.
  if (expected / best_ratio > packed.size()) throw InputError("fall short of" + size);

  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  stream.next_in = packed.data();
  stream.avail_in = static_cast<uInt>(packed.size());
  std::vector<unsigned char> block(std::size_t{1} << 16U);
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = block.data();
    stream.avail_out = static_cast<uInt>(block.size());
    status = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > expected) throw InputError("inflate past" + size);
    if (status == Z_BUF_ERROR) throw InputError("are cut short");
    if (status != Z_OK && status != Z_STREAM_END) throw InputError("are not valid zlib data");
  }
  if (stream.total_out < expected) throw InputError("fall short of" + size);
}

inline void check_packed(const TensorInput& tensor) {
  const std::vector<Keyword>& given = tensor.values.parameters;
  const auto data = std::find_if(given.begin(), given.end(), [](const Keyword& keyword) {
    return keyword.name == "data" && keyword.value.kind == Argument::Kind::string;
  });
  if (data == given.end()) throw InputError("have no \"data\" string");
  auto bytes = static_cast<std::uint64_t>(tensor.element_bytes);
  for (std::size_t i = 0; i < tensor.size.size(); ++i) {
    // A broadcast dimension is stored once.
    const std::int64_t size = std::min(tensor.size[i], tensor.stride[i] == 0 ? 1 : tensor.size[i]);
    if (__builtin_mul_overflow(bytes, size, &bytes)) throw InputError("fall short of the tensor");
  }
  require_inflated_size(from_base64(data->value.text), bytes);
}

/// Takes a graph that has passed `validate`, which runs too often to do this itself.
inline void check_packed_values(const Graph& graph) {
  if (graph.other_sizes) check_packed_values({.inputs = graph.other_sizes->inputs});
  if (graph.sizes) {
    for (const SeenSize& size : graph.sizes->seen) {
      if (size.arguments) check_packed_values({.inputs = size.arguments->inputs});
    }
  }
  for (const Input& input : graph.inputs) {
    try {
      if (input.tensor && input.tensor->values.rule == Values::Rule::packed) {
        check_packed(*input.tensor);
      }
    } catch (const InputError& error) {
      throw InputError("input " + python_string(input.name) + ": its packed values " +
                       error.what());
    }
  }
}

}  // namespace fxbench::detail
