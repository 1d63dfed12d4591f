// The command line of //examples:classify.

#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace resnet {

// Relative paths among `arguments` start at `folder`. Returns the exit status: 0, 1 for a failure
// or 2 for wrong arguments.
int run_command(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                std::ostream& out, std::ostream& errors);

}  // namespace resnet
