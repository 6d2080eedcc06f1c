#include "gate/publish/base64.hpp"

#include <sodium.h>

namespace kernel_gate {
namespace {

int variant_of(Base64 kind) {
  return kind == Base64::usual ? sodium_base64_VARIANT_ORIGINAL : sodium_base64_VARIANT_URLSAFE_NO_PADDING;
}

}  // namespace

std::string to_base64(std::string_view bytes, Base64 kind) {
  std::string text(sodium_base64_encoded_len(bytes.size(), variant_of(kind)), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), variant_of(kind));
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text, Base64 kind) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), "\r\n", &size, nullptr, variant_of(kind)) != 0)
    return std::nullopt;
  return bytes.substr(0, size);
}

}  // namespace kernel_gate
