// The forms of word that are known to be harmless. All of them are judged by their text alone.
#pragma once

#include <string_view>

namespace perfwrap {

// Such as 12, -1, 1e-4, 4G, 0-3,8 or 1:30:00, and too short to be a token or a card's number.
bool is_number(std::string_view word);
// Such as batch-size, logLevel, fp16 or torch.distributed.run. A made-up password mixes more.
bool is_identifier(std::string_view word);
// Numbers, masks and the keywords of launchers and runtimes, such as map_cpu:0,2 or ^tcp,ofi.
bool is_keyword_list(std::string_view value);
// Of hosts, interfaces or partitions, such as node[01-04], mlx5_0:1 or =eth0.
bool is_name_list(std::string_view value);
// Without blanks, and without the punctuation of a URL, a login or a shell.
bool is_plain_path(std::string_view path);

// Whether the value of an option or variable of this name may be secret although it is a number.
bool suggests_secret(std::string_view name);
// Whether the name ends so, which makes the next word its value even if that starts with a dash.
bool announces_secret(std::string_view name);

}  // namespace perfwrap
