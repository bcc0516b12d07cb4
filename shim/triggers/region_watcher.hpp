// The thread that polls Shenandoah's regions under MEMSTAT_REGIONS. It is not the reporter, since states
// would pass unseen while that writes a dump; but only the reporter starts and stops it, so both end
// together.
#pragma once

namespace memstat::dump {

// False where there is no thread to stop: the setting is off, or none could be started.
bool start_region_watcher();
void stop_region_watcher();

}  // namespace memstat::dump
