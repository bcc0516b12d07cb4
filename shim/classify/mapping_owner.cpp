#include <array>

#include "shim/classify/attribution.hpp"
#include "shim/classify/categories.hpp"
#include "shim/classify/site_frames.hpp"
#include "shim/track/losses.hpp"

namespace memstat::classify {
namespace {

// What a JVM reserves memory for shows within this many frames.
constexpr std::size_t kFramesForLabel = 16;

bool is_in_jvm(const FrameRecord& frame) {
  return frame.module != nullptr && jvm::is_part(*frame.module);
}

bool is_mapping_wrapper(FrameRecord& frame) {
  return is_in_jvm(frame) ? jvm::is_mapping_wrapper(frame) : is_wrapper(frame);
}

track::Owner find_owner(os::Cursor cursor, bool is_file) {
  const os::Address stack_end = stack_end_for(cursor.sp);
  SiteFrames site(site_depth());
  std::array<FrameRecord*, kFramesForLabel> jvm_frames{};
  std::size_t jvm_frame_count = 0;
  bool site_wants_more = true;
  bool label_wants_more = true;
  while (FrameRecord* frame = frame_at(cursor.pc)) {
    site_wants_more = site_wants_more && site.add(*frame, is_mapping_wrapper);
    label_wants_more = label_wants_more && jvm_frame_count < jvm_frames.size() && is_in_jvm(*frame);
    if (label_wants_more) jvm_frames[jvm_frame_count++] = frame;
    if (!site_wants_more && !label_wants_more) break;
    // HotSpot keeps frame pointers, for NMT's sake. Its tables would add 2 MB to the RSS of every JVM.
    if (!os::unwind(cursor, is_in_jvm(*frame) ? os::kFramePointerRule : rule_of(*frame), stack_end)) break;
  }
  if (site.kept().empty()) return {};

  track::Owner owner;
  std::optional<track::CategoryId> preferred;
  if (is_file) preferred = track::kMappedFiles;
  if (jvm_frame_count != 0) {
    owner.rule = track::CommitRule::mapped_accessible;
    if (const auto label = jvm::label_mapping({jvm_frames.data(), jvm_frame_count}, is_file)) {
      preferred = label->category;
      owner.rule = label->rule;
    }
  }
  owner.site = track::site_for(site.kept(), category_for(*site.kept().front(), preferred), true);
  return owner;
}

}  // namespace

track::Owner owner_of_mapping(const os::Caller& caller, bool is_file) {
  track::Owner owner;
  run_classifier([&] { owner = find_owner(caller.cursor, is_file); });
  if (owner.site != 0) return owner;
  const bool is_full = track::ledger.site_count == track::kMaxSites;
  track::note_loss(is_full ? track::Loss::too_many_sites : track::Loss::out_of_memory);
  return {.site = track::kOverflowMappingSite};
}

}  // namespace memstat::classify
