// What both ways in have in common. Only inside an OwnScope, after the settings have been loaded.
#pragma once

namespace memstat::entry {

// Makes the process answer its signal, and write the dumps that its settings ask for.
void start_dumping();

}  // namespace memstat::entry
