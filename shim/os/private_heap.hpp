// What malloc is inside an OwnScope. It keeps our strings and vectors out of the host's allocator, which may
// be the very code that a dump signal interrupted, and whose state a dump must not change.
#pragma once

#include <cstddef>

namespace memstat::os::private_heap {

// Null where memory has run out, or the alignment is over a page.
void* allocate(std::size_t bytes, std::size_t alignment = 16);
// The usable size, or 0 for a block that is not ours.
std::size_t size_of(const void* block);
// False, with nothing done, for a block that is not ours.
bool release(void* block);
// Gives unused pages back to the kernel.
void trim();

}  // namespace memstat::os::private_heap
