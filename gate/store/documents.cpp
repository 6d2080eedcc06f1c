#include "gate/store/documents.hpp"

#include <zlib.h>

namespace kernel_gate::store {

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
                text.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::string read_inflated(sql::Rows& row) {
  auto size = static_cast<uLongf>(row.whole());
  const std::string packed = row.text();
  std::string text(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &size, reinterpret_cast<const Bytef*>(packed.data()),
                 packed.size()) != Z_OK)
    throw StoreError(StoreError::Kind::other, "a stored result is damaged");
  return text;
}

}  // namespace kernel_gate::store
