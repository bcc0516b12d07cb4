// The formats are those of the Linux Standard Base (Exception Frames) and DWARF 5, section 6.4.
#include "shim/elf/eh_frame.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "shim/arch/unwind_rule.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr std::uint8_t kUnsigned4 = 0x03;
constexpr std::uint8_t kPcRelativeSigned4 = 0x1b;
constexpr std::uint8_t kDataRelativeSigned4 = 0x3b;

// Outside its bounds it reads zeros, and is then no longer ok.
class Reader {
 public:
  Reader(Address position, Span bounds) : position_(position), bounds_(bounds) {}

  bool ok() const { return ok_; }
  Reader at(Address position) const { return {position, bounds_}; }
  Address position() const { return position_; }
  void skip(std::size_t bytes) { position_ += bytes; }

  template <typename T>
  T fixed() {
    T value{};
    ok_ = ok_ && position_ >= bounds_.start && position_ < bounds_.end &&
          sizeof value <= bounds_.end - position_;
    if (ok_) std::memcpy(&value, reinterpret_cast<const void*>(position_), sizeof value);
    position_ += sizeof value;
    return value;
  }
  // No offset or factor is larger, and products of these cannot overflow.
  std::int64_t unsigned_leb() { return small(leb(false)); }
  std::int64_t signed_leb() { return small(leb(true)); }

 private:
  std::int64_t small(std::int64_t value) {
    ok_ = ok_ && value == static_cast<std::int32_t>(value);
    return ok_ ? value : 0;
  }

  std::int64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t byte = 0;
    do {
      byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << (shift & 63);
      shift += 7;
    } while ((byte & 0x80) != 0);
    if (is_signed && (byte & 0x40) != 0 && shift < 64) value |= ~std::uint64_t{0} << shift;
    return static_cast<std::int64_t>(value);
  }

  Address position_;
  Span bounds_;
  bool ok_ = true;
};

struct CommonEntry {
  std::int64_t code_alignment = 0;
  std::int64_t data_alignment = 0;
  Address instructions = 0;
  Address end = 0;
};

std::optional<CommonEntry> read_common_entry(Reader reader) {
  CommonEntry entry;
  const auto length = reader.fixed<std::uint32_t>();
  entry.end = reader.position() + length;
  if (reader.fixed<std::uint32_t>() != 0 || reader.fixed<std::uint8_t>() != 1) return std::nullopt;
  // With R last, the encoding of code addresses is the last byte of the augmentation data.
  char last = reader.fixed<char>();
  if (last != 'z') return std::nullopt;
  while (const char letter = reader.fixed<char>()) {
    last = letter;
  }
  if (last != 'R') return std::nullopt;
  entry.code_alignment = reader.unsigned_leb();
  entry.data_alignment = reader.signed_leb();
  if (reader.fixed<std::uint8_t>() != kDwarfReturnAddress) return std::nullopt;
  reader.skip(reader.unsigned_leb() - 1);
  if (reader.fixed<std::uint8_t>() != kPcRelativeSigned4) return std::nullopt;
  entry.instructions = reader.position();
  return entry;
}

// Runs call frame instructions, following only the CFA, the frame pointer and the return address.
class RowBuilder {
 public:
  RowBuilder(const CommonEntry& common, Address location, Address target)
      : common_(common), location_(location), target_(target) {}

  std::optional<UnwindRule> build(Reader instructions, Address end) {
    if (!run(instructions.at(common_.instructions), common_.end)) return std::nullopt;
    initial_ = row_;
    if (!run(instructions, end)) return std::nullopt;
    if (row_.outermost) return UnwindRule{};
    const bool from_sp = row_.cfa_register == kDwarfStackPointer;
    if (!from_sp && row_.cfa_register != kDwarfFramePointer) return std::nullopt;
    if (row_.pc_offset == 0) return std::nullopt;
    return UnwindRule::of(from_sp ? UnwindRule::Base::sp : UnwindRule::Base::bp, row_.cfa_offset,
                          row_.bp_offset == 0 ? UnwindRule::SavedBp::unchanged : UnwindRule::SavedBp::at_cfa,
                          row_.bp_offset, row_.pc_offset);
  }

 private:
  struct Row {
    std::int64_t cfa_register = 0;
    std::int64_t cfa_offset = 0;
    // 0: not saved.
    std::int64_t bp_offset = 0;
    std::int64_t pc_offset = 0;
    bool outermost = false;
  };

  bool run(Reader reader, Address end) {
    while (reader.position() < end && location_ <= target_) {
      if (!execute(reader) || !reader.ok()) return false;
    }
    return true;
  }

  bool advance(std::int64_t delta) {
    location_ += delta * common_.code_alignment;
    return true;
  }

  bool save(std::int64_t number, std::int64_t factored_offset) {
    const std::int64_t offset = factored_offset * common_.data_alignment;
    if (number == kDwarfFramePointer) row_.bp_offset = offset;
    if (number == kDwarfReturnAddress) row_.pc_offset = offset;
    return true;
  }

  bool restore(std::int64_t number) {
    if (number == kDwarfFramePointer) row_.bp_offset = initial_.bp_offset;
    if (number == kDwarfReturnAddress) row_.pc_offset = initial_.pc_offset;
    return true;
  }

  bool execute(Reader& reader) {
    const auto code = reader.fixed<std::uint8_t>();
    const unsigned operand = code & 0x3fU;
    switch (code >= 0x40 ? code & 0xc0 : code) {
      case 0x00:  // nop
      case 0x2d:  // AARCH64_negate_ra_state: a signature is always taken off
        return true;
      case 0x40:  // advance_loc
        return advance(operand);
      case 0x02:  // advance_loc1
        return advance(reader.fixed<std::uint8_t>());
      case 0x03:  // advance_loc2
        return advance(reader.fixed<std::uint16_t>());
      case 0x04:  // advance_loc4
        return advance(reader.fixed<std::uint32_t>());
      case 0x80:  // offset
        return save(operand, reader.unsigned_leb());
      case 0x05: {  // offset_extended
        const std::int64_t number = reader.unsigned_leb();
        return save(number, reader.unsigned_leb());
      }
      case 0xc0:  // restore
        return restore(operand);
      case 0x06:  // restore_extended
        return restore(reader.unsigned_leb());
      case 0x07:  // undefined
        return row_.outermost = reader.unsigned_leb() == kDwarfReturnAddress;
      case 0x0a:  // remember_state
        if (remembered_ == stack_.size()) return false;
        stack_[remembered_++] = row_;
        return true;
      case 0x0b:  // restore_state
        if (remembered_ == 0) return false;
        row_ = stack_[--remembered_];
        return true;
      case 0x0c:  // def_cfa
        row_.cfa_register = reader.unsigned_leb();
        [[fallthrough]];
      case 0x0e:  // def_cfa_offset
        row_.cfa_offset = reader.unsigned_leb();
        return true;
      case 0x0d:  // def_cfa_register
        row_.cfa_register = reader.unsigned_leb();
        return true;
      case 0x2e:  // GNU_args_size
        reader.unsigned_leb();
        return true;
      default:
        return false;
    }
  }

  CommonEntry common_;
  Address location_;
  Address target_;
  Row row_;
  Row initial_;
  std::array<Row, 4> stack_{};
  std::size_t remembered_ = 0;
};

}  // namespace

std::span<const FrameIndexEntry> frame_index(const UnwindTables& tables) {
  constexpr std::array<std::uint8_t, 4> kUsualForm = {1, kPcRelativeSigned4, kUnsigned4,
                                                      kDataRelativeSigned4};
  Reader reader(tables.header, tables.bounds);
  if (reader.fixed<std::array<std::uint8_t, 4>>() != kUsualForm) return {};
  reader.skip(sizeof(std::int32_t));
  const auto count = reader.fixed<std::uint32_t>();
  if (!reader.ok() || reader.position() % alignof(FrameIndexEntry) != 0 ||
      count > (tables.bounds.end - reader.position()) / sizeof(FrameIndexEntry)) {
    return {};
  }
  return {reinterpret_cast<const FrameIndexEntry*>(reader.position()), count};
}

std::optional<UnwindRule> read_common_rule(Address return_address, const UnwindTables& tables) {
  // A call can be the last instruction of its function.
  const Address call = return_address - 1;
  const Address header = tables.header;
  const std::span<const FrameIndexEntry> index = frame_index(tables);
  const auto after = std::ranges::upper_bound(index, static_cast<std::int64_t>(call - header), {},
                                              &FrameIndexEntry::function);
  if (after == index.begin()) return UnwindRule{};

  Reader reader(header + after[-1].entry, tables.bounds);
  const auto length = reader.fixed<std::uint32_t>();
  if (length == 0xffffffff) return std::nullopt;
  const Address body = reader.position();
  const std::optional<CommonEntry> common =
      read_common_entry(reader.at(body - reader.fixed<std::uint32_t>()));
  if (!common) return std::nullopt;
  const Address function = header + after[-1].function;
  reader.skip(sizeof(std::int32_t));
  if (call - function >= reader.fixed<std::uint32_t>()) return UnwindRule{};
  reader.skip(reader.unsigned_leb());
  if (!reader.ok()) return UnwindRule{};
  return RowBuilder(*common, function, call).build(reader, body + length);
}

}  // namespace memstat::os
